"""Least squares for score = the period's difficulty + the person + a trend in one further variable."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from simulator.arrays import Array, ratio
from simulator.evaluation.ranking.spans import Crowd


def fit_effects(
    crowd: Crowd, person: Array, leads: Array, penalty: Array, covariate: Array, tolerance: float
) -> tuple[Array, float]:
    """Each person's effect and the covariate's slope, from each span's `leads` over its crowd.

    `penalty` is the ridge penalty on each person and, last, on the slope. Measuring everything against the crowd's
    mean takes the periods out of the equations, so that no matrix is ever formed.
    """
    people = len(penalty) - 1

    def by_unknown(values: Array) -> Array:
        return np.append(np.bincount(person, values, people), covariate @ values)

    def normal_equations(unknowns: Array) -> Array:
        fitted = unknowns[person] + unknowns[-1] * covariate
        return by_unknown(crowd.leads(fitted)) + penalty * unknowns

    diagonal = np.append(np.bincount(person, crowd.weight, people), covariate**2 @ crowd.weight) + penalty
    scale = ratio(np.ones(people + 1), diagonal, 0)
    shape = (people + 1, people + 1)
    equations = LinearOperator(shape, normal_equations, dtype=float)
    preconditioner = LinearOperator(shape, lambda residuals: scale * residuals, dtype=float)
    # The absolute tolerance keeps it from fitting rounding error where everyone scored the same.
    solution, _ = cg(equations, by_unknown(leads), rtol=tolerance, atol=1e-11, M=preconditioner)
    return solution[:-1], float(solution[-1])
