"""From the arms' records to a `Tournament` and its `Truth`."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from simulator.arrays import Array, starts_of
from simulator.data.columns import META
from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.model.quantities import LEVELS, UNIT, Quantity
from simulator.model.questions import Question
from simulator.model.records import EVENTS, Names, Records, end_of, timestamps
from simulator.model.season import POSTERIOR, Season

_NAMED = ("forecaster", "team", "buyer", "seller")


class _Unstarted(Tournament):
    """Before the first question opens. Anywhere else, a tournament with no questions is a mistake."""

    def _checked_questions(self) -> pd.DataFrame:
        return self.questions


def _answer(question: Question, outcome: int) -> str:
    return repr(question.value) if question.quantity else question.options[outcome]


def _numeric_columns(quantity: Quantity | None) -> dict[str, Any]:
    """The bounds are open, and are stated so that the range is the same in every arm and under any bins."""
    if quantity is None:
        return {"open_lower": False, "open_upper": False}
    bounds = {"lower": quantity.lower, "upper": quantity.upper, "open_lower": True, "open_upper": True}
    return bounds | {"scale": "linear", "unit": UNIT, "edges": tuple(quantity.edges)}


def question_table(outcomes: dict[Question, int], still_open: Sequence[Question]) -> pd.DataFrame:
    asked = [*outcomes, *still_open]
    came_true = {question: _answer(question, outcome) for question, outcome in outcomes.items()}
    questions = pd.DataFrame(
        {
            "question": [question.name for question in asked],
            "outcome": [came_true.get(question) for question in asked],
            "options": [question.entries if question.quantity else question.options for question in asked],
            "ordered": [question.ordered and not question.quantity for question in asked],
            "season": [question.season for question in asked],
            "opened": timestamps([question.opened for question in asked]),
            "deadline": timestamps([end_of(question.deadline) for question in asked]),
            "closed": timestamps([end_of(question.closed) for question in asked]),
        }
    )
    if any(question.quantity for question in asked):
        questions = questions.join(pd.DataFrame([_numeric_columns(question.quantity) for question in asked]))
    closed = questions["closed"].where(questions["outcome"].notna())
    return questions.assign(closed=closed, resolved=closed)


def _without_times(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    untimed = dict(tables)
    untimed["questions"] = tables["questions"].drop(columns=["opened", "deadline", "closed", "resolved"])
    orders = tables["orders"].sort_values("time")
    untimed["orders"] = orders.drop_duplicates(["arm", "forecaster", "question", "option"], keep="last")
    for name in EVENTS:
        untimed[name] = untimed[name].assign(time=np.datetime64("NaT", "us"))
    return untimed


def with_quantiles(table: pd.DataFrame, level: Array) -> pd.DataFrame:
    """On the rows that have a level, the `probability` is a quantile's value. Give each of those its own column."""
    is_quantile = ~np.isnan(level)
    number = table["probability"].to_numpy(float)
    probability = np.where(is_quantile, np.nan, number)
    return table.assign(probability=probability, quantile=level, value=np.where(is_quantile, number, np.nan))


