"""What a numeric question asks for, and how beliefs, quantiles and bins stand for one another."""

from dataclasses import dataclass
from functools import cached_property
from math import exp, isfinite, log
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from simulator._utils.arrays import Array
from simulator._utils.compiling import Vector, rule
from simulator._utils.errors import InputError
from simulator.data.distributions import from_cumulative
from simulator.data.numeric import Numeric, level_name
from simulator.model.posteriors import logit, phi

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
_SCORES = tuple(ndtri(LEVELS).tolist())
_MEDIAN = LEVELS.index(0.5)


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
        step = (self.upper - self.lower) / self.bins
        return (self.lower + step * np.arange(1, self.bins)).round(3).tolist()

    @cached_property
    def type(self) -> Numeric:
        """How the evaluation will score it."""
        limits = [-np.inf, np.inf, self.lower, self.upper, self.lower, self.upper, True]
        return Numeric(np.array(LEVELS), np.array([limits]))

    def quantiles(self, belief: list[float]) -> list[float]:
        """The forecast that a belief stands for."""
        forecast = [0.0] * len(LEVELS)
        quantiles_of(belief, forecast)
        return forecast

    def bin_log_odds(self, belief: list[float]) -> list[float]:
        """The same belief, as one on an ordered question whose options are the bins."""
        log_odds = [0.0] * self.bins
        log_odds_of_bins(self, belief, log_odds)
        return log_odds

    def from_bins(self, probabilities: list[float]) -> list[float]:
        """The forecast that a probability for each bin stands for, as the evaluation reads a market's prices."""
        return self.from_rows_of_bins(np.array([probabilities]))[0].tolist()

    def from_rows_of_bins(self, probabilities: Array) -> Array:
        """`from_bins` for each row."""
        cumulative = probabilities[:, :-1].cumsum(axis=1).clip(max=1)
        return from_cumulative(np.array(self.edges), cumulative, np.array(LEVELS))

    def brier(self, forecast: list[float], value: float) -> float:
        """A forecast's Brier score, from 0 to 2, if the quantity has this value."""
        return float(self.type.brier(np.array([forecast], float), np.full((1, len(LEVELS)), value))[0])


@rule
def quantiles_of(belief: Vector, forecast: Vector) -> None:
    """Fill in the quantiles of a belief."""
    median = belief[0]
    deviation = exp(belief[1])
    for level, score in enumerate(_SCORES):
        forecast[level] = median + score * deviation


@rule
def read_as_belief(quantity: Quantity, forecast: Vector) -> tuple[float, float]:
    """The belief that some quantiles stand for: a median, and the logarithm of a deviation."""
    median = min(max(forecast[_MEDIAN], quantity.lower), quantity.upper)
    deviation = (forecast[-1] - forecast[0]) / (_SCORES[-1] - _SCORES[0])
    return median, log(min(max(deviation, NARROWEST * quantity.spread), REACH * quantity.spread))


@rule
def chance_up_to(threshold: float, belief: Vector) -> float:
    """The chance, on a belief, that the quantity is at most the threshold."""
    return phi((threshold - belief[0]) / exp(belief[1]))


@rule
def log_odds_of_bins(quantity: Quantity, belief: Vector, log_odds: Vector) -> None:
    """Fill in a belief's log-odds on each of the quantity's bins."""
    below = 0.0
    for edge in range(len(log_odds) - 1):
        up_to_edge = chance_up_to(quantity.edges[edge], belief)
        log_odds[edge] = logit(up_to_edge - below)
        below = up_to_edge
    log_odds[-1] = logit(1 - below)


@rule
def sharpen(belief: Vector, slope: float) -> None:
    """Multiply the log-odds at every threshold by `slope`, which makes the belief that many times narrower."""
    belief[1] -= log(max(slope, LEAST_SLOPE))


@rule
def shift(belief: Vector, log_odds: float) -> None:
    """Add to the log-odds of passing every threshold, which moves the belief up."""
    belief[0] += exp(belief[1]) * log_odds / LOG_ODDS_A_DEVIATION


def check_quantiles(forecast: list[float]) -> None:
    """Refuse a forecast that is not a valid list of quantiles."""
    if not all(map(isfinite, forecast)) or sorted(forecast) != list(forecast):
        raise InputError(f"A numeric forecast's quantiles must be numbers in rising order, not {forecast!r:.100}.")
