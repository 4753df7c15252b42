"""Scores under each treatment of silence, which is a day on which one arm has a forecast and another has none.

Leaving those days out favours an arm that speaks only when it is easy. Scoring them at even odds favours one that
always speaks. So a lead between arms is claimed only if it holds under both.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simulator.arrays import Array, ratio
from simulator.data.tournament import Tournament
from simulator.evaluation.cases import Cases
from simulator.evaluation.coverage import in_its_seasons
from simulator.evaluation.methods import PUBLISHED, resolve_methods
from simulator.evaluation.numeric_methods import for_questions_of
from simulator.evaluation.plan import Plan
from simulator.evaluation.protocols import Fold
from simulator.evaluation.replay import Replay
from simulator.evaluation.settings import Settings

# A number without bounds has no even odds. Silence on one costs this many times the worst error of an arm that spoke,
# much as even odds on yes or no cost about twice a usual crowd's error.
COST_WITHOUT_BOUNDS = 2


@dataclass
class _WithoutFitting:
    """A schedule on which nothing is learned."""

    cases: Cases
    examples: Cases
    folds: list[Fold]
    settings: Settings


class SilenceScorer:
    """Scores each method with silence left out, and at even odds. No method is fitted or asked again."""

    def __init__(self, tournament: Tournament, plan: Plan) -> None:
        self._tournament = tournament
        self._plan = plan
        cases = plan.cases
        timelines = {arm: plan.own_timelines[arm] for arm in plan.arms}
        self._spoke = {arm: timeline.totals(cases) > 0 for arm, timeline in timelines.items()}
        all_spoke = np.all(list(self._spoke.values()), axis=0)
        some_spoke = np.any(list(self._spoke.values()), axis=0)
        all_took_part = np.all([in_its_seasons(timeline, cases) for timeline in timelines.values()], axis=0)

        self._share_tested = self._shares_tested()
        contested = some_spoke & all_took_part & (self._share_tested > 0)[cases.question]
        self._chosen = {"skip": plan.scored & all_spoke, "even-odds": contested}
        self._left_out = contested & ~plan.scored

    def _shares_tested(self) -> Array:
        """How much of each question counts. One that was left out whole is in no split, so it counts by its chance."""
        plan = self._plan
        is_scored = plan.cases.days(plan.scored) > 0
        was_left_out = plan.cases.days(plan.common) == 0
        if plan.protocol == "prior-season":
            in_a_scored_season = np.isin(plan.calendar.season, plan.calendar.season[is_scored])
            return np.where(was_left_out, in_a_scored_season, is_scored)
        chance = plan.settings.test_share if plan.protocol == "holdout" else 1.0
        return np.where(was_left_out, chance, is_scored)

    def _plain_brier(self, arm: str, chosen: Array) -> Array:
        """The Brier scores of an arm's simple mean, price or published forecast, and of even odds where it has none."""
        plan, tournament = self._plan, self._tournament
        name = "last-price" if arm in tournament.markets else "mean"
        methods = [PUBLISHED] if arm in tournament.published else resolve_methods(name)
        nothing = np.zeros(len(plan.calendar), bool)
        fold = Fold(nothing, nothing, chosen, int(plan.cases.day[chosen].min()))
        replay = Replay(plan.own_timelines[arm], _WithoutFitting(plan.cases, plan.examples, [fold], plan.settings))
        replay.run(for_questions_of(tournament, methods), arm, chosen)
        return plan.cases.layout.brier(replay.runs[0].forecast, plan.cases.hit)

    @cached_property
    def _on_days_left_out(self) -> dict[str, Array]:
        """By arm, the Brier scores that stand in for all its methods' on the days that were not scored."""
        briers = {arm: self._plain_brier(arm, self._left_out) for arm in self._spoke}
        worst = np.max([np.where(self._spoke[arm], briers[arm], 0) for arm in briers], axis=0)
        has_even_odds = self._plan.calendar.has_even_odds[self._plan.cases.question]
        return {
            arm: np.where(self._spoke[arm] | has_even_odds, brier, COST_WITHOUT_BOUNDS * worst)
            for arm, brier in briers.items()
        }

    @cached_property
    def _rows(self) -> dict[str, Array]:
        """The columns that all methods share, with a row for each treatment and question."""
        cases, calendar = self._plan.cases, self._plan.calendar
        weights = [self._share_tested * cases.question_weights(chosen) for chosen in self._chosen.values()]
        return {
            "silence": np.array(list(self._chosen), object).repeat(len(calendar)),
            "question": np.tile(calendar.ids, len(self._chosen)),
            "group": np.tile(calendar.group_names, len(self._chosen)),
            "weight": np.concatenate(weights),
        }

    def by_question(self, arm: str, brier: Array) -> dict[str, Array]:
        """The columns of `silence_scores`, from a method's Brier score on each case that was scored."""
        cases = self._plan.cases
        if self._left_out.any():
            brier = np.where(self._left_out, self._on_days_left_out[arm], brier)
        # A single person has no score where their whole arm was silent.
        counted = [chosen & np.isfinite(brier) for chosen in self._chosen.values()]
        means = np.concatenate([ratio(cases.question_sums(brier, each), cases.days(each)) for each in counted])
        return {name: values[np.isfinite(means)] for name, values in (self._rows | {"brier": means}).items()}
