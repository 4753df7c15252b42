"""Questions whose outcome is a Gaussian sum of evidence, so that every posterior is exact."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import erfc, sqrt

import numpy as np
from scipy.special import ndtr, ndtri

from simulator.arrays import Array
from simulator.data.columns import BINARY
from simulator.model.streams import Streams
from simulator.scenario.schema import Scenario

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
    """Open from the start of day `opened` to the end of day `closed`.

    `pieces` has a row for each piece of evidence: its term in each latent sum, then its variance.
    A row is zero until the piece is released, so an agent cannot reach what is yet to come.
    A yes/no or ordered question has one sum, cut at `cuts`; an unordered one races a sum an option.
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

    @property
    def ordered(self) -> bool:
        return len(self.cuts) > 1

    @property
    def width(self) -> int:
        """The length of a belief."""
        return len(self.lure)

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
        if len(self.cuts) == 1:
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


def draw_question(scenario: Scenario, streams: Streams, season: int, number: int) -> tuple[Question, Future]:
    asked, evidence = scenario.questions, scenario.evidence
    timing, form, facts = (streams(purpose, season, number) for purpose in ("timing", "form", "evidence"))

    days = round(asked.median_days * np.exp(asked.duration_sigma * timing.normal()))
    days = min(max(days, 2), asked.days)
    batches = (asked.days - days) // asked.batch_days + 1
    opened = (season - 1) * asked.days + int(timing.random() * batches) * asked.batch_days
    late = (timing.random(evidence.pieces) - evidence.early) / max(1 - evidence.early, 1e-9)
    release = opened + np.where(late < 0, 0, 1 + late * max(days - 1, 1)).astype(int)

    kind, start = form.random(2)
    several = kind < asked.multi_option + asked.ordered
    count = int(form.integers(3, asked.max_options + 1)) if several else 2
    chances = 0.1 + (1 - 0.1 * count) * form.dirichlet(np.ones(count))
    prior, cuts = np.zeros(1), [-float(ndtri(asked.prior[0] + start * (asked.prior[1] - asked.prior[0])))]
    if kind < asked.multi_option:
        prior, cuts = _race_prior(chances), []
    elif several:
        cuts = ndtri(np.cumsum(chances)[:-1]).tolist()

    variances = (1 - evidence.remainder) * facts.dirichlet(np.full(evidence.pieces, 2.0))
    terms = facts.normal(size=(evidence.pieces, len(prior))) * np.sqrt(variances)[:, None]
    total = prior + terms.sum(axis=0) + facts.normal(size=len(prior)) * sqrt(evidence.remainder)
    outcome = int(np.searchsorted(cuts, total[0]) if cuts else total.argmax())
    if not several:
        outcome = 1 - outcome
        # A mirrored question is just as likely, so mirroring keeps the posteriors exact.
        if asked.balanced and outcome != (streams("balance", season, number // 2).integers(2) + number) % 2:
            outcome, terms, cuts = 1 - outcome, -terms, [-cuts[0]]

    future = Future(np.column_stack([terms, variances]), outcome)
    question = Question(
        name=f"s{season}q{number + 1:04d}",
        season=season,
        number=number,
        options=tuple("abcdefghi"[:count]) if several else BINARY,
        opened=opened,
        closed=opened + days - 1,
        prior=prior,
        cuts=cuts,
        pieces=np.zeros_like(future.pieces),
        release=release,
        prominence=np.exp(evidence.overlap * facts.normal(size=evidence.pieces) - evidence.overlap**2 / 2),
        lure=evidence.lure * facts.normal(size=count if several else 1),
    )
    return question, future


def draw_season(scenario: Scenario, streams: Streams, season: int) -> list[tuple[Question, Future]]:
    drawn = [draw_question(scenario, streams, season, number) for number in range(scenario.questions.count)]
    if not scenario.questions.balanced:
        return drawn
    # Balanced questions are drawn in pairs with opposite outcomes, which their ids must not give away.
    names = streams("names", season).permutation([question.name for question, _ in drawn]).tolist()
    return [(replace(question, name=name), future) for (question, future), name in zip(drawn, names, strict=True)]
