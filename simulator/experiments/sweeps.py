"""`sweep`: every cell of a design, stored as it finishes so that the same command resumes."""

import os
import shutil
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simulator.errors import InputError
from simulator.experiments.batch import Batch, Store
from simulator.experiments.folder import is_result, read_parquet
from simulator.experiments.inputs import plugin_files, plugin_references, scenario_files
from simulator.experiments.manifest import MANIFEST, read_manifest, write_manifest
from simulator.experiments.publishing import check_folder, draft_of, files_in, own_files, publish, publish_report
from simulator.experiments.runs import Out, check
from simulator.experiments.workers import Workers
from simulator.output import staged, write_table, write_text
from simulator.scenario.loading import find
from simulator.scenario.sweep import Design, Sample
from simulator.scenario.yaml_text import dump


@dataclass(eq=False)
class SweepResult:
    """`runs` counts cells times replicates; `simulations` how many had to be done now."""

    keys: list[str]
    runs: int
    reused: int
    simulations: int
    results: pd.DataFrame = field(default_factory=pd.DataFrame)
    sensitivity: pd.DataFrame = field(default_factory=pd.DataFrame)
    failures: list[str] = field(default_factory=list)
    estimated_seconds: float | None = None


def open_store(out: Out, kind: str, create: bool = True) -> Store:
    """The store in a new folder, or in one that the same command began."""
    if out is None:
        return Store()
    folder = Path(out)
    if is_result(folder):
        read_manifest(folder, kind)
    else:
        check_folder(folder, overwrite=False)
        if create:
            write_manifest(folder, kind)
    return Store(folder / "runs")


def _lacks_rows_of(new: Path, old: Path) -> bool:
    def rows(file: Path) -> set[bytes]:
        # The first column numbers the cells, and changes when the design grows.
        return {line.partition(b",")[2] for line in file.read_bytes().splitlines()}

    return old.is_file() and not rows(old) <= rows(new)


def _numbered(path: Path) -> Path:
    candidates = (path.with_stem(f"{path.stem}-{n}") for n in count(1))
    return next(candidate for candidate in candidates if not os.path.lexists(candidate))


def write_results(path: Path, results: pd.DataFrame) -> None:
    """Earlier results that the new ones do not include move aside, under a number."""
    with staged(path) as draft:
        write_table(draft, results)
        if _lacks_rows_of(draft, path):
            with staged(_numbered(path)) as copy:
                shutil.copyfile(path, copy)


