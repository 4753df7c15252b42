"""The gradient of the dynamics in alpha, where it exists: with everyone a peer of everyone."""

from typing import Any

import numpy as np

from simulator.aggregators.mhk.transforms import HALF, ONE, ZERO, back, compiled, forward, slope


@compiled
def open_minded_gradient(
    start: Any, bounds: Any, alpha: Any, outcome: Any, weight: Any, variant: int, steps: int
) -> tuple[Any, Any]:
    """With everyone a peer, each row's result and the squared error's gradient in each entry's alpha.

    Entries `bounds[r]` to `bounds[r + 1]` belong to row r. The gradient comes from running the steps backward.
    """
    # This is one function because the loops over people run at half the speed in separate ones.
    result = np.empty(len(outcome))
    gradient = np.zeros(len(start), np.float32)
    for row in range(len(outcome)):
        first = bounds[row]
        people = bounds[row + 1] - first
        own_alpha = alpha[first : first + people]
        own_gradient = gradient[first : first + people]
        share = ONE / np.float32(max(people - 1, 1))
        centre = np.full(people, HALF)
        # Everyone's opinions before and after each step, and the peers' means toward which they moved.
        opinions = np.empty((steps + 1, people), np.float32)
        targets = np.empty((steps, people), np.float32)
        terms = np.empty(people, np.float32)

        opinions[0] = start[first : first + people]
        # Someone alone has no peers, and never moves.
        moves = steps if people > 1 else 0
        for step in range(moves):
            old = opinions[step]
            new = opinions[step + 1]
            target = targets[step]
            total = ZERO
            forward(variant, old, centre, terms)
            for i in range(people):
                total += terms[i]
            for i in range(people):
                terms[i] = (total - terms[i]) * share
            back(variant, terms, centre, target)
            for i in range(people):
                new[i] = target[i] + own_alpha[i] * (old[i] - target[i])
        result[row] = opinions[moves].mean()
        if not weight[row]:
            continue

        # The error's derivative in each opinion, from the last step back to the first.
        blame = np.full(people, np.float32(weight[row] * (result[row] - outcome[row]) / people))
        for step in range(moves - 1, -1, -1):
            old = opinions[step]
            target = targets[step]
            total = ZERO
            for i in range(people):
                own_gradient[i] += blame[i] * (old[i] - target[i])
                terms[i] = blame[i] * (ONE - own_alpha[i]) * share / slope(variant, target[i])
                total += terms[i]
            for i in range(people):
                blame[i] = blame[i] * own_alpha[i] + slope(variant, old[i]) * (total - terms[i])
    return result, gradient
