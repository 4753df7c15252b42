"""How a person gets from the exact posterior to a belief, and from there to a forecast.

Each rule changes the belief in place. A `last` belief or forecast is empty on a first visit.
"""

from math import exp
from typing import TYPE_CHECKING, Any

from simulator._utils.compiling import Vector, copy_into, rule
from simulator.model.people import Traits
from simulator.model.posteriors import logit, normalise, sigmoid, to_chances
from simulator.model.quantities import (
    LEVELS,
    chance_up_to,
    log_odds_of_bins,
    quantiles_of,
    read_as_belief,
    sharpen,
    shift,
)

if TYPE_CHECKING:
    from simulator.model.forecaster import Forecaster

# A `Question` or its row. The type checker cannot tell that a numeric one has a quantity.
Asked = Any
# Rounding that is finer than this counts as none, as its steps could overflow an integer.
_EXACT = 1e-12


@rule
def felt_day(traits: Traits, question: Asked) -> float:
    """The day that a person takes it to be. Some allow for only a part of the time that has run out."""
    return question.opened + traits.time_sense * (question.today - question.opened)


@rule
def _anchor(traits: Traits, belief: Vector, last: Vector) -> None:
    for entry in range(len(last)):
        belief[entry] += traits.anchoring * (last[entry] - belief[entry])


@rule
def felt_base_rate(traits: Traits, question: Asked, option: int, base_rate: float) -> float:
    """What a person takes an option's base rate to be, which is nearer to even odds if they neglect it."""
    if question.numeric or not traits.neglect:
        return base_rate
    return sigmoid(logit(base_rate) - traits.neglect * question.tilts[option])


@rule
def misjudge(
    person: "Forecaster", question: Asked, known: float, chances: Vector, errors: Vector, last: Vector
) -> None:
    """Turn exact probabilities into the log-odds that this person makes of them.

    The less of the evidence they have seen (`known`, as a share of the variance), the more they neglect the base rate.
    """
    traits = person.traits
    neglect = traits.neglect * (1 - known)
    for option in range(len(chances)):
        z = logit(chances[option]) - neglect * question.tilts[option]
        chances[option] = person.learnt_slope * (traits.calibration * z + errors[option])
    _anchor(traits, chances, last)


@rule
def believe(
    person: "Forecaster",
    question: Asked,
    known: float,
    belief: Vector,
    errors: Vector,
    last: Vector,
    overprecision: float,
) -> None:
    """Turn the exact posterior into this person's belief. On a number, they make the same errors at every threshold."""
    if question.numeric:
        sharpen(belief, person.traits.calibration)
        shift(belief, errors[0])
        sharpen(belief, person.learnt_slope * overprecision)
        _anchor(person.traits, belief, last)
    else:
        misjudge(person, question, known, belief, errors, last)


@rule
def log_odds_of_options(question: Asked, belief: Vector, log_odds: Vector) -> None:
    """Fill in a belief's log-odds on each option, which on a numeric question is a bin."""
    if question.numeric:
        log_odds_of_bins(question.quantity, belief, log_odds)
    else:
        copy_into(log_odds, belief)


@rule
def note_first_impression(person: "Forecaster", question: Asked, belief: Vector, impression: Vector) -> None:
    """Fill in what a learner's first belief would have been without their correction."""
    log_odds_of_options(question, belief, impression)
    for option in range(len(impression)):
        impression[option] /= person.learnt_slope


@rule
def learn(person: "Forecaster", first_impression: Vector, outcome: int) -> None:
    """Take a step down the gradient of the first impression's Brier score.

    A later belief would mislead: which one is the last depends on when the question closes.
    """
    step = 0.0
    for option, impression in enumerate(first_impression):
        z = person.learnt_slope * impression
        p = sigmoid(z)
        step += ((option == outcome) - p) * p * (1 - p) * z
    if step:
        person.learnt_slope *= exp(person.traits.learning * step / len(first_impression))


@rule
def deference(traits: Traits, known: float) -> float:
    """The weight on a price or on others, for someone who has seen this share of the evidence's variance."""
    if not traits.conformity:
        return 0.0
    theirs = traits.conformity * (1 - known)
    own = (1 - traits.conformity) * known
    return theirs / (theirs + own)


@rule
def lean(person: "Forecaster", question: Asked, belief: Vector, others: Vector, pull: float) -> None:
    """Move a belief toward the others' forecast; or away from it, to stand out."""
    weight = min(1.0, pull) - person.rank_seeking
    if question.numeric:
        for entry, theirs in enumerate(read_as_belief(question.quantity, others)):
            belief[entry] += weight * (theirs - belief[entry])
    else:
        for option, p in enumerate(others):
            belief[option] += weight * (logit(min(max(p, 0.01), 0.99)) - belief[option])


@rule
def _round_chances(traits: Traits, forecast: Vector) -> None:
    if traits.rounding > _EXACT:
        steps = round(1 / traits.rounding)
        for option in range(len(forecast)):
            forecast[option] = round(forecast[option] * steps) / steps
        normalise(forecast)


@rule
def _report_chances(person: "Forecaster", belief: Vector, last: Vector, forecast: Vector) -> float:
    """Fill in the forecast, and return the most that a probability has changed before rounding."""
    for option in range(len(belief)):
        forecast[option] = (1 + person.rank_seeking) * belief[option]
    to_chances(forecast)
    change = 0.0
    for option in range(len(last)):
        change = max(change, abs(forecast[option] - last[option]))
    _round_chances(person.traits, forecast)
    return change


@rule
def _report_quantiles(person: "Forecaster", spread: float, belief: Vector, last: Vector, forecast: Vector) -> float:
    """Fill in the forecast, and return the most that the chance below one of the last quantiles has changed."""
    sharpen(belief, 1 + person.rank_seeking)
    change = 0.0
    for level in range(len(last)):
        change = max(change, abs(chance_up_to(last[level], belief) - LEVELS[level]))
    quantiles_of(belief, forecast)
    step = person.traits.rounding * spread
    if person.traits.rounding > _EXACT:
        for level in range(len(forecast)):
            forecast[level] = round(forecast[level] / step) * step
    return change


@rule
def report(person: "Forecaster", question: Asked, belief: Vector, last: Vector, forecast: Vector) -> bool:
    """Fill in the forecast that a belief gives, and return whether it is worth submitting."""
    if question.numeric:
        change = _report_quantiles(person, question.quantity.spread, belief, last, forecast)
    else:
        change = _report_chances(person, belief, last, forecast)
    return len(last) == 0 or change >= person.traits.threshold


@rule
def state_guess(traits: Traits, guess: Vector) -> None:
    """Turn a guess at the others' mean from log-odds into the probabilities to submit."""
    to_chances(guess)
    _round_chances(traits, guess)
