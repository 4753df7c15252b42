"""From daily forecasts to one row of scores a question."""

import numpy as np
import pandas as pd

from simulator.arrays import Array, ratio
from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.evaluation.calendar import in_days
from simulator.evaluation.cases import Cases
from simulator.evaluation.timeline import NEVER


def posterior_path(tournament: Tournament, changes: pd.DataFrame, cases: Cases) -> Array:
    """A table of changes in a posterior, laid out along the cases."""
    question, option = tournament.locate(changes)
    width = cases.calendar.widths.max()
    keys = (question * width + option) * 2 * NEVER + in_days(changes["time"]) * cases.calendar.timed
    case = cases.layout.case
    wanted = (cases.question[case] * width + cases.option) * 2 * NEVER + cases.day[case]
    order = np.argsort(keys, kind="stable")
    return changes["probability"].to_numpy()[order][np.searchsorted(keys[order], wanted, "right") - 1]


class Scorer:
    def __init__(
        self, tournament: Tournament, truth: Truth | None, cases: Cases, scored: Array, log_floor: float
    ) -> None:
        self.cases, self.scored, self.log_floor = cases, scored, log_floor
        self.question_weights = cases.question_weights(scored)
        self.oracle = None if truth is None else posterior_path(tournament, truth.oracle, cases)
        by_arm = () if truth is None else truth.knowledge.groupby("arm", observed=True)
        self.knowledge = {arm: posterior_path(tournament, changes, cases) for arm, changes in by_arm}

    def daily(self, arm: str, forecast: Array) -> dict[str, Array]:
        """Every score on every case. Regret splits into `never_known`, `lost` and a cross term."""
        layout = self.cases.layout
        scores = layout.scores(forecast, self.cases.hit, self.log_floor)
        if self.oracle is not None:
            scores["regret"] = layout.brier(forecast, self.oracle)
            scores["never_known"] = layout.brier(self.knowledge[arm], self.oracle)
            scores["lost"] = layout.brier(forecast, self.knowledge[arm])
        return scores

    def by_question(self, arm: str, label: str, daily: dict[str, Array]) -> pd.DataFrame:
        cases = self.cases
        chosen = self.scored & np.isfinite(daily["brier"])
        days = cases.days(chosen)
        table = {
            "arm": arm,
            "aggregator": label,
            "question": cases.calendar.ids,
            "group": cases.calendar.group_names,
            "days": days,
            "weight": self.question_weights * ratio(days, cases.days(self.scored), 0),
        }
        means = {name: ratio(cases.question_sums(values, chosen), days) for name, values in daily.items()}
        return pd.DataFrame(table | means)[days > 0]

    def predictions(self, forecasts: dict[str, Array]) -> pd.DataFrame:
        """One row for each scored question, day and option, with one column a method."""
        cases, case = self.cases, self.cases.layout.case
        question = cases.question[case]
        table = {
            "question": cases.calendar.ids[question],
            "day": cases.day[case],
            "option": cases.option,
            "width": cases.calendar.widths[question],
            "ordered": cases.calendar.ordered[question],
            "hit": cases.hit,
            "weight": cases.weights(self.scored)[case],
            **({} if self.oracle is None else {"oracle": self.oracle}),
            **forecasts,
        }
        return pd.DataFrame(table)[self.scored[case]].reset_index(drop=True)
