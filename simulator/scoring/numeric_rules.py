"""Scoring rules for quantities. Each takes a row for each forecast, and gives a score in the units of its values."""

import numpy as np

from simulator.arrays import Array

# A distribution is scored as this many equally likely points, at these levels.
POINTS = 200
POINT_LEVELS = (np.arange(POINTS) + 0.5) / POINTS


def compressed(values: Array) -> Array:
    """Values as they are from -1 to 1, and growing like their logarithm beyond.

    It always rises, so the CRPS of compressed values is strictly proper. A slip of units then costs much, but not all.

    >>> compressed(np.array([-1001, 0.5, 1.1, 11])).round(2)
    array([-8.6,  0.5,  1.1,  4. ])
    """
    within = values.clip(-1, 1)
    beyond = values - within
    return within + np.arcsinh(beyond, out=beyond, where=beyond != 0)


def wis(levels: Array, quantiles: Array, outcome: Array) -> Array:
    """The weighted interval score: twice the mean pinball loss (Bracher et al. 2021).

    >>> wis(np.array([0.25, 0.75]), np.array([[10.0, 20.0]]), np.array([30.0]))
    array([12.5])
    """
    error = outcome[:, None] - quantiles
    return 2 * (error @ levels - np.minimum(error, 0).sum(axis=1)) / len(levels)


def crps(points: Array, outcome: Array) -> Array:
    """The integral over thresholds x of `(F(x) - [outcome <= x])^2`, where F has these equally likely, sorted points.

    >>> crps(np.array([[0.0, 4.0]]), np.array([4.0]))
    array([1.])
    """
    count = points.shape[1]
    return wis((np.arange(count) + 0.5) / count, points, outcome)


def _summed_gaps(points: Array) -> Array:
    """The sum of the distances between all pairs of a row's sorted points."""
    count = points.shape[1]
    return points @ (2.0 * np.arange(count) - count + 1)


def distance(first: Array, second: Array) -> Array:
    """The integral over thresholds of `(F(x) - G(x))^2`, for two sets of as many sorted points.

    >>> distance(np.array([[0.0, 4.0]]), np.array([[4.0, 4.0]]))
    array([1.])
    """
    together = np.sort(np.hstack([first, second]))
    gaps = _summed_gaps(together) - 2 * _summed_gaps(first) - 2 * _summed_gaps(second)
    return np.maximum(gaps, 0) / first.shape[1] ** 2
