"""When a pool cannot fairly be set against a price, and what a reader must know when it can."""

from simulator.diagnostics.betting.pairing import betting_questions, has_options, is_day_by_day, paired_days
from simulator.diagnostics.betting.training import is_timed
from simulator.diagnostics.crowds import calendar_of
from simulator.diagnostics.profits import trades_dollar_contracts
from simulator.evaluation.calendar import days_back
from simulator.evaluation.result import Result
from simulator.evaluation.weighting import length_goes_with_outcome
from simulator.spelling import option

SHARE_WORTH_A_NOTE = 0.02


def _as_of(result: Result) -> str:
    return (result.settings.as_of or "").strip().lower()


def hindsight_in_the_day(result: Result) -> str:
    """A day counted back from an early close is one just before the event, on which any bet on it wins."""
    calendar = calendar_of(result)
    if not calendar.timed or days_back(_as_of(result)) is None:
        return ""
    scored = betting_questions(result)
    closed_early = (calendar.days_open < calendar.days_scheduled)[scored].any()
    if not (closed_early or length_goes_with_outcome(calendar, scored)):
        return ""
    return (
        f"No pool is set against the price: questions closed early, so {option('as_of', result.settings.as_of)} picks "
        "a day that no bettor could have known. Score every day, or give a date."
    )


def pays_fixed_odds(result: Result, market: str) -> bool:
    """A real market is taken to. A simulated one's accounts show whether it does."""
    has_trades = (result.tournament.trades["arm"] == market).any()
    return result.truth is None or not has_trades or trades_dollar_contracts(result, market)


def _left_out(result: Result, polls: list[str], market: str) -> list[str]:
    """Notes on the scored days that meet no price."""
    scored = has_options(result).sum()
    paired = {poll: sum(len(pairs.question) for pairs in paired_days(result, poll, market)) for poll in polls}
    notes = [
        f"{poll} is not set against {market}, which has no price as recent as its forecasts."
        for poll in polls
        if not paired[poll]
    ]
    share = 1 - min(filter(None, paired.values()), default=scored) / scored
    if share >= SHARE_WORTH_A_NOTE:
        unit = "question-days" if is_day_by_day(result) else "questions"
        notes.append(
            f"Against {market}, up to {share:.0%} of {unit} are left out for want of a price as recent as the poll."
        )
    return notes


def market_notes(result: Result, polls: list[str], market: str) -> list[str]:
    notes = _left_out(result, polls, market)
    if not all(is_timed(result, arm) for arm in [*polls, market]):
        notes.append(
            f"The data does not say whether the poll came before {market}'s price. "
            "If it came later, it may have beaten a price that was no longer on offer."
        )
    if _as_of(result) == "final" and is_timed(result, market):
        notes.append(f"{market}'s final price may know the outcome, which would leave a poll nothing to add.")
    if not pays_fixed_odds(result, market):
        notes.append(f"No bets are placed in {market}, whose prices are not what a bet is paid.")
    return notes
