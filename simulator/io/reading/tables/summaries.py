"""The rows and columns of a wide table that sum up the others."""

import re
import warnings
from functools import partial

import numpy as np

from simulator.arrays import Array
from simulator.io.reading.roles import plain

_CENTRES = {"average", "avg", "mean", "median", "total", "sum", "count"}
_SPREADS = {"sd", "std", "stdev", "stddev", "standarddeviation", "variance", "stderr", "iqr", "minimum", "maximum"}
SUMMARIES = _CENTRES | _SPREADS | {"brier", "brierscore", "score"}
# These may also be people or questions, as Max is, so their numbers decide.
_PERHAPS = re.compile(
    r"(min|max|low|high|lowest|highest|n|range|spread|var|all|overall|everyone)$"
    r"|.*(mean|average|avg|median|crowd|consensus|community|aggregate|combined|ensemble|pooled)"
)


def _count(values: Array, axis: int) -> Array:
    return np.isfinite(values).sum(axis)


def _range(values: Array, axis: int) -> Array:
    return np.nanmax(values, axis) - np.nanmin(values, axis)


_STATISTICS = (np.nanmin, np.nanmax, np.nanmean, np.nanmedian, partial(np.nanvar, ddof=1), _count, _range)


def _sums_up(line: Array, others: Array) -> bool:
    given = np.isfinite(line) & np.isfinite(others).any(axis=0)
    if not given.any():
        return False
    line, others = line[given], others[:, given]
    rounding = 0.51 if np.nanmax(others) > 1 else 0.0051
    # The variance of a single number warns.
    with warnings.catch_warnings(action="ignore"):
        return any(np.allclose(line, statistic(others, axis=0), atol=rounding) for statistic in _STATISTICS)


def summaries_among(names: list[str], lines: Array) -> Array:
    """Which of these named lines of numbers are a statistic of the rest, such as their highest."""
    names = [plain(name) for name in names]
    suspect = np.array([bool(_PERHAPS.match(name)) for name in names], bool)
    found = np.zeros(len(names), bool)
    if len(lines) == 0 or (~suspect).sum() < 2:
        return found
    for place in np.flatnonzero(suspect):
        found[place] = _sums_up(lines[place], lines[~suspect])
    if {"min", "max"} <= set(names):
        low, high = lines[names.index("min")], lines[names.index("max")]
        if not (low > high).any():
            found |= np.isin(names, ["min", "max"])
    return found
