"""The rows and columns of a wide table that sum up the others."""

import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from simulator._utils.arrays import Array
from simulator.readers.roles import plain, words

_CENTRES = {"average", "avg", "mean", "median", "total", "sum", "count"}
_SPREADS = {"sd", "std", "stdev", "stddev", "standarddeviation", "variance", "stderr", "iqr", "minimum", "maximum"}
SUMMARIES = _CENTRES | _SPREADS | {"brier", "brierscore", "score"}
# These may also be people or questions, as Max is, so their numbers decide.
_PERHAPS = re.compile(
    r"(min|max|low|high|lowest|highest|n|range|spread|var|se|sem|all|overall|everyone)$"
    r"|.*(mean|average|avg|median|crowd|consensus|community|aggregate|combined|ensemble|pooled)"
)
_STATISTIC_WORDS = (_CENTRES | _SPREADS | {"deviation", "error"}) - {"count", "sum"}
_DEVIATION = partial(np.nanstd, ddof=1)
_LAST_LINES = 8
# With fewer, a person equals a statistic by chance.
_DISTINCT_VALUES = 3


def _count(values: Array, axis: int) -> Array:
    return np.isfinite(values).sum(axis)


def _range(values: Array, axis: int) -> Array:
    return np.nanmax(values, axis) - np.nanmin(values, axis)


def _standard_error(values: Array, axis: int) -> Array:
    return _DEVIATION(values, axis=axis) / np.sqrt(_count(values, axis))


# A person may well be the highest every time, but will hardly equal one of these.
_COMPUTED = (np.nanmean, np.nanmedian, _DEVIATION, np.nanstd, _standard_error, partial(np.nanvar, ddof=1))
_STATISTICS = (*_COMPUTED, np.nanmin, np.nanmax, _count, _range)


def _sums_up(line: Array, others: Array, statistics: Sequence[Callable[..., Any]]) -> bool:
    given = np.isfinite(line) & np.isfinite(others).any(axis=0)
    if not given.any():
        return False
    line = line[given]
    others = others[:, given]
    rounding = 0.51 if np.nanmax(others) > 1 else 0.0051
    # The variance of a single number warns.
    with warnings.catch_warnings(action="ignore"):
        return any(np.allclose(line, statistic(others, axis=0), atol=rounding) for statistic in statistics)


def _names_a_statistic(name: str) -> bool:
    return bool(words(name) & _STATISTIC_WORDS)


def summaries_among(names: list[str], lines: Array) -> Array:
    """Which of these lines of numbers are a statistic of the rest, by both their names and their numbers."""
    plain_names = [plain(name) for name in names]
    suspect = np.array([bool(_PERHAPS.match(plain(name))) or _names_a_statistic(name) for name in names], bool)
    found = np.zeros(len(names), bool)
    if len(lines) == 0 or (~suspect).sum() < 2:
        return found
    for place in np.flatnonzero(suspect):
        found[place] = _sums_up(lines[place], lines[~suspect], _STATISTICS)
    if {"min", "max"} <= set(plain_names):
        low = lines[plain_names.index("min")]
        high = lines[plain_names.index("max")]
        if not (low > high).any():
            found |= np.isin(plain_names, ["min", "max"])
    return found


def possible_summaries(names: list[str], lines: Array) -> list[str]:
    """Those of these forecasters that may be a statistic, by their name alone or by their numbers alone."""
    found = [name for name in names if _names_a_statistic(name)]
    people = np.ones(len(names), bool)
    # Statistics follow the numbers that they are computed from.
    for place in range(max(2, len(names) - _LAST_LINES), len(names)):
        line = lines[place]
        others = lines[:place][people[:place]]
        is_varied = len(np.unique(line[np.isfinite(line)])) >= _DISTINCT_VALUES
        is_copy = np.isclose(others, line, equal_nan=True).all(axis=1).any()
        if is_varied and not is_copy and _sums_up(line, others, _COMPUTED):
            people[place] = False
            found.append(names[place])
    return list(dict.fromkeys(found))
