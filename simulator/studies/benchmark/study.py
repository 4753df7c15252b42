"""`benchmark`: check everything, run what is not stored yet, and write the result."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from simulator.claims import claims_out
from simulator.diagnostics.benchmark import Benchmark
from simulator.diagnostics.skill import BASELINE
from simulator.errors import InputError
from simulator.evaluation.method_spec import Aggregators, MethodSpec, file_references
from simulator.evaluation.methods import PUBLISHED, parse_methods, resolve_methods
from simulator.execution.store import open_store, replace_results
from simulator.execution.workers import Workers
from simulator.io.manifest import write_manifest
from simulator.io.options import DateOrder, Names, ReadOptions, Scale, Table
from simulator.io.publishing import check_folder, draft_of
from simulator.io.readers import Format
from simulator.output import write_table
from simulator.scratch import files_in
from simulator.studies.benchmark.datasets import BenchmarkSet, open_sets
from simulator.studies.benchmark.naming import Sources, list_sources
from simulator.studies.benchmark.runs import Runs
from simulator.studies.benchmark.scores import dataset_scores
from simulator.studies.inputs import checksums, plugin_files
from simulator.studies.report import add_benchmark_report

DEFAULT_AGGREGATORS = "median,logodds,neyman,extremized-logodds,platt,gjp,ridge,auto"
# These are scored wherever they can be, whether or not they are asked for.
_ALWAYS_SCORED = (BASELINE, "last-price", PUBLISHED.label)
_FILES = ("benchmark.csv", "benchmark.parquet", "averages.csv")


def _methods(aggregators: Aggregators) -> list[MethodSpec]:
    """The mean, and then the others."""
    specs = parse_methods(DEFAULT_AGGREGATORS if aggregators is None else aggregators)
    resolve_methods(specs)
    for spec in specs:
        if spec.label in _ALWAYS_SCORED and (spec.name != spec.label or spec.params):
            raise InputError(f"In a benchmark, the label '{spec.label}' is kept for the built-in method. Give another.")
    return [MethodSpec(name=BASELINE), *(spec for spec in specs if spec.label not in _ALWAYS_SCORED)]


def _save(folder: Path, result: Benchmark, sets: list[BenchmarkSet], inputs: list[Path]) -> None:
    scoring = {each.name: {"seed": each.seed, "settings": each.settings.model_dump()} for each in sets}
    with draft_of(folder) as draft:
        write_table(draft / "benchmark.csv", result.scores)
        write_table(draft / "benchmark.parquet", result.scores)
        write_table(draft / "averages.csv", result.averages)
        write_manifest(
            draft,
            "benchmark",
            datasets=scoring,
            notes=result.notes,
            runs=result.runs,
            reused=result.reused,
            checksums=checksums(inputs),
            files=files_in(draft),
        )
        replace_results(draft, folder, "benchmark.csv")


@claims_out
def benchmark(
    sources: Sources = None,
    aggregators: Aggregators = None,
    *,
    judgement: Sources = None,
    overrides: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    questions: Table | None = None,
    prices: Table | None = None,
    orders: Table | None = None,
    forecasters: Table | None = None,
    extra: Names = (),
    columns: Mapping[str, str] | None = None,
    where: Names = (),
    scale: Scale | None = None,
    dates: DateOrder | None = None,
    forecast_columns: str | None = None,
    sheet: str | None = None,
    keep_far_dates: bool = False,
    format: Format | None = None,
) -> Benchmark:
    """Measure aggregators' skill over the mean on many crowds, out of sample.

    A crowd with dates is scored forward in time, and one without on repeated splits. Workers are new processes, so a
    script must call this under ``if __name__ == "__main__":``, or pass ``workers=1``.

    Parameters
    ----------
    sources : optional
        Anything that `read` or `run` takes, a list of those, or a dict from names to them. By default every named
        set, for which ``"all"`` also stands.
    aggregators : optional
        As for `compare`. The mean is always scored. By default, so are eight common methods.
    judgement : optional
        Further sources, or some of `sources` again, whose crowds judge facts. They are averaged apart from the rest
        of your own, which count as forecasting the future.
    overrides : dict, optional
        Dotted keys for the scenarios. Those of the `evaluation` section apply to your data too, but not to named sets.
    out, workers, scheduler, report : optional
        As for `sweep`. With `out`, the same call resumes.
    questions, prices, orders, forecasters, extra, columns, where : optional
        As for `read`, for each of your own tables. A column `meta` is carried without being named.
    scale, dates, forecast_columns, sheet, keep_far_dates, format : optional
        As for `read`.

    Returns
    -------
    Benchmark

    Examples
    --------
    >>> import simulator
    >>> few = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 3}}}
    >>> many = few | {"arms": {"crowd": {"size": 30}}}
    >>> found = simulator.benchmark({"few": few, "many": many}, {"highest": max}, workers=1)
    >>> found.summary()[["Kind", "Aggregator", "Sets"]].to_numpy().tolist()
    [['forecasting', 'highest', '2 of 2']]
    """
    options = ReadOptions.among(locals())
    specs = _methods(aggregators)
    pool = Workers(workers, scheduler)
    sets = open_sets(list_sources(sources, judgement), options, overrides)
    inputs = plugin_files(file_references(specs)) + [file for dataset in sets for file in dataset.files]
    store = open_store(out, "benchmark")
    if out:
        check_folder(Path(out), overwrite=True, inputs=inputs, names=_FILES)

    runs = Runs(sets, specs, store)
    runs.run(pool)
    labels = [spec.label for spec in specs]
    scores = []
    for dataset in sets:
        rows = runs.question_scores(dataset.name)
        scores.append(dataset_scores(dataset, labels, rows, runs.unfinished(dataset.name)))
    notes = {dataset.name: dataset.notes for dataset in sets}
    result = Benchmark(pd.concat(scores, ignore_index=True), notes, len(runs.keys), runs.reused)

    if out:
        _save(Path(out), result, sets, inputs)
    if out and report:
        add_benchmark_report(Path(out))
    return result
