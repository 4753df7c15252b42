"""The revealed aggregator, after Satopää (2022), with the posterior integrated by quadrature.

The event happens if `mu + Z > 0`, where Z is standard normal and `Phi(mu)` is the base rate. Each forecaster has a
signal X of variance `delta`, whose covariance is `gamma` with Z and `rho` with any other's, and reports
`Phi((mu + X) / sqrt(1 - gamma))`. Of their disagreement, `gamma - rho` is information and `delta - gamma` is noise.

The probits of n forecasts tell of two variances: `within`, about their mean, and `between`, n times that of their mean.
How `within` divides into information and noise is left to the prior.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import chdtri, ndtr, ndtri

from simulator._utils.arrays import Array
from simulator.aggregators.contract import CLIP, Aggregator, Clip
from simulator.aggregators.panel import Panel

BaseRate = Annotated[float, Field(gt=0, lt=1)]
# Forecasts are rounded, so even a unanimous crowd's probits are taken to vary this much.
LEAST_VARIANCE = 1e-4
# The posterior beyond these is negligible: a tail's probability, and a variance as a multiple of those seen.
_TAIL = 1e-4
_WIDEST = 3000
# Nodes and weights for `within`, `between` and `gamma`, which lie along the three axes after the rows'.
_RULES = [np.polynomial.legendre.leggauss(count) for count in (12, 24, 6)]
_ROWS_AT_ONCE = 32


def _log_uniform(low: Array, high: Array, axis: int) -> tuple[Array, Array]:
    """Nodes between these limits, and their weights under a density of `1 / x`."""
    shape = [1] * len(_RULES)
    shape[axis] = -1
    nodes, weights = (values.reshape(shape) for values in _RULES[axis])
    length = np.log(high / low)
    return low * np.exp(length * (nodes + 1) / 2), length * weights


def _posterior_mean(size: Array, mean: Array, squares: Array, mu: Array) -> Array:
    """From each row's number of probits, their mean and their sum of squared deviations."""
    widest = _WIDEST * np.maximum(squares, 1)
    # The prior favours larger variances as two fewer forecasters would.
    highest = np.minimum(squares / chdtri(np.maximum(size - 3, 0.1), 1 - _TAIL), widest)
    within, within_weights = _log_uniform(squares / chdtri(size - 1, _TAIL), highest, axis=0)
    scale = np.maximum(within, 1) + mean**2 + mu**2
    between, between_weights = _log_uniform(within, _WIDEST * size * scale, axis=1)

    # `stretch` is `1 / (1 - gamma)`. It keeps gamma between rho and delta, and the crowd from knowing more than all.
    of_the_mean = between / size
    least_stretch = 1 + of_the_mean - within / size
    all_is_known = 1 + of_the_mean / 2 + np.sqrt(of_the_mean + of_the_mean**2 / 4)
    most_stretch = np.minimum(least_stretch + within, all_is_known)
    stretch, stretch_weights = _log_uniform(least_stretch, most_stretch, axis=2)

    root = np.sqrt(stretch)
    signal = mean - mu * root
    log_likelihood = -(size - 1) * np.log(within) - squares / within - np.log(between) - signal**2 / of_the_mean
    log_likelihood -= log_likelihood.max(axis=(1, 2, 3), keepdims=True)
    posterior = np.exp(log_likelihood / 2) * (within_weights * between_weights) * stretch_weights

    # The oracle knows the three parameters, and regresses Z on the mean signal.
    slope = (stretch - 1) / of_the_mean
    unexplained = 1 - slope * (1 - 1 / stretch)
    oracle = ndtr((mu + slope * signal / root) / np.sqrt(unexplained))
    return np.average(oracle, axis=(1, 2, 3), weights=posterior)


@dataclass
class Revealed(Aggregator):
    """`base_rate` is the forecasters' common prior for yes. With more options, that prior is even odds."""

    base_rate: BaseRate = 0.5
    clip: Clip = CLIP
    depends_on = "forecasts"

    def pool(self, panel: Panel) -> Array:
        probits = ndtri(panel.entries.probability.clip(self.clip, 1 - self.clip))
        mean = panel.mean(probits)
        squares = panel.sum((probits - mean[panel.entries.row]) ** 2)
        squares = np.maximum(squares, LEAST_VARIANCE * (panel.sizes - 1))
        mu = ndtri(np.where(panel.layout.binary, self.base_rate, panel.layout.even_odds()))

        # A lone forecaster has nobody to disagree with.
        pooled = panel.mean(panel.entries.probability)
        crowds = np.flatnonzero(panel.sizes > 1)
        for start in range(0, len(crowds), _ROWS_AT_ONCE):
            rows = crowds[start : start + _ROWS_AT_ONCE]
            statistics = (values[rows, None, None, None] for values in (panel.sizes, mean, squares, mu))
            pooled[rows] = _posterior_mean(*statistics)
        return pooled
