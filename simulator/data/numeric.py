"""The question type whose answer is a number or a date."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Self

import numpy as np

from simulator._utils.arrays import Array
from simulator.data import distributions
from simulator.data.distributions import at_levels
from simulator.data.question_types import QuestionType

INTERVAL = np.array([0.05, 0.95])
# Forecasts are scored this many at a time, so that their points fit in the processor's cache.
CHUNK = 400
# Values count as at most this many half-ranges out, so that their tails do not overflow.
FARTHEST = 1e100


class Limits(NamedTuple):
    """Each is a column, with a row for each forecast or one for all.

    The quantity cannot pass `floor` or `ceiling`. The stated bounds, `lower` and `upper`, may be open.
    The range, from `low` to `high`, is the scale of the Brier score. `binned` is 1 where forecasts are chances of bins
    between two stated bounds, and so do not say where beyond them the quantity may lie.
    """

    floor: Array
    ceiling: Array
    lower: Array
    upper: Array
    low: Array
    high: Array
    binned: Array

    def finite(self, outcomes: Array) -> Array:
        """The outcomes, with the bound in place of any that is known only to lie beyond it, and so is infinite."""
        return np.where(np.isinf(outcomes), outcomes.clip(self.lower, self.upper), outcomes)

    def standardised(self, values: Array) -> Array:
        """The values on the scale on which the range runs from -1 to 1."""
        return ((values - self.low) / (self.high - self.low) * 2 - 1).clip(-FARTHEST, FARTHEST)

    def moved(self, distance: Array) -> Self:
        """With the range moved up by this much, or as far as closed bounds let it go whole."""
        length = self.high - self.low
        low = np.clip(self.low + distance, self.floor, self.ceiling - length)
        high = np.clip(self.high + distance, self.floor + length, self.ceiling)
        return self._replace(low=low, high=high)

    def holding(self, outcomes: Array) -> Self:
        """With a range that is not stated moved by half its length at a time, until the outcome is well within."""
        can_move = np.isinf(self.upper - self.lower) & np.isfinite(outcomes)
        steps = np.where(can_move, self.standardised(outcomes).round(), 0)
        return self.moved(steps * (self.high - self.low) / 2)


class Numeric(QuestionType):
    """A quantity. A forecast is its quantiles at the `levels`, and an outcome is the quantity, repeated as often.

    Values are logarithms on a log scale, and dates are days since 1970. The Brier score is twice the CRPS over the
    range's length, as for an ordered question with a split at every point. Distances beyond the range are compressed,
    and can take it above 2.
    """

    numeric = True

    def __init__(self, levels: Array, limits: Array) -> None:
        super().__init__(len(levels))
        self.levels = levels
        self._limits = limits

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def limits(self) -> Limits:
        return Limits(*self._limits.T[:, :, None])

    @property
    def length(self) -> Array:
        """That of the range."""
        return (self.limits.high - self.limits.low)[:, 0]

    @property
    def form(self) -> Hashable:
        return self.levels.tobytes()

    def joined(self, kinds: Sequence[Self], which: Array) -> Self:
        return type(self)(self.levels, np.vstack([kind._limits for kind in kinds])[which])

    def even_odds(self) -> Array:
        limits = self.limits
        return limits.low + self.levels * (limits.high - limits.low)

    def normalise(self, forecasts: Array) -> Array:
        return np.sort(forecasts).clip(self.limits.floor, self.limits.ceiling)

    def is_valid(self, forecasts: Array) -> Array:
        return (np.isfinite(forecasts) & (forecasts == self.normalise(forecasts))).all(axis=1)

    def brier(self, forecasts: Array, outcomes: Array) -> Array:
        return self._in_chunks(Numeric._brier, forecasts, outcomes)

    def accuracy(self, forecasts: Array, outcomes: Array) -> Array:
        return np.full(len(forecasts), np.nan)

    def scores(self, forecasts: Array, outcomes: Array, log_floor: float) -> dict[str, Array]:
        """CRPS and WIS are shares of the range's length, so that sums over questions lose no precision."""
        ends = self._ends(outcomes)
        outcome = self.limits.finite(outcomes)[:, 0]
        quantiles = forecasts.clip(*ends)
        low, high = at_levels(self.levels, forecasts, INTERVAL).clip(*ends).T
        is_covered = (low <= outcome) & (outcome <= high)
        return {
            "brier": self.brier(forecasts, outcomes),
            "crps": self._in_chunks(Numeric._crps, forecasts, outcomes) / self.length,
            "wis": distributions.wis(self.levels, quantiles, outcome) / self.length,
            "coverage_90": np.where(np.isnan(low + outcome), np.nan, is_covered),
        }

    def _ends(self, outcomes: Array) -> tuple[Array, Array]:
        """Where forecasts are cut off: at closed bounds, and at an open one if the outcome is somewhere beyond it."""
        limits = self.limits
        outcome = outcomes[:, :1]
        lowest = np.where(outcome == -np.inf, limits.lower, limits.floor)
        highest = np.where(outcome == np.inf, limits.upper, limits.ceiling)
        return lowest, highest

    def _points(self, forecasts: Array) -> Array:
        return at_levels(self.levels, forecasts, distributions.POINT_LEVELS)

    def _crps(self, forecasts: Array, outcomes: Array) -> Array:
        points = self._points(forecasts).clip(*self._ends(outcomes))
        return distributions.crps(points, self.limits.finite(outcomes)[:, 0])

    def _brier(self, forecasts: Array, others: Array) -> Array:
        limits = self.limits
        # The tails of bins are our own guess. To score them would punish an honest chance of passing a bound.
        ends = np.where(limits.binned, [limits.lower, limits.upper], self._ends(others))
        lowest, highest = limits.standardised(ends)

        def as_scored(values: Array) -> Array:
            return distributions.compressed(values.clip(lowest, highest))

        points = as_scored(self._points(limits.standardised(forecasts)))
        others = limits.standardised(limits.finite(others))
        if (others[:, 0] < others[:, -1]).any():
            return distributions.distance(points, as_scored(self._points(others)))
        return distributions.crps(points, as_scored(others[:, :1])[:, 0])

    def _in_chunks(self, score: Callable[["Numeric", Array, Array], Array], forecasts: Array, others: Array) -> Array:
        limits = np.broadcast_to(self._limits, (len(forecasts), len(Limits._fields)))
        scores = np.empty(len(forecasts))
        for start in range(0, len(forecasts), CHUNK):
            rows = slice(start, start + CHUNK)
            scores[rows] = score(Numeric(self.levels, limits[rows]), forecasts[rows], others[rows])
        return scores
