"""The tables that scoring gives, and their summary over questions and replicates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simulator.evaluation.baseline import Key
from simulator.evaluation.differences import Comparer, holm
from simulator.evaluation.methods import INDIVIDUALS
from simulator.evaluation.ranking.boards import STANDINGS
from simulator.evaluation.settings import JUDGE
from simulator.evaluation.units import IN_UNITS, SHARE_OF_RANGE, common_unit

KEYS = ["arm", "aggregator"]
RULES = ["brier", "log", "spherical", "absolute", "accuracy"]
REGRET_PARTS = ["never_known", "lost"]
MEASURES = [*RULES, "regret", *REGRET_PARTS]
NUMERIC_RULES = [*IN_UNITS, "coverage_90"]
_BY_QUESTION = [*NUMERIC_RULES, "unit", "range"]
_BY_TYPE = ["n_numeric", *NUMERIC_RULES, "unit", "choice_brier"]
_DIFFERENCE = ["difference", "difference_low", "difference_high"]
_THINNESS = ["forecasters_per_question", "days_without_trade"]
_ACTIVITY = ["actions_per_question", "top_5_percent_share", "silent_in_last_third"]
BIN_SUMS = ["weight", "forecast", "observed", "questions", "squared_weights"]
# Each table's columns. One without `replicate` is kept for the first replicate alone.
TABLES = {
    "question_scores": ["replicate", *KEYS, "question", "group", "days", "weight", *MEASURES, *_BY_QUESTION],
    "silence_scores": ["replicate", *KEYS, "silence", "question", "group", "weight", "brier"],
    "methods": ["replicate", *KEYS, "name", "reads", "unfitted", "error", "variance", "overlap", "df"],
    "leaderboard": ["replicate", "arm", "rank", "forecaster", *STANDINGS, "net_worth"],
    "teams": ["replicate", "arm", "rank", "team", *STANDINGS],
    "activity": ["replicate", "arm", "people", *_THINNESS, *_ACTIVITY],
    "calibration_sums": ["replicate", *KEYS, "numeric", "bin", *BIN_SUMS],
    "predictions": [*KEYS, "question", "date", "option", "probability", "outcome", "weight", "oracle", "value"],
    "parameters": [*KEYS, "parameter", "forecaster", "value"],
    "draws": [*KEYS, "procedure", "draw", "brier", "accuracy"],
}


def table_of(name: str, parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The parts as one table, which has all its columns even if it has no rows."""
    filled = [part for part in parts if len(part)]
    table = pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()
    return table.reindex(columns=TABLES[name])


