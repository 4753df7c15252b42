"""Which of a sampled sweep's keys matter."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.diagnostics.sweeps import scored_throughout
from simulator.scenario.sweep import Sample

_INDICES = {"S1": "first_order", "S1_conf": "first_order_margin", "ST": "total", "ST_conf": "total_margin"}
COLUMNS = ["arm", "aggregator", "key", *_INDICES.values()]


def _luck_in_totals(sample: Sample, regrets: Array) -> Array | float:
    """A total index is half a mean squared difference between cells, so the differences' own variance inflates it."""
    replicates = regrets.shape[1]
    if replicates < 2:
        return 0.0
    # Sobol's cells come in blocks: a point, the same with each key changed in turn, and a second point.
    blocks = regrets.reshape(sample.count, -1, replicates)
    differences = blocks[:, 1:-1] - blocks[:, :1]
    luck = differences.var(axis=2, ddof=1).mean(axis=0) / replicates
    return luck / 2 / blocks[:, [0, -1]].mean(axis=2).var()


def _analyse(sample: Sample, points: Array, regrets: Array) -> dict[str, Any]:
    """`regrets` has a row for each cell and a column for each replicate."""
    from SALib.analyze import rbd_fast, sobol

    regret = regrets.mean(axis=1)
    with warnings.catch_warnings(action="ignore"):
        if sample.method == "sobol":
            found = sobol.analyze(sample.problem, regret, calc_second_order=False, seed=1)
            return {**found, "ST": np.fmax(found["ST"] - _luck_in_totals(sample, regrets), 0)}
        harmonics = max(1, min(10, len(points) // 8))
        return rbd_fast.analyze(sample.problem, points, regret, M=harmonics, seed=1)


def sensitivity(sample: Sample, results: pd.DataFrame) -> pd.DataFrame:
    """The share of the variance in regret that each key explains alone and, for Sobol samples, in all."""
    points = sample.points()
    tables = []
    for (arm, aggregator), rows in scored_throughout(results).groupby(["arm", "aggregator"], sort=False):
        regrets = rows.pivot(index="cell", columns="replicate", values="regret").to_numpy()
        if len(regrets) < len(points) or np.ptp(regrets.mean(axis=1)) == 0:
            continue
        found = _analyse(sample, points, regrets)
        indices = {name: found[short] for short, name in _INDICES.items() if short in found}
        tables.append(pd.DataFrame({"arm": arm, "aggregator": aggregator, "key": list(sample.ranges), **indices}))
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return table.reindex(columns=COLUMNS)
