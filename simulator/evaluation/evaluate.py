"""Scoring one tournament. Nothing here knows whether it was simulated."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from simulator.aggregators.contract import has_learned
from simulator.aggregators.saved import Saved
from simulator.arrays import Array
from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.errors import InputError
from simulator.evaluation.activity import activity
from simulator.evaluation.differences import Key
from simulator.evaluation.individuals import Individuals, ranked
from simulator.evaluation.lineup import AVERAGE, BEST, BEST_ON_TRAINING, YARDSTICKS, Contender, MethodsLike, line_up
from simulator.evaluation.plan import Plan, choose_baseline
from simulator.evaluation.replay import Attempt, Replay
from simulator.evaluation.resampling import Sample, crowd_variances, paper_uncertainty
from simulator.evaluation.scorer import Scorer
from simulator.evaluation.timeline import Timeline
from simulator.scenario.methods import Settings


@dataclass(eq=False)
class Evaluation:
    """`tables` has question_scores, methods, activity, predictions, leaderboard, teams, parameters and draws."""

    protocol: str
    baseline: Key
    tables: dict[str, pd.DataFrame]
    notes: list[str]
    fitted: dict[Key, Any] = field(default_factory=dict)


def learned_values(instance: Any) -> list[dict[str, Any]]:
    """A fit's numbers, with one row a forecaster where it has one a forecaster."""
    rows, names = [], getattr(instance, "names_", ())
    for attribute, value in vars(instance).items():
        name = attribute.removesuffix("_")
        if name == attribute or isinstance(value, bool):
            continue
        if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.shape == (len(names),):
            rows += [{"parameter": name, "forecaster": who, "value": v} for who, v in zip(names, value, strict=True)]
        numbers = value if isinstance(value, dict) and len(value) < 20 else {name: value}
        rows += [{"parameter": str(k), "value": float(v)} for k, v in numbers.items() if isinstance(v, int | float)]
    return rows


class Evaluator:
    """Gathers one tournament's tables, arm by arm."""

    def __init__(self, plan: Plan, scorer: Scorer, seed: int, between_arms: bool, details: bool) -> None:
        self.plan, self.scorer, self.seed, self.details = plan, scorer, seed, details
        self.resample, self.sample = between_arms and len(plan.arms) > 1, Sample(plan.cases, plan.scored)
        self.parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.forecasts: dict[str, Array] = {}
        self.fitted: dict[Key, Any] = {}

    def add(self, name: str, rows: pd.DataFrame | list[dict[str, Any]], **labels: str) -> None:
        if len(table := pd.DataFrame(rows)):
            self.parts[name].append(table.assign(**labels)[[*labels, *table]])

    def _score(self, arm: str, label: str, daily: dict[str, Array]) -> dict[str, float]:
        table = self.scorer.by_question(arm, label, daily)
        self.add("question_scores", table)
        return {rule: np.average(table[rule], weights=table["weight"]) for rule in ("brier", "accuracy")}

    def _traders_variance(self, arm: str) -> dict[str, float]:
        """A market cannot be run again without some traders. The mean of its recent orders can, and stands in.

        That mean lacks the luck of how trades fell, so none of its variance is taken off as counted already.
        """
        if (arm, "forecasts") not in self.plan.timelines:
            return {}
        replay = Replay(self.plan.timelines[arm, "forecasts"], self.plan)
        replay.run(line_up("recent=gjp-decay(decay=0.2)"), arm, self.sample.chosen)
        found = crowd_variances(replay, self.sample, self.seed)
        return found["recent"] | {"overlap": 0.0} if found else {}

    def score_methods(self, arm: str, reads: str, contenders: list[Contender]) -> None:
        replay, settings = Replay(self.plan.timelines[arm, reads], self.plan), self.plan.settings
        replay.run(contenders, arm, self.plan.scored)
        variances: dict[str, dict[str, float]] = {}
        if self.resample and reads == "prices":
            variances = dict.fromkeys((contender.label for contender in contenders), self._traders_variance(arm))
        elif self.resample:
            variances = crowd_variances(replay, self.sample, self.seed)
        daily = {attempt.contender.label: attempt.forecast for attempt in replay.working()}
        means = {label: self._score(arm, label, self.scorer.daily(arm, forecast)) for label, forecast in daily.items()}
        if reads == "forecasts":
            for draws in paper_uncertainty(replay, self.sample, means, settings, self.seed):
                self.add("draws", draws, arm=arm)
        for attempt in replay.attempts:
            label, unfitted = attempt.contender.label, attempt.unfitted_cases / self.plan.scored.sum()
            status = {"name": attempt.contender.name, "unfitted": unfitted, "error": attempt.error}
            self.add("methods", [status | variances.get(label, {})], arm=arm, aggregator=label)
            if self.details and not attempt.error:
                self._keep(arm, attempt)

    def _keep(self, arm: str, attempt: Attempt) -> None:
        label, last = attempt.contender.label, attempt.fits[-1]
        self.forecasts[f"{arm}/{label}"] = attempt.forecast
        if has_learned(last) and not isinstance(last, Saved):
            self.fitted[arm, label] = last
            self.add("parameters", learned_values(last), arm=arm, aggregator=label)

    def _best_on_training(self, people: Individuals, timeline: Timeline) -> Array:
        plan, forecast = self.plan, np.full(len(self.plan.cases.hit), np.nan)
        trained = people if plan.examples is plan.cases else Individuals(timeline, plan.examples, people.log_floor)
        for fold in plan.folds:
            if (person := trained.best(fold.train[plan.examples.question], plan.settings.min_coverage)) is not None:
                forecast = np.where(fold.test[plan.cases.layout.case], people.path(person), forecast)
        return forecast

    def score_people(self, arm: str) -> None:
        plan, timeline = self.plan, self.plan.timelines[arm, "forecasts"]
        people = Individuals(timeline, plan.cases, plan.settings.log_floor)
        average, of_mean = people.average(), self.scorer.daily(arm, people.mean_forecast())
        # Brier distances are quadratic: the average person's exceeds the mean's by the crowd's variance.
        variance = average["brier"] - of_mean["brier"]
        distances = {name: of_mean[name] + variance for name in ("regret", "lost") if name in of_mean}
        daily = {AVERAGE: of_mean | average | distances}

        def with_absences_as_average(path: Array) -> dict[str, Array]:
            """Every row then covers the same days, so that no one gains by their choice of questions."""
            own = self.scorer.daily(arm, path)
            present = np.isfinite(own["brier"])
            return {name: np.where(present, own[name], daily[AVERAGE][name]) for name in own}

        best = people.best(plan.scored, plan.settings.min_coverage)
        if best is not None:
            daily[BEST] = with_absences_as_average(people.path(best))
        chosen_beforehand = self._best_on_training(people, timeline)
        if np.isfinite(chosen_beforehand).any():
            daily[BEST_ON_TRAINING] = with_absences_as_average(chosen_beforehand)
        for label, scores in daily.items():
            self._score(arm, label, scores)
            self.add("methods", [{"name": label, "unfitted": 0.0, "error": ""}], arm=arm, aggregator=label)
        ranked_on = plan.scored if plan.protocol == "prior-season" else np.ones(len(plan.cases), bool)
        for name, table in zip(("leaderboard", "teams"), people.leaderboards(ranked_on), strict=True):
            self.add(name, table, arm=arm)

    def describe(self, tournament: Tournament, arm: str) -> None:
        self.add("activity", [{"people": 0} | activity(tournament, arm, self.plan.cases, self.plan.scored)], arm=arm)
        accounts = tournament.accounts[tournament.accounts["arm"] == arm]
        last = accounts[accounts["season"] == accounts["season"].max()][["forecaster", "net_worth"]]
        self.add("leaderboard", ranked(last, "net_worth", ascending=False), arm=arm)


