"""Scoring one tournament, whether real or simulated: its methods, its individuals and its silent days."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, one_thread, ranges, ratio
from simulator._utils.errors import InputError
from simulator.aggregators.contract import Saved, has_learned
from simulator.aggregators.fits import learned_values
from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.evaluation.answers import Answers, Spans, activity, poll_and_cases
from simulator.evaluation.calendar import Cases
from simulator.evaluation.methods import (
    AVERAGE,
    BEST,
    BEST_ON_TRAINING,
    INDIVIDUALS,
    PUBLISHED,
    Aggregators,
    Key,
    Method,
    check_judge,
    check_standard_labels,
    choose_key,
    for_questions_of,
    resolve_methods,
    runnable,
)
from simulator.evaluation.plan import Fold, Plan, in_its_seasons
from simulator.evaluation.replay import MethodRun, Replay
from simulator.evaluation.resampling import Sample, crowd_variances, draws_without_refitting, traders_variance
from simulator.evaluation.scores import TABLES, Evaluation, Part, Scorer, joined
from simulator.evaluation.settings import Settings
from simulator.evaluation.skill import leaderboards, traders
from simulator.evaluation.statistics import CrowdVariance, keys_of
from simulator.evaluation.timeline import Timeline

# A number without bounds has no even odds. Silence on one costs this many times the worst error of an arm that spoke,
# much as even odds on yes or no cost about twice a usual crowd's error.
COST_WITHOUT_BOUNDS = 2


class Individuals:
    """The scores of a poll's single forecasters, to set against those of its pools on the same days."""

    def __init__(self, timeline: Timeline, cases: Cases, log_floor: float) -> None:
        self.timeline = timeline
        self.cases = cases
        self.log_floor = log_floor
        # A withdrawal stands on no day, so the value that fills its place never counts.
        forecasts = np.where(timeline.withdrawn, timeline.layout.even_odds(), timeline.value)
        self.scores = timeline.layout.scores(forecasts, timeline.hit, log_floor)
        # Nor do forecasts on an open numeric question, whose score is NaN.
        self.scores["brier"] = np.nan_to_num(self.scores["brier"])
        self.crowd_size = timeline.totals(cases)

    @classmethod
    def of(cls, tournament: Tournament, arm: str, settings: Settings) -> Self:
        """Score a poll's members on all the question-days that these settings score."""
        return cls(*poll_and_cases(tournament, arm, settings), settings.log_floor)

    def _case_means(self, values: Array) -> Array:
        """Average one value a standing forecast on each case, leaving out the NaNs of rules that do not apply."""
        applies = np.isfinite(values)
        if applies.all():
            return ratio(self.timeline.totals(self.cases, values), self.crowd_size)
        counts = self.timeline.totals(self.cases, applies.astype(float))
        return ratio(self.timeline.totals(self.cases, np.where(applies, values, 0)), counts)

    def average(self) -> dict[str, Array]:
        """Return each rule's mean over the forecasts standing on each case."""
        return {rule: self._case_means(values) for rule, values in self.scores.items()}

    def mean_forecast(self) -> Array:
        """Return the mean of the forecasts standing on each case, column by column."""
        timeline, cases = self.timeline, self.cases
        mean = np.empty(len(cases.hit))
        values = np.append(np.nan_to_num(timeline.value), 0)
        widths = timeline.width[timeline.forecasts]
        for option in range(cases.layout.widths.max()):
            rows = np.where(widths > option, timeline.forecasts + option, -1)
            has_option = cases.layout.widths > option
            mean[cases.layout.starts[has_option] + option] = self._case_means(values[rows])[has_option]
        return mean

    def answers(self, chosen: Array | None = None) -> Answers:
        """Return their Brier scores by answer, on the chosen cases or on all."""
        if chosen is None:
            chosen = np.ones(len(self.cases), bool)
        return Answers(self.timeline, self.cases, chosen, self.scores["brier"])

    def best(self, chosen: Array, min_coverage: float) -> int | None:
        """Return who gained most on the crowd, of those who covered enough of the chosen cases and did not lose."""
        # On a large platform nobody covers enough, and their scores need not be worked out.
        weights = self.cases.weights(chosen & (self.crowd_size > 0))
        covered = Spans(*self.timeline.spans(self.cases), weights).integrals()
        most_covered = np.bincount(self.timeline.person[self.timeline.forecasts], covered).max(initial=0)
        if most_covered <= (min_coverage - 1e-9) * weights.sum():
            return None
        answers = self.answers(chosen)
        person = answers.table["person"].to_numpy()
        weight, lead = (np.bincount(person, answers.table[name]) / answers.total_weight for name in ("weight", "lead"))
        is_eligible = (weight > 0) & (weight >= min_coverage - 1e-9) & (lead >= -1e-12)
        if not is_eligible.any() or np.count_nonzero(weight) < 2:
            return None
        return int(np.argmax(np.where(is_eligible, lead, -np.inf)))

    def path(self, person: int) -> Array:
        """Return one person's forecasts along the cases' layout, with NaN where they had none."""
        timeline = self.timeline
        theirs = timeline.person[timeline.forecasts] == person
        begin, end = timeline.spans(self.cases)
        days = (end - begin)[theirs]
        first_rows = np.repeat(timeline.forecasts[theirs], days)
        standing = timeline.value[ranges(first_rows, timeline.width[first_rows])]
        path = np.full(len(self.cases.hit), np.nan)
        path[self.cases.rows(ranges(begin[theirs], days))] = standing
        return path


