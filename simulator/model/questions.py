"""Questions whose outcome is a Gaussian sum of evidence, so that every posterior is exact."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import erfc, sqrt

import numpy as np
from scipy.special import ndtr, ndtri

from simulator.arrays import Array
from simulator.data.columns import BINARY
from simulator.data.question_types import Binary, QuestionType, question_type
from simulator.model.streams import Streams
from simulator.scenario.schema import Evidence, Questions, Scenario

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(32)
# `race` also multiplies in each normal's chance against itself, which this divides out.
_WEIGHTS = _WEIGHTS / ndtr(_NODES)
_ROOT_TWO = sqrt(2)


def race(leads: Array) -> Array:
    """The chance that each of several unit normals with these means is the largest."""
    beats = ndtr((leads[:, None] - leads)[:, :, None] + _NODES)
    chances = beats.prod(axis=1) @ _WEIGHTS
    return chances / chances.sum()


@dataclass(frozen=True, eq=False)
class Question:
    """A question as agents and institutions see it: without its outcome, or evidence that is yet to come.

    Attributes
    ----------
    name : str
    season, number : int
    options : tuple of str
    opened, closed : int
        It is open from the start of one day to the end of the other. The first season starts on day 0.
    width : int
        The length of a belief or a forecast: 1 for a yes/no question, and otherwise one an option.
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
    >>> model = simulator.TournamentModel("quickstart")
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
    type: QuestionType = field(init=False)
    binary: bool = field(init=False)
    width: int = field(init=False)

    def __post_init__(self) -> None:
        # Plain attributes, as every visit reads them.
        kind = question_type(len(self.options), self.ordered)
        object.__setattr__(self, "type", kind)
        object.__setattr__(self, "binary", isinstance(kind, Binary))
        object.__setattr__(self, "width", kind.width)

    def __repr__(self) -> str:
        return f"<Question {self.name}: {'/'.join(self.options)}, days {self.opened} to {self.closed}>"

    @property
    def ordered(self) -> bool:
        return len(self.cuts) > 1

    def brier(self, forecast: list[float], outcome: int) -> float:
        """A forecast's Brier score, from 0 to 2, if the option with this index comes true."""
        happened = np.arange(self.width) == outcome
        return float(self.type.brier(np.array([forecast], float), np.array([happened], float))[0])

    def share_known(self, seen: Array) -> float:
        """The share of the latent variance that these pieces account for."""
        return float(seen.dot(self.pieces)[-1])

    def posterior(self, seen: Array) -> list[float]:
        """The exact probabilities for someone who has seen just these pieces."""
        sums = seen.dot(self.pieces).tolist()
        spread = sqrt(1 - sums.pop())
        if not self.cuts:
            return race((self.prior + sums) / spread).tolist()
        scale = spread * _ROOT_TWO
        if self.binary:
            return [0.5 * erfc((self.cuts[0] - sums[0]) / scale)]
        above = [0.5 * erfc((cut - sums[0]) / scale) for cut in self.cuts]
        return [a - b for a, b in pairwise([1.0, *above, 0.0])]


@dataclass(frozen=True, eq=False)
class Future:
    """What is drawn with a question but kept from everyone: all its evidence, and the option that comes true."""

    pieces: Array
    outcome: int

    def release(self, question: Question, day: int) -> Array:
        """Put the evidence that is out by this day into the question, and return which pieces those are."""
        released = question.release <= day
        question.pieces[released] = self.pieces[released]
        return released


def _race_prior(chances: Array) -> Array:
    leads = np.zeros(len(chances))
    for _ in range(40):
        leads += 0.5 * np.log(chances / race(leads))
    return leads


def _draw_days(asked: Questions, season: int, timing: np.random.Generator) -> tuple[int, int]:
    """The day on which a question opens, and how many days it lasts."""
    days = round(asked.median_days * np.exp(asked.duration_sigma * timing.normal()))
    days = min(max(days, 2), asked.days)
    batches = (asked.days - days) // asked.batch_days + 1
    batch = int(timing.random() * batches)
    return (season - 1) * asked.days + batch * asked.batch_days, days


