"""`run` and `compare`: from a scenario or from data to scores, a folder and a report."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from simulator import plugins
from simulator.data.named import NAMED
from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.errors import InputError
from simulator.evaluation.differences import ENOUGH_REPLICATES
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.lineup import MethodsLike, line_up, parse_methods
from simulator.evaluation.plan import choose_baseline
from simulator.evaluation.result import DETAILS, Result, stack
from simulator.experiments.folder import is_result, load_replicate, load_result, save_replicate, save_result
from simulator.experiments.inputs import data_files, method_references, plugin_files, plugin_references, scenario_files
from simulator.experiments.manifest import read_manifest
from simulator.experiments.migrations import settings_to_reuse
from simulator.experiments.publishing import check_folder, draft_of, own_files, publish, publish_report
from simulator.experiments.sources import Source, is_named, read, title_of
from simulator.output import write_text
from simulator.progress import track
from simulator.scenario.arms import BaseMarketArm
from simulator.scenario.base import checked
from simulator.scenario.loading import ScenarioLike, load_scenario
from simulator.scenario.methods import Settings
from simulator.scenario.schema import Scenario
from simulator.scenario.yaml_text import dump
from simulator.spelling import option

DEFAULT_AGGREGATORS = "mean,median,geometric,harmonic,logodds,neyman,gjp,auto"
Out = str | Path | None


def check(scenario: Scenario) -> None:
    """Find the mistakes that the schema cannot see, before anything runs."""
    from simulator.model.agents import agent_class

    for name in (scenario.population.agent, *(kind.agent for kind in scenario.population.types.values())):
        agent_class(name or "forecaster")
    labels = [contender.label for contender in line_up(scenario.aggregators)]
    markets = [name for name, arm in scenario.arms.items() if isinstance(arm, BaseMarketArm)]
    choose_baseline(
        scenario.evaluation.baseline, [name for name in scenario.arms if name not in markets], markets, labels
    )
    if scenario.questions.one_shot and scenario.evaluation.protocol == "walk-forward":
        raise InputError("evaluation.protocol: walk-forward needs times, and one_shot questions have none. Use kfold.")


def _checksums(inputs: Iterable[object]) -> dict[str, str]:
    paths = [plugins.split(str(each))[0] for each in inputs if isinstance(each, str | Path)]
    files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path]) if file.is_file()]
    checksums = {}
    for file in files:
        with file.open("rb") as content:
            checksums[str(file)] = hashlib.file_digest(content, "sha256").hexdigest()
    return checksums


def _check_out(out: Out, overwrite: bool, report: bool, inputs: list[Path], names: list[str]) -> None:
    if out:
        check_folder(Path(out), overwrite, inputs, [*names, "report.html"] if report else names)


def _add_report(result: Result, folder: Path) -> Path:
    from simulator.report.page import write_report

    return publish_report(folder, partial(write_report, result))


def _publish(result: Result, draft: Path, out: Path, overwrite: bool, report: bool) -> None:
    """An old result gives way only to a whole new one. Otherwise the scores go first, and no report can cost them."""
    replacing = bool(own_files(out))
    if report and replacing:
        _add_report(result, draft)
    # Another command may have written here in the meantime.
    check_folder(out, overwrite)
    publish(draft, out, own_files(out))
    if report and not replacing:
        _add_report(result, out)


def _score(
    title: str,
    replicates: Iterable[tuple[Tournament, Truth | None]],
    count: int,
    methods: MethodsLike,
    settings: Settings,
    notes: list[str],
    scenario: str | None,
    out: Out,
    overwrite: bool,
    report: bool,
    **facts: Any,
) -> Result:
    evaluations = {}
    origins = []
    with draft_of(Path(out)) if out else nullcontext() as draft:
        for number, (tournament, truth) in enumerate(track(replicates, "Replicates", count), 1):
            evaluation = evaluate(
                tournament, methods, settings, truth, facts["seed"], between_arms=count < ENOUGH_REPLICATES
            )
            if number == 1:
                first = tournament, truth, evaluation.fitted
                about = evaluation.protocol, evaluation.baseline, settings
                new_notes = [note for note in (*tournament.notes, *evaluation.notes) if note not in notes]
                prefix = "In replicate 1: " if count > 1 else ""
                notes = notes + [prefix + note for note in new_notes]
            else:
                evaluation.tables = {name: table for name, table in evaluation.tables.items() if name not in DETAILS}
                evaluation.fitted = {}
            evaluations[number] = evaluation
            origins.append(tournament.origin)
            if draft:
                save_replicate(draft, number, tournament, truth)
        result = Result(title, *about, stack(evaluations), notes, *first, folder=Path(out) if out else None)
        if out and draft:
            if scenario:
                write_text(draft / "scenario.yaml", scenario)
            save_result(draft, result, origins=origins, **facts)
            _publish(result, draft, Path(out), overwrite, report)
    return result


def run(
    scenario: ScenarioLike,
    overrides: Mapping[str, Any] | None = None,
    out: Out = None,
    overwrite: bool = False,
    report: bool = True,
) -> Result:
    """Simulate a scenario and score its aggregators. With `out`, also write a run folder."""
    from simulator.model.tournament import simulate

    design = load_scenario(scenario, overrides)
    check(design)
    inputs = scenario_files(scenario) + plugin_files(plugin_references(design))
    _check_out(out, overwrite, report, inputs, ["scores.csv", "scenario.yaml"])
    return _score(
        Path(scenario).stem if isinstance(scenario, str | Path) else "scenario",
        (simulate(design, number) for number in range(1, design.replicates + 1)),
        design.replicates,
        design.aggregators,
        design.evaluation,
        [design.caveat] if design.caveat else [],
        dump(design.model_dump(mode="json", exclude={"extends"})),
        out,
        overwrite,
        report,
        kind="run",
        seed=design.seed,
        checksums=_checksums([scenario, *plugin_references(design)]),
    )


def default_settings(source: Source) -> dict[str, Any]:
    """A named set or a run folder brings its own way of being scored, though not a baseline that may not be run."""
    if is_result(source):
        return settings_to_reuse(read_manifest(Path(str(source)), "run", "compare"))
    return {"as_of": NAMED[str(source)].as_of} if is_named(source) else {}


def compare(
    source: Source,
    aggregators: MethodsLike | None = None,
    *,
    seed: int | None = None,
    out: Out = None,
    overwrite: bool = False,
    report: bool = True,
    **options: Any,
) -> Result:
    """Score aggregators on data, or on every replicate of a run folder.

    `options` are the keys of a scenario's `evaluation` section, and the arguments of `read`.
    """
    given = {name: value for name, value in options.items() if name in Settings.model_fields and value is not None}
    reading = {name: value for name, value in options.items() if name not in Settings.model_fields}
    methods = parse_methods(aggregators or DEFAULT_AGGREGATORS)
    line_up(methods)
    if out and isinstance(source, str | Path) and Path(source).resolve().is_relative_to(Path(out).resolve()):
        raise InputError(f"{option('out', str(out))} holds the data being read. Choose another.")
    inputs = data_files(source, reading) + plugin_files(method_references(methods))
    _check_out(out, overwrite, report, inputs, ["scores.csv"])
    stored = read_manifest(Path(str(source)), "run", "compare") if is_result(source) else {}
    settings = checked(Settings, default_settings(source) | given, "options")
    tournament = read(source, **reading)
    count = stored.get("replicates", 1)
    return _score(
        title_of(source),
        (load_replicate(Path(str(source)), n) for n in range(1, count + 1)) if stored else [(tournament, None)],
        count,
        methods,
        settings,
        list(tournament.notes),
        None,
        out,
        overwrite,
        report,
        kind="compare",
        seed=stored.get("seed", 1) if seed is None else seed,
        checksums=_checksums(
            [source, *map(reading.get, ("questions", "prices", "orders")), *(m.name for m in methods)]
        ),
    )


def rebuild_report(folder: str | Path) -> Path:
    """Write `report.html`, its tables and its figures again, from what a run, comparison or sweep stored."""
    folder = Path(folder)
    if read_manifest(folder, "run", "compare", "sweep")["kind"] == "sweep":
        from simulator.experiments.sweeps import report_sweep

        return report_sweep(folder)
    return _add_report(load_result(folder), folder)
