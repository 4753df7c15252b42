"""A result, with the views of it that several sections need. Day-by-day views are of the first replicate."""

from functools import cached_property

import numpy as np
import pandas as pd

from simulator.aggregators.gjp import UNFITTED
from simulator.aggregators.panel import Panel
from simulator.arrays import Array
from simulator.data.layout import Events, Layout
from simulator.evaluation.baseline import Key
from simulator.evaluation.calendar import Calendar, in_days
from simulator.evaluation.plan import crowds
from simulator.evaluation.result import Result
from simulator.evaluation.timeline import Timeline
from simulator.report.drawing import colours


class Study:
    def __init__(self, result: Result) -> None:
        self.result, self.tournament, self.scores = result, result.tournament, result.aggregator_scores
        self.colours = colours([*self.tournament.polls, *self.tournament.markets])
        self.arms = list(self.scores["arm"].unique())
        self.polls = [arm for arm in self.arms if arm in self.tournament.polls]
        self.markets = [arm for arm in self.arms if arm not in self.polls]
        self._rows_of = result.predictions.groupby(["arm", "aggregator"], observed=True).indices
        rows = result.predictions.iloc[next(iter(self._rows_of.values()), [])].reset_index(drop=True)
        question, option = self.tournament.locate(rows)
        day = np.nan_to_num(in_days(rows["date"])).astype(int) if len(rows) else 0
        self.rows = rows.assign(
            question=rows["question"].astype(str), option=option, day=day, width=self.tournament.widths[question]
        )
        self.cases = cases = self.rows[option == 0][["question", "day"]].reset_index(drop=True)
        self.layout = Layout(self.tournament.types[question[option == 0]])
        days = cases.groupby("question")["day"]
        cases["days"], cases["left"] = days.transform("size"), days.transform("max") - cases["day"]
        cases["life"] = (days.cumcount() + 0.5) / cases["days"]
        weights = self.rows["weight"][self.rows["option"] == 0].to_numpy()
        self.weight = weights / weights.sum()
        self.daily = bool(cases["days"].median() >= 3)

    def table(self, name: str) -> pd.DataFrame:
        """A table's rows for the first replicate; empty if there is none."""
        table = getattr(self.result, name)
        return table[table["replicate"] == 1].drop(columns="replicate") if "replicate" in table else table

    def find(self, arm: str, *names: str) -> Key | None:
        """The arm's first method that is one of these aggregators, by preference."""
        labels = list(self.scores["aggregator"][self.scores["arm"] == arm])
        return next((Key(arm, label) for name in names for label in labels if self.result.names[label] == name), None)

    @cached_property
    def featured(self) -> list[Key]:
        """One method an arm: a market's price, a poll's gjp, or else its lowest Brier score."""
        best = self.scores.sort_values("brier", kind="stable").groupby("arm")["aggregator"].first()
        wanted = {arm: "last-price" if arm in self.markets else "gjp" if self.daily else "" for arm in self.arms}
        return [self.find(arm, wanted[arm]) or Key(arm, best[arm]) for arm in self.arms]

    def forecast(self, key: Key) -> Array:
        return self.result.predictions["probability"].to_numpy()[self._rows_of[key]]

    def brier(self, forecast: Array) -> Array:
        return self.layout.brier(forecast, self.rows["outcome"].to_numpy())

    def events(self, forecast: Array) -> Events:
        """Yes on a two-option question, each option of an unordered one, each cumulative split of an ordered one."""
        events = self.layout.events(forecast, self.rows["outcome"].to_numpy())
        return events._replace(weight=events.weight * self.weight[events.case])

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.tournament)

    @cached_property
    def timelines(self) -> dict[str, Timeline]:
        """A poll's forecasts, or a market's prices."""
        return {arm: timeline for (arm, _), timeline in crowds(self.tournament, self.calendar, orders=False).items()}

    @cached_property
    def panels(self) -> dict[str, Panel]:
        """What stood on four days of each scored question, with outcomes."""
        cases = self.cases
        middle = (np.floor(cases["life"] * 4) + 0.5) / 4
        sample = cases.loc[(cases["life"] - middle).abs().groupby([cases["question"], middle]).idxmin()].sort_values(
            "day", kind="stable"
        )
        question, day = pd.Index(self.calendar.ids).get_indexer(sample["question"]), sample["day"].to_numpy()
        by_question = pd.Series(self.weight).groupby(cases["question"]).sum()
        weights = by_question.reindex(self.calendar.ids).to_numpy()
        known = self.calendar.is_resolved
        whole = {arm: self.timelines[arm].panel(question, day, known, np.inf, weights) for arm in self.arms}
        return {arm: panel.where(panel.sizes > 0) for arm, panel in whole.items() if panel.sizes.any()}

    def parameters(self, key: Key) -> pd.DataFrame:
        table = self.table("parameters")
        return table[(table["arm"] == key[0]) & (table["aggregator"] == key[1])]

    def gjp_values(self, arm: str) -> dict[str, float]:
        """gjp's last fitted parameters on this arm, or its unfitted ones."""
        fitted = self.parameters(self.find(arm, "gjp") or Key("", ""))
        return dict(zip(fitted["parameter"], fitted["value"], strict=True)) if len(fitted) else dict(UNFITTED)