def evaluate(
    tournament: Tournament,
    methods: MethodsLike,
    settings: Settings | None = None,
    truth: Truth | None = None,
    seed: int = 1,
    between_arms: bool = True,
    details: bool = True,
) -> Evaluation:
    """Score aggregators out of sample.

    `between_arms` resamples forecasters for intervals between arms; `details` adds yardsticks,
    leaderboards, activity, daily predictions and fitted parameters.
    """
    settings, contenders = settings or Settings(), line_up(methods)
    labels = [contender.label for contender in contenders]
    baseline = choose_baseline(settings.baseline, tournament.polls, tournament.markets, labels)
    needed = dict.fromkeys(["last-price", baseline[1]] if tournament.markets else [baseline[1]])
    contenders[:0] = line_up([name for name in needed if name not in (*labels, *YARDSTICKS)])

    plan = Plan(tournament, settings, baseline[0], seed)
    scorer = Scorer(tournament, truth, plan.cases, plan.scored, settings.log_floor)
    evaluator = Evaluator(plan, scorer, seed, between_arms, details)
    # One thread: the same sums in the same order on any machine.
    with threadpool_limits(1):
        for arm, reads in plan.timelines:
            if arm in plan.arms and (suited := [contender for contender in contenders if contender.reads == reads]):
                evaluator.score_methods(arm, reads, suited)
            if arm in plan.arms and arm in tournament.polls and (details or baseline[1] in YARDSTICKS):
                evaluator.score_people(arm)
    for arm in plan.arms if details else ():
        evaluator.describe(tournament, arm)

    tables = {name: pd.concat(parts, ignore_index=True) for name, parts in evaluator.parts.items()}
    if "methods" not in tables or baseline not in tables["methods"].set_index(["arm", "aggregator"]).index:
        raise InputError(f"The baseline {'/'.join(baseline)} does not run on that arm. Choose another.")
    if details:
        tables["predictions"] = scorer.predictions(evaluator.forecasts)
    return Evaluation(plan.protocol, baseline, tables, plan.notes, evaluator.fitted)