class SilenceScorer:
    """Each method's scores with silence left out, and with it at even odds. No method is fitted or asked again.

    Silence is a day on which one arm has a forecast and another has none. Leaving those days out favours an arm that
    speaks only when it is easy, and even odds favour one that always speaks. So a lead between arms is claimed only if
    it holds under both.
    """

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
        replay = Replay(plan.own_timelines[arm], plan.without_fitting(chosen))
        [run] = replay.run(for_questions_of(tournament, methods), arm, chosen)
        return plan.cases.layout.brier(run.forecast, plan.cases.hit)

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
        """Return the columns of `silence_scores`, from a method's Brier score on each case that was scored."""
        cases = self._plan.cases
        if self._left_out.any():
            brier = np.where(self._left_out, self._on_days_left_out[arm], brier)
        # A single person has no score where their whole arm was silent.
        counted = [chosen & np.isfinite(brier) for chosen in self._chosen.values()]
        means = np.concatenate([ratio(cases.question_sums(brier, each), cases.days(each)) for each in counted])
        return {name: values[np.isfinite(means)] for name, values in (self._rows | {"brier": means}).items()}


def _over_splits(daily: list[dict[str, Array]]) -> dict[str, Array]:
    """Average each case's scores over the splits.

    A new split is no new evidence, so this comes before any test. Averaging the forecasts would score an ensemble.
    """
    if len(daily) == 1:
        return daily[0]
    return {name: np.mean([scores[name] for scores in daily], axis=0) for name in daily[0]}


