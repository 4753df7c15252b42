"""The first replicate's forecasts, day by day."""

from functools import cached_property

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.data.layout import Events, Layout
from simulator.data.tournament import Tournament
from simulator.diagnostics.views import Unsupported, view
from simulator.evaluation.baseline import Key
from simulator.evaluation.calendar import Calendar, in_days
from simulator.evaluation.differences import rows_by_method
from simulator.evaluation.result import Result
from simulator.evaluation.standard import DAYS_FOR_A_LIFE


class ScoredDays:
    """The predictions as flat arrays along one layout. A case is one question on one day.

    `cases` has its `question`, `date` and `day` since 1970, the question's scored `days`, the days `left` after this
    one, and the share of the question's `life` that has passed. The cases' `weight` adds up to 1, and `numeric` marks
    those of numeric questions. `question_number` and `group_number` say whose they are.
    """

    def __init__(self, predictions: pd.DataFrame, tournament: Tournament, as_of: str | None = None) -> None:
        self._rows_of = rows_by_method(predictions)
        self.keys = sorted(self._rows_of)

        # Every method has the same rows.
        rows = predictions.iloc[next(iter(self._rows_of.values()))]
        question, option = tournament.locate(rows)
        self.question_number = question[option == 0]
        self.group_number = pd.factorize(tournament.questions["group"].array)[0][self.question_number]
        self._ids = tournament.questions["question"].array[self.question_number]
        self._dates = rows["date"].to_numpy()[option == 0]
        weight = rows["weight"].to_numpy()[option == 0]
        self.weight = weight / weight.sum()

        types = Calendar(tournament, as_of).types if tournament.numeric.any() else tournament.types
        self.layout = Layout(types, self.question_number)
        self.numeric = self.layout.numeric[self.layout.starts]
        self.outcome = tournament.on_scale(rows["outcome"].to_numpy(), question)
        self.oracle = tournament.on_scale(rows["oracle"].to_numpy(), question)

        question_of_each_row = np.empty(len(predictions), int)
        for own in self._rows_of.values():
            question_of_each_row[own] = question
        self._forecasts = tournament.flat(predictions, question_of_each_row)

    @cached_property
    def cases(self) -> pd.DataFrame:
        cases = pd.DataFrame({"question": self._ids, "date": self._dates})
        cases["day"] = np.nan_to_num(in_days(cases["date"])).astype(int)
        by_question = cases.groupby("question")["day"]
        cases["days"] = by_question.transform("size")
        cases["left"] = by_question.transform("max") - cases["day"]
        cases["life"] = (by_question.cumcount() + 0.5) / cases["days"]
        return cases

    @cached_property
    def questions(self) -> list[str]:
        return self.cases["question"].unique().tolist()

    @cached_property
    def daily(self) -> bool:
        return bool(self.cases["days"].median() >= DAYS_FOR_A_LIFE)

    def forecast(self, key: Key) -> Array:
        return self._forecasts[self._rows_of[key]]

    def brier(self, key: Key) -> Array:
        """Each case's Brier score."""
        return self.layout.brier(self.forecast(key), self.outcome)

    def events(self, forecast: Array) -> Events:
        """Yes/no events, weighted so that their squared errors add up to the Brier score on questions with options."""
        events = self.layout.events(forecast, self.outcome)
        if not len(events.case):
            raise Unsupported("This needs questions with options, and these are all numeric.")
        share_with_options = self.weight[~self.numeric].sum()
        return events._replace(weight=events.weight * self.weight[events.case] / share_with_options)

    def option_events(self, forecast: Array) -> Events:
        """An event for every option, no among them, with no regard to their order: Murphy's own convention."""
        if self.numeric.all():
            raise Unsupported("This needs questions with options, and these are all numeric.")
        layout = self.layout
        rows = np.flatnonzero(~layout.numeric)
        yes = rows[layout.widths[layout.case[rows]] == 1]
        case = layout.case[np.append(rows, yes)]
        probability = np.append(forecast[rows], 1 - forecast[yes])
        outcome = np.append(self.outcome[rows], 1 - self.outcome[yes])
        return Events(probability, outcome, self.weight[case] / self.weight[~self.numeric].sum(), case)

    def require_daily(self) -> None:
        if not self.daily:
            raise Unsupported(f"This needs questions that were scored on {DAYS_FOR_A_LIFE} days or more.")


@view
def scored_days(result: Result) -> ScoredDays:
    if result.predictions.empty:
        raise Unsupported("No aggregator could be scored.")
    return ScoredDays(result.predictions, result.tournament, result.settings.as_of)
