"""Scoring rules for probabilities."""

import numpy as np

from simulator._utils.arrays import Array, ratio

# MERGED Scoring rules. Each takes (cases, options) arrays: probabilities `f`, and `hit`, 1 where the option came true.

LOG_FLOOR = 0.001


def _dot(first: Array, second: Array) -> Array:
    """Case by case. With few options, this is several times quicker than a sum along rows."""
    return np.einsum("ij,ij->i", first, second)


def brier(f: Array, hit: Array, ordered: bool = False) -> Array:
    """`sum (f - hit)^2`, from 0 to 2 (Brier 1950). With a second forecast as `hit`, their distance.

    On ordered options it is the mean binary Brier score over the cumulative splits.

    >>> brier(np.array([[0, 0.5, 0.5]]), np.array([[1, 0, 0]]))
    array([1.5])
    """
    error = f - hit
    if ordered:
        error_at_splits = np.cumsum(error, axis=1)[:, :-1]
        return 2 * _dot(error_at_splits, error_at_splits) / error_at_splits.shape[1]
    return _dot(error, error)


def log(f: Array, hit: Array, floor: float = LOG_FLOOR) -> Array:
    """`ln f_c` for the option c that came true, with `f_c` at least `floor`. 0 is best."""
    return np.log(np.maximum(_dot(f, hit), floor))


def spherical(f: Array, hit: Array) -> Array:
    """`f_c / |f|`. 1 is best."""
    return _dot(f, hit) / np.sqrt(_dot(f, f))


def absolute(f: Array, hit: Array) -> Array:
    """`2 (1 - f_c)`. 0 is best. This rule is not proper."""
    return 2 * (1 - _dot(f, hit))


def accuracy(f: Array, hit: Array) -> Array:
    """1 for the right call. Of two options, the first is called only above 0.5; of more, ties share."""
    # A mean of exactly one half must not tip over by rounding error.
    if f.shape[1] == 2:
        return np.where(f[:, 0] > 0.5 + 5e-13, hit[:, 0], hit[:, 1])
    f = f.round(12)
    top = f == f.max(axis=1, keepdims=True)
    return (top * hit).sum(axis=1) / np.maximum(top.sum(axis=1), 1)


# MERGED Scores made comparable between easy and hard questions.


def standardised(scores: Array, question: Array) -> Array:
    """Each score's distance from its question's mean, in standard deviations; 0 where all agree.

    >>> standardised(np.array([0.1, 0.3, 0.9]), np.array([0, 0, 1])).round(6).tolist()
    [-1.0, 1.0, 0.0]
    """
    count = np.bincount(question)
    mean = ratio(np.bincount(question, scores), count, 0)
    gap = scores - mean[question]
    deviation = np.sqrt(ratio(np.bincount(question, gap**2), count, 0))
    beyond_rounding = np.where(deviation > 1e-9, deviation, 0)
    return ratio(gap, beyond_rounding[question], 0)
