"""Questions whose outcome is a Gaussian sum of evidence, so that every posterior is exact."""

from dataclasses import dataclass, field
from functools import cached_property
from math import nan, sqrt

import numpy as np

from simulator.arrays import Array
from simulator.data.question_types import Binary, QuestionType, question_type
from simulator.errors import InputError
from simulator.model.odds import logit, phi
from simulator.model.posteriors import ceiling, chances_given, estimate_given, race
from simulator.model.quantities import LEVEL_NAMES, Quantity


@dataclass(frozen=True, eq=False)
class Question:
    """A question as agents and institutions see it: without its outcome, or anything else that is yet to come.

    Attributes
    ----------
    name : str
    season, number : int
    options : tuple of str
        On a numeric question, the bins.
    opened, deadline : int
        It is scheduled from the start of one day to the end of the other. The first season starts on day 0.
    closed : int
        The deadline for as long as it is open, and afterwards the day on which it closed.
    by_date : bool
        Whether it asks if something will happen by the deadline. It then closes on the day that this happens.
    quantity : Quantity or None
        What a numeric question asks for. To a market it is an ordered question on that quantity's bins.
    value : float
        What the quantity turned out to be, once the question has closed. Otherwise NaN.
    base_rates : list of float
        Today's probabilities for someone who has seen no evidence.
    tilts : list of float
        How far each option's base rate lay from even odds at the opening, in log-odds.
    today : int
        The latest day on which it has been open.
    width : int
        The length of a list of its probabilities: 1 for a yes/no question, and otherwise one an option.
    entries : tuple of str
        What each entry of a forecast is for: an option or, on a numeric question, a quantile's level.
    pieces : ndarray
        A row for each piece of evidence: its term in each latent sum, then its variance. A row is zero until the day
        in `release`.
    prior, cuts
        A yes/no or ordered question has one sum, cut at `cuts`. An unordered one races a sum an option from `prior`.
    prominence, lure : ndarray
        How easily each piece is found, and the misleading cue on each option.

    Examples
    --------
    >>> import simulator
    >>> model = simulator.TournamentModel("quickstart", seed=1)
    >>> model.step()
    >>> {question.opened for question in model.open_questions}
    {0}
    """

    name: str
    season: int
    number: int
    options: tuple[str, ...]
    opened: int
    closed: int
    prior: Array
    cuts: list[float]
    pieces: Array
    release: Array
    prominence: Array
    lure: Array
    by_date: bool = False
    quantity: Quantity | None = None
    value: float = field(init=False, default=nan)
    deadline: int = field(init=False)
    today: int = field(init=False)
    type: QuestionType = field(init=False)
    binary: bool = field(init=False)
    width: int = field(init=False)
    entries: tuple[str, ...] = field(init=False)
    numeric: bool = field(init=False)
    unordered: bool = field(init=False)
    chance_of_no: float = field(init=False)
    _base_rates: dict[int, list[float]] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "deadline", self.closed)
        object.__setattr__(self, "today", self.opened)
        # Plain attributes, as every visit reads them.
        kind = question_type(len(self.options), self.ordered)
        object.__setattr__(self, "type", kind)
        object.__setattr__(self, "binary", isinstance(kind, Binary))
        object.__setattr__(self, "width", kind.width)
        object.__setattr__(self, "entries", LEVEL_NAMES if self.quantity else self.options[: kind.width])
        object.__setattr__(self, "numeric", self.quantity is not None)
        object.__setattr__(self, "unordered", not self.cuts)
        object.__setattr__(self, "chance_of_no", phi(self.cuts[0]) if self.binary else nan)

    def __repr__(self) -> str:
        asks = "a number" if self.quantity else "/".join(self.options)
        return f"<Question {self.name}: {asks}, days {self.opened} to {self.closed}>"

    @property
    def ordered(self) -> bool:
        return len(self.cuts) > 1

    @property
    def base_rates(self) -> list[float]:
        day = self.today if self.by_date else self.opened
        if day not in self._base_rates:
            self._base_rates[day] = self.given([0.0] * len(self.prior), 1.0, day)
        return self._base_rates[day]

    @cached_property
    def tilts(self) -> list[float]:
        even_odds = logit(1 / len(self.options))
        return [logit(p) - even_odds for p in self.given([0.0] * len(self.prior), 1.0, self.opened)]

    def brier(self, forecast: list[float], outcome: int) -> float:
        """A forecast's Brier score, from 0 to 2, if the option with this index comes true.

        A numeric question's quantiles are scored against its `value`.
        """
        if self.quantity:
            return self.quantity.brier(forecast, self.value)
        happened = np.arange(self.width) == outcome
        return float(self.type.brier(np.array([forecast], float), np.array([happened], float))[0])

    def share_known(self, seen: Array) -> float:
        """The share of the latent variance that these pieces account for."""
        return seen.dot(self.pieces).item(-1)

    def ceiling(self, day: float) -> float:
        """The most that the sum can be, if the event has not happened when this day starts."""
        return ceiling(self, day)

    def posterior(self, seen: Array, *, day: float | None = None) -> list[float]:
        """The exact probabilities for someone who has seen just these pieces.

        On a question by a date, they also know that nothing happened before `day`, which is today by default.
        """
        sums = seen.dot(self.pieces).tolist()
        spread = sqrt(1 - sums.pop())
        return self.given(sums, spread, self.today if day is None else day)

    def exact_belief(self, seen: Array) -> list[float]:
        """On a numeric question, the posterior of someone who has seen just these pieces, as `Quantity` holds it."""
        if not self.quantity:
            raise InputError(f"{self.name} is not a numeric question. Use its posterior.")
        belief = [0.0, 0.0]
        estimate_given(self.quantity, seen.dot(self.pieces).tolist(), belief)
        return belief

    def exact_forecast(self, seen: Array, *, day: float | None = None) -> list[float]:
        """The posterior, as a poll takes it: probabilities or, on a numeric question, quantiles."""
        if self.quantity:
            return self.quantity.quantiles(self.exact_belief(seen))
        return self.posterior(seen, day=day)

    def as_forecast(self, probabilities: list[float]) -> list[float]:
        """What a poll takes for these probabilities of the options: the same or, on a numeric question, quantiles."""
        return self.quantity.from_bins(probabilities) if self.quantity else probabilities

    def given(self, sums: list[float], spread: float, day: float) -> list[float]:
        """The probabilities on this day, if evidence gives the latent sums these means and this deviation."""
        if self.unordered:
            return race(self.prior + sums, spread).tolist()
        chances = [0.0] * self.width
        chances_given(self, sums, spread, day, chances)
        return chances


@dataclass(eq=False)
class Future:
    """What is drawn with a question but kept from everyone: all its evidence, what comes true, and its last day."""

    pieces: Array
    outcome: int
    closes: int
    value: float = nan

    def release(self, question: Question, day: int) -> None:
        """Put into the question the evidence that is out on this day."""
        np.copyto(question.pieces, self.pieces, where=(question.release <= day)[:, None])

    def close(self, question: Question) -> int:
        """Show on the question that it has closed, and return the outcome."""
        object.__setattr__(question, "closed", self.closes)
        object.__setattr__(question, "value", self.value)
        return self.outcome
