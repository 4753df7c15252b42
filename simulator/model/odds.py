"""Beliefs are lists: one entry for a yes/no question, else one an option. Plain floats beat arrays at this size."""

from math import exp, log

TINY = 1e-12


def logit(p: float) -> float:
    if p < TINY:
        p = TINY
    elif p > 1 - TINY:
        p = 1 - TINY
    return log(p / (1 - p))


def sigmoid(z: float) -> float:
    return 1 / (1 + exp(-z)) if z > -700 else 0.0


def normalised(values: list[float]) -> list[float]:
    """`QuestionType.normalise` in plain floats."""
    if len(values) == 1:
        return values
    total = sum(values)
    if not total:
        return [1 / len(values)] * len(values)
    return [value / total for value in values]


def chances(belief: list[float]) -> list[float]:
    """The probabilities that a belief in log-odds stands for."""
    if len(belief) == 1:
        return [sigmoid(belief[0])]
    return normalised(list(map(sigmoid, belief)))
