"""Least squares with a unit normal prior, for residuals that cost a simulation each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simulator.arrays import Array
from simulator.progress import track

Residuals = Callable[[Array], Array]
# The finite difference, and the most that a score moves in a round.
PROBE = 0.3
LONGEST_STEP = 1.5
DAMPINGS = (0, 10, 100)
# A round that lowers the cost by less is the last.
LEAST_GAIN = 0.5


class Point(NamedTuple):
    scores: Array
    residuals: Array

    @property
    def cost(self) -> float:
        return self.residuals @ self.residuals + self.scores @ self.scores


def _jacobian(residuals: Residuals, point: Point) -> Array:
    columns = []
    for direction in track(np.eye(len(point.scores)), "Simulations"):
        probed = residuals(point.scores + PROBE * direction)
        columns.append((probed - point.residuals) / PROBE)
    return np.column_stack(columns)


def _stepped(residuals: Residuals, point: Point, jacobian: Array, damping: float) -> Point:
    curvature = jacobian.T @ jacobian + (1 + damping) * np.eye(len(point.scores))
    gradient = jacobian.T @ point.residuals + point.scores
    step = -np.linalg.solve(curvature, gradient)
    longest = max(abs(step).max(), 1e-9)
    scores = point.scores + step * min(1, LONGEST_STEP / longest)
    return Point(scores, residuals(scores))


def gauss_newton(residuals: Residuals, count: int, rounds: int) -> tuple[Array, Array]:
    """The `count` scores with the least cost found, and the residuals' last Jacobian."""
    start = np.zeros(count)
    point = Point(start, residuals(start))
    jacobian = np.zeros((len(point.residuals), count))
    for _ in track(range(rounds), "Fitting rounds"):
        jacobian = _jacobian(residuals, point)
        candidates = [_stepped(residuals, point, jacobian, damping) for damping in DAMPINGS]
        best = min(candidates, key=lambda candidate: candidate.cost)
        gain = point.cost - best.cost
        if gain > 0:
            point = best
        if gain < LEAST_GAIN:
            break
    return point.scores, jacobian
