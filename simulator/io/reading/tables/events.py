"""Forecasts, prices and orders: from sheets to typed rows, counting whatever is left out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simulator.arrays import Array, ranges, starts_of
from simulator.data.tournament import check_size, closing
from simulator.errors import InputError, listing
from simulator.io.reading.dates import times
from simulator.io.reading.numbers import amounts, flags, probabilities
from simulator.io.reading.sheet import BLANKS, Hints, Sheet, is_blank, per_value, relabel
from simulator.io.reading.tables.questions import position
from simulator.io.reading.tables.repeats import check_repeats, market_direction
from simulator.io.reading.tables.timing import check_far_times, is_one_series, is_survey
from simulator.spelling import column_option

# How far from 1 a forecast may sum, for each option, before rounding no longer explains it.
ROUNDING = 0.0101


@dataclass
class EventReader:
    """Holds a sheet and its typed rows side by side, so that both shrink together."""

    sheet: Sheet
    questions: pd.DataFrame
    hints: Hints
    notes: list[str]
    keep_times: bool = False

    def __post_init__(self) -> None:
        sheet = self.sheet
        self._options = self.questions["options"].to_numpy()
        codes, ids = pd.factorize(sheet["question"])
        question = pd.Index(self.questions["question"]).get_indexer(np.asarray(ids, object))[codes]
        time = times(sheet, "time", self.hints)
        count = self.questions["options"].map(len).to_numpy()[question]
        self.rows = pd.DataFrame({"q": question, "count": count, "time": time, "withdrawn": flags(sheet, "withdrawn")})

    def _note(self, text: str) -> None:
        self.notes.append(f"{self.sheet.name}: {text}")

    def _drop(self, rows: Array | pd.Series, reason: str) -> None:
        rows = np.asarray(rows)
        if rows.any():
            self._note(f"{rows.sum():,} rows left out: {reason}.")
            self.sheet = self.sheet.keep(~rows)
            self.rows = self.rows[~rows].reset_index(drop=True)

    def _flaw(self, rows: Array | pd.Series, role: str, problem: str, reason: str) -> None:
        if not self.sheet.lenient:
            self.sheet.check(np.asarray(rows), role, problem)
        self._drop(rows, reason)

    def _read(self, role: str) -> bool:
        self.rows[role], percent = probabilities(self.sheet, role, self.hints)
        self._note(f"{role} read as {'percentages' if percent else 'fractions, or percentages where marked %'}.")
        return percent

    def _assign_arms(self, default: str) -> None:
        sheet, rows = self.sheet, self.rows
        if "arm" in sheet:
            named_none = per_value(sheet["arm"], lambda arm: arm.lower() == "none", bool)
            problem = f"the arm is blank. Fill it in, or make one arm of all rows with {column_option('arm', 'none')}."
            sheet.check(is_blank(sheet["arm"]) & ~named_none, "arm", problem)
        rows["arm"] = relabel(sheet["arm"], lambda arm: arm or default).array
        timed = rows["time"].notna()
        some_timed = timed.groupby(rows["arm"], observed=True).transform("any")
        problem = (
            "it has no time, though other rows have. Fill it in, "
            f"or ignore every row's time with {column_option('time', 'none')}."
        )
        sheet.check(timed != some_timed, "time", problem)

    def _assign_options(self) -> None:
        sheet, rows = self.sheet, self.rows
        role = "answer" if "answer" in sheet else "option"
        codes, names = pd.factorize(sheet[role])
        pair, pairs = pd.factorize(rows["q"].to_numpy() * len(names) + codes)
        find = position if role == "answer" else _option_of_row
        places = [find(self._options[each // len(names)], names[each % len(names)]) for each in pairs]
        rows["o"] = np.array([-1 if place is None else place for place in places], int)[pair]
        if role == "answer":
            mend = "Give each row an answer. Unless it is yes or no, list the choices in an 'options' column: a|b|c."
        else:
            mend = "Name the option on each row."
        rows.loc[rows["withdrawn"], "o"] = rows["o"].clip(lower=0)
        problem = f"{{}} is not one of this question's options. {mend}"
        self._flaw(rows["o"] < 0, role, problem, "not one of the question's options")

    def _place(self, default_arm: str) -> None:
        """Give each row its arm and option, and leave out those from after the close."""
        self._assign_arms(default_arm)
        self._assign_options()
        check_far_times(self.sheet, self.rows, self.questions, self.hints)
        self._drop(
            self.rows["time"].to_numpy() > closing(self.questions).to_numpy()[self.rows["q"]],
            "dated after the question's close",
        )

    def _fold_second_options(self, columns: list[str]) -> Array:
        """On two-option questions, turn values of the second option into values of the first."""
        second = ((self.rows["count"] == 2) & (self.rows["o"] == 1)).to_numpy()
        self.rows.loc[second, columns] = (1 - self.rows.loc[second, columns[::-1]].to_numpy()).round(15)
        self.rows.loc[second, "o"] = 0
        return second

    def _labelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        names, labels = pd.factorize(np.concatenate([np.array(options, object) for options in self._options]))
        option = names[starts_of(self.questions["options"].map(len).to_numpy())[rows["q"]] + rows["o"]]
        question = pd.Categorical.from_codes(rows["q"], self.questions["question"])
        return rows.assign(question=question, option=pd.Categorical.from_codes(option, labels))

    def _authors(self) -> None:
        sheet, rows = self.sheet, self.rows
        if "forecaster" not in sheet and rows["time"].notna().any():
            if not is_one_series(sheet, rows):
                raise InputError(
                    f"{sheet.name}: no column holds the forecaster, so updates cannot be told from new people. "
                    f"Name it with {column_option('forecaster')}, or add one. If each row is another person and "
                    f"times do not matter, pass {column_option('time', 'none')}. The columns: {listing(sheet.cells)}."
                )
            self._note("no forecaster column, so each arm counts as one forecaster.")
            rows["forecaster"] = rows["arm"]
            return
        authors = sheet["forecaster"].array
        blank = is_blank(sheet["forecaster"])
        if blank.any():
            nameless = rows[blank].assign(
                turn=rows[blank].groupby(["arm", "q", "time", "o"], dropna=False, observed=True).cumcount()
            )
            who = nameless.groupby(["arm", "q", "time", "turn"], dropna=False, observed=True).ngroup().to_numpy()
            names = [f"(anonymous {number + 1})" for number in range(who.max() + 1)]
            authors = authors.add_categories([name for name in names if name not in authors.categories])
            authors[blank] = np.array(names, object)[who]
            mend = "" if "forecaster" in sheet else f" If a column names them, pass {column_option('forecaster')}."
            self._note(
                f"{len(names):,} forecasts have no forecaster id; each counts as its own anonymous forecaster.{mend}"
            )
        rows["forecaster"] = authors

    def _oldest_first(self, series: list[str]) -> None:
        """Turn a file that runs newest first around, so that of two rows at one time the later is the newer."""
        if market_direction(self.rows, series) < 0:
            self.sheet = replace(self.sheet, cells=self.sheet.cells.iloc[::-1])
            self.rows = self.rows.iloc[::-1].reset_index(drop=True)

    def _settle_repeats(self, series: list[str], value: str) -> None:
        """Of rows that claim the same moment, keep the last, if the file's order can be trusted."""
        check_repeats(self.sheet, self.rows, series, value)
        superseded = self.rows.duplicated([*series, "time"], keep="last")
        self._drop(superseded, "a newer row has the same source, question and time")

    def _as_survey(self) -> None:
        latest = self.rows.groupby(["arm", "forecaster", "q"], observed=True)["time"].transform("max")
        self._drop(self.rows["time"] < latest, "the same person sent the form again")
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
        keys = ["arm", "forecaster", "q", "time"]
        return self.rows.groupby(keys, dropna=False, observed=True, sort=False).ngroup().to_numpy()

    def _check_totals(self) -> None:
        rows = self.rows
        forecast = self._number_forecasts()
        rows["withdrawn"] = np.bincount(forecast, rows["withdrawn"])[forecast] > 0
        rows["total"] = np.bincount(forecast, rows["probability"])[forecast]
        alone = np.bincount(forecast)[forecast] == 1
        rows["one_of_two"] = alone & (rows["count"] == 2)
        unbalanced = (abs(rows["total"] - 1) > ROUNDING * rows["count"]) & ~rows["one_of_two"] & ~rows["withdrawn"]
        problem = "this forecast's options do not sum to 1. Give each option a row with the same forecaster and time."
        if alone.all() and "option" in self.sheet:
            as_answer = column_option("answer", self.sheet.roles["option"])
            problem += f" If each row is a chosen answer with the confidence in it, pass {as_answer}."
        self._flaw(unbalanced, "probability", problem, "their forecast's options do not sum to 1")

    def _options_as_forecasts(self) -> pd.DataFrame:
        self._check_totals()
        rows = self.rows
        forecast = self._number_forecasts()
        as_given = rows["one_of_two"] | (abs(rows["total"] - 1) < 1e-12)
        rows["probability"] /= rows["total"].mask(as_given, 1)
        second = self._fold_second_options(["probability"])
        whole = _row_an_option(rows.iloc[np.unique(forecast, return_index=True)[1]])
        # Options that a balanced forecast leaves out are zero. Of two options, the first one's own row wins.
        probability = np.zeros(len(whole))
        slot = np.flatnonzero(whole["o"] == 0)[forecast] + rows["o"].to_numpy()
        for chosen in (second, ~second):
            probability[slot[chosen]] = rows["probability"].to_numpy()[chosen]
        return whole.assign(probability=probability)

    def forecasts(self) -> pd.DataFrame:
        self._read("probability")
        self._drop(self.rows["probability"].isna() & ~self.rows["withdrawn"], "no probability")
        self._place("poll")
        self._authors()
        self.rows["team"] = self.sheet["team"].mask(is_blank(self.sheet["team"])).array
        series = ["arm", "forecaster", "q"]
        self._settle_repeats(series if "answer" in self.sheet else [*series, "o"], "probability")
        if self.sheet.survey or (not self.keep_times and is_survey(self.sheet, self.rows, self.questions, self.hints)):
            self._as_survey()
        whole = self._answers_as_forecasts() if "answer" in self.sheet else self._options_as_forecasts()
        return self._labelled(whole.assign(probability=np.where(whole["withdrawn"], np.nan, whole["probability"])))

    def _drop_unpriced(self, series: list[str]) -> None:
        """Leave out what stands in for a price where there is none: a blank, or a zero before any trade."""
        if "volume" in self.sheet:
            rows = self.rows
            traded = (rows["price"] > 0) | (amounts(self.sheet, "volume") > 0)
            by_time = rows.assign(traded=traded).sort_values("time", kind="stable")
            has_traded = by_time.groupby(series, observed=True)["traded"].cummax().sort_index()
            placeholder = (rows["price"] == 0) & ~has_traded & ~rows["withdrawn"]
            quoted = (rows["bid"] + rows["ask"]) > 0
            rows.loc[placeholder, "price"] = np.nan
            self._drop(placeholder & ~quoted, "a price of 0 with no volume, before any trade")
        # With quotes, or in a known format, a blank says that the market was open and nobody had traded.
        if not ("bid" in self.sheet or "ask" in self.sheet or self.sheet.is_published):
            self._drop(self.rows["price"].isna() & ~self.rows["withdrawn"], "no price")

    def prices(self) -> pd.DataFrame:
        percent = self._read("price")
        for side in ("bid", "ask"):
            self.rows[side] = probabilities(self.sheet, side, self.hints, percent or None)[0]
        self._place("market")
        self.rows["market"] = relabel(self.sheet["market"], lambda name: name or "1").array
        series = ["arm", "market", "q", "o"]
        self._oldest_first(series)
        self._drop_unpriced(series)
        self._settle_repeats(series, "price")
        rows = self.rows
        moment = rows.groupby(["arm", "market", "q", "time"], dropna=False, observed=True)["price"]
        both = (rows["count"] == 2) & (moment.transform("size") == 2)
        priced = moment.transform("count")
        rows["price"] = rows["price"].mask(both & (priced == 2), rows["price"] / moment.transform("sum"))
        spare = both & np.where(priced == 1, rows["price"].isna(), rows["o"] == 1)
        self._drop(spare, "they are the other side of a two-option price, and the two were normalised")
        self._fold_second_options(["bid", "price", "ask"])
        return self._labelled(self.rows)

    def orders(self) -> pd.DataFrame:
        self._read("price")
        self._drop(self.rows["price"].isna(), "no price")
        self._place("market")
        self._authors()
        self.rows["market"] = relabel(self.sheet["market"], lambda name: name or "1").array
        self._oldest_first(["arm", "market", "q"])
        sheet, rows = self.sheet, self.rows
        rows["quantity"] = np.nan_to_num(amounts(sheet, "quantity"), nan=1)
        rows["buy"] = flags(sheet, "buy") != self._fold_second_options(["price"])
        return self._labelled(rows)


def _row_an_option(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Repeat each forecast's row for each of its options. Of two options, the first says it all."""
    widths = np.where(forecasts["count"] == 2, 1, forecasts["count"])
    check_size(int(widths.sum()))
    repeated = forecasts.iloc[np.repeat(np.arange(len(forecasts)), widths)]
    return repeated.assign(o=ranges(0 * widths, widths))


def _option_of_row(options: tuple[str, ...], name: str) -> int | None:
    """A row that names neither of two options is about the first."""
    place = position(options, name)
    if place is None and len(options) == 2 and name.casefold() in BLANKS:
        return 0
    return place
