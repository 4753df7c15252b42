"""Beliefs and forecasts have one entry for a yes/no question, and otherwise one an option."""

from math import erfc, exp, log, sqrt

from simulator.compiling import Vector, rule

TINY = 1e-12
_ROOT_TWO = sqrt(2)


@rule
def logit(p: float) -> float:
    if p < TINY:
        p = TINY
    elif p > 1 - TINY:
        p = 1 - TINY
    return log(p / (1 - p))


@rule
def sigmoid(z: float) -> float:
    return 1 / (1 + exp(-z)) if z > -700 else 0.0


@rule
def phi(score: float) -> float:
    """The standard normal distribution function."""
    return 0.5 * erfc(-score / _ROOT_TWO)


@rule
def normalise(values: Vector) -> None:
    """`QuestionType.normalise` for one forecast."""
    if len(values) == 1:
        return
    total = 0.0
    for value in values:
        total += value
    for option in range(len(values)):
        values[option] = values[option] / total if total else 1 / len(values)


@rule
def to_chances(belief: Vector) -> None:
    """Turn a belief in log-odds into the probabilities that it stands for."""
    for option in range(len(belief)):
        belief[option] = sigmoid(belief[option])
    normalise(belief)


def chances(belief: list[float]) -> list[float]:
    """The probabilities that a belief in log-odds stands for."""
    probabilities = list(belief)
    to_chances(probabilities)
    return probabilities
