"""Gradient descent on the training Brier score, stopped where held-out training questions say so."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from simulator.aggregators.panel import Panel
from simulator.arrays import Array
from simulator.progress import track
from simulator.scoring.splits import kfold

# From parameters and row weights, to every row's probability and the gradient of the weighted squared error.
Model = Callable[[Array, Array], tuple[Array, Array]]
STEP = 0.1
MOMENTUM = 0.6
# Steps without a gain on held-out questions, before the search stops.
PATIENCE = 8
# With this many questions, one validation fold is steady enough.
PLENTY = 400


def _path(model: Model, start: Array, bounds: tuple[float, float], weights: Array) -> Iterator[tuple[Array, Array]]:
    """Each point on the way down, without end, and the probabilities there."""
    lowest, highest = bounds
    point = start
    velocity = np.zeros(len(start))
    while True:
        probabilities, gradient = model(point, weights)
        yield point, probabilities
        blocked = np.where(gradient > 0, point <= lowest, point >= highest)
        gradient = np.where(blocked, 0, gradient)
        # One scale for all: people with few answers have small gradients, and should move little.
        velocity = MOMENTUM * velocity + gradient / (np.sqrt(np.mean(gradient**2)) + 1e-12)
        point = (point - STEP * velocity).clip(lowest, highest)


def _best_step_count(model: Model, start: Array, bounds: tuple[float, float], training: Panel, most: int) -> int:
    folds = kfold(training.rows.group, 4)
    if len(training.questions) >= PLENTY:
        folds = folds[:1]
    paths = [_path(model, start, bounds, np.where(test, 0, training.weights)) for test in folds]
    held_out_losses = []
    for step in track(range(most + 1), "Gradient steps"):
        loss = 0.0
        for path, test in zip(paths, folds, strict=True):
            _, probabilities = next(path)
            test_cases = test[training.layout.starts]
            loss += training.losses(probabilities)[test_cases].sum()
        held_out_losses.append(loss)
        if step - np.argmin(held_out_losses) >= PATIENCE:
            break
    return int(np.argmin(held_out_losses))


def descend(model: Model, start: Array, bounds: tuple[float, float], training: Panel, steps: int) -> Array:
    """The parameters after as many steps on all the questions as did best on held-out ones."""
    count = _best_step_count(model, start, bounds, training, steps)
    path = _path(model, start, bounds, training.weights)
    point, _ = next(islice(path, count, None))
    return point