def _labelled(codes: Array, labels: Sequence[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(labels, dtype="str"), validate=False)


class Tables:
    """Some arms' records as tables, with names in place of numbers."""

    def __init__(self, arms: Sequence[Records], seasons: Sequence[Season], names: Names) -> None:
        self.arms = arms
        self.seasons = seasons
        self.names = names
        self.questions = [question for season in seasons for question in season.questions]

    @cached_property
    def _numeric(self) -> Array:
        return np.array([question.numeric for question in self.questions])

    def _options(self, rows: dict[str, Array], are_forecasts: bool) -> pd.Categorical:
        listed = [question.entries if are_forecasts else question.options for question in self.questions]
        labels = Names()
        codes = np.array([labels[label] for label in chain.from_iterable(listed)])
        first_option = starts_of(np.array(list(map(len, listed))))
        return _labelled(codes[first_option[rows["question"]] + rows["option"]], list(labels))

    def _table(self, by_arm: Sequence[Array]) -> pd.DataFrame:
        """The arms' rows, one after another."""
        rows = {name: np.concatenate([part[name] for part in by_arm]) for name in by_arm[0].dtype.names or ()}
        are_forecasts = "probability" in rows
        columns: dict[str, Any] = rows | {
            "time": timestamps(rows["time"]),
            "question": _labelled(rows["question"], [question.name for question in self.questions]),
            "option": self._options(rows, are_forecasts),
        }
        columns |= {name: _labelled(rows[name], list(self.names)) for name in _NAMED if name in rows}
        if "market" in rows:
            markets = range(1, rows["market"].max(initial=0) + 2)
            columns["market"] = _labelled(rows["market"], list(map(str, markets)))
        if META in rows and np.isnan(rows[META]).all():
            del columns[META]
        arm = np.repeat(np.arange(len(by_arm), dtype=np.int8), list(map(len, by_arm)))
        columns["arm"] = _labelled(arm, [records.arm for records in self.arms])
        table = pd.DataFrame(columns, copy=False)
        is_quantile = self._numeric[rows["question"]]
        if not (are_forecasts and is_quantile.any()):
            return table
        return with_quantiles(table, np.where(is_quantile, np.take(LEVELS, rows["option"], mode="clip"), np.nan))

    def events(self, name: str) -> pd.DataFrame:
        return self._table([records.events[name].rows() for records in self.arms])

    def _extra(self) -> dict[str, dict[int, Any]]:
        """The fields that agents added to their forecasts, by row."""
        first_rows = starts_of(np.array([len(records.events["forecasts"]) for records in self.arms])).tolist()
        fields: dict[str, dict[int, Any]] = {}
        for records, first_row in zip(self.arms, first_rows, strict=True):
            for field, values in records.extra.items():
                fields.setdefault(field, {}).update({first_row + row: value for row, value in values.items()})
        return fields

    def _listed(self, name: str) -> pd.DataFrame:
        return pd.DataFrame([row | {"arm": records.arm} for records in self.arms for row in getattr(records, name)])

    def tournament(
        self, outcomes: dict[Question, int], still_open: Sequence[Question], one_shot: bool, origin: str
    ) -> Tournament:
        tables = {name: self.events(name) for name in EVENTS}
        forecasts = tables["forecasts"]
        extra = [META] if META in forecasts else []
        for field, values in self._extra().items():
            given = pd.Series(values)
            forecasts[field] = given.combine_first(forecasts[field]) if field in forecasts else given
            extra.append(field)
        tables["accounts"] = self._listed("accounts")
        tables["questions"] = question_table(outcomes, still_open)
        if one_shot:
            tables = _without_times(tables)
        silent = [each.arm for each in self.arms if not (each.events["forecasts"] or each.events["prices"])]
        notes = tuple(f"Nobody in arm '{name}' made a forecast, so it is not scored." for name in silent)
        kind = Tournament if outcomes or still_open else _Unstarted
        return kind(**tables, extra=extra, notes=notes, origin=origin)

    def _posteriors(self, known_from: Sequence[dict[int, Array]]) -> pd.DataFrame:
        """For each arm, given the day on which each piece became known in each season that it has had."""
        by_arm = []
        for by_season in known_from:
            parts = [self.seasons[season - 1].posteriors(days) for season, days in by_season.items()]
            by_arm.append(np.concatenate(parts) if parts else np.zeros(0, POSTERIOR))
        return self._table(by_arm).astype({"question": object, "option": object, "arm": "str"})

    def truth(self) -> Truth:
        release = {number: season.evidence.release for number, season in enumerate(self.seasons, 1)}
        oracle = self._posteriors([release]).drop(columns="arm")
        knowledge = self._posteriors([records.first_seen for records in self.arms])
        return Truth(oracle, knowledge, self._listed("traits"))
