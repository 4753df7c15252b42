"""`report`: a result's page, built from what its folder stores."""

from functools import partial
from pathlib import Path

import pandas as pd

from simulator._utils.errors import InputError
from simulator._utils.output import claimed
from simulator.evaluation.caveats import SIMULATED
from simulator.evaluation.result import Result
from simulator.runs.folder import load_result, read_parquet
from simulator.runs.manifest import MANIFEST, publish_report, read_manifest
from simulator.studies.benchmark.result import Benchmark
from simulator.studies.sweep.cells import StoredSweep

MOST_FAILURES_SHOWN = 50


def add_report(result: Result, folder: Path) -> Path:
    from simulator.report.page import write_report  # Matplotlib is slow to load.

    return publish_report(folder, partial(write_report, result))


def _sample_behind(indices: pd.DataFrame) -> str:
    """Tell the design of a sweep whose manifest does not name it. Only Sobol's has total indices."""
    if indices.empty:
        return ""
    return "sobol" if "total" in indices else "lhs"


def add_sweep_report(folder: Path) -> Path:
    from simulator.report.writing import Front
    from simulator.studies.sweep.page import write_sweep

    manifest = read_manifest(folder, "sweep")
    if "keys" not in manifest:
        raise InputError(f"The sweep in {folder} has not finished. Run its command again.")
    results = read_parquet(folder / "results.parquet")
    if not set(manifest["keys"]) <= set(results):
        raise InputError(f"{folder / MANIFEST} is damaged: its keys are not those of results.parquet.")
    indices = pd.DataFrame(manifest["sensitivity"])
    arms_are_apart = manifest.get("arms_are_apart", False)
    sample = manifest.get("sample", _sample_behind(indices))
    sweep = StoredSweep(manifest["keys"], results, indices, arms_are_apart, manifest.get("judges", []), sample)
    failures = [f"FAILED {failure}" for failure in manifest["failures"][:MOST_FAILURES_SHOWN]]
    description = manifest.get("description", "")
    front = Front(manifest["title"], [], [SIMULATED, *manifest["notes"], *failures], description, simulated=True)
    return publish_report(folder, partial(write_sweep, sweep, manifest["grid"], front))


def add_benchmark_report(folder: Path) -> Path:
    from simulator.studies.benchmark.result import write_benchmark

    manifest = read_manifest(folder, "benchmark")
    if "notes" not in manifest:
        raise InputError(f"The benchmark in {folder} has not finished. Run its command again.")
    scores = read_parquet(folder / "benchmark.parquet")
    result = Benchmark(scores, manifest["notes"], manifest["runs"], manifest["reused"])
    return publish_report(folder, partial(write_benchmark, result))


def rebuild_report(folder: str | Path) -> Path:
    """Write `report.html`, its tables and its figures again.

    Parameters
    ----------
    folder : path
        The folder of a run, a comparison, a sweep or a benchmark.

    Returns
    -------
    Path
        The page.

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> result = simulator.run(scenario, out="runs/example", report=False)
    >>> simulator.rebuild_report("runs/example").name
    'report.html'
    """
    folder = Path(folder)
    with claimed(folder):
        kind = read_manifest(folder, "run", "compare", "sweep", "benchmark")["kind"]
        if kind == "sweep":
            return add_sweep_report(folder)
        if kind == "benchmark":
            return add_benchmark_report(folder)
        return add_report(load_result(folder), folder)
