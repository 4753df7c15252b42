"""Drawing a season's questions, each with its future."""

from bisect import bisect_left
from dataclasses import replace
from math import nan, sqrt

import numpy as np
from scipy.special import ndtri

from simulator.arrays import Array
from simulator.data.columns import BINARY
from simulator.data.numeric_questions import bin_names
from simulator.data.question_types import question_type
from simulator.model.posteriors import race
from simulator.model.quantities import Quantity
from simulator.model.questions import Future, Question
from simulator.model.streams import Streams
from simulator.scenario.schema import Evidence, Questions, Scenario

# The standard deviation of the probit of an event's prior chance. Around a base rate of 0.25, eight in ten then lie
# between 0.08 and 0.46.
_PRIOR_SPREAD = 0.5
# Quantities differ in size, so that no method gains by knowing their units.
_CENTRES = (100, 1000)
_SPREADS = (5.0, 10.0, 20.0)
# Evidence comes in multiples of this, so its sums are exact, in whatever order NumPy or a compiled loop adds them.
_GRAIN = 2.0**-44


def _race_prior(chances: Array) -> Array:
    leads = np.zeros(len(chances))
    for _ in range(40):
        leads += 0.5 * np.log(chances / race(leads, 1.0))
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


def _draw_event_cut(base_rate: float, event: np.random.Generator) -> float:
    """The cut of a question by a date. Over many questions, the share `base_rate` of the sums lie above theirs."""
    centre = -ndtri(base_rate) * sqrt(1 + _PRIOR_SPREAD**2)
    return float(event.normal(centre, _PRIOR_SPREAD))


def _draw_quantity(bins: int, size: np.random.Generator) -> Quantity:
    return Quantity(float(size.integers(*_CENTRES)), float(_SPREADS[size.integers(len(_SPREADS))]), bins)


def _draw_kind(asked: Questions, streams: Streams, season: int, number: int) -> tuple[bool, bool]:
    """Whether a question is by a date, and whether it is numeric."""
    luck = streams("by date", season, number).random()
    return luck < asked.by_date, luck >= max(asked.by_date, 1 - asked.numeric)


def _closing_day(question: Question, total: float) -> int:
    """The day on which the event happens, or else the deadline."""
    days = range(question.opened, question.deadline)
    # The ceiling only falls, so a sum that has passed it stays above it.
    return question.opened + bisect_left(days, True, key=lambda day: total > question.ceiling(day + 1))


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
    by_date, is_numeric = _draw_kind(asked, streams, season, number)
    quantity = _draw_quantity(asked.bins, streams("quantity", season, number)) if is_numeric else None
    prior = np.zeros(1)
    if quantity:
        options = bin_names(quantity.edges)
        cuts = [(edge - quantity.centre) / quantity.spread for edge in quantity.edges]
    elif by_date:
        options = BINARY
        cuts = [_draw_event_cut(asked.base_rate, streams("event", season, number))]
    else:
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

    pieces = np.rint(np.column_stack([terms, variances]) / _GRAIN) * _GRAIN
    lures = 1 if quantity else question_type(len(options), ordered=False).width
    question = Question(
        name=f"s{season}q{number + 1:04d}",
        season=season,
        number=number,
        options=options,
        opened=opened,
        closed=opened + days - 1,
        prior=prior,
        cuts=cuts,
        pieces=np.zeros_like(pieces),
        release=release,
        prominence=np.exp(evidence.overlap * facts.normal(size=evidence.pieces) - evidence.overlap**2 / 2),
        lure=evidence.lure * facts.normal(size=lures),
        by_date=by_date,
        quantity=quantity,
    )
    closes = _closing_day(question, total[0]) if by_date else question.deadline
    value = quantity.centre + quantity.spread * float(total[0]) if quantity else nan
    return question, Future(pieces, outcome, closes, value)


def draw_season(scenario: Scenario, streams: Streams, season: int) -> list[tuple[Question, Future]]:
    drawn = [draw_question(scenario, streams, season, number) for number in range(scenario.questions.count)]
    if not scenario.questions.balanced:
        return drawn
    # Balanced questions are drawn in pairs with opposite outcomes, which their ids must not give away.
    names = streams("names", season).permutation([question.name for question, _ in drawn]).tolist()
    return [(replace(question, name=name), future) for (question, future), name in zip(drawn, names, strict=True)]