class Evaluator:
    """A collector of one tournament's tables of scores, which it fills arm by arm."""

    def __init__(
        self, plan: Plan, scorer: Scorer, seed: int, replicate: int, between_arms: bool, for_verdict: bool
    ) -> None:
        self.plan = plan
        self.scorer = scorer
        self.seed = seed
        self.replicate = replicate
        # A platform's aggregate pools the same people as its poll does, so those two are simply paired.
        own_crowds = [arm for arm in plan.arms if (arm, "aggregates") not in plan.timelines]
        self.resamples_people = between_arms and len(own_crowds) > 1
        self.silence = SilenceScorer(scorer.tournament, plan) if for_verdict and len(plan.arms) > 1 else None
        self.sample = Sample(plan.cases, plan.scored)
        self.parts: dict[str, list[Part]] = defaultdict(list)
        self.rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._traders: dict[str, CrowdVariance | None] = {}
        self.forecasts: dict[Key, Array] = {}
        self.fitted: dict[tuple[str, str], Any] = {}

    def _add(self, name: str, table: dict[str, Array] | pd.DataFrame, **labels: str) -> None:
        columns = {column: np.asarray(table[column]) for column in table}
        self.parts[name].append(Part(columns, labels | {"replicate": self.replicate}))

    def _variances(self, arm: str, replay: Replay) -> dict[str, CrowdVariance]:
        """Return what the choice of people adds to each method's variance, by label.

        Orders follow prices, so in a market the methods that pool orders share the price's variance.
        """
        timelines = self.plan.timelines
        if not self.resamples_people or (arm, "forecasts") not in timelines:
            return {}
        if (arm, "prices") not in timelines:
            return crowd_variances(replay, self.sample, self.seed)
        if arm not in self._traders:
            self._traders[arm] = traders_variance(self.plan, arm, self.sample, self.seed)
        variance = self._traders[arm]
        return {run.method.label: variance for run in replay.runs} if variance else {}

    def score_methods(self, arm: str, reads: str, methods: list[Method]) -> list[MethodRun]:
        """Fit, run and score these methods on one arm. Return the runs that did not fail."""
        replay = Replay(self.plan.timelines[arm, reads], self.plan)
        replay.run(methods, arm, self.plan.scored)
        replay.repeat(self.plan.further_splits, arm, self.plan.scored)
        variances = self._variances(arm, replay)
        if reads == "forecasts":
            for draws in draws_without_refitting(replay, self.sample, self.seed):
                self._add("draws", draws, arm=arm)

        for run in replay.runs:
            label = run.method.label
            splits = len(run.forecasts)
            unfitted = run.unfitted_cases / (splits * self.plan.scored.sum())
            status = {"name": run.method.name, "reads": reads, "unfitted": unfitted, "error": run.error}
            variance = variances[label]._asdict() if label in variances else {}
            self.rows["methods"].append({"arm": arm, "aggregator": label, "splits": splits} | status | variance)
            if not run.error:
                self._add_scores(arm, label, [self.scorer.daily(arm, forecast) for forecast in run.forecasts])
        return replay.working()

    def _add_scores(self, arm: str, label: str, by_split: list[dict[str, Array]]) -> None:
        daily = _over_splits(by_split)
        self._add("question_scores", self.scorer.by_question(daily), arm=arm, aggregator=label)
        if self.silence:
            self._add("silence_scores", self.silence.by_question(arm, daily["brier"]), arm=arm, aggregator=label)

    def keep_details(self, arm: str, runs: list[MethodRun]) -> None:
        """Keep each run's daily forecasts, and what its last fit learned."""
        for run in runs:
            key = Key(arm, run.method.label)
            self.forecasts[key] = run.forecast
            last_fit = run.fits[-1]
            if has_learned(last_fit) and not isinstance(last_fit, Saved):
                self.fitted[key] = last_fit
                self.rows["parameters"] += [key._asdict() | row for row in learned_values(last_fit)]

    def _best_on_training(self, people: Individuals, folds: list[Fold]) -> Array:
        plan = self.plan
        same_cases = plan.examples is plan.cases
        in_training = people if same_cases else Individuals(people.timeline, plan.examples, people.log_floor)
        forecast = np.full(len(plan.cases.hit), np.nan)
        for fold in folds:
            person = in_training.best(fold.train[plan.examples.question], plan.settings.min_coverage)
            if person is not None:
                forecast = np.where(fold.test[plan.cases.layout.case], people.path(person), forecast)
        return forecast

    def _mean_forecast(self, arm: str, people: Individuals) -> Array:
        if not self.plan.calendar.numeric.any():
            return people.mean_forecast()
        # The mean of distributions is not the mean of their quantiles.
        replay = Replay(people.timeline, self.plan)
        [run] = replay.run(for_questions_of(self.scorer.tournament, resolve_methods("mean")), arm, self.plan.scored)
        return run.forecast

    def _average_individual(self, arm: str, people: Individuals) -> dict[str, Array]:
        average = people.average()
        if self.scorer.oracle is None:
            return average
        of_the_mean = self.scorer.daily(arm, self._mean_forecast(arm, people))
        # Brier distances are quadratic: the average person's exceeds the mean's by the crowd's variance.
        variance = average["brier"] - of_the_mean["brier"]
        distances = {name: of_the_mean[name] + variance for name in ("regret", "lost")}
        return of_the_mean | average | distances

    def score_people(self, arm: str, people: Individuals) -> None:
        """Score the average person, the best in hindsight, and the best on the training questions."""
        plan = self.plan
        average = self._average_individual(arm, people)

        def with_absences_as_average(path: Array) -> dict[str, Array]:
            """Every row then covers the same days, so that no one gains by their choice of questions."""
            own = self.scorer.daily(arm, path)
            present = np.isfinite(own["brier"])
            return {name: np.where(present, own[name], average[name]) for name in own if name in average}

        daily = {AVERAGE: [average]}
        best = people.best(plan.scored, plan.settings.min_coverage)
        if best is not None:
            daily[BEST] = [with_absences_as_average(people.path(best))]
        chosen_beforehand = [self._best_on_training(people, split.folds) for split in (plan, *plan.further_splits)]
        if np.isfinite(chosen_beforehand).any():
            daily[BEST_ON_TRAINING] = list(map(with_absences_as_average, chosen_beforehand))
        for label, by_split in daily.items():
            status = {"name": label, "reads": "forecasts", "splits": len(by_split), "unfitted": 0.0, "error": ""}
            self.rows["methods"].append({"arm": arm, "aggregator": label} | status)
            self._add_scores(arm, label, by_split)

    def rank_people(self, arm: str, people: Individuals) -> None:
        leaderboard, teams = leaderboards(people.answers(), self.scorer.tournament, arm, self.plan.settings)
        self._add("leaderboard", leaderboard, arm=arm)
        self._add("teams", teams, arm=arm)

    def rank_traders(self, arm: str) -> None:
        if arm in self.scorer.tournament.accounts["arm"].array:
            self._add("leaderboard", traders(self.scorer.tournament, arm), arm=arm)

    def describe(self, arm: str) -> None:
        measures = activity(self.scorer.tournament, arm, self.plan.cases, self.plan.scored)
        self.rows["activity"].append({"arm": arm} | measures)

    def _table(self, name: str) -> pd.DataFrame:
        if not self.rows[name]:
            return joined(name, self.parts[name])
        rows = [row | {"replicate": self.replicate} for row in self.rows[name]]
        return pd.DataFrame(rows, columns=TABLES[name])

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {name: self._table(name) for name in TABLES}
        if self.forecasts:
            tables["predictions"] = self.scorer.predictions(self.forecasts)[TABLES["predictions"]]
        return tables