def sensitivity(sample: Sample, results: pd.DataFrame) -> pd.DataFrame:
    """The share of the variance in regret that each key explains alone and, for Sobol samples, in all."""
    from SALib.analyze import rbd_fast, sobol

    points = sample.points()
    tables = []
    for (arm, aggregator), rows in results.groupby(["arm", "aggregator"], sort=False):
        regret = rows.groupby("cell")["regret"].mean().dropna().to_numpy()
        if len(regret) == len(points) and np.ptp(regret) > 0:
            with warnings.catch_warnings(action="ignore"):
                if sample.method == "sobol":
                    indices = sobol.analyze(sample.problem, regret, calc_second_order=False, seed=1)
                else:
                    indices = rbd_fast.analyze(
                        sample.problem, points, regret, M=max(1, min(10, len(points) // 8)), seed=1
                    )
            names = {"S1": "first_order", "S1_conf": "first_order_margin", "ST": "total", "ST_conf": "total_margin"}
            columns = {name: indices[short] for short, name in names.items() if short in indices}
            tables.append(pd.DataFrame({"arm": arm, "aggregator": aggregator, "key": list(sample.ranges), **columns}))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _estimate(batch: Batch, workers: Workers) -> float:
    """Time a simulation of middling size, and scale it by the others' sizes."""
    if not batch.jobs:
        return 0.0
    middle = int(np.argsort(batch.sizes)[len(batch.sizes) // 2])
    seconds = [0.0]
    # A short first go is mostly imports, so it is timed again.
    while len(seconds) < 3 and seconds[-1] < 10:
        started = time.perf_counter()
        list(Workers(1).run([batch.jobs[middle][1]]))
        seconds.append(time.perf_counter() - started)
    work = np.mean([1 + np.array(batch.sizes) / batch.sizes[middle]]) / 2 * len(batch.jobs)
    return seconds[-1] * float(work) / min(workers.cores, len(batch.jobs))


def _input_files(source: str | Path | Mapping[str, Any], design: Design) -> list[Path]:
    files = plugin_files({reference for cell in design.cells for reference in plugin_references(cell)})
    if isinstance(source, Mapping):
        return files + scenario_files(design.sweep.scenario)
    path = find(source, folder="sweeps")
    return [*files, path, *scenario_files(design.sweep.scenario, path.parent)]


def _save(folder: Path, design: Design, outcome: SweepResult) -> None:
    """Put these results in place of the folder's last ones, and of their report."""
    results = outcome.results
    mixed_keys = [key for key in design.keys if results[key].dtype == object]
    with draft_of(folder) as draft:
        write_table(draft / "results.csv", results)
        write_table(draft / "results.parquet", results.astype(dict.fromkeys(mixed_keys, str)))
        if design.sweep.sample:
            write_table(draft / "sensitivity.csv", outcome.sensitivity)
        write_text(draft / "sweep.yaml", dump(design.sweep.model_dump(mode="json", exclude_none=True)))
        write_text(draft / "scenario.yaml", dump(design.cells[0].model_dump(mode="json", exclude={"extends"})))
        write_manifest(
            draft,
            "sweep",
            title=design.name,
            notes=[note for note in (design.sweep.description, design.cells[0].caveat) if note],
            failures=outcome.failures,
            keys=design.keys,
            grid=bool(design.sweep.grid),
            sensitivity=outcome.sensitivity.to_dict("records"),
            files=files_in(draft),
        )
        # The copy is not listed, so no later result removes it.
        earlier = folder / "results.csv"
        if _lacks_rows_of(draft / "results.csv", earlier):
            shutil.copyfile(earlier, draft / _numbered(earlier).name)
        publish(draft, folder, own_files(folder))


def sweep(
    source: str | Path | Mapping[str, Any],
    overrides: Mapping[str, Any] | None = None,
    out: Out = None,
    workers: int | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    report: bool = True,
) -> SweepResult:
    """Run a sweep file, a bundled sweep or a mapping. In a script, call it under `if __name__ == "__main__":`."""
    design = Design(source, overrides)
    pool = Workers(workers, scheduler)
    for cell, labels in zip(design.cells, design.labels, strict=True):
        try:
            check(cell)
        except InputError as error:
            raise InputError(f"{design.name}, {labels}: {error}") from None
    store = open_store(out, "sweep", create=not dry_run)
    if out:
        names = ["results.csv", "results.parquet", "sweep.yaml", "scenario.yaml"]
        check_folder(Path(out), overwrite=True, inputs=_input_files(source, design), names=names)
    batch = Batch(design.cells, design.replicates, store)
    pending = {key for keys, _ in batch.jobs for key in keys}
    outcome = SweepResult(
        design.keys, len(batch.keys), sum(key not in pending for key in batch.keys.values()), len(batch.jobs)
    )
    if dry_run:
        outcome.estimated_seconds = _estimate(batch, pool)
        return outcome

    results = batch.run(pool, design.labels)
    outcome.results = results
    outcome.failures = batch.failures(design.labels)
    if results.empty:
        return outcome
    for row in results[results["error"] != ""].to_dict("records"):
        where = ", ".join(f"{name}={row[name]}" for name in ("cell", *design.keys))
        outcome.failures.append(
            f"{where}, replicate {row['replicate']}, {row['arm']}/{row['aggregator']}: {row['error']}"
        )
    if design.sweep.sample:
        outcome.sensitivity = sensitivity(design.sweep.sample, results)
    if out:
        _save(Path(out), design, outcome)
        if report:
            report_sweep(Path(out))
    return outcome


def report_sweep(folder: Path) -> Path:
    from simulator.report.page import write_page
    from simulator.report.sweep import sweep_sections

    manifest = read_manifest(folder, "sweep")
    if "keys" not in manifest:
        raise InputError(f"The sweep in {folder} has not finished. Run its command again.")
    results = read_parquet(folder / "results.parquet")
    if not set(manifest["keys"]) <= set(results):
        raise InputError(f"{folder / MANIFEST} is damaged: its keys are not those of results.parquet.")
    indices = pd.DataFrame(manifest["sensitivity"])
    finding, sections = sweep_sections(results, manifest["keys"], manifest["grid"], indices)
    notes = [*manifest["notes"], *(f"FAILED {failure}" for failure in manifest["failures"][:50])]
    return publish_report(folder, lambda draft: write_page(draft, manifest["title"], finding, notes, sections))
