"""Kinds of question. Each says what a forecast on it is, and how to check, normalise and score one."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import cache
from typing import ClassVar, Self

import numpy as np

from simulator._utils.arrays import Array, ratio
from simulator.data import scoring

SUM_TOLERANCE = 1e-6


class QuestionType(ABC):
    """What all questions of one kind, with one number of options, have in common.

    The methods take arrays with a row for each forecast and `width` columns. Outcomes have the same shape:
    each is the forecast of someone who knew.

    Parameters
    ----------
    options : int
        How many answers the question has.

    Examples
    --------
    >>> import numpy as np
    >>> from simulator.data.question_types import question_type
    >>> yes_or_no = question_type(2, ordered=False)
    >>> yes_or_no.brier(np.array([[0.5]]), np.array([[1.0]]))
    array([0.5])
    """

    # Whether a forecast holds quantiles, and not probabilities.
    numeric: ClassVar[bool] = False

    def __init__(self, options: int) -> None:
        self.options = options

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.options})"

    @property
    @abstractmethod
    def width(self) -> int:
        """How many numbers make one forecast."""

    @property
    def form(self) -> Hashable:
        """What types have in common if their forecasts can be handled in one array."""
        return self

    def joined(self, kinds: Sequence[Self], which: Array) -> Self:
        """One type for an array whose rows are of several, all of this one's form. `which` picks each row's."""
        return self

    @abstractmethod
    def even_odds(self) -> Array:
        """The forecast of someone who knows nothing."""

    @abstractmethod
    def normalise(self, forecasts: Array) -> Array:
        """Make valid forecasts of numbers that were pooled column by column."""

    @abstractmethod
    def is_valid(self, forecasts: Array) -> Array: ...

    @abstractmethod
    def brier(self, forecasts: Array, outcomes: Array) -> Array:
        """From 0 to 2. With other forecasts in place of outcomes, it is the distance between them."""

    @abstractmethod
    def accuracy(self, forecasts: Array, outcomes: Array) -> Array: ...

    @abstractmethod
    def scores(self, forecasts: Array, outcomes: Array, log_floor: float) -> dict[str, Array]:
        """The score by every rule that applies, by name."""


class Choice(QuestionType):
    """One of the options comes true. An outcome has 1 for that one."""

    @abstractmethod
    def distribution(self, forecasts: Array) -> Array:
        """The probability of every option."""

    @abstractmethod
    def events(self, forecasts: Array) -> tuple[Array, float]:
        """The chances of yes/no events, and the factor that makes their squared errors the Brier score."""

    def even_odds(self) -> Array:
        return np.full(self.width, 1 / self.options)

    def is_valid(self, forecasts: Array) -> Array:
        return abs(self.distribution(forecasts).sum(axis=1) - 1) <= SUM_TOLERANCE

    def brier(self, forecasts: Array, outcomes: Array) -> Array:
        return scoring.brier(self.distribution(forecasts), self.distribution(outcomes))

    def accuracy(self, forecasts: Array, outcomes: Array) -> Array:
        return scoring.accuracy(self.distribution(forecasts), self.distribution(outcomes))

    def scores(self, forecasts: Array, outcomes: Array, log_floor: float) -> dict[str, Array]:
        probabilities = self.distribution(forecasts)
        came_true = self.distribution(outcomes)
        return {
            "brier": self.brier(forecasts, outcomes),
            "log": scoring.log(probabilities, came_true, log_floor),
            "spherical": scoring.spherical(probabilities, came_true),
            "absolute": scoring.absolute(probabilities, came_true),
            "accuracy": scoring.accuracy(probabilities, came_true),
        }


class Binary(Choice):
    """Two options. A forecast is the probability of the first."""

    @property
    def width(self) -> int:
        return 1

    def normalise(self, forecasts: Array) -> Array:
        return forecasts

    def distribution(self, forecasts: Array) -> Array:
        # Each option's probabilities lie together in memory, where sums over options are quickest.
        return np.vstack([forecasts.T, 1 - forecasts.T]).T

    def brier(self, forecasts: Array, outcomes: Array) -> Array:
        return 2 * scoring.brier(forecasts, outcomes)

    def events(self, forecasts: Array) -> tuple[Array, float]:
        return forecasts, 2.0


class Categorical(Choice):
    """Several options in no order. A forecast gives each a probability, and they sum to 1."""

    @property
    def width(self) -> int:
        return self.options

    def normalise(self, forecasts: Array) -> Array:
        return ratio(forecasts, forecasts.sum(axis=1, keepdims=True), 1 / self.options)

    def distribution(self, forecasts: Array) -> Array:
        return forecasts

    def events(self, forecasts: Array) -> tuple[Array, float]:
        return forecasts, 1.0


class Ordered(Categorical):
    """Several options in order, so that a near miss costs less."""

    def brier(self, forecasts: Array, outcomes: Array) -> Array:
        return scoring.brier(forecasts, outcomes, ordered=True)

    def events(self, forecasts: Array) -> tuple[Array, float]:
        splits = self.options - 1
        return forecasts.cumsum(axis=1)[:, :splits], 2 / splits


@cache
def question_type(options: int, ordered: bool) -> Choice:
    if options == 2:
        return Binary(options)
    return Ordered(options) if ordered else Categorical(options)
