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


def _analyse(sample: Sample, points: Array, regret: Array) -> dict[str, Any]:
    from SALib.analyze import rbd_fast, sobol

    with warnings.catch_warnings(action="ignore"):
        if sample.method == "sobol":
            return sobol.analyze(sample.problem, regret, calc_second_order=False, seed=1)
        harmonics = max(1, min(10, len(points) // 8))
        return rbd_fast.analyze(sample.problem, points, regret, M=harmonics, seed=1)


def sensitivity(sample: Sample, results: pd.DataFrame) -> pd.DataFrame:
    """The share of the variance in regret that each key explains alone and, for Sobol samples, in all."""
    points = sample.points()
    tables = []
    for (arm, aggregator), rows in scored_throughout(results).groupby(["arm", "aggregator"], sort=False):
        regret = rows.groupby("cell")["regret"].mean().to_numpy()
        if len(regret) < len(points) or np.ptp(regret) == 0:
            continue
        found = _analyse(sample, points, regret)
        indices = {name: found[short] for short, name in _INDICES.items() if short in found}
        tables.append(pd.DataFrame({"arm": arm, "aggregator": aggregator, "key": list(sample.ranges), **indices}))
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return table.reindex(columns=COLUMNS)
