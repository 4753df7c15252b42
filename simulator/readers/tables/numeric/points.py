"""From rows in any form to points of distributions: a value, and the chance that the quantity is at most that."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, positions_within, starts_run
from simulator.data.distributions import PERCENTILES
from simulator.data.tournament import check_size
from simulator.readers.levels import Level, as_levels, level_in
from simulator.readers.numbers import ROUNDING, numbers, probabilities
from simulator.readers.quantities import quantities
from simulator.readers.sheet import Hints, Sheet, distinct_values
from simulator.readers.tables.numeric.grouping import Grouping, grouped, run_lengths

# Values or chances that fall by no more than this share are equal, but for a program's rounding.
NOISE = 1e-9
# However many bins a histogram has, rounding does not explain a total that is further than this from 1.
_MOST_ROUNDING = 0.06


@dataclass(frozen=True, eq=False)
class Points:
    """In order of forecast, and rising within each. `row` is each one's position in `sheet`, and `role` its value's.

    The values of a `list` are shares of the question's range.
    """

    form: str
    sheet: Sheet
    role: str
    row: Array
    forecast: Array
    value: Array
    chance: Array
    is_date: Array

    def take(self, index: Array) -> Self:
        arrays = {name: getattr(self, name)[index] for name in ("row", "forecast", "value", "chance", "is_date")}
        return replace(self, **arrays)

    def keep(self, wanted: Array) -> Self:
        return self if wanted.all() else self.take(wanted)

    @cached_property
    def is_first(self) -> Array:
        return starts_run(self.forecast)

    @cached_property
    def lengths(self) -> Array:
        """How many points each forecast has."""
        return run_lengths(self.is_first)

    def check(self, wrong: Array, problem: str, role: str = "") -> None:
        if wrong.any():
            rows = np.zeros(len(self.sheet), bool)
            rows[self.row[wrong]] = True
            self.sheet.fail(rows, role or self.role, problem)

    def without_falls(self, values: Array, problem: str, role: str = "") -> Array:
        """Stop where these values fall within a forecast, and level any fall that is only noise."""
        falls = np.flatnonzero(~self.is_first[1:] & (values[1:] < values[:-1])) + 1
        if not len(falls):
            return values
        wrong = np.zeros(len(values), bool)
        wrong[falls] = ~np.isclose(values[falls], values[falls - 1], rtol=NOISE, atol=0)
        self.check(wrong, problem, role)
        return pd.Series(values).groupby(self.forecast).cummax().to_numpy()


def _points(form: str, sheet: Sheet, role: str, grouping: Grouping, *columns: Array) -> Points:
    return Points(form, sheet, role, grouping.row, grouping.forecast, *(column[grouping.row] for column in columns))


def _levels(sheet: Sheet) -> Array:
    """The scale belongs to the column."""
    codes, texts = distinct_values(sheet["quantile"])
    named = [level_in(text) or Level(np.nan, in_percent=True, is_marked=False) for text in texts]
    counts = np.bincount(codes)
    is_bare = np.array([not level.in_percent for level in named])
    is_above_one = np.array([level.number > 1 for level in named])
    in_percent = counts[is_bare & is_above_one].sum() > counts[is_bare].sum() / 3
    levels = as_levels(named, in_percent)[codes]
    sheet.check(~(levels <= 1), "quantile", "{} is not a level. Write them all like 0.05, or all like 5 or 5%.")
    return levels


def _quantiles(sheet: Sheet, hints: Hints) -> Points:
    levels = _levels(sheet)
    values, is_date = quantities(sheet, "value", hints)
    sheet.check(np.isinf(values), "value", "{} is no finite value. Mend it, or leave the cell blank.")
    grouping = grouped(sheet, levels, values, hints, "quantile")
    points = _points("quantiles", sheet, "value", grouping, values, levels, is_date)

    is_last = np.roll(points.is_first, -1) & ~points.is_first
    problem = "{} is this forecast's highest level, and looks like a fraction among percentages. Write all one way."
    points.check(is_last & (points.chance <= 0.01), problem, "quantile")
    problem = "{} is below the value at a lower level of the same forecast. Quantiles must not cross: mend it."
    if is_date.any():
        problem += " A year needs all four digits."
    return replace(points, value=points.without_falls(points.value, problem))


def _thresholds(sheet: Sheet, hints: Hints) -> Points:
    thresholds, is_date = quantities(sheet, "threshold", hints)
    chances, _ = probabilities(sheet, "cumulative", hints)
    grouping = grouped(sheet, thresholds, chances, hints, "threshold")
    points = _points("thresholds", sheet, "threshold", grouping, thresholds, chances, is_date)
    problem = "{} is below the chance at a lower threshold. Give the chance of being at most each threshold."
    return replace(points, chance=points.without_falls(points.chance, problem, "cumulative"))


def _histograms(sheet: Sheet, hints: Hints) -> Points:
    """Each bin gives a point at either edge, so that a gap between two has no chance."""
    lower = quantities(sheet, "bin_lower", hints)
    upper = quantities(sheet, "bin_upper", hints)
    low = np.where(np.isnan(lower.values), -np.inf, lower.values)
    high = np.where(np.isnan(upper.values), np.inf, upper.values)
    sheet.check(high < low, "bin_upper", "{} is below the bin's lower edge. Mend it.")
    shares = numbers(sheet, "probability")
    sheet.check(shares < 0, "probability", "{} is not a probability.")

    place = pd.DataFrame({"low": low, "high": high}).groupby(["low", "high"]).ngroup().to_numpy()
    grouping = grouped(sheet, place, shares, hints, "bin_lower")
    bins = _points("histogram", sheet, "bin_lower", grouping, low, shares, lower.is_date | upper.is_date)
    high = high[bins.row]
    bins.check(~bins.is_first & (bins.value < np.roll(high, 1)), "{} lies within another bin of the same forecast.")

    by_forecast = pd.Series(bins.chance).groupby(bins.forecast)
    total = by_forecast.transform("sum").to_numpy()
    allowed = np.minimum(ROUNDING * by_forecast.transform("size").to_numpy(), _MOST_ROUNDING)
    is_whole = (abs(total - 1) <= allowed) | (abs(total / 100 - 1) <= allowed)
    problem = "this forecast's bins do not sum to 1, or to 100. Give each bin a row with the same forecaster and time."
    bins.check(~is_whole, problem, "probability")
    after = (by_forecast.cumsum().to_numpy() / total).round(12)
    before = np.where(bins.is_first, 0, np.roll(after, 1))

    edges = bins.take(np.repeat(np.arange(len(after)), 2))
    value = np.column_stack([bins.value, high]).ravel()
    chance = np.column_stack([before, after]).ravel()
    return replace(edges, value=value, chance=chance).keep(starts_run(edges.forecast, value, chance))


def listed_numbers(text: str) -> Array:
    """The numbers in a cell such as [0.1, 0.5] or 0.1|0.5. Empty if it holds anything else."""
    inside = text.strip("[](){} ")
    separator = next((mark for mark in "|;," if mark in inside), None)
    if separator != ",":
        inside = inside.replace(",", ".")
    try:
        return np.array(re.sub("['\"]", "", inside).split(separator), float)
    except ValueError:
        return np.zeros(0)


def _lists(sheet: Sheet, hints: Hints) -> Points:
    check_size(0, len(sheet) * len(PERCENTILES))
    codes, texts = distinct_values(sheet["cdf"])
    lists = [listed_numbers(text) for text in texts]
    lengths = np.array(list(map(len, lists)))[codes]
    sheet.check(lengths < 2, "cdf", "{} is not a list of chances. Write it like [0.02, 0.4, 0.9].")
    grouping = grouped(sheet, np.zeros(len(sheet)), codes, hints, "cdf")
    lengths = lengths[grouping.row]

    row = np.repeat(grouping.row, lengths)
    shares = positions_within(lengths) / np.repeat(lengths - 1, lengths)
    chances = np.concatenate([lists[code] for code in codes[grouping.row]])
    forecast = np.repeat(grouping.forecast, lengths)
    points = Points("list", sheet, "cdf", row, forecast, shares, chances, np.zeros(len(row), bool))
    points.check(~((chances >= -NOISE) & (chances <= 1 + NOISE)), "{} holds a number that is no chance from 0 to 1.")
    problem = "{} falls along the list. Give the chance of being at most each point of the range."
    return replace(points, chance=points.without_falls(chances.clip(0, 1), problem))


# For each form, its reader and the role without which a row says nothing.
READERS: dict[str, tuple[Callable[[Sheet, Hints], Points], str]] = {
    "quantiles": (_quantiles, "value"),
    "histogram": (_histograms, "probability"),
    "thresholds": (_thresholds, "cumulative"),
    "list": (_lists, "cdf"),
}
