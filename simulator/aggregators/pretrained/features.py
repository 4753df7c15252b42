"""What the network sees. Odd features change sign when yes and no are swapped; even ones do not."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from simulator.aggregators.contract import CLIP
from simulator.aggregators.means import transformed
from simulator.aggregators.medians import Median, share_ties
from simulator.aggregators.panel import Panel
from simulator.aggregators.regression import Platt
from simulator.arrays import Array

# Personal statistics count as if they included this many average questions.
SHRINKAGE = 5
# Beyond the sizes met in training, crowds and histories count as this large.
LARGEST = 400
ENTRY_ODD, ROW_ODD = 6, 7
ENTRY_FEATURES, ROW_FEATURES = ENTRY_ODD + 6, ROW_ODD + 8


class Features(NamedTuple):
    """Odd columns come first."""

    entries: Array
    rows: Array
    row: Array


def remember(training: Panel) -> dict[str, Any]:
    """What resolved questions say about the crowd's lean and about each forecaster."""
    row, person, y = training.entries.row, training.entries.forecaster, training.rows.outcome
    weight, binary = training.weights[row], training.weights * training.layout.binary
    platt = Platt().fit_panel(training)

    def total(values: Array) -> Array:
        return training.by_forecaster(weight * values)

    z, answered = transformed(training, "logodds", CLIP), training.by_forecaster(weight)
    gap = z - training.mean(z)[row]
    lean = total(gap) / (answered + SHRINKAGE)
    gap -= lean[person]
    surprise = y - platt.pool(training)
    # How clearly a person's departures from the crowd have pointed toward the outcome, as a t statistic.
    insight = total(gap * surprise[row]) / np.sqrt(total((gap * surprise[row]) ** 2) + 0.1 * SHRINKAGE)
    error = (training.entries.probability - y[row]) ** 2
    advantage = total(training.mean(error)[row] - error) / (answered + SHRINKAGE)
    return {
        "names": training.names,
        "people": np.column_stack([lean, insight, 10 * advantage, answered]),
        "slope": platt.slope_,
        "intercept": platt.intercept_,
        "base_rate": float(logit((binary @ y + SHRINKAGE) / (binary.sum() + 2 * SHRINKAGE))),
        "questions": len(training.questions),
        "insight_spread": float(np.sqrt(np.average(insight**2, weights=answered))),
    }


NOTHING = {"names": np.array([], object), "people": np.zeros((0, 4)), "slope": 1.0} | dict.fromkeys(
    ("intercept", "base_rate", "questions", "insight_spread"), 0.0
)


def _size(count: Any) -> Array:
    return np.log1p(np.minimum(count, LARGEST)) / 3


def describe(panel: Panel, memory: dict[str, Any]) -> Features:
    entries, row, ones = panel.entries, panel.entries.row, np.ones(len(panel))
    lean, insight, advantage, answered = (
        panel.look_up(memory["names"], column, 0)[entries.forecaster] for column in memory["people"].T
    )
    z, p, binary = transformed(panel, "logodds", CLIP), entries.probability, panel.layout.binary
    mean = panel.mean(z)
    gap = z - mean[row]
    pointer = insight * (gap - lean)
    age = np.log1p(entries.time[panel.starts + panel.sizes - 1][row] - entries.time) / 3
    recency = share_ties(panel, (np.arange(len(row)) - panel.starts[row] + 0.5) / panel.sizes[row]) - 0.5
    odd = [z / 2, 2 * p - 1, gap / 2, lean, pointer / 3, recency * gap]
    even = [insight / 2, advantage, _size(answered), age, 2 * recency, _size(entries.count - 1)]

    intercept = memory["intercept"] * binary
    row_odd = [
        mean / 2,
        2 * panel.mean(p) - 1,
        2 * Median().pool(panel) - 1,
        np.log(np.maximum(panel.rows.width - 1, 1)),
        intercept,
        memory["base_rate"] * binary,
        np.tanh((memory["slope"] * mean + intercept) / 3),
    ]
    row_even = [
        _size(panel.sizes),
        1 / panel.sizes,
        np.sqrt(panel.mean(gap**2)) / 2,
        panel.mean(abs(z)) / 2,
        panel.mean(age),
        ones * (memory["slope"] - 1),
        ones * _size(memory["questions"]),
        ones * memory["insight_spread"] / 2,
    ]
    return Features(
        np.column_stack(odd + even).astype(np.float32), np.column_stack(row_odd + row_even).astype(np.float32), row
    )
