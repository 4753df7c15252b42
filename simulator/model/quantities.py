"""What a numeric question asks for, and how beliefs, quantiles and bins stand for one another."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import erfc, exp, isfinite, log, sqrt
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from simulator.data.numeric import Numeric
from simulator.data.numeric_questions import level_name
from simulator.errors import InputError
from simulator.model.odds import logit
from simulator.scoring.distributions import from_cumulative

UNIT = "points"
LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
LEVEL_NAMES = tuple(map(level_name, LEVELS))
# The range reaches this many prior deviations to each side of the centre.
REACH = 3.0
# The log-odds that a normal quantity passes a threshold are about this many times its deviations from there.
LOG_ODDS_A_DEVIATION = 1.7
# A slope of 0 would make a distribution endless, and one below 0 no distribution at all.
LEAST_SLOPE = 0.1
# Others' forecasts are read as having at least this share of the prior deviation.
NARROWEST = 0.01
_SCORES = ndtri(LEVELS).tolist()
_ROOT_TWO = sqrt(2)


@dataclass(frozen=True)
class Quantity:
    """The number that a numeric question asks for: `centre` plus `spread` times its latent sum.

    A belief about it is a normal distribution, as a list of its median and the logarithm of its deviation, so that any
    weighted sum of beliefs is one too. A forecast is a list of quantiles.

    Attributes
    ----------
    centre, spread : float
        Its mean and deviation before any evidence.
    bins : int
        They part the range equally, and the outer two carry on beyond it.
    levels : tuple of float
        Those of a forecast's quantiles.
    lower, upper : float
        The range on which it is scored. It can fall outside.
    edges : list of float
        The inner edges of the bins that are the question's `options`, and that markets trade.

    Examples
    --------
    >>> from math import log
    >>> from simulator import Quantity
    >>> quantity = Quantity(centre=100, spread=10, bins=3)
    >>> quantity.edges
    [90.0, 110.0]
    >>> [round(value) for value in quantity.quantiles([105, log(3)])]
    [100, 103, 105, 107, 110]
    """

    centre: float
    spread: float
    bins: int
    levels: ClassVar[tuple[float, ...]] = LEVELS

    @property
    def lower(self) -> float:
        return self.centre - REACH * self.spread

    @property
    def upper(self) -> float:
        return self.centre + REACH * self.spread

    @cached_property
    def edges(self) -> list[float]:
        return np.linspace(self.lower, self.upper, self.bins + 1)[1:-1].round(3).tolist()

    @cached_property
    def type(self) -> Numeric:
        """How the evaluation will score it."""
        limits = [-np.inf, np.inf, self.lower, self.upper, self.lower, self.upper, True]
        return Numeric(np.array(LEVELS), np.array([limits]))

    def quantiles(self, belief: list[float]) -> list[float]:
        """The forecast that a belief stands for."""
        median, log_deviation = belief
        deviation = exp(log_deviation)
        return [median + score * deviation for score in _SCORES]

    def belief_like(self, forecast: list[float]) -> list[float]:
        """The belief with a forecast's median and its width from first to last, each held within the range."""
        median = min(max(forecast[LEVELS.index(0.5)], self.lower), self.upper)
        deviation = (forecast[-1] - forecast[0]) / (_SCORES[-1] - _SCORES[0])
        return [median, log(min(max(deviation, NARROWEST * self.spread), REACH * self.spread))]

    def bin_log_odds(self, belief: list[float]) -> list[float]:
        """The same belief, as one on an ordered question whose options are the bins."""
        return [logit(high - low) for low, high in pairwise([0.0, *chances_up_to(self.edges, belief), 1.0])]

    def from_bins(self, probabilities: list[float]) -> list[float]:
        """The forecast that a probability for each bin stands for, as the evaluation reads a market's prices."""
        cumulative = np.cumsum([probabilities[:-1]], axis=1).clip(max=1)
        return from_cumulative(np.array(self.edges), cumulative, np.array(LEVELS))[0].tolist()

    def brier(self, forecast: list[float], value: float) -> float:
        """A forecast's Brier score, from 0 to 2, if the quantity has this value."""
        return float(self.type.brier(np.array([forecast], float), np.full((1, len(LEVELS)), value))[0])


def chances_up_to(thresholds: list[float], belief: list[float]) -> list[float]:
    """The chance, on a belief, that the quantity is at most each threshold."""
    median, log_deviation = belief
    scale = exp(log_deviation) * _ROOT_TWO
    return [0.5 * erfc((median - threshold) / scale) for threshold in thresholds]


def sharpened(belief: list[float], slope: float) -> list[float]:
    """What multiplying the log-odds at every threshold by `slope` does to a belief: it is that many times narrower."""
    median, log_deviation = belief
    return [median, log_deviation - log(max(slope, LEAST_SLOPE))]


def shifted(belief: list[float], log_odds: float) -> list[float]:
    """What adding these log-odds of passing every threshold does to a belief: it moves up."""
    median, log_deviation = belief
    return [median + exp(log_deviation) * log_odds / LOG_ODDS_A_DEVIATION, log_deviation]


def check_quantiles(forecast: list[float]) -> None:
    if not all(map(isfinite, forecast)) or sorted(forecast) != list(forecast):
        raise InputError(f"A numeric forecast's quantiles must be numbers in rising order, not {forecast!r:.100}.")