def _draw_delays(evidence: Evidence, days: int, timing: np.random.Generator) -> Array:
    """Days from the opening to each piece's release."""
    lateness = (timing.random(evidence.pieces) - evidence.early) / max(1 - evidence.early, 1e-9)
    return np.where(lateness < 0, 0, 1 + lateness * max(days - 1, 1)).astype(int)


def _draw_form(asked: Questions, form: np.random.Generator) -> tuple[tuple[str, ...], Array, list[float]]:
    """The options, the prior of each latent sum, and the cuts."""
    kind, start = form.random(2)
    if kind >= asked.multi_option + asked.ordered:
        low, high = asked.prior
        chance_of_yes = low + start * (high - low)
        return BINARY, np.zeros(1), [-float(ndtri(chance_of_yes))]
    count = int(form.integers(3, asked.max_options + 1))
    options = tuple("abcdefghi"[:count])
    chances = 0.1 + (1 - 0.1 * count) * form.dirichlet(np.ones(count))
    if kind < asked.multi_option:
        return options, _race_prior(chances), []
    return options, np.zeros(1), ndtri(np.cumsum(chances)[:-1]).tolist()


def _balanced_outcome(streams: Streams, season: int, number: int) -> int:
    """Questions come in pairs with opposite outcomes."""
    first_of_pair = int(streams("balance", season, number // 2).integers(2))
    return (first_of_pair + number) % 2


def draw_question(scenario: Scenario, streams: Streams, season: int, number: int) -> tuple[Question, Future]:
    asked = scenario.questions
    evidence = scenario.evidence
    timing = streams("timing", season, number)
    opened, days = _draw_days(asked, season, timing)
    release = opened + _draw_delays(evidence, days, timing)
    options, prior, cuts = _draw_form(asked, streams("form", season, number))

    facts = streams("evidence", season, number)
    variances = (1 - evidence.remainder) * facts.dirichlet(np.full(evidence.pieces, 2.0))
    terms = facts.normal(size=(evidence.pieces, len(prior))) * np.sqrt(variances)[:, None]
    total = prior + terms.sum(axis=0) + facts.normal(size=len(prior)) * sqrt(evidence.remainder)
    outcome = int(np.searchsorted(cuts, total[0]) if cuts else total.argmax())
    if options == BINARY:
        # Yes is the first option, and lies above the cut.
        outcome = 1 - outcome
        # A mirrored question is just as likely, so mirroring keeps the posteriors exact.
        if asked.balanced and outcome != _balanced_outcome(streams, season, number):
            outcome = 1 - outcome
            terms = -terms
            cuts = [-cuts[0]]

    future = Future(np.column_stack([terms, variances]), outcome)
    question = Question(
        name=f"s{season}q{number + 1:04d}",
        season=season,
        number=number,
        options=options,
        opened=opened,
        closed=opened + days - 1,
        prior=prior,
        cuts=cuts,
        pieces=np.zeros_like(future.pieces),
        release=release,
        prominence=np.exp(evidence.overlap * facts.normal(size=evidence.pieces) - evidence.overlap**2 / 2),
        lure=evidence.lure * facts.normal(size=question_type(len(options), ordered=False).width),
    )
    return question, future


def draw_season(scenario: Scenario, streams: Streams, season: int) -> list[tuple[Question, Future]]:
    drawn = [draw_question(scenario, streams, season, number) for number in range(scenario.questions.count)]
    if not scenario.questions.balanced:
        return drawn
    # Balanced questions are drawn in pairs with opposite outcomes, which their ids must not give away.
    names = streams("names", season).permutation([question.name for question, _ in drawn]).tolist()
    return [(replace(question, name=name), future) for (question, future), name in zip(drawn, names, strict=True)]
