"""Distributions of a quantity. Each is a row of quantiles, at levels that the rows share.

Between two quantiles a distribution is a piece of the normal distribution that passes through both. The outermost
pieces carry on as its tails. So any two quantiles of a normal distribution give it back whole.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from simulator.arrays import Array, ratio

# The levels that epidemic forecast hubs ask for.
USUAL_LEVELS = np.array([1, 2.5, *range(5, 100, 5), 97.5, 99]) / 100
# Histograms and cumulative distributions are held at these.
PERCENTILES = np.arange(1, 100) / 100
# An open tail's mean length is at most this share of the span of the edges.
LONGEST_TAIL = 0.25
# Probabilities of 0 and 1 count as this many standard deviations out.
FARTHEST_SCORE = 6.0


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
    """The same distributions' quantiles at other levels.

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
    """Each distribution's chance that the quantity is at most each of its row of thresholds.

    >>> chances_below(np.array([0.25, 0.75]), np.array([[10.0, 20.0]]), np.array([[10.0, 15.0]])).round(2)
    array([[0.25, 0.5 ]])
    """
    scores = np.broadcast_to(ndtri(levels), quantiles.shape)
    return ndtr(_interpolated(thresholds, quantiles, scores))


def from_thresholds(thresholds: Array, chances: Array, levels: Array) -> Array:
    """The reverse of `chances_below`. Each row of chances runs from 0 to 1."""
    scores = ndtri(chances).clip(-FARTHEST_SCORE, FARTHEST_SCORE)
    wanted = np.broadcast_to(ndtri(levels), (len(chances), len(levels)))
    return _interpolated(wanted, scores, thresholds)


def _tail(beyond: Array, next_bin: Array, bin_width: Array, span: Array, levels: Array) -> Array:
    """How far past an edge the quantiles lie, where `beyond` is the chance past it and `levels` count inward."""
    mean_length = np.minimum(ratio(beyond * bin_width, next_bin, np.inf), LONGEST_TAIL * span)
    return mean_length[:, None] * np.log(np.maximum(beyond[:, None] / levels, 1))


def from_cumulative(edges: Array, chances: Array, levels: Array = PERCENTILES) -> Array:
    """The quantiles of histograms, from each row's chance that the quantity is at most each of its rising edges.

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
