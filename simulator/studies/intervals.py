"""How far an open question's probability would move with another such crowd and history."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from simulator.aggregators.contract import predict
from simulator.arrays import Array
from simulator.evaluation.baseline import Key
from simulator.evaluation.methods import Method
from simulator.evaluation.open_questions import OpenQuestions
from simulator.progress import track
from simulator.studies.resample import copies_of_units, resampled

RESAMPLES = 30
# By default, all the refits together read at most this many rows of forecasts.
ROWS_FOR_REFITS = 3_000_000
FEWEST_REFITS = 3


def affordable_refits(rows: int) -> int:
    return int(np.clip(ROWS_FOR_REFITS // max(rows, 1), FEWEST_REFITS, RESAMPLES))


class _Scale:
    """On it a standard deviation needs few draws, and rows can be compared.

    For a probability it is the arcsine scale, which keeps an interval within 0 to 1. For a quantile, it is the spread
    of its pooled forecast.
    """

    def __init__(self, current: pd.Series, numeric_ids: Array) -> None:
        by_forecast = current.groupby(["arm", "aggregator", "question"], sort=False)
        spread = (by_forecast.transform("max") - by_forecast.transform("min")).to_numpy()
        self._spread = np.where(spread > 0, spread, 1)[:, None]
        self._is_numeric = current.index.isin(numeric_ids, level="question")[:, None]

    def forward(self, draws: Array) -> Array:
        return np.where(self._is_numeric, draws / self._spread, np.arcsin(np.sqrt(draws.clip(0, 1))))

    def back(self, draws: Array) -> Array:
        return np.where(self._is_numeric, draws * self._spread, np.sin(draws.clip(0, np.pi / 2)) ** 2)


def _with_refitting(present: OpenQuestions, methods: list[Method], labels: pd.Index, count: int, seed: int) -> Array:
    """The probabilities with these labels, a column for each refit. A row that loses everyone is NaN."""
    rng = np.random.default_rng(seed)
    draws = []
    for _ in track(range(count), "Refits"):
        other = resampled(present.tournament, rng, fixed=~present.known)
        probabilities = OpenQuestions(other, present.as_of).probabilities(methods)
        draws.append([probabilities.get(label, np.nan) for label in labels])
    return np.column_stack(draws)


def _without_refitting(present: OpenQuestions, key: Key, fit: Any, count: int, seed: int) -> Array:
    """The fit's forecasts under resampled crowds, a column each. A row that loses everyone is NaN."""
    rng = np.random.default_rng(seed)
    snapshot = present.snapshots[key.arm, "forecasts"]
    units = present.timelines[key.arm, "forecasts"].units
    draws = np.full((len(snapshot.standing), count), np.nan)
    for draw in track(range(count), "Crowds"):
        redrawn, answered = snapshot.with_crowd(copies_of_units(units, rng))
        if answered.any():
            draws[answered, draw] = predict(fit, redrawn)
    return draws


def _scaled_to(draws: pd.DataFrame, refitted: pd.DataFrame) -> pd.DataFrame:
    """Many draws without refitting say which questions are uncertain. A few refits, pooled, say how much."""
    variances = pd.DataFrame({"without": draws.var(axis=1), "with": refitted.var(axis=1).to_numpy()}).dropna().sum()
    return draws * np.sqrt(variances["with"] / variances["without"]) if variances["without"] else draws


def intervals(
    present: OpenQuestions,
    methods: list[Method],
    current: pd.Series,
    fitted: dict[Key, Any],
    resamples: int,
    refits: int,
    seed: int,
) -> pd.DataFrame:
    """The `low` and `high` of each `current` probability in a poll. Only `refits` of the resamples are fitted again."""
    bounds = pd.DataFrame(np.nan, current.index, ["low", "high"])
    of_polls = [key for key in fitted if key.arm in present.tournament.polls]
    if not (resamples and of_polls):
        return bounds
    refitted = _with_refitting(present, methods, current.index, refits, seed)
    for key in of_polls:
        own = current.index.droplevel(["question", "option"]).isin([key])
        scale = _Scale(current[own], present.calendar.ids[present.calendar.numeric])
        draws = pd.DataFrame(scale.forward(refitted[own]))
        if refits < resamples:
            crowds = _without_refitting(present, key, fitted[key], resamples, seed)
            draws = _scaled_to(pd.DataFrame(scale.forward(crowds)), draws)
        margin = (stdtrit(draws.count(axis=1) - 1, 0.975) * draws.std(axis=1)).to_numpy()
        pooled = current[own].to_numpy()
        low, high = scale.back(scale.forward(pooled[:, None]) + np.outer(margin, [-1, 1])).T
        bounds.loc[own, "low"] = np.minimum(low, pooled)
        bounds.loc[own, "high"] = np.maximum(high, pooled)
    return bounds
