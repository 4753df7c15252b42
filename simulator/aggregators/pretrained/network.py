"""A set network: it treats forecasters alike, in any order and any number. It runs without loading torch."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.special import expit

from simulator.aggregators.contract import Aggregator
from simulator.aggregators.panel import Panel
from simulator.aggregators.pretrained.features import ENTRY_ODD, NOTHING, ROW_ODD, Features, describe, remember
from simulator.arrays import Array

WEIGHTS = Path(__file__).with_name("weights.npz")
# Few enough for their hidden layers to stay in the processor's cache.
ENTRIES_AT_A_TIME = 4096


@cache
def _trained() -> dict[str, Array]:
    with np.load(WEIGHTS) as weights:
        return {name: np.ascontiguousarray(value.T) for name, value in weights.items()}


def _layer(name: str, inputs: Array) -> Array:
    outputs = inputs @ _trained()[f"{name}.weight"]
    outputs += _trained().get(f"{name}.bias", 0)
    return outputs


def _relu(values: Array) -> Array:
    return np.maximum(values, 0, out=values)


def _silu(values: Array) -> Array:
    return values * (1 + np.tanh(values / 2)) / 2


def _mirrored(features: Array, odd: int) -> Array:
    return np.hstack([-features[:, :odd], features[:, odd:]])


def _one_way(entries: Array, rows: Array, sizes: Array, row_means: sparse.csr_array) -> Array:
    hidden = _layer("entry", entries)
    hidden += np.repeat(_layer("context", rows), sizes, axis=0)
    hidden = _relu(_layer("deeper", _relu(hidden)))
    attention = np.exp(_layer("attention", hidden).clip(-8, 8))
    own_log_odds = entries[:, :1]
    weighted_log_odds = (row_means @ (attention * own_log_odds)) / (row_means @ attention)

    summary = np.hstack([row_means @ hidden, weighted_log_odds, rows])
    summary = _silu(_layer("head.0", summary))
    summary = _silu(_layer("head.2", summary))
    return _layer("head.4", summary)[:, 0]


def _both_ways(entries: Array, rows: Array, sizes: Array) -> Array:
    """Taking off the answer to the mirrored question makes the symmetry exact."""
    shares = np.repeat(1 / sizes, sizes).astype(np.float32)
    row_means = sparse.csr_array((shares, np.arange(len(entries)), np.append(0, np.cumsum(sizes))))
    as_asked = _one_way(entries, rows, sizes, row_means)
    mirrored = _one_way(_mirrored(entries, ENTRY_ODD), _mirrored(rows, ROW_ODD), sizes, row_means)
    return as_asked - mirrored


def log_odds(features: Features) -> Array:
    """The network's answer for each row."""
    sizes = np.bincount(features.row)
    bounds = np.append(0, np.cumsum(sizes))
    cuts = np.unique([*features.row[::ENTRIES_AT_A_TIME], len(sizes)])
    answers = np.empty(len(sizes))
    for first, stop in pairwise(cuts):
        entries = features.entries[bounds[first] : bounds[stop]]
        answers[first:stop] = _both_ways(entries, features.rows[first:stop], sizes[first:stop])
    return answers


@dataclass
class Pretrained(Aggregator):
    """Fitting changes no weights: it only sums up the resolved questions as inputs."""

    learns_lean = True
    depends_on = "forecasts"

    def learn(self, training: Panel) -> None:
        self.memory_ = remember(training)

    def pool(self, panel: Panel) -> Array:
        memory = self.memory_ if self.fitted_ else NOTHING
        return expit(log_odds(describe(panel, memory)))
