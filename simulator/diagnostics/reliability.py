"""How often forecasts came true, over every replicate, with intervals.

Daily forecasts are kept for the first replicate alone. So each replicate is summed into bins as it is scored.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.data.layout import Events
from simulator.diagnostics.days import ScoredDays, scored_days
from simulator.diagnostics.methods import rows_of
from simulator.diagnostics.views import Unsupported, view
from simulator.evaluation.baseline import Key
from simulator.evaluation.result import Result
from simulator.evaluation.scores import BIN_SUMS, Part, joined
from simulator.scoring.distributions import at_levels

BINS = 10
LEVELS = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])
Z_95 = 1.96


def bin_of(probability: Array) -> Array:
    return np.minimum(probability * BINS, BINS - 1).astype(int)


def _below_quantiles(days: ScoredDays, forecast: Array) -> Events:
    """For each numeric case and level, whether the outcome was below that quantile. Ties count half."""
    below = np.full((len(days.cases), len(LEVELS)), np.nan)
    for kind, cases, rows in days.layout.numeric_blocks:
        quantiles = at_levels(kind.levels, kind.normalise(forecast[rows]), LEVELS)
        outcome = days.outcome[rows[:, :1]]
        bounds = kind.limits.lower, kind.limits.upper
        below[cases] = (1 + np.sign(quantiles.clip(*bounds) - outcome.clip(*bounds))) / 2
    case, level = np.nonzero(np.isfinite(below))
    return Events(LEVELS[level], below[case, level], days.weight[case], case)


def _sums(days: ScoredDays, events: Events, bins: Array) -> dict[str, Array]:
    """Each bin's weighted sums. `squared_weights` is over groups of questions, each of which is one draw of luck."""

    def by_bin(owner: Array) -> Array:
        """The weight of each question or group, as owners by bins."""
        cell = owner[events.case] * BINS + bins
        return np.bincount(cell, events.weight, (owner.max() + 1) * BINS).reshape(-1, BINS)

    sums = {
        "bin": np.arange(BINS),
        "weight": np.bincount(bins, events.weight, BINS),
        "forecast": np.bincount(bins, events.weight * events.probability, BINS),
        "observed": np.bincount(bins, events.weight * events.outcome, BINS),
        "questions": (by_bin(days.question_number) > 0).sum(axis=0),
        "squared_weights": (by_bin(days.group_number) ** 2).sum(axis=0),
    }
    return {name: values[sums["weight"] > 0] for name, values in sums.items()}


def _sums_of_method(days: ScoredDays, key: Key, replicate: int) -> Iterator[Part]:
    forecast = days.forecast(key)
    labels = key._asdict() | {"replicate": replicate}
    if not days.numeric.all():
        events = days.events(forecast)
        yield Part(_sums(days, events, bin_of(events.probability)), labels | {"numeric": False})
    if days.numeric.any():
        events = _below_quantiles(days, forecast)
        yield Part(_sums(days, events, np.searchsorted(LEVELS, events.probability)), labels | {"numeric": True})


def calibration_sums(days: ScoredDays, replicate: int) -> pd.DataFrame:
    """One replicate's rows of the result's table of that name."""
    return joined("calibration_sums", [part for key in days.keys for part in _sums_of_method(days, key, replicate)])


def replicates_covered(result: Result) -> int:
    """A result that ptsim 0.1.0 stored has no sums, and so shows its first replicate alone."""
    return max(1, result.calibration_sums["replicate"].nunique())


def _wilson(share: pd.Series, count: pd.Series) -> tuple[pd.Series, pd.Series]:
    centre = (share + Z_95**2 / (2 * count)) / (1 + Z_95**2 / count)
    margin = Z_95 * np.sqrt(share * (1 - share) / count + Z_95**2 / (4 * count**2)) / (1 + Z_95**2 / count)
    return (centre - margin).clip(0, share), (centre + margin).clip(share, 1)


@view
def reliability_curve(result: Result, key: Key, numeric: bool) -> pd.DataFrame:
    """By `bin`: the mean `forecast`, how often it came true, its `share` of the weight, and its `questions`.

    The 95% interval is Wilson's, for Kish's effective number of groups of questions. It takes all the days of a
    question for one outcome, and so errs on the wide side.
    """
    if result.calibration_sums.empty:
        sums = joined("calibration_sums", list(_sums_of_method(scored_days(result), key, 1)))
    else:
        sums = rows_of(result.calibration_sums, key)
    sums = sums[sums["numeric"] == numeric].groupby("bin")[BIN_SUMS].sum()
    if sums.empty:
        raise Unsupported("This needs numeric questions." if numeric else "This needs questions with options.")

    observed = (sums["observed"] / sums["weight"]).clip(0, 1)
    low, high = _wilson(observed, sums["weight"] ** 2 / sums["squared_weights"])
    curve = {
        "forecast": sums["forecast"] / sums["weight"],
        "observed": observed,
        "low": low,
        "high": high,
        "share": sums["weight"] / sums["weight"].sum(),
        "questions": sums["questions"],
    }
    return pd.DataFrame(curve).reset_index()
