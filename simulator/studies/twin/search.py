"""Least squares with a unit normal prior, for residuals that cost a simulation each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simulator.arrays import Array
from simulator.progress import track

Residuals = Callable[[Array], Array]
# The finite difference, and the most that a score moves in a step.
PROBE = 0.3
LONGEST_STEP = 1.5
DAMPINGS = (0, 10, 100)
# A Jacobian costs a simulation for each parameter, so it serves for several steps.
STEPS_A_ROUND = 3
# A step that lowers the cost by less is the round's last, and such a round is the search's last.
LEAST_GAIN = 1.0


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


def descend(residuals: Residuals, point: Point, jacobian: Array) -> Point:
    """The best point that a few steps along one Jacobian find."""
    for _ in range(STEPS_A_ROUND):
        candidates = [_stepped(residuals, point, jacobian, damping) for damping in DAMPINGS]
        best = min([point, *candidates], key=lambda candidate: candidate.cost)
        if point.cost - best.cost < LEAST_GAIN:
            return best
        point = best
    return point


def gauss_newton(residuals: Residuals, count: int, rounds: int) -> tuple[Point, Array]:
    """The `count` scores with the least cost found, and the residuals' last Jacobian."""
    start = np.zeros(count)
    point = Point(start, residuals(start))
    jacobian = np.zeros((len(point.residuals), count))
    for _ in track(range(rounds), "Fitting rounds"):
        before = point.cost
        jacobian = _jacobian(residuals, point)
        point = descend(residuals, point, jacobian)
        if before - point.cost < LEAST_GAIN:
            break
    return point, jacobian
