"""From daily forecasts to tables: scores by question, and the forecasts themselves."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from simulator.arrays import Array, ratio, sorted_by
from simulator.data.tournament import Tournament
from simulator.data.truth import Truth
from simulator.evaluation.baseline import Key
from simulator.evaluation.calendar import as_dates, in_days, item_and_day
from simulator.evaluation.cases import Cases
from simulator.evaluation.units import IN_UNITS, units_of


def posterior_path(tournament: Tournament, changes: pd.DataFrame, cases: Cases) -> Array:
    """A table of changes in a posterior, laid out along the cases."""
    widest = cases.calendar.widths.max()
    question, option = tournament.locate(changes)
    day = in_days(changes["time"]) if cases.calendar.timed else 0
    changed = item_and_day(question * widest + option, day)
    order = sorted_by(changed)

    case = cases.layout.case
    wanted = item_and_day(cases.question[case] * widest + cases.layout.option, cases.day[case])
    latest_change = order[np.searchsorted(changed[order], wanted, "right") - 1]
    return tournament.flat(changes, question)[latest_change]


class _Path(NamedTuple):
    """Forecasts along the cases' layout, and their Brier score on each case."""

    forecast: Array
    brier: Array


class Scorer:
    def __init__(
        self, tournament: Tournament, truth: Truth | None, cases: Cases, scored: Array, log_floor: float
    ) -> None:
        self.tournament = tournament
        self.cases = cases
        self.scored = scored
        self.log_floor = log_floor
        self.question_weights = cases.question_weights(scored)
        self._hindsight = cases.hindsight(scored)
        self.oracle: _Path | None = None
        self._knowledge: dict[str, _Path] = {}
        self._never_known: dict[str, Array] = {}
        if truth is not None:
            self.oracle = self._posterior(truth.oracle)
            for arm, changes in truth.knowledge.groupby("arm", observed=True):
                self._knowledge[arm] = self._posterior(changes)
                self._never_known[arm] = self._excess(self._knowledge[arm], self.oracle)

    def _posterior(self, changes: pd.DataFrame) -> _Path:
        forecast = posterior_path(self.tournament, changes, self.cases)
        return _Path(forecast, self.cases.layout.brier(forecast, self.cases.hit))

    def daily(self, arm: str, forecast: Array) -> dict[str, Array]:
        """Every score on every case. Regret splits into `never_known`, `lost` and a cross term."""
        scores = self.cases.layout.scores(forecast, self.cases.hit, self.log_floor)
        if self.oracle is not None:
            path = _Path(forecast, scores["brier"])
            scores["regret"] = self._excess(path, self.oracle)
            scores["never_known"] = self._never_known[arm]
            scores["lost"] = self._excess(path, self._knowledge[arm])
        return scores

    def _excess(self, path: _Path, posterior: _Path) -> Array:
        """An unbiased estimate of a forecast's Brier score less that of an exact posterior.

        The distance between the two is one that leaves out the luck of the outcome, but only under weights that are
        known on the day. Whatever weight comes from hindsight goes to the difference in actual scores.
        """
        distance = self.cases.layout.brier(path.forecast, posterior.forecast)
        if not self._hindsight.any():
            return distance
        return (1 - self._hindsight) * distance + self._hindsight * (path.brier - posterior.brier)

    def by_question(self, daily: dict[str, Array]) -> dict[str, Array]:
        """The columns of `question_scores`, from one method's daily scores."""
        cases = self.cases
        chosen = self.scored & np.isfinite(daily["brier"])
        days = cases.days(chosen)
        table = {
            "question": cases.calendar.ids,
            "group": cases.calendar.group_names,
            "days": days,
            "weight": self.question_weights * ratio(days, cases.days(self.scored), 0),
        }
        means = {name: ratio(cases.question_sums(values, chosen), days) for name, values in daily.items()}
        if "crps" in means:
            table |= self._units
            means |= {name: means[name] * table["range"] for name in IN_UNITS}
        return {name: values[days > 0] for name, values in (table | means).items()}

    @cached_property
    def _units(self) -> dict[str, Array]:
        lengths = [kind.length.item() if kind.numeric else np.nan for kind in self.cases.calendar.types]
        return {"unit": units_of(self.tournament.questions), "range": np.array(lengths)}

    def predictions(self, forecasts: dict[Key, Array]) -> pd.DataFrame:
        """One row for each method, scored question, day and option."""
        cases, calendar = self.cases, self.cases.calendar
        rows = cases.rows(np.flatnonzero(self.scored))
        case = cases.layout.case[rows]
        question = cases.question[case]
        oracle = np.full(len(rows), np.nan) if self.oracle is None else self.oracle.forecast[rows]
        shared = {
            "question": pd.Categorical.from_codes(question, calendar.ids),
            "date": as_dates(cases.day[case] if calendar.timed else np.full(len(case), np.nan)),
            "option": self.tournament.option_names(question, cases.layout.option[rows]),
            "outcome": self.tournament.in_own_units(cases.hit[rows], question),
            "weight": cases.weights(self.scored)[case],
            "oracle": self.tournament.in_own_units(oracle, question),
        }
        scored = {key: forecast[rows] for key, forecast in forecasts.items()}
        table = stack_predictions(pd.DataFrame(shared, copy=False), scored)
        if not calendar.numeric.any():
            return table.assign(value=np.nan)
        flat = table["probability"].to_numpy()
        return table.assign(**self.tournament.unflattened(flat, np.tile(question, len(forecasts))))


def stack_predictions(shared: pd.DataFrame, forecasts: dict[Key, Array]) -> pd.DataFrame:
    """Repeat the rows that all methods share, once with each method's probabilities."""
    table = shared.iloc[np.tile(np.arange(len(shared)), len(forecasts))].reset_index(drop=True)
    return table.assign(
        arm=pd.Categorical([key.arm for key in forecasts]).repeat(len(shared)),
        aggregator=pd.Categorical([key.aggregator for key in forecasts]).repeat(len(shared)),
        probability=np.concatenate([np.zeros(0), *forecasts.values()]),
    )
