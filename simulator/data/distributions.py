"""Distributions of a quantity, and their scoring rules.

A distribution is a row of quantiles, at levels that the rows share. Between two quantiles it is a piece of the normal
distribution that passes through both, and the outermost pieces carry on as its tails. So any two quantiles of a normal
distribution give it back whole. Scores are in the units of the values.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from simulator._utils.arrays import Array, ratio

# The levels that epidemic forecast hubs ask for.
USUAL_LEVELS = np.array([1, 2.5, *range(5, 100, 5), 97.5, 99]) / 100
# Histograms and cumulative distributions are held at these.
PERCENTILES = np.arange(1, 100) / 100
# An open tail's mean length is at most this share of the span of the edges.
LONGEST_TAIL = 0.25
# Probabilities of 0 and 1 count as this many standard deviations out.
FARTHEST_SCORE = 6.0

# A distribution is scored as this many equally likely points, at these levels.
POINTS = 200
POINT_LEVELS = (np.arange(POINTS) + 0.5) / POINTS

# Metaculus cuts a question's range into this many bins, with one more beyond each open end.
USUAL_BINS = 200
# The least chance that the site allows: shared among the bins within the range, and for each bin beyond it.
LEAST_WITHIN = 0.01
LEAST_BEYOND = 0.001
BASELINE_BEYOND = 0.05
# An outcome this near an edge, as a share of a bin's width, is on it.
ON_THE_EDGE = 1e-9


def _interpolated(x: Array, knots: Array, heights: Array) -> Array:
    """`np.interp` row by row, but the outermost pieces carry on. Where knots are tied, the last of them counts."""
    passed = np.zeros(x.shape, np.int16)
    for knot in knots.T:
        passed += knot[:, None] <= x
    anchor = np.maximum(passed - 1, 0)
    slopes = ratio(np.diff(heights), np.diff(knots), np.inf)
    slopes = np.hstack([slopes, slopes[:, -1:]])
    distance = x - np.take_along_axis(knots, anchor, 1)
    slope = np.take_along_axis(slopes, anchor, 1)
    is_upright = np.isinf(slope)
    rise = np.where(is_upright, np.copysign(np.inf, distance), distance * np.where(is_upright, 0, slope))
    return np.take_along_axis(heights, anchor, 1) + rise


def at_levels(levels: Array, quantiles: Array, wanted: Array) -> Array:
    """Return the same distributions' quantiles at other levels.

    >>> at_levels(np.array([0.5, 0.975]), np.array([[0, 1.96]]), np.array([0.025, 0.5])).round(2)
    array([[-1.96,  0.  ]])
    """
    scores = ndtri(levels)
    wanted_scores = ndtri(wanted)
    anchor = np.maximum(np.searchsorted(levels, wanted, "right") - 1, 0)
    slopes = np.diff(quantiles) / np.diff(scores)
    piece = np.minimum(anchor, len(levels) - 2)
    values = slopes[:, piece]
    values *= wanted_scores - scores[anchor]
    values += quantiles[:, anchor]
    return values


def chances_below(levels: Array, quantiles: Array, thresholds: Array) -> Array:
    """Return each distribution's chance that the quantity is at most each of its row of thresholds.

    >>> chances_below(np.array([0.25, 0.75]), np.array([[10.0, 20.0]]), np.array([[10.0, 15.0]])).round(2)
    array([[0.25, 0.5 ]])
    """
    scores = np.broadcast_to(ndtri(levels), quantiles.shape)
    return ndtr(_interpolated(thresholds, quantiles, scores))


def from_thresholds(thresholds: Array, chances: Array, levels: Array) -> Array:
    """Return quantiles from the chances of lying below thresholds. Each row of chances runs from 0 to 1."""
    scores = ndtri(chances).clip(-FARTHEST_SCORE, FARTHEST_SCORE)
    wanted = np.broadcast_to(ndtri(levels), (len(chances), len(levels)))
    return _interpolated(wanted, scores, thresholds)


def _tail(beyond: Array, next_bin: Array, bin_width: Array, span: Array, levels: Array) -> Array:
    """How far past an edge the quantiles lie, where `beyond` is the chance past it and `levels` count inward."""
    mean_length = np.minimum(ratio(beyond * bin_width, next_bin, np.inf), LONGEST_TAIL * span)
    return mean_length[:, None] * np.log(np.maximum(beyond[:, None] / levels, 1))


def from_cumulative(edges: Array, chances: Array, levels: Array = PERCENTILES) -> Array:
    """Return the quantiles of histograms, from each row's chance that the quantity is at most each rising edge.

    A bin's chance is spread evenly. What lies beyond an outer edge is an exponential tail, which starts at the density
    of the bin beside it.

    >>> from_cumulative(np.array([0.0, 10, 30]), np.array([[0, 0.5, 1]]), np.array([0.25, 0.75]))
    array([[ 5., 20.]])
    """
    edges = np.broadcast_to(edges, chances.shape)
    wanted = np.broadcast_to(levels, (len(chances), len(levels)))
    within = _interpolated(wanted, chances, edges).clip(edges[:, :1], edges[:, -1:])
    bins = np.diff(chances)
    widths = np.diff(edges)
    span = edges[:, -1] - edges[:, 0]
    below = _tail(chances[:, 0], bins[:, 0], widths[:, 0], span, levels)
    above = _tail(1 - chances[:, -1], bins[:, -1], widths[:, -1], span, 1 - levels)
    return within - below + above


def compressed(values: Array) -> Array:
    """Return values as they are from -1 to 1, and growing like their logarithm beyond.

    It always rises, so the CRPS of compressed values is strictly proper. A slip of units then costs much, but not all.

    >>> compressed(np.array([-1001, 0.5, 1.1, 11])).round(2)
    array([-8.6,  0.5,  1.1,  4. ])
    """
    within = values.clip(-1, 1)
    beyond = values - within
    return within + np.arcsinh(beyond, out=beyond, where=beyond != 0)


def wis(levels: Array, quantiles: Array, outcome: Array) -> Array:
    """Return the weighted interval score: twice the mean pinball loss (Bracher et al. 2021).

    >>> wis(np.array([0.25, 0.75]), np.array([[10.0, 20.0]]), np.array([30.0]))
    array([12.5])
    """
    error = outcome[:, None] - quantiles
    return 2 * (error @ levels - np.minimum(error, 0).sum(axis=1)) / len(levels)


def crps(points: Array, outcome: Array) -> Array:
    """Return the continuous ranked probability score, the integral over x of `(F(x) - [outcome <= x])^2`.

    Each distribution F is a row of equally likely, sorted points.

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
    """Return the integral over thresholds of `(F(x) - G(x))^2`, for two sets of as many sorted points.

    >>> distance(np.array([[0.0, 4.0]]), np.array([[4.0, 4.0]]))
    array([1.])
    """
    together = np.sort(np.hstack([first, second]))
    gaps = _summed_gaps(together) - 2 * _summed_gaps(first) - 2 * _summed_gaps(second)
    return np.maximum(gaps, 0) / first.shape[1] ** 2


def bin_of(share: Array, bins: Array | int) -> Array:
    """Return the bin at this share of the range: 1 to `bins` within it, and 0 or one more beyond. Bins hold their top.

    >>> bin_of(np.array([-0.1, 0, 0.25, 0.3, 1, np.inf]), 4)
    array([0, 1, 1, 2, 4, 5])
    """
    within = np.ceil(share * bins - ON_THE_EDGE).clip(1, bins)
    return np.select([share < 0, share > 1], [0, bins + 1], np.nan_to_num(within)).astype(int)


def baseline_score(chance: Array, number: Array, bins: Array | int, open_ends: Array) -> Array:
    """Return Metaculus's baseline score, from the `chance` given to the outcome's bin, whose `number` is `bin_of`'s."""
    is_beyond = (number == 0) | (number > bins)
    least = np.where(is_beyond, LEAST_BEYOND, LEAST_WITHIN / bins)
    baseline = np.where(is_beyond, BASELINE_BEYOND, (1 - BASELINE_BEYOND * open_ends) / bins)
    return 50 * np.log(np.maximum(chance, least) / baseline)
