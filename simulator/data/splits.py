"""Dividing questions or people at random. A group, such as related questions or a team, always stays whole."""

import numpy as np

from simulator._utils.arrays import Array


def _shuffled_ranks(groups: Array, seed: int) -> Array:
    distinct, index = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[index]


def random_parts(groups: Array, parts: int, seed: int = 0) -> Array:
    """Return each element's part, numbered from 0. With fewer groups than `parts`, each group is a part."""
    return _shuffled_ranks(groups, seed) % parts


def kfold(groups: Array, folds: int, seed: int = 0) -> list[Array]:
    """Return a mask of the elements to test on, for each fold."""
    fold = random_parts(groups, folds, seed)
    return [fold == each for each in np.unique(fold)]


def holdout(groups: Array, share: float, seed: int = 0) -> Array:
    """Return a mask of the elements to test on, which holds `share` of the groups, and at least one."""
    rank = _shuffled_ranks(groups, seed)
    return rank < max(1, round(share * (rank.max() + 1)))
