from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd

from simulator._utils.errors import InputError
from simulator._utils.output import write_table, write_text
from simulator._utils.progress import track
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.methods import ImpliedSpec, MethodSpec
from simulator.evaluation.result import Replicate, Result
from simulator.evaluation.scores import TABLES, Evaluation, combine, without_details
from simulator.evaluation.settings import Settings
from simulator.evaluation.statistics import ENOUGH_REPLICATES
from simulator.model.scenario.schema import Scenario
from simulator.model.scenario.worlds import drawn_parameters
from simulator.readers.sources import Dataset
from simulator.report.sections.betting import betting_of
from simulator.report.sections.calibration import calibration_sums
from simulator.report.sections.published import Measurer
from simulator.report.views import ScoredDays, Unsupported
from simulator.runs.folder import save_replicate, save_result
from simulator.runs.manifest import check_folder, draft_of, own_files, publish
from simulator.runs.workers import Workers
from simulator.studies.inputs import checksums
from simulator.studies.report import add_report

HERE = Workers(1)
_USUAL = "mean median geometric harmonic logodds neyman gjp auto quantile-mean quantile-median"
DEFAULT_AGGREGATORS = [ImpliedSpec(name=name) for name in _USUAL.split()]


@dataclass(frozen=True)
class Destination:
    """Where a result goes. `kind` is the command, and `texts` are further files by name."""

    folder: Path
    kind: str
    overwrite: bool
    report: bool
    inputs: list[Path]
    texts: dict[str, str] = field(default_factory=dict)

    def check(self) -> None:
        """Refuse the folder before any work is done."""
        names = ["scores.csv", *self.texts]
        if self.report:
            names.append("report.html")
        check_folder(self.folder, self.overwrite, self.inputs, names)

    def publish(self, result: Result, draft: Path) -> None:
        """Move a drafted result into the folder, with its report.

        An old result gives way only to a whole new one. Otherwise the scores go first, so no report can cost them.
        """
        replacing = bool(own_files(self.folder))
        if self.report and replacing:
            add_report(result, draft)
        # The user may have put files here in the meantime.
        check_folder(self.folder, self.overwrite)
        publish(draft, self.folder, own_files(self.folder))
        if self.report and not replacing:
            add_report(result, self.folder)


@dataclass(frozen=True)
class _Scoring:
    """How each replicate is scored, and the folder to keep it in. It travels to workers."""

    specs: list[MethodSpec]
    settings: Settings
    seed: int
    replicates: int
    folder: Path | None
    scenario: Scenario | None

    def of(self, number: int, load: Callable[[int], Replicate]) -> tuple[Evaluation, str]:
        """Score one replicate. Return its evaluation and its origin."""
        tournament, truth = load(number)
        evaluation = evaluate(
            tournament,
            self.specs,
            self.settings,
            truth,
            seed=self.seed,
            replicate=number,
            between_arms=self.replicates < ENOUGH_REPLICATES,
            for_verdict=True,
        )
        if self.replicates > 1 and len(evaluation.predictions):
            evaluation.calibration_sums = calibration_sums(ScoredDays(evaluation.predictions, tournament), number)
        if self.scenario:
            evaluation.figures = Measurer(tournament, evaluation, self.settings).table(self.scenario, number)
            drawn = [(number, key, value) for key, value in drawn_parameters(self.scenario, number).items()]
            evaluation.worlds = pd.DataFrame(drawn, columns=TABLES["worlds"])
        if self.folder:
            save_replicate(self.folder, number, tournament, truth)
        return evaluation if number == 1 else without_details(evaluation), tournament.origin


def _each_replicate(data: Dataset, scoring: _Scoring, workers: Workers) -> list[tuple[Evaluation, str]]:
    """Score replicates here until workers can take the rest. The first stays here in any case, with its fits."""
    done = {}

    def score_here(number: int) -> None:
        if number not in done:
            done[number] = scoring.of(number, data.replicate)

    numbers = range(1, data.replicates + 1)
    for number in track(numbers, "Replicates"):
        if workers.should_take_over:
            break
        score_here(number)

    others = [number for number in numbers[1:] if number not in done]
    jobs = [partial(scoring.of, number, data.load_replicate or data.replicate) for number in others]
    with closing(workers.run(jobs, meanwhile=partial(score_here, 1))) as outcomes:
        for job, scored, error in track(outcomes, "Replicates", len(jobs)):
            if error:
                raise InputError(f"Replicate {others[job]}: {error}")
            done[others[job]] = scored
    return [done[number] for number in numbers]


def _result(data: Dataset, settings: Settings, evaluations: Sequence[Evaluation], notes: Sequence[str]) -> Result:
    first = evaluations[0]
    prefix = "In replicate 1: " if data.replicates > 1 else ""
    new_notes = [prefix + note for note in (*data.tournament.notes, *first.notes)]
    as_read = [] if data.tournament.origin else data.tournament.notes
    return Result(
        title=data.title,
        protocol=first.protocol,
        baseline=first.baseline,
        settings=settings,
        seed=data.seed,
        notes=[*notes, *new_notes],
        fitted=first.fitted,
        tournament=data.tournament,
        truth=data.truth,
        load_replicate=data.load_replicate,
        description=data.description,
        reading_log=[prefix + note for note in as_read if note != data.caveat],
        **combine(evaluations),
    )


def _save_betting(folder: Path, result: Result) -> None:
    with suppress(Unsupported):
        for name, table in betting_of(result).tables().items():
            write_table(folder / f"{name}.csv", table)


def score(
    data: Dataset,
    specs: list[MethodSpec],
    settings: Settings,
    destination: Destination | None,
    notes: Sequence[str] = (),
    workers: Workers = HERE,
    scenario: Scenario | None = None,
) -> Result:
    """Score aggregators on every replicate, and write the result to any destination.

    The `scenario` that made the data, if one did, adds its published figures and its plausible worlds.
    """
    with draft_of(destination.folder) if destination else nullcontext() as draft:
        scoring = _Scoring(specs, settings, data.seed, data.replicates, draft, scenario)
        evaluations, origins = zip(*_each_replicate(data, scoring, workers), strict=True)
        result = _result(data, settings, evaluations, notes)
        if destination and draft:
            result.folder = destination.folder
            for name, text in destination.texts.items():
                write_text(draft / name, text)
            _save_betting(draft, result)
            save_result(draft, result, destination.kind, origins=origins, checksums=checksums(destination.inputs))
            destination.publish(result, draft)
    return result
