"""The tables that scoring gives, and their summary over questions and replicates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simulator.arrays import Array, ratio, starts_run
from simulator.evaluation.baseline import Key
from simulator.evaluation.differences import Comparer, holm, rows_by_method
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
_HEADLINE = [*KEYS, "n_questions", "brier", "brier_half", *RULES[1:], "regret", *_DIFFERENCE]
_SCORES = [*_HEADLINE, "p", "p_holm", "p_paired", *REGRET_PARTS, "unfitted", "error", *_THINNESS, *_BY_TYPE]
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
    "figures": ["replicate", "source", "figure", "published", "bound", "tolerance", "simulated"],
    "worlds": ["replicate", "key", "value"],
    "predictions": [*KEYS, "question", "date", "option", "probability", "outcome", "weight", "oracle", "value"],
    "parameters": [*KEYS, "parameter", "forecaster", "value"],
    "draws": [*KEYS, "procedure", "draw", "brier", "accuracy"],
}


def table_of(name: str, parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The parts as one table, which has all its columns even if it has no rows."""
    filled = [part for part in parts if len(part)]
    if not filled:
        return pd.DataFrame(np.empty((0, len(TABLES[name]))), columns=TABLES[name])
    return pd.concat(filled, ignore_index=True).reindex(columns=TABLES[name])


class Part(NamedTuple):
    """Some rows of a table: their `columns`, and the `labels` that all of them share."""

    columns: Mapping[str, Array]
    labels: Mapping[str, Any]

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())))

    def column(self, name: str) -> Array:
        """NaN if the part lacks it."""
        if name in self.columns:
            return self.columns[name]
        label = self.labels.get(name, np.nan)
        return np.full(self.rows, label, object if isinstance(label, str) else None)


def joined(name: str, parts: Sequence[Part]) -> pd.DataFrame:
    """As `table_of`, from arrays. A frame for each small part would cost more than its scores do."""
    filled = [part for part in parts if part.rows]
    if not filled:
        return table_of(name, [])
    columns = {column: np.concatenate([part.column(column) for part in filled]) for column in TABLES[name]}
    return pd.DataFrame(columns, copy=False)


def _mean_of_known(values: Array) -> Array:
    """Each column's mean without its NaNs; NaN if that leaves nothing."""
    return ratio(np.nansum(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0))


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
    figures: pd.DataFrame
    worlds: pd.DataFrame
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
        unfitted, errors = self.methods["unfitted"].to_numpy(), self.methods["error"].to_numpy()
        runs = rows_by_method(self.methods)
        error = {key: errors[rows].max() for key, rows in runs.items()}
        means = self._means()
        thinness = self._thinness()

        table = []
        for key, rows in runs.items():
            row = key._asdict() | {"unfitted": unfitted[rows].mean(), "error": error[key], "unit": self.unit}
            row |= {"n_questions": 0, "n_numeric": 0} | thinness.get(key.arm, {})
            if not error[key]:
                row |= means.get(key, {})
            if not error[key] and not error.get(self.baseline):
                row |= self._test(key)
            table.append(row)
        columns = {name: [row.get(name, np.nan) for row in table] for name in _SCORES}
        derived = {"brier_half": np.array(columns["brier"]) / 2, "p_holm": holm(np.array(columns["p"]))}
        return pd.DataFrame(columns | derived)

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

    def _means(self) -> dict[Key, dict[str, float]]:
        """Each method's mean of each measure, over the questions to which it applies and then over replicates."""
        scores = self._in_common_units
        is_numeric = scores["range"].notna().to_numpy()
        measures = {name: scores[name].to_numpy(float) for name in (*MEASURES, *NUMERIC_RULES)}
        measures["choice_brier"] = np.where(is_numeric, np.nan, measures["brier"])
        values = np.column_stack(list(measures.values()))
        weights = scores["weight"].to_numpy(float)[:, None] * ~np.isnan(values)
        weighted = np.where(weights > 0, values, 0) * weights
        replicate = scores["replicate"].to_numpy()

        means = {}
        for key, rows in self.comparer.rows.items():
            rows = rows[np.argsort(replicate[rows], kind="stable")]
            starts = np.flatnonzero(starts_run(replicate[rows]))
            by_replicate = ratio(np.add.reduceat(weighted[rows], starts), np.add.reduceat(weights[rows], starts))
            means[key] = dict(zip(measures, _mean_of_known(by_replicate), strict=True))
            means[key]["n_questions"] = round(len(rows) / len(starts))
            means[key]["n_numeric"] = round(is_numeric[rows].sum() / len(starts))
        return means

    def _thinness(self) -> dict[str, dict[str, float]]:
        """Each arm's mean, over replicates, of the measures of how few took part."""
        arms = self.activity["arm"].to_numpy()
        values = np.column_stack([self.activity[name].to_numpy(float) for name in _THINNESS])
        return {arm: dict(zip(_THINNESS, _mean_of_known(values[arms == arm]), strict=True)) for arm in set(arms)}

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
    if len(evaluations) > 1:
        for name in ("question_scores", "methods"):
            tables[name] = _without_occasional_individuals(tables[name])
    return tables
