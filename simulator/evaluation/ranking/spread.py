"""How skill might be spread over a crowd, and how likely each such spread is, given the leads."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax

from simulator.arrays import Array
from simulator.evaluation.ranking.luck import Luck

# Before the data is seen, this is the chance that everyone is equal.
CHANCE_OF_EQUALS = 0.5
VARIANCES = 30
# A skewed crowd is cut into classes at these percentiles, counting toward its long tail.
CLASSES = [30, 60, 80, 95]


class Shape(NamedTuple):
    """A distribution with a mean of 0 and a variance of 1, as a mixture of normal classes. Each field is a column."""

    share: Array
    mean: Array
    variance: Array


NORMAL = Shape(np.ones((1, 1)), np.zeros((1, 1)), np.ones((1, 1)))


def lognormal(sigma: float) -> Shape:
    """A shape with a long tail of the very good or, if `sigma` is negative, of the very bad."""
    z = ndtri((np.arange(100) + 0.5) / 100)
    values = np.sign(sigma) * np.exp(abs(sigma) * z)
    classes = np.split((values - values.mean()) / values.std(), CLASSES)
    moments = np.array([[len(each) / 100, each.mean(), each.var()] for each in classes])
    return Shape(*moments.T[:, :, None])


class Belief(NamedTuple):
    """What is known of each entrant's skill under one spread: a row for each class, and a column for each entrant."""

    log_density: Array
    mean: Array
    variance: Array


def belief(luck: Luck, shape: Shape, variance: float | Array) -> Belief:
    mean = np.sqrt(variance) * shape.mean
    gap = luck.mean_lead - mean
    variance_of_gap = variance * shape.variance + luck.variance_of_mean
    trust = variance * shape.variance / variance_of_gap
    log_density = np.log(shape.share) - (np.log(variance_of_gap) + gap**2 / variance_of_gap) / 2
    return Belief(log_density, mean + trust * gap, trust * luck.variance_of_mean)


class Spread:
    """The `evidence` for each variance of skill and each shape, as a log-likelihood, and the `chance` of each.

    Both have a row for each of the `variances`, of which the first is 0, and a column for each of the `shapes`.
    """

    def __init__(self, luck: Luck, shapes: list[Shape]) -> None:
        largest = max(luck.pooled_variance, 4 * (luck.mean_lead**2).max())
        smallest = max(luck.variance_of_mean.min() / 100, largest / 1e6)
        variances = np.geomspace(smallest, largest, VARIANCES)
        self.variances = np.append(0, variances)

        # A half-Cauchy prior on the standard deviation of skill, whose scale is that of luck on one question.
        prior = np.sqrt(variances) / (luck.pooled_variance + variances)
        prior = np.append(CHANCE_OF_EQUALS, (1 - CHANCE_OF_EQUALS) * prior / prior.sum())

        def evidence(shape: Shape) -> Array:
            by_class = belief(luck, shape, self.variances[:, None, None]).log_density
            return np.logaddexp.reduce(by_class, axis=1).sum(axis=1) / luck.design_effect

        self.evidence = np.column_stack([evidence(shape) for shape in shapes])
        self.chance = softmax(self.evidence + np.log(prior)[:, None])

    @property
    def expected_variance(self) -> float:
        return float(self.variances @ self.chance.sum(axis=1))
