"""What will be scored, before any aggregator runs: the crowds, the question-days and the folds."""

import numpy as np

from simulator.arrays import Array
from simulator.data.closes import about_undated
from simulator.data.derived import aggregate_as_forecasts, orders_as_forecasts, prices_as_forecasts
from simulator.data.tournament import Tournament
from simulator.errors import InputError, counted, listing
from simulator.evaluation.calendar import Calendar
from simulator.evaluation.cases import scored_cases
from simulator.evaluation.coverage import MIN_COVERED, common_cases, covered
from simulator.evaluation.protocols import make_folds
from simulator.evaluation.settings import Settings
from simulator.evaluation.timeline import Timeline
from simulator.evaluation.weighting import length_goes_with_outcome
from simulator.spelling import command, option, setting


def crowds(tournament: Tournament, calendar: Calendar, orders: bool = True) -> dict[tuple[str, str], Timeline]:
    """A timeline for each arm and for what is read there: `forecasts`, `prices` or `aggregates`."""
    forecasts = tournament.forecasts
    tables = {(arm, "forecasts"): forecasts[forecasts["arm"] == arm] for arm in tournament.polls}
    for arm in tournament.markets:
        tables[arm, "prices"] = prices_as_forecasts(tournament, arm)
        if orders and (tournament.orders["arm"] == arm).any():
            tables[arm, "forecasts"] = orders_as_forecasts(tournament, arm)
    for arm in tournament.published:
        tables[arm, "aggregates"] = aggregate_as_forecasts(tournament, arm)
    return {key: Timeline(tournament, table, calendar) for key, table in tables.items()}


class Plan:
    """`scored` marks the `cases` that count: those of the arms' `common` ones that the protocol tests.

    Fits learn from `examples`. The `leading` arm is never set aside.
    """

    def __init__(self, tournament: Tournament, settings: Settings, leading: str, seed: int = 1) -> None:
        self.settings = settings
        self.calendar = Calendar(tournament, settings.as_of)
        if not self.calendar.is_resolved.any():
            problem = f"Nothing can be scored: no question has an outcome. For open ones, use {command('aggregate')}."
            raise InputError(" ".join([problem, *tournament.notes]))

        self.timelines = crowds(tournament, self.calendar)
        own = {arm: self.timelines[arm, "forecasts"] for arm in tournament.polls}
        own |= {arm: self.timelines[arm, "prices"] for arm in tournament.markets}
        own |= {arm: self.timelines[arm, "aggregates"] for arm in tournament.published}
        self.own_timelines = own
        timed = [arm for arm, timeline in own.items() if timeline.timed]
        all_timed = len(timed) == len(own)
        if timed and not all_timed and not settings.as_of:
            raise InputError(
                f"Arm '{timed[0]}' has times and another arm has none. Say when to read it: {option('as_of')} with "
                "a date, days before the close (7d) or final. A final price often knows the outcome."
            )

        self.cases, self.examples = scored_cases(self.calendar, settings)
        coverage = {arm: covered(timeline, self.cases, settings.silence) for arm, timeline in own.items()}
        common, aside = common_cases(self.cases, coverage, leading, tournament.published)
        self.common = common
        self.arms = [arm for arm in own if arm not in aside]

        self.protocol = settings.protocol or ("walk-forward" if all_timed else "kfold")
        self.folds = make_folds(self.protocol, self.cases, common, self.examples.has_days, all_timed, settings, seed)
        self.scored = np.any([fold.test for fold in self.folds], axis=0)
        skipped = np.any(list(coverage.values()), axis=0) & ~common
        self.notes = self._explain(aside, skipped, tournament.published)

    def _explain(self, aside: list[str], skipped: Array, published: list[str]) -> list[str]:
        calendar, as_of = self.calendar, self.settings.as_of
        notes = []
        if as_of and calendar.timed:
            warning = " A final price or forecast often knows the outcome." if as_of.lower() == "final" else ""
            notes.append(f"Each question is scored once, as of '{as_of}'.{warning}")
        arms_aside = [arm for arm in aside if arm not in published]
        if arms_aside:
            notes.append(
                f"Not scored, for sharing few questions with the baseline: {listing(arms_aside)}. "
                f"Use {option('where')}."
            )
        aggregates_aside = [arm for arm in aside if arm in published]
        if aggregates_aside:
            notes.append(
                f"Not scored, for lacking over {1 - MIN_COVERED:.0%} of question-days: {listing(aggregates_aside)}. "
                f"To compare on the days that one has, use {option('baseline', aggregates_aside[0])}."
            )
        if self.protocol == "prior-season":
            season = calendar.season[self.cases.question]
            skipped = skipped & np.isin(season, season[self.scored])
        day_by_day = calendar.timed and not as_of
        if skipped.any():
            left_out = counted(skipped.sum(), "question-day" if day_by_day else "question")
            meaning = " A question-day is one day of one question." if day_by_day else ""
            notes.append(f"Left out for all: {left_out} on which some arm had no forecast.{meaning}")
        if self.settings.silence == "even-odds" and not calendar.has_even_odds[self.cases.question[skipped]].all():
            notes.append("Silence on a number is scored at even odds only where both its bounds are stated.")
        if day_by_day:
            notes += self._explain_days()
        if calendar.undated:
            notes.append(about_undated(calendar.undated, as_of_a_date=not calendar.has_inferred_close.any()))
        return notes

    def _explain_days(self) -> list[str]:
        calendar, settings = self.calendar, self.settings
        notes = []
        questions = self.cases.days(self.scored) > 0
        last_date = np.datetime64(calendar.end, "D")
        days_after_the_data = (calendar.last - calendar.end)[questions].clip(0).sum()
        if days_after_the_data and settings.end == "data":
            notes.append(
                f"Scoring ends with the data, on {last_date}, leaving out {days_after_the_data:,} question-days."
            )
        elif days_after_the_data:
            notes.append(
                f"The last row is from {last_date}; forecasts then stand for {days_after_the_data:,} question-days. "
                f"If the data was cut short, use {setting('end', 'data')}."
            )

        closed_early = (calendar.days_open < calendar.days_scheduled)[questions].sum()
        telling_length = length_goes_with_outcome(calendar, questions)
        if settings.weighting == "equal" and (closed_early or telling_length):
            notes.append("Questions weigh equally though some closed early, which rewards leaning toward the event.")
        if settings.weighting == "scheduled" and closed_early:
            notes.append(
                f"{closed_early:,} questions closed early; each weighs the share of its scheduled life scored."
            )
        if settings.weighting == "scheduled" and telling_length:
            notes.append("Questions without a deadline differ in length by outcome, so all their days weigh alike.")
        elif settings.weighting == "scheduled" and len(set(calendar.days_open[questions & ~calendar.has_schedule])) > 1:
            notes.append(
                "Questions without a deadline count as having run their course. "
                f"If some closed early, give their deadlines or use {setting('weighting', 'days')}."
            )
        return notes
