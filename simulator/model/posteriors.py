"""Log-odds, and exact posteriors from what some pieces of evidence add up to.

Beliefs and forecasts have one entry for a yes/no question, and otherwise one an option. A question's `sums` are the
total of the pieces in each latent sum, and last the total of their variances.
"""

from functools import partial
from math import erfc, exp, inf, log, sqrt
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special.cython_special import ndtri

from simulator._utils.arrays import Array
from simulator._utils.compiling import Compiled, Vector, rule

if TYPE_CHECKING:
    from simulator.model.questions import Question


TINY = 1e-12
_ROOT_TWO = sqrt(2)
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(32)
_HEAVIEST_FIRST = np.argsort(-_WEIGHTS, kind="stable")


@rule
def logit(p: float) -> float:
    """The log-odds of a probability."""
    if p < TINY:
        p = TINY
    elif p > 1 - TINY:
        p = 1 - TINY
    return log(p / (1 - p))


@rule
def sigmoid(z: float) -> float:
    """The probability of some log-odds."""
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


# Sums of evidence are exact, so the compiler may add several pieces at a time.
@partial(rule, fastmath={"reassoc"})
def add_up(seen: Array, pieces: Array, sums: Array) -> None:
    """Fill in the sums of the pieces that have been seen. `pieces` has a row for each of the sums."""
    for row in range(len(sums)):
        total = 0.0
        for piece in range(len(seen)):
            total += seen[piece] * pieces[row, piece]
        sums[row] = total


@rule
def _run_race(prior: Array, sums: Vector, spread: float, chances: Vector) -> None:
    """Fill in the chance that each of several normals with one deviation is the largest, by quadrature."""
    for option in range(len(chances)):
        chance = 0.0
        for node in _HEAVIEST_FIRST:
            beats_all = _WEIGHTS[node]
            if beats_all < TINY * chance:
                break
            for rival in range(len(chances)):
                if rival != option:
                    lead = (prior[option] + sums[option]) - (prior[rival] + sums[rival])
                    beats_all *= phi(lead / spread + _NODES[node])
            chance += beats_all
        chances[option] = chance
    normalise(chances)


_compiled_race = Compiled(_run_race)


def race(means: Array, spread: float) -> Array:
    """The chance that each of several normals with these means and this deviation is the largest."""
    chances = np.empty(len(means))
    _compiled_race(means, np.zeros(len(means)), float(spread), chances)
    return chances


@rule
def ceiling(question: "Question", day: float) -> float:
    """The most that the sum can be, if the event has not happened when this day starts.

    It falls from infinity to the cut, at the pace that makes each day as risky as the last before any evidence.
    """
    elapsed = (day - question.opened) / (question.deadline + 1 - question.opened)
    survival = question.chance_of_no**elapsed
    return ndtri(survival) if survival < 1 else inf


@rule
def chances_given(question: "Question", sums: Vector, spread: float, day: float, chances: Vector) -> None:
    """Fill in the probabilities on this day, if evidence gives the latent sums these means and this deviation."""
    if question.unordered:
        _run_race(question.prior, sums, spread, chances)
    elif question.by_date:
        below_cut = phi((question.cuts[0] - sums[0]) / spread)
        below_ceiling = phi((ceiling(question, day) - sums[0]) / spread)
        chances[0] = 1 - below_cut / below_ceiling if below_cut else 1.0
    elif question.binary:
        chances[0] = phi((sums[0] - question.cuts[0]) / spread)
    else:
        above_last_cut = 1.0
        for option in range(len(chances) - 1):
            above_cut = phi((sums[0] - question.cuts[option]) / spread)
            chances[option] = above_last_cut - above_cut
            above_last_cut = above_cut
        chances[-1] = above_last_cut


@rule
def estimate_given(quantity: Any, sums: Vector, belief: Vector) -> None:
    """Fill in the exact belief about a quantity."""
    belief[0] = quantity.centre + quantity.spread * sums[0]
    belief[1] = log(quantity.spread * sqrt(1 - sums[-1]))
