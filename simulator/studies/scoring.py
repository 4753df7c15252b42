"""What `run` and `compare` share: scoring every replicate, and writing the folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.evaluation.differences import ENOUGH_REPLICATES
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.methods import Method
from simulator.evaluation.result import Result
from simulator.evaluation.scores import combine, without_details
from simulator.evaluation.settings import Settings
from simulator.io.folder import save_replicate, save_result
from simulator.io.publishing import check_folder, draft_of, own_files, publish
from simulator.io.sources import Dataset
from simulator.output import write_text
from simulator.progress import track
from simulator.studies.inputs import checksums
from simulator.studies.report import add_report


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
        """An old result gives way only to a whole new one. Otherwise the scores go first: no report can cost them."""
        replacing = bool(own_files(self.folder))
        if self.report and replacing:
            add_report(result, draft)
        # Another command may have written here in the meantime.
        check_folder(self.folder, self.overwrite)
        publish(draft, self.folder, own_files(self.folder))
        if self.report and not replacing:
            add_report(result, self.folder)


def _score_replicates(
    data: Dataset,
    methods: list[Method],
    settings: Settings,
    notes: Sequence[str],
    keep: Callable[[int, Tournament, Truth | None], None] | None = None,
) -> Result:
    few_replicates = data.replicates < ENOUGH_REPLICATES
    evaluations = []
    for number, (tournament, truth) in enumerate(track(data, "Replicates", data.replicates), 1):
        evaluation = evaluate(
            tournament, methods, settings, truth, seed=data.seed, replicate=number, between_arms=few_replicates
        )
        evaluations.append(evaluation if number == 1 else without_details(evaluation))
        if keep:
            keep(number, tournament, truth)

    first = evaluations[0]
    prefix = "In replicate 1: " if data.replicates > 1 else ""
    new_notes = [prefix + note for note in (*data.tournament.notes, *first.notes)]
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
        **combine(evaluations),
    )


def score(
    data: Dataset, methods: list[Method], settings: Settings, destination: Destination | None, notes: Sequence[str] = ()
) -> Result:
    if destination is None:
        return _score_replicates(data, methods, settings, notes)

    with draft_of(destination.folder) as draft:
        origins = []

        def keep(number: int, tournament: Tournament, truth: Truth | None) -> None:
            save_replicate(draft, number, tournament, truth)
            origins.append(tournament.origin)

        result = _score_replicates(data, methods, settings, notes, keep)
        result.folder = destination.folder
        for name, text in destination.texts.items():
            write_text(draft / name, text)
        save_result(draft, result, destination.kind, origins=origins, checksums=checksums(destination.inputs))
        destination.publish(result, draft)
    return result
