"""`sweep`: every cell of a design, stored as it finishes so that the same command resumes."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, counted, listing
from simulator._utils.formatting import Displayed
from simulator._utils.output import claims_out, files_in, write_table, write_text
from simulator._utils.sections import dump
from simulator.evaluation.caveats import SIMULATED
from simulator.evaluation.methods import Aggregators
from simulator.model.lookup import AGENTS, agent_classes, check_scenario
from simulator.model.scenario.loading import find, with_aggregators
from simulator.model.scenario.schema import BUILT_IN, Scenario
from simulator.runs.manifest import check_folder, draft_of, write_manifest
from simulator.runs.store import Batch, open_store, replace_results
from simulator.runs.workers import Workers
from simulator.studies.inputs import plugin_files, scenario_files
from simulator.studies.report import add_sweep_report
from simulator.studies.sweep.cells import COLUMNS, StoredSweep, describe_unfitted, sensitivity, winners
from simulator.studies.sweep.design import Design, choose_judges
from simulator.studies.sweep.findings import best_settings, describe_sweep

# A first run that is quicker than this may be mostly imports and compiling, and is timed again.
LONG_ENOUGH_SECONDS = 60


@dataclass(eq=False, repr=False)
class SweepResult(Displayed):
    """What `sweep` found.

    Attributes
    ----------
    keys : list of str
        The keys that were swept.
    runs, reused, simulations : int
        Cells times replicates; how many of those were stored already; and the simulations that the rest took.
    results : DataFrame
        `cell`, the swept keys, `replicate` and the columns of `Result.scores`.
    sensitivity : DataFrame
        For a sampled design, the share of the variance in regret that each key explains.
    failures : list of str
    notes : list of str
        The scenario's `caveat`, and what to know of how the cells were scored.
    arms_are_apart : bool
        Whether one arm's keys leave the others alone, as built-in kinds do, other than an elite arm.
    judges : list of str
        Methods in order of preference. Each arm's cells are ranked by the first that runs on it.
    sample : str
        `lhs` or `sobol` for a sampled design, and otherwise empty.
    estimated_seconds : float or None
        After a dry run, how long the real one would take.

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> found = simulator.sweep({"scenario": scenario, "grid": {"aggregators.gjp.a": [1, 2]}}, workers=1)
    >>> found.runs, found.simulations
    (2, 1)
    """

    keys: list[str]
    runs: int
    reused: int
    simulations: int
    results: pd.DataFrame = field(default_factory=pd.DataFrame)
    sensitivity: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))
    failures: list[str] = field(default_factory=list)
    estimated_seconds: float | None = None
    notes: list[str] = field(default_factory=list)
    arms_are_apart: bool = False
    judges: list[str] = field(default_factory=list)
    sample: str = ""

    @property
    def _stored(self) -> StoredSweep:
        return StoredSweep(self.keys, self.results, self.sensitivity, self.arms_are_apart, self.judges, self.sample)

    def heading(self) -> str:
        return f"{self.runs:,} runs: {self.reused:,} already stored, the rest from {self.simulations:,} simulations."

    def summary(self, digits: int = 3) -> pd.DataFrame:
        """The method of lowest regret (0 to 2) in each cell, and its lead over the next."""
        if self.results.empty:
            return pd.DataFrame()
        return winners(self.results, self.keys).drop(columns=["lead_low", "lead_high"], errors="ignore")

    def best_settings(self) -> pd.DataFrame:
        """Each arm's cells, best first, with the `difference` from its best and whether they are `tied`."""
        return pd.DataFrame() if self.results.empty else best_settings(self._stored)

    def findings(self) -> list[str]:
        if self.estimated_seconds is not None:
            return [f"Estimated time: {self.estimated_seconds:,.0f} s on this machine. Nothing was written."]
        failed = [f"{len(self.failures):,} runs or methods FAILED."] if self.failures else []
        return failed if self.results.empty else failed + describe_sweep(self._stored)

    def caveats(self) -> list[str]:
        return [SIMULATED, *self.notes, *(f"FAILED {failure}" for failure in self.failures)]


