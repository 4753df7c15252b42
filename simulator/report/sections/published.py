"""Published figures of a real tournament, beside the same measures of a simulation."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from simulator._utils.arrays import Array, ratio
from simulator.aggregators.means import extremize
from simulator.data.question_types import Binary
from simulator.data.scoring import standardised
from simulator.data.tournament import Tournament
from simulator.evaluation.answers import Answers
from simulator.evaluation.baseline import Key
from simulator.evaluation.result import Result, for_reading
from simulator.evaluation.scores import Evaluation, table_of
from simulator.evaluation.settings import Settings
from simulator.evaluation.statistics import rows_by_method
from simulator.model.scenario.schema import ACTIVITY, OF_QUESTIONS, RULES, Figure, Scenario
from simulator.report.section import Section
from simulator.report.sections.calibration import bin_of
from simulator.report.sections.facts import Facts
from simulator.report.views import (
    ScoredDays,
    Unsupported,
)

EXPONENTS = (0.2, 8)
# A person's skill in a season is measured on at least this many questions.
ANSWERS_FOR_A_RECORD = 25


def skill_persistence(tournament: Tournament, arm: str, settings: Settings) -> float:
    """The rank correlation of people's mean standardised Brier scores in the last two seasons."""
    answers = Answers.of(tournament, arm, settings).table
    question = answers["question"].to_numpy()
    scores = pd.Series(standardised((answers["loss"] / answers["weight"]).to_numpy(), question))
    records = scores.groupby([answers["person"], tournament.questions["season"].to_numpy()[question]])
    by_season = records.mean().where(records.size() >= ANSWERS_FOR_A_RECORD).unstack()
    if len(by_season.columns) < 2:
        return np.nan
    return by_season.iloc[:, -1].corr(by_season.iloc[:, -2], "spearman")


def binned_decomposition(days: ScoredDays, forecast: Array) -> dict[str, float]:
    """Murphy's parts of the Brier score in ten bins, as papers give them. They sum to it only roughly.

    Every option is an event, no among them, with no regard to their order.
    """
    days.require_options()
    layout = days.layout
    rows = np.flatnonzero(~layout.numeric)
    yes = rows[layout.widths[layout.case[rows]] == 1]
    probability = np.append(forecast[rows], 1 - forecast[yes])
    outcome = np.append(days.outcome[rows], 1 - days.outcome[yes])
    weight = days.weight[layout.case[np.append(rows, yes)]] / days.weight[~days.numeric].sum()

    bins = bin_of(probability)
    mass = np.bincount(bins, weight)
    mean_forecast = ratio(np.bincount(bins, weight * probability), mass, 0)
    observed = ratio(np.bincount(bins, weight * outcome), mass, 0)
    base_rate = np.average(outcome, weights=weight)
    return {
        "calibration": mass @ (mean_forecast - observed) ** 2,
        "discrimination": mass @ (observed - base_rate) ** 2,
        "variability": weight @ (outcome - base_rate) ** 2,
    }