@dataclass(eq=False, repr=False, kw_only=True)
class Evaluation:
    """Aggregators' scores on one or more replicates. `Result` describes the tables."""

    protocol: str
    baseline: Key
    notes: list[str]
    fitted: dict[tuple[str, str], Any]
    question_scores: pd.DataFrame
    silence_scores: pd.DataFrame
    methods: pd.DataFrame
    leaderboard: pd.DataFrame
    teams: pd.DataFrame
    activity: pd.DataFrame
    calibration_sums: pd.DataFrame
    predictions: pd.DataFrame
    parameters: pd.DataFrame
    draws: pd.DataFrame

    @property
    def replicates(self) -> int:
        return self.methods["replicate"].nunique()

    @property
    def judge(self) -> str:
        """The label of the method that stands for each poll when arms are compared."""
        return JUDGE

    @cached_property
    def names(self) -> dict[str, str]:
        """The aggregator behind each label."""
        return dict(zip(self.methods["aggregator"], self.methods["name"], strict=True))

    @cached_property
    def comparer(self) -> Comparer:
        return Comparer(self._in_common_units, self.methods)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row an arm and aggregator: days averaged within questions, then questions by weight, then replicates."""
        status = self.methods.groupby(KEYS, sort=False).agg(unfitted=("unfitted", "mean"), error=("error", "max"))
        failed = status["error"] != ""
        means = self._replicate_means().groupby(KEYS).mean().reindex(status.index)
        means.loc[failed] = np.nan

        comparable = not failed.get(self.baseline, False)
        rows = [self._test(Key(*key)) if comparable and not failed[key] else {} for key in status.index]
        tests = pd.DataFrame(rows, status.index, [*_DIFFERENCE, "p", "p_paired"], dtype=float)

        scores = pd.concat([means, tests, status], axis=1).reset_index()
        counts = ["n_questions", "n_numeric"]
        scores[counts] = scores[counts].fillna(0).round().astype(int)
        scores["unit"] = self.unit
        scores["brier_half"] = scores["brier"] / 2
        scores["p_holm"] = holm(scores["p"].to_numpy())
        thinness = self.activity.groupby("arm")[_THINNESS].mean()
        scores[_THINNESS] = thinness.reindex(scores["arm"]).to_numpy()
        headline = [*KEYS, "n_questions", "brier", "brier_half", *RULES[1:], "regret", *_DIFFERENCE]
        return scores[[*headline, "p", "p_holm", "p_paired", *REGRET_PARTS, "unfitted", "error", *_THINNESS, *_BY_TYPE]]

    @property
    def aggregator_scores(self) -> pd.DataFrame:
        """The scores of the aggregators that ran, without the individuals."""
        scores = self.scores
        return scores[~scores["aggregator"].isin(INDIVIDUALS) & scores["brier"].notna()]

    @cached_property
    def uncertainty(self) -> pd.DataFrame:
        """The mean, standard deviation and middle 95% of each method's draws."""
        by_method = self.draws.groupby([*KEYS, "procedure"], sort=False)
        columns = {"draws": by_method.size()}
        for name in ("brier", "accuracy"):
            values = by_method[name]
            columns[f"{name}_mean"] = values.mean()
            columns[f"{name}_sd"] = values.std()
            columns[f"{name}_low"] = values.quantile(0.025)
            columns[f"{name}_high"] = values.quantile(0.975)
        return pd.DataFrame(columns).reset_index()

    @cached_property
    def unit(self) -> str | None:
        """That of `crps` and `wis` in the scores; None without numeric questions."""
        return common_unit(self.question_scores)

    @cached_property
    def _in_common_units(self) -> pd.DataFrame:
        scores = self.question_scores
        if self.unit != SHARE_OF_RANGE:
            return scores
        return scores.assign(**{rule: scores[rule] / scores["range"] for rule in IN_UNITS})

    def _replicate_means(self) -> pd.DataFrame:
        """Each measure's mean over the questions to which it applies."""
        by = ["replicate", *KEYS]
        scores = self._in_common_units.set_index(by)
        is_numeric = scores["range"].notna()
        measures = scores[[*MEASURES, *NUMERIC_RULES]].assign(choice_brier=scores["brier"].mask(is_numeric))
        totals = measures.mul(scores["weight"], axis=0).groupby(by).sum()
        weights = measures.notna().mul(scores["weight"], axis=0).groupby(by).sum()
        counts = is_numeric.groupby(by)
        return (totals / weights).assign(n_questions=counts.size(), n_numeric=counts.sum())

    def _test(self, key: Key) -> dict[str, float]:
        gap = self.comparer.difference(key, self.baseline)
        row = {"difference": gap.value, "difference_low": gap.low, "difference_high": gap.high}
        if key == self.baseline or key.aggregator in INDIVIDUALS:
            return row
        return row | {"p": gap.p, "p_paired": self.comparer.paired(key, self.baseline).p}


def without_details(evaluation: Evaluation) -> Evaluation:
    """What is kept of a replicate after the first."""
    emptied = {name: table_of(name, []) for name, columns in TABLES.items() if "replicate" not in columns}
    return replace(evaluation, fitted={}, **emptied)


def _without_occasional_individuals(table: pd.DataFrame) -> pd.DataFrame:
    """In some replicates nobody qualifies as the best. A mean over the others would flatter them."""
    of_the_arm = table.groupby("arm")["replicate"].transform("nunique")
    own = table.groupby(KEYS)["replicate"].transform("nunique")
    is_occasional = table["aggregator"].isin(INDIVIDUALS) & (own < of_the_arm)
    return table[~is_occasional].reset_index(drop=True)


def combine(evaluations: Sequence[Evaluation]) -> dict[str, pd.DataFrame]:
    """Each table, over all these replicates."""
    tables = {name: table_of(name, [getattr(each, name) for each in evaluations]) for name in TABLES}
    for name in ("question_scores", "methods"):
        tables[name] = _without_occasional_individuals(tables[name])
    return tables