def _seconds_for(batch: Batch, job_number: int) -> float:
    _, job = batch.jobs[job_number]
    started = time.perf_counter()
    list(Workers(1).run([job]))
    return time.perf_counter() - started


def _estimate(batch: Batch, workers: Workers) -> float:
    """Time a simulation of middling size, and scale it by the others' sizes."""
    if not batch.jobs:
        return 0.0
    middle = int(np.argsort(batch.sizes)[len(batch.sizes) // 2])
    seconds = _seconds_for(batch, middle)
    if seconds < LONG_ENOUGH_SECONDS:
        seconds = _seconds_for(batch, middle)
    # About half of a run's time does not grow with its size.
    relative_times = (1 + np.array(batch.sizes) / batch.sizes[middle]) / 2
    return seconds * float(relative_times.sum()) / min(workers.cores, len(batch.jobs))


def _input_files(source: str | Path | Mapping[str, Any], design: Design) -> list[Path]:
    files = plugin_files({reference for cell in design.cells for reference in cell.file_references()})
    if isinstance(source, Mapping):
        return files + scenario_files(design.sweep.scenario)
    path = find(source, folder="sweeps")
    return [*files, path, *scenario_files(design.sweep.scenario, path.parent)]


def _check_cells(design: Design) -> None:
    for cell, labels in zip(design.cells, design.labels, strict=True):
        try:
            check_scenario(cell)
        except InputError as error:
            raise InputError(f"{design.name}, {labels}: {error}") from None


def _failed_methods(results: pd.DataFrame, keys: list[str]) -> list[str]:
    failures = []
    for row in results[results["error"] != ""].to_dict("records"):
        where = ", ".join(f"{name}={row[name]}" for name in ("cell", *keys))
        failures.append(f"{where}, replicate {row['replicate']}, {row['arm']}/{row['aggregator']}: {row['error']}")
    return failures


def _arms_are_apart(cell: Scenario) -> bool:
    """An elite arm draws on other arms, and a user's own institution or agent may look at them."""
    plain_agents = all(agent.kind in AGENTS.values() for agent in agent_classes(cell.population))
    plain_arms = all(arm.kind in BUILT_IN and arm.kind != "elite" for arm in cell.arms.values())
    return plain_agents and plain_arms


def _on_silence(design: Design) -> list[str]:
    if design.varies_only_methods:
        return []
    if all(cell.evaluation.silence == "even-odds" for cell in design.cells):
        return ["Where an arm has no forecast, it is scored at even odds, so that no setting gains by silence."]
    return [
        "A day on which some arm has no forecast is left out for all, so settings may be scored on different days, "
        "and silence costs nothing. To score every day, set evaluation.silence to even-odds."
    ]


def _on_unscored_arms(design: Design, results: pd.DataFrame) -> list[str]:
    replicates = results.groupby(["cell", "arm"])["replicate"].nunique()
    finished = results.groupby("cell")["replicate"].nunique()
    unscored = defaultdict(list)
    for number, cell in enumerate(design.cells, 1):
        for arm in cell.arms:
            if replicates.get((number, arm), 0) < finished.get(number, 0):
                unscored[arm].append(number)
    return [
        f"Arm '{arm}' had too few forecasts to be scored in some replicate of {counted(len(cells), 'setting')}, "
        f"and is left out of the finding and the figures there: cell {listing(cells)}."
        for arm, cells in unscored.items()
    ]


def _save(folder: Path, design: Design, outcome: SweepResult) -> None:
    """Put these results in place of the folder's last ones, and of their report."""
    results = outcome.results
    mixed_keys = [key for key in design.keys if results[key].dtype == object]
    indices = outcome.sensitivity.dropna(axis=1, how="all")
    with draft_of(folder) as draft:
        write_table(draft / "results.csv", results)
        write_table(draft / "results.parquet", results.astype(dict.fromkeys(mixed_keys, str)))
        if design.sweep.sample:
            write_table(draft / "sensitivity.csv", indices)
        given = {name: value for name, value in design.sweep if value is not None}
        write_text(draft / "sweep.yaml", dump(given))
        write_text(draft / "scenario.yaml", design.cells[0].to_yaml())
        write_manifest(
            draft,
            "sweep",
            title=design.name,
            description=design.sweep.description or design.cells[0].description,
            notes=outcome.notes,
            failures=outcome.failures,
            keys=design.keys,
            arms_are_apart=outcome.arms_are_apart,
            judges=outcome.judges,
            sample=outcome.sample,
            grid=bool(design.sweep.grid),
            sensitivity=indices.to_dict("records"),
            files=files_in(draft),
        )
        replace_results(draft, folder, "results.csv")


@claims_out
def sweep(
    source: str | Path | Mapping[str, Any],
    overrides: Mapping[str, Any] | None = None,
    *,
    aggregators: Aggregators = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    report: bool = True,
) -> SweepResult:
    """Run every cell of a design.

    Workers are new processes, so a script must call this under ``if __name__ == "__main__":``, or pass ``workers=1``.

    Parameters
    ----------
    source : path, str or dict
        A sweep file, a bundled sweep's name, or the same keys in a dict, where values may be objects.
    overrides : dict, optional
        Values for every cell, by dotted key, or another `judge`.
    aggregators : optional
        The methods to score in place of the scenario's, as for `compare`.
    out : path, optional
        A folder for the results. Each run is stored there as it ends, and the same call resumes.
    workers : int, optional
        Local processes; by default one a core. With 1, all runs in this process.
    scheduler : str, optional
        The address of a Dask scheduler to use instead.
    dry_run : bool
        Only check the design, count the runs and estimate the time.
    report : bool
        Write `report.html` in `out`.

    Returns
    -------
    SweepResult

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {}}}
    >>> design = {"scenario": scenario, "grid": {"arms.crowd.size": [5, 20]}}
    >>> found = simulator.sweep(design, aggregators=["mean", max], workers=1)
    >>> found.results["arms.crowd.size"].unique().tolist()
    [5, 20]
    """
    design = Design(source, with_aggregators(overrides, aggregators))
    pool = Workers(workers, scheduler)
    _check_cells(design)
    judges = choose_judges(design)
    store = open_store(out, "sweep", create=not dry_run)
    if out:
        names = ["results.csv", "results.parquet", "sweep.yaml", "scenario.yaml"]
        check_folder(Path(out), overwrite=True, inputs=_input_files(source, design), names=names)

    batch = Batch(design.cells, design.replicates, store)
    pending = {key for keys, _ in batch.jobs for key in keys}
    reused = sum(key not in pending for key in batch.keys.values())
    outcome = SweepResult(design.keys, runs=len(batch.keys), reused=reused, simulations=len(batch.jobs))
    outcome.notes = [*design.cells[0].notes, *_on_silence(design)]
    outcome.arms_are_apart = all(map(_arms_are_apart, design.cells))
    outcome.judges = judges
    outcome.sample = design.sweep.sample.method if design.sweep.sample else ""
    if dry_run:
        outcome.estimated_seconds = _estimate(batch, pool)
        return outcome

    outcome.results = batch.run(pool, design.labels)
    outcome.failures = batch.failures(design.labels)
    if outcome.results.empty:
        return outcome
    outcome.failures += _failed_methods(outcome.results, design.keys)
    outcome.notes += _on_unscored_arms(design, outcome.results)
    outcome.notes += describe_unfitted(outcome.results)
    if design.sweep.sample:
        outcome.sensitivity = sensitivity(design.sweep.sample, outcome.results)
    if out:
        _save(Path(out), design, outcome)
    if out and report:
        add_sweep_report(Path(out))
    return outcome
