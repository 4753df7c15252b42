"""A result, with the views of it that several sections need. Day-by-day views are of the first replicate."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from simulator.aggregators.gjp import UNFITTED
from simulator.aggregators.panel import Panel
from simulator.arrays import Array
from simulator.data.layout import Layout
from simulator.evaluation.baseline import Key
from simulator.evaluation.calendar import Calendar
from simulator.evaluation.plan import crowds
from simulator.evaluation.result import Result
from simulator.evaluation.timeline import Timeline
from simulator.report.drawing import colours


class Events(NamedTuple):
    """Forecasts as yes/no events, weighted so that their squared errors add up to the Brier score."""

    probability: Array
    outcome: Array
    weight: Array
    case: Array


class Study:
    def __init__(self, result: Result) -> None:
        self.result, self.tournament, self.scores = result, result.tournament, result.aggregator_scores
        self.colours = colours([*self.tournament.polls, *self.tournament.markets])
        self.arms = list(self.scores["arm"].unique())
        self.polls = [arm for arm in self.arms if arm in self.tournament.polls]
        self.markets = [arm for arm in self.arms if arm not in self.polls]
        self.rows = result.tables["predictions"]
        self.cases = cases = self.rows[self.rows["option"] == 0][["question", "day", "width", "ordered"]].reset_index(
            drop=True
        )
        self.layout = Layout(cases["width"].to_numpy(), cases["ordered"].to_numpy())
        days = cases.groupby("question")["day"]
        cases["days"], cases["left"] = days.transform("size"), days.transform("max") - cases["day"]
        cases["life"] = (days.cumcount() + 0.5) / cases["days"]
        weights = self.rows["weight"][self.rows["option"] == 0].to_numpy()
        self.weight = weights / weights.sum()
        self.daily = bool(cases["days"].median() >= 3)

    def table(self, name: str) -> pd.DataFrame:
        """A table's rows for the first replicate; empty if there is none."""
        table = self.result.tables.get(name, pd.DataFrame({"arm": [], "aggregator": [], "parameter": []}))
        return table[table["replicate"] == 1].drop(columns="replicate") if "replicate" in table else table

    def find(self, arm: str, *names: str) -> Key | None:
        """The arm's first method that is one of these aggregators, by preference."""
        labels = list(self.scores["aggregator"][self.scores["arm"] == arm])
        return next(((arm, label) for name in names for label in labels if self.result.names[label] == name), None)

    @cached_property
    def featured(self) -> list[Key]:
        """One method an arm: a market's price, a poll's gjp, or else its lowest Brier score."""
        best = self.scores.sort_values("brier", kind="stable").groupby("arm")["aggregator"].first()
        wanted = {arm: "last-price" if arm in self.markets else "gjp" if self.daily else "" for arm in self.arms}
        return [self.find(arm, wanted[arm]) or (arm, best[arm]) for arm in self.arms]

    def forecast(self, key: Key) -> Array:
        return self.rows["/".join(key)].to_numpy()

    def brier(self, forecast: Array) -> Array:
        return self.layout.brier(forecast, self.rows["hit"].to_numpy())

    def events(self, forecast: Array) -> Events:
        """Yes on a two-option question, each option of an unordered one, each cumulative split of an ordered one."""
        rows, case = self.rows, self.layout.case
        width, ordered = rows["width"].to_numpy(), (rows["ordered"] & (rows["width"] > 1)).to_numpy()
        p, y = (np.where(ordered, pd.Series(x).groupby(case).cumsum(), x) for x in (forecast, rows["hit"].to_numpy()))
        weight = np.where(width == 1, 2, np.where(ordered, 2 / np.maximum(width - 1, 1), 1)) * self.weight[case]
        kept = ~ordered | (rows["option"] < width - 1).to_numpy()
        return Events(p.clip(0, 1)[kept], y[kept], weight[kept], case[kept])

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
        fitted = self.parameters(self.find(arm, "gjp") or ("", ""))
        return dict(zip(fitted["parameter"], fitted["value"], strict=True)) if len(fitted) else dict(UNFITTED)
