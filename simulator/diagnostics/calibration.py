"""Calibration and discrimination."""

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from simulator.arrays import Array
from simulator.data.layout import Events
from simulator.diagnostics.days import scored_days
from simulator.diagnostics.methods import find, scored_keys
from simulator.diagnostics.reliability import bin_of, reliability_curve
from simulator.diagnostics.views import Unsupported, view
from simulator.evaluation.baseline import Key
from simulator.evaluation.result import Result

THIRDS = ("first", "middle", "last")
PERIODS = {"all": "All forecasts"} | {third: f"{third.capitalize()} third" for third in THIRDS}


def murphy(events: Events) -> dict[str, float]:
    """`brier = calibration - discrimination + variability`, exactly, by isotonic regression."""
    probability, outcome, weight, _ = events

    def score(forecast: Array | float) -> float:
        return float(weight @ (forecast - outcome) ** 2)

    _, level = np.unique(probability, return_inverse=True)
    mass = np.bincount(level, weight)
    observed = np.bincount(level, weight * outcome) / mass
    recalibrated = isotonic_regression(observed, weights=mass).x[level]
    base_rate = np.average(outcome, weights=weight)
    return {
        "brier": score(probability),
        "calibration": score(probability) - score(recalibrated),
        "discrimination": score(base_rate) - score(recalibrated),
        "variability": score(base_rate),
    }


def decomposition(result: Result) -> pd.DataFrame:
    days = scored_days(result)
    return pd.DataFrame([key._asdict() | murphy(days.events(days.forecast(key))) for key in scored_keys(result)])


def reliability(events: Events) -> pd.DataFrame:
    """The mean forecast, the observed frequency and the share of the weight, in ten bins of forecast probability."""
    probability, outcome, weight, _ = events
    weighted = pd.DataFrame({"forecast": weight * probability, "observed": weight * outcome, "weight": weight})
    sums = weighted.groupby(bin_of(probability)).sum()
    means = sums[["forecast", "observed"]].div(sums["weight"], axis=0)
    return means.assign(share=sums["weight"] / weight.sum())


def binned_decomposition(events: Events) -> dict[str, float]:
    """The parts of the Brier score in ten bins. They sum to it only roughly."""
    bins = reliability(events)
    weights = events.weight.sum() * bins["share"]
    base_rate = np.average(events.outcome, weights=events.weight)
    return {
        "calibration": weights @ (bins["forecast"] - bins["observed"]) ** 2,
        "discrimination": weights @ (bins["observed"] - base_rate) ** 2,
        "variability": events.weight @ (events.outcome - base_rate) ** 2,
    }


def beside_the_plain_method(result: Result, key: Key) -> pd.DataFrame:
    """The reliability curve of the arm's price or mean, if that is another method, and then of this one."""
    plain = find(result, key.arm, "last-price", "mean") or key
    curves = [
        reliability_curve(result, each, False).assign(arm=each.arm, method=each.aggregator)
        for each in dict.fromkeys([plain, key])
    ]
    columns = ["arm", "method", "bin", "forecast", "observed", "low", "high", "share", "questions"]
    return pd.concat(curves, ignore_index=True)[columns]


@view
def roc(result: Result, key: Key, period: str) -> tuple[Array, Array]:
    """The false and the true positive rate in one of the PERIODS, as the threshold falls."""
    days = scored_days(result)
    events = days.events(days.forecast(key))
    if period in THIRDS:
        days.require_daily()
        third = (days.cases["life"].to_numpy() * len(THIRDS)).astype(int)
        in_period = third[events.case] == THIRDS.index(period)
        events = Events(*(column[in_period] for column in events))
    if len(np.unique(events.outcome)) < 2:
        raise Unsupported("An ROC curve needs both events that happened and events that did not.")

    _, level = np.unique(-events.probability, return_inverse=True)
    false_positives = np.bincount(level, events.weight * (1 - events.outcome)).cumsum()
    true_positives = np.bincount(level, events.weight * events.outcome).cumsum()
    return np.append(0, false_positives / false_positives[-1]), np.append(0, true_positives / true_positives[-1])


def auc(result: Result, key: Key, period: str) -> float:
    """The area under the ROC curve."""
    false_rate, true_rate = roc(result, key, period)
    return float(np.trapezoid(true_rate, false_rate))