def _with_baselines(methods: list[Method], baseline: Key, has_markets: bool) -> list[Method]:
    needed = ["last-price", baseline.aggregator] if has_markets else [baseline.aggregator]
    methods = [*methods, PUBLISHED]
    present = {*(method.label for method in methods), *INDIVIDUALS}
    missing = [name for name in dict.fromkeys(needed) if name not in present]
    return resolve_methods(missing) + methods


def _with_judge(methods: list[Method], judge: str, tournament: Tournament) -> list[Method]:
    """Where there are arms to compare, the judge runs on the polls even if it was not listed."""
    check_judge(judge, methods)
    arms = {*tournament.polls, *tournament.markets, *tournament.published}
    if len(arms) > 1:
        check_standard_labels(methods)
    if len(arms) == 1 or judge in (method.label for method in methods):
        return methods
    return [replace(resolve_methods(judge)[0], arms=tuple(tournament.polls)), *methods]


def evaluate(
    tournament: Tournament,
    aggregators: Aggregators,
    settings: Settings | None = None,
    truth: Truth | None = None,
    *,
    seed: int = 1,
    replicate: int = 1,
    between_arms: bool = True,
    details: bool = True,
    scores_only: bool = False,
    ranks: bool = True,
    for_verdict: bool = False,
) -> Evaluation:
    """Score aggregators out of sample.

    `between_arms` resamples forecasters for intervals between arms. `details` adds individuals and activity and,
    unless `scores_only`, daily predictions, fitted parameters and, with `ranks`, leaderboards. `for_verdict` adds
    what it takes to name a winner among arms: the judge's scores, and those under each treatment of silence.
    """
    settings = settings or Settings()
    methods, notes_on_methods = runnable(resolve_methods(aggregators), tournament)
    baseline = choose_key(settings.baseline, tournament.polls, tournament.markets, methods, tournament.published)
    methods = _with_baselines(methods, baseline, bool(tournament.markets))
    if for_verdict:
        methods = _with_judge(methods, settings.judge, tournament)
    methods = for_questions_of(tournament, methods)
    plan = Plan(tournament, settings, baseline.arm, seed)
    scorer = Scorer(tournament, truth, plan.cases, plan.scored, settings.log_floor)
    evaluator = Evaluator(plan, scorer, seed, replicate, between_arms, for_verdict)
    every_table = details and not scores_only

    # One thread: the same sums in the same order on any machine.
    with one_thread():
        for arm, reads in plan.timelines:
            if arm not in plan.arms:
                continue
            suited = [method for method in methods if method.runs_on(arm, reads)]
            runs = evaluator.score_methods(arm, reads, suited) if suited else []
            if every_table:
                evaluator.keep_details(arm, runs)
            if arm in tournament.polls and (details or baseline.aggregator in INDIVIDUALS):
                people = Individuals(plan.timelines[arm, "forecasts"], plan.cases, settings.log_floor)
                evaluator.score_people(arm, people)
                if every_table and ranks:
                    evaluator.rank_people(arm, people)
    for arm in plan.arms:
        if details:
            evaluator.describe(arm)
        if every_table and ranks:
            evaluator.rank_traders(arm)

    tables = evaluator.tables()
    tried = tables["methods"]
    if baseline not in keys_of(tried):
        raise InputError(f"The baseline {baseline} does not run on that arm. Choose another.")
    if tables["question_scores"].empty:
        raise InputError(f"Every aggregator failed. The first: {tried['error'].iloc[0]}")
    notes = [*plan.notes, *notes_on_methods]
    return Evaluation(protocol=plan.protocol, baseline=baseline, notes=notes, fitted=evaluator.fitted, **tables)
