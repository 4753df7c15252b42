"""`pretrained`: a set network that was trained on simulated tournaments.

It treats forecasters alike, in any order and any number, and runs without torch. Its odd features change sign when yes
and no are swapped, and its even ones do not.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from simulator._utils.arrays import Array
from simulator.aggregators.contract import CLIP, Aggregator
from simulator.aggregators.means import Median, log_odds_gaps, recency_ranks, transformed
from simulator.aggregators.panel import Panel
from simulator.aggregators.regression import Platt

WEIGHTS = Path(__file__).with_name("pretrained.npz")
# Few enough for their hidden layers to stay in the processor's cache.
ENTRIES_AT_A_TIME = 4096
# Personal statistics count as if they included this many average questions.
SHRINKAGE = 5
# Beyond the sizes met in training, crowds and histories count as this large.
LARGEST = 400
ENTRY_ODD = 6
ENTRY_FEATURES = ENTRY_ODD + 6
ROW_ODD = 7
ROW_FEATURES = ROW_ODD + 8
# The memory of an unfitted network.
NOTHING = {
    "names": np.array([], object),
    "people": np.zeros((0, 4)),
    "slope": 1.0,
    "intercept": 0.0,
    "base_rate": 0.0,
    "questions": 0.0,
    "insight_spread": 0.0,
}


class Features(NamedTuple):
    """The network's inputs for each entry and each row, with odd columns first, and each entry's `row`."""

    entries: Array
    rows: Array
    row: Array


def remember(training: Panel) -> dict[str, Any]:
    """Sum up what resolved questions say about the crowd's lean and about each forecaster."""
    row = training.entries.row
    outcome = training.rows.outcome
    weight = training.weights[row]
    answered = training.by_forecaster(weight)
    platt = Platt().fit_panel(training)

    def total(values: Array) -> Array:
        return training.by_forecaster(weight * values)

    gap = log_odds_gaps(training, CLIP)
    lean = total(gap) / (answered + SHRINKAGE)

    # How clearly a person's departures from the crowd have pointed toward the outcome, as a t statistic.
    departure = gap - lean[training.entries.forecaster]
    surprise = outcome - platt.pool(training)
    agreement = departure * surprise[row]
    insight = total(agreement) / np.sqrt(total(agreement**2) + 0.1 * SHRINKAGE)

    error = (training.entries.probability - outcome[row]) ** 2
    advantage = total(training.mean(error)[row] - error) / (answered + SHRINKAGE)

    binary_weights = training.weights * training.layout.binary
    base_rate = (binary_weights @ outcome + SHRINKAGE) / (binary_weights.sum() + 2 * SHRINKAGE)
    return {
        "names": training.names,
        "people": np.column_stack([lean, insight, 10 * advantage, answered]),
        "slope": platt.slope_,
        "intercept": platt.intercept_,
        "base_rate": float(logit(base_rate)),
        "questions": len(training.questions),
        "insight_spread": float(np.sqrt(np.average(insight**2, weights=answered))),
    }


def _size(count: Any) -> Array:
    return np.log1p(np.minimum(count, LARGEST)) / 3


def _age(panel: Panel) -> Array:
    """How much older each entry is than its row's newest, on a log scale."""
    time = panel.entries.time
    newest = time[panel.starts + panel.sizes - 1]
    return np.log1p(newest[panel.entries.row] - time) / 3


def _entry_features(panel: Panel, memory: dict[str, Any], log_odds: Array, gap: Array, age: Array) -> Array:
    entries = panel.entries
    # Newcomers get a last row of zeros.
    person = panel.look_up(memory["names"], np.arange(len(memory["names"])), -1)[entries.forecaster]
    lean, insight, advantage, answered = (np.append(column, 0)[person] for column in memory["people"].T)
    telling_departure = insight * (gap - lean)
    recency = recency_ranks(panel) - 0.5
    odd = [log_odds / 2, 2 * entries.probability - 1, gap / 2, lean, telling_departure / 3, recency * gap]
    even = [insight / 2, advantage, _size(answered), age, 2 * recency, _size(entries.count - 1)]
    return np.array(odd + even, np.float32).T


def _row_features(panel: Panel, memory: dict[str, Any], log_odds: Array, gap: Array, age: Array) -> Array:
    mean_log_odds = panel.mean(log_odds)
    intercept = np.where(panel.layout.binary, memory["intercept"], 0)
    odd = [
        mean_log_odds / 2,
        2 * panel.mean(panel.entries.probability) - 1,
        2 * Median().pool(panel) - 1,
        np.log(np.maximum(panel.rows.width - 1, 1)),
        intercept,
        np.where(panel.layout.binary, memory["base_rate"], 0),
        np.tanh((memory["slope"] * mean_log_odds + intercept) / 3),
    ]
    even = [
        _size(panel.sizes),
        1 / panel.sizes,
        np.sqrt(panel.mean(gap**2)) / 2,
        panel.mean(abs(log_odds)) / 2,
        panel.mean(age),
        np.full(len(panel), memory["slope"] - 1),
        np.full(len(panel), _size(memory["questions"])),
        np.full(len(panel), memory["insight_spread"] / 2),
    ]
    return np.array(odd + even, np.float32).T


def describe(panel: Panel, memory: dict[str, Any]) -> Features:
    """Return the network's inputs, each scaled to about 1. The trained weights depend on their order and scale."""
    log_odds = transformed(panel, "logodds", CLIP)
    gap = log_odds_gaps(panel, CLIP)
    age = _age(panel)
    return Features(
        entries=_entry_features(panel, memory, log_odds, gap, age),
        rows=_row_features(panel, memory, log_odds, gap, age),
        row=panel.entries.row,
    )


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
    """Return the network's answer for each row."""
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
    """The trained network. Fitting changes no weights: it only sums up the resolved questions as inputs."""

    learns_lean = True
    depends_on = "forecasts"

    def learn(self, training: Panel) -> None:
        self.memory_ = remember(training)

    def pool(self, panel: Panel) -> Array:
        memory = self.memory_ if self.fitted_ else NOTHING
        return expit(log_odds(describe(panel, memory)))
