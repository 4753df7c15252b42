"""From a sheet of forecasts to one row for each option of each forecast."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, positions_within
from simulator._utils.errors import column_option
from simulator.data.columns import COLUMNS
from simulator.data.tournament import check_size
from simulator.readers.numbers import ROUNDING
from simulator.readers.sheet import first_of_each, is_blank
from simulator.readers.tables.events import EventReader
from simulator.readers.tables.extras import Placement, forecast_extras
from simulator.readers.tables.numeric.collapsed import NO_DISTRIBUTION
from simulator.readers.tables.peer_columns import peer_columns
from simulator.readers.tables.percentages import check_percentages
from simulator.readers.tables.timing import check_one_occasion, is_survey


@dataclass
class ForecastReader(EventReader):
    keep_times: bool = False
    default_arm = "poll"

    def _as_survey(self) -> None:
        latest = self.rows.groupby(["arm", "forecaster", "q"], observed=True)["time"].transform("max")
        self._drop(self.rows["time"] < latest, "the same person sent the form again")
        check_one_occasion(self.sheet, self.rows, self.questions)
        by_day = column_option("time", self.sheet.roles["time"])
        self._note(f"read as one survey, so each question is scored once. For day by day, pass {by_day}.")
        self.rows["time"] = pd.NaT

    def _answers_as_forecasts(self) -> pd.DataFrame:
        """The chosen answer gets the confidence, and the other options share the rest evenly."""
        rows = self.rows
        self._note(
            f"'{self.sheet.roles['probability']}' is the confidence in '{self.sheet.roles['answer']}'; "
            "the other options share the rest evenly."
        )
        below_chance = (rows["probability"] < 1 / rows["count"] - ROUNDING).sum()
        if below_chance:
            self._note(f"{below_chance:,} confidences are below chance, and so count against their answer.")
        whole = _row_an_option(rows.assign(answer=rows["o"]))
        rest = ((1 - whole["probability"]) / (whole["count"] - 1)).round(15)
        probability = np.where(whole["o"] == whole["answer"], whole["probability"], rest)
        return whole.assign(probability=probability)

    def _number_forecasts(self) -> Array:
        """Once repeats are settled, only different options can share a forecast."""
        if not self.rows["o"].any():
            return np.arange(len(self.rows))
        keys = ["arm", "forecaster", "q", "time"]
        return self.rows.groupby(keys, dropna=False, observed=True, sort=False).ngroup().to_numpy()

    def _check_totals(self) -> None:
        rows = self.rows
        forecast = rows["forecast"].to_numpy()
        rows["withdrawn"] = np.bincount(forecast, rows["withdrawn"])[forecast] > 0
        rows["total"] = np.bincount(forecast, rows["probability"])[forecast]
        alone = np.bincount(forecast)[forecast] == 1
        rows["one_of_two"] = alone & (rows["count"] == 2)
        unbalanced = (abs(rows["total"] - 1) > ROUNDING * rows["count"]) & ~rows["one_of_two"] & ~rows["withdrawn"]
        problem = "this forecast's options do not sum to 1. Give each option a row with the same forecaster and time."
        if alone.all() and "option" in self.sheet:
            as_answer = column_option("answer", self.sheet.roles["option"])
            problem += f" If each row is a chosen answer with the confidence in it, pass {as_answer}."
        if unbalanced.any():
            self._flaw(unbalanced, "probability", problem, "their forecast's options do not sum to 1")
            self.rows["forecast"] = self._number_forecasts()

    def _options_as_forecasts(self) -> pd.DataFrame:
        rows = self.rows
        forecast = rows["forecast"].to_numpy()
        as_given = rows["one_of_two"] | (abs(rows["total"] - 1) < 1e-12)
        rows["probability"] /= rows["total"].mask(as_given, 1)
        second = self._fold_second_options(["probability"])
        whole = _row_an_option(rows[first_of_each(forecast)])
        # Options that a balanced forecast leaves out are zero. Of two options, the first one's own row wins.
        probability = np.zeros(len(whole))
        slot = np.flatnonzero(whole["o"] == 0)[forecast] + rows["o"].to_numpy()
        for chosen in (second, ~second):
            probability[slot[chosen]] = rows["probability"].to_numpy()[chosen]
        return whole.assign(probability=probability)

    def forecasts(self) -> pd.DataFrame:
        """A numeric forecast is one row, which keeps the number of its `distribution`."""
        percent = self._read("probability")
        kept = list(COLUMNS["forecasts"])
        if "distribution" in self.sheet:
            kept.append("distribution")
            self.rows["distribution"] = self.sheet["distribution"].to_numpy()
            self.rows.loc[self.rows["distribution"] != NO_DISTRIBUTION, "probability"] = 0
        is_empty = self.rows["probability"].isna() & ~self.rows["withdrawn"]
        # A wide table has a cell for everyone, whether or not they answered.
        if not (self.sheet.was_wide or self.hints.declines("probabilities")):
            self._check_none_lost(is_empty, "none of its rows has a probability. Fill them in.")
        self._drop(is_empty, "no probability")
        self._place(self.default_arm)
        self._authors()
        self.rows["team"] = self.sheet["team"].mask(is_blank(self.sheet["team"])).array
        is_answer = "answer" in self.sheet
        series = ["arm", "forecaster", "q"]
        self._settle_repeats(series if is_answer else [*series, "o"], "probability")
        if percent:
            check_percentages(self.sheet, self.questions, self.hints)
        if self.sheet.survey or (not self.keep_times and is_survey(self.sheet, self.rows, self.questions, self.hints)):
            self._as_survey()
        self.rows["forecast"] = self._number_forecasts()
        if not is_answer:
            self._check_totals()
        given = self.rows[["forecast", "o"]].copy()
        whole = self._answers_as_forecasts() if is_answer else self._options_as_forecasts()
        whole = whole.assign(probability=np.where(whole["withdrawn"], np.nan, whole["probability"]))
        extras = forecast_extras(self.sheet, Placement(given, whole), percent, self.hints, self.notes)
        return self._labelled(whole)[kept].assign(**peer_columns(self.sheet, Placement(given, whole)), **extras)


class AggregateReader(ForecastReader):
    """An aggregate is read as an arm with one forecaster."""

    default_arm = "platform"

    def _note(self, text: str) -> None:
        self.notes.append(f"{self.sheet.name}, aggregates: {text}")

    def _authors(self) -> None:
        self.rows["forecaster"] = self.rows["arm"]

    def aggregates(self) -> pd.DataFrame:
        return self.forecasts().filter([*COLUMNS["aggregates"], "distribution"])


def _row_an_option(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Repeat each forecast's row for each of its options. Of two options, the first says it all."""
    widths = np.where(forecasts["count"] == 2, 1, forecasts["count"])
    check_size(int(widths.sum()))
    repeated = forecasts.iloc[np.repeat(np.arange(len(forecasts)), widths)]
    return repeated.assign(o=positions_within(widths))