class Measurer:
    """Measures published figures on one scored replicate. A figure that it cannot give is NaN."""

    def __init__(self, tournament: Tournament, evaluation: Evaluation, settings: Settings) -> None:
        self.tournament = tournament
        self.evaluation = evaluation
        self.settings = settings
        self._rows_of = rows_by_method(evaluation.question_scores)
        self._facts_by_arm: dict[str, dict[str, float]] = {}

    @cached_property
    def days(self) -> ScoredDays:
        return ScoredDays(self.evaluation.predictions, self.tournament, self.settings.as_of)

    def value_of(self, figure: Figure) -> float:
        own, *other = (self._measure(figure, subject) for subject in figure.subjects)
        if figure.minus:
            return own - other[0]
        if figure.over:
            return own / other[0] if other[0] else np.nan
        return own

    def table(self, scenario: Scenario, replicate: int) -> pd.DataFrame:
        """This replicate's rows of a result's `figures`."""
        rows = [
            {"replicate": replicate, "source": source, "figure": figure.name, "simulated": self.value_of(figure)}
            | {"published": figure.value, "bound": figure.bound or "", "tolerance": figure.tolerance or np.nan}
            for source, figures in scenario.published.items()
            for figure in figures
        ]
        return table_of("figures", [pd.DataFrame(rows)])

    def _measure(self, figure: Figure, key: Key) -> float:
        measure = figure.measure
        if key.aggregator and key not in self._rows_of:
            return np.nan
        if measure in RULES:
            return self._score(figure, key)
        if measure in ACTIVITY:
            return self.evaluation.activity.set_index("arm")[measure].get(key.arm, np.nan)
        if measure == "skill_persistence":
            is_poll = key.arm in self.tournament.polls
            return skill_persistence(self.tournament, key.arm, self.settings) if is_poll else np.nan
        if key.aggregator or measure == "variability":
            with suppress(Unsupported):
                return self._of_forecasts(measure, key)
            return np.nan
        return self._facts(key.arm).get(measure, np.nan)

    def _facts(self, arm: str) -> dict[str, float]:
        if arm not in self._facts_by_arm:
            self._facts_by_arm[arm] = Facts(self.tournament).of(arm or None)
        return self._facts_by_arm[arm]

    def _of_forecasts(self, measure: str, key: Key) -> float:
        days = self.days
        if measure in OF_QUESTIONS:
            key = days.keys[0]
        if key not in days.keys:
            return np.nan
        forecast = days.forecast(key)
        if measure != "best_exponent":
            return binned_decomposition(days, forecast)[measure]

        def brier(exponent: float) -> float:
            extremized = days.layout.normalise(np.where(days.layout.numeric, forecast, extremize(forecast, exponent)))
            return days.weight @ days.layout.brier(extremized, days.outcome)

        return minimize_scalar(brier, bounds=EXPONENTS, options={"xatol": 0.001}).x

    def _chosen(self, questions: str, scores: pd.DataFrame) -> Array:
        """Which of one method's scores are on these questions."""
        if questions == "yes-no":
            number = pd.Index(self.tournament.questions["question"]).get_indexer(scores["question"])
            return np.array([isinstance(kind, Binary) for kind in self.tournament.types])[number]
        is_long = (scores["days"] > scores["days"].median()).to_numpy()
        return {"long": is_long, "short": ~is_long, "all": np.ones(len(scores), bool)}[questions]

    def _in_third(self, rule: str, third: str, key: Key) -> pd.Series:
        """By question, the mean score in one third of its life."""
        days = self.days
        if key not in days.keys:
            return pd.Series(dtype=float)
        daily = days.layout.scores(days.forecast(key), days.outcome, self.settings.log_floor)[rule]
        return pd.Series(daily)[days.in_third(third)].groupby(days.cases["question"]).mean()

    def _score(self, figure: Figure, key: Key) -> float:
        scores = self.evaluation.question_scores.iloc[self._rows_of[key]]
        values = scores[figure.measure]
        if figure.third:
            values = self._in_third(figure.measure, figure.third, key).reindex(scores["question"])
        weights = scores["weight"].to_numpy() * self._chosen(figure.questions, scores) * values.notna().to_numpy()
        return float(ratio(weights @ values.fillna(0).to_numpy(), weights.sum()))


def published_section(result: Result) -> Section:
    table = result.published
    if table.empty:
        raise Unsupported("This needs a scenario with published figures.")
    text = (
        "What a real tournament showed, beside the same measure of this simulation. A figure with a tolerance is one "
        "that a model may be fitted to, so only those without one test it."
    )
    shown = for_reading(table)
    shown.insert(0, "Source", table["source"])
    parts = {"published": shown["Source"]}
    return Section("Beside the published figures", text, {"published": shown}, parts=parts, every_replicate=True)
