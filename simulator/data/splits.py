"""Splitting questions at random, with each group whole on one side."""

import numpy as np

from simulator._utils.arrays import Array


def _shuffled_ranks(groups: Array, seed: int) -> Array:
    distinct, index = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[index]


def kfold(groups: Array, folds: int, seed: int = 0) -> list[Array]:
    """One test mask a fold. With fewer groups than folds, each group is a fold."""
    fold = _shuffled_ranks(groups, seed) % folds
    return [fold == each for each in np.unique(fold)]


def holdout(groups: Array, share: float, seed: int = 0) -> Array:
    """A test mask that holds `share` of the groups, and at least one."""
    rank = _shuffled_ranks(groups, seed)
    return rank < max(1, round(share * (rank.max() + 1)))
