"""A linear model with a random intercept for each group."""

import numpy as np
from scipy.optimize import minimize_scalar

from simulator.arrays import Array

# The groups' variance is sought between these multiples of the residual variance.
_LOG_RATIO_BOUNDS = (-15, 15)


def fit_random_intercepts(response: Array, terms: Array, group: Array) -> tuple[Array, Array]:
    """The terms' coefficients and their standard errors, by restricted maximum likelihood. Groups count from 0."""
    sizes = np.bincount(group)
    degrees_of_freedom = len(response) - terms.shape[1]
    columns = np.column_stack([terms, response])
    products = columns.T @ columns
    group_sums = np.column_stack([np.bincount(group, column) for column in columns.T])

    def least_squares(ratio: float) -> tuple[Array, Array, float]:
        """Generalised least squares, given the ratio of the groups' variance to the residual variance."""
        shrinkage = ratio / (1 + ratio * sizes)
        whitened = products - group_sums.T @ (shrinkage[:, None] * group_sums)
        information = whitened[:-1, :-1]
        coefficients = np.linalg.pinv(information) @ whitened[:-1, -1]
        residual = whitened[-1, -1] - whitened[-1, :-1] @ coefficients
        return coefficients, information, residual / degrees_of_freedom

    def deviance(log_ratio: float) -> float:
        ratio = np.exp(log_ratio)
        _, information, variance = least_squares(ratio)
        log_determinants = np.log1p(ratio * sizes).sum() + np.linalg.slogdet(information).logabsdet
        return degrees_of_freedom * np.log(variance) + log_determinants

    best = minimize_scalar(deviance, bounds=_LOG_RATIO_BOUNDS)
    coefficients, information, variance = least_squares(np.exp(best.x))
    return coefficients, np.sqrt(variance * np.linalg.pinv(information).diagonal())
