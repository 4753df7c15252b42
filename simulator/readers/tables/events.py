"""What forecasts, prices and orders share on their way from a sheet to typed rows, counting whatever is left out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, starts_of
from simulator._utils.errors import InputError, column_option, listing
from simulator.data.tournament import closing
from simulator.readers.dates import times
from simulator.readers.numbers import flags, probabilities
from simulator.readers.sheet import BLANKS, Hints, Sheet, distinct_values, is_blank, is_nameless, per_value, relabel
from simulator.readers.tables.filters import leaving_out
from simulator.readers.tables.questions import position
from simulator.readers.tables.repeats import check_repeats
from simulator.readers.tables.timing import check_far_times, is_one_series


@dataclass
class EventReader:
    """Holds a sheet and its typed rows side by side, so that both shrink together.

    In `rows`, `q` is the question's position, `o` the option's, and `count` the question's number of options.
    """

    sheet: Sheet
    questions: pd.DataFrame
    hints: Hints
    notes: list[str]

    def __post_init__(self) -> None:
        sheet = self.sheet
        self._options = self.questions["options"].to_numpy()
        codes, ids = distinct_values(sheet["question"])
        question = pd.Index(self.questions["question"]).get_indexer(ids)[codes]
        time = times(sheet, "time", self.hints)
        count = self.questions["options"].map(len).to_numpy()[question]
        self.rows = pd.DataFrame({"q": question, "count": count, "time": time, "withdrawn": flags(sheet, "withdrawn")})

    def _note(self, text: str) -> None:
        self.notes.append(f"{self.sheet.name}: {text}")

    def _drop(self, rows: Array | pd.Series, reason: str) -> None:
        rows = np.asarray(rows)
        if rows.any():
            what = "rows or numeric forecasts" if "distribution" in self.sheet else "rows"
            self._note(f"{rows.sum():,} {what} left out: {reason}.")
            self.sheet = self.sheet.keep(~rows)
            self.rows = self.rows[~rows].reset_index(drop=True)

    def _check_none_lost(self, rows: Array | pd.Series, problem: str) -> None:
        """Stop if these are all the rows of a resolved question, whose loss would change every score unseen."""
        rows = np.asarray(rows)
        if not rows.any() or self.sheet.is_published:
            return
        question = self.rows["q"].to_numpy()
        has_others = np.bincount(question[~rows], minlength=len(self.questions)) > 0
        is_resolved = self.questions["outcome"].notna().to_numpy()
        is_filtered = self.questions["question"].isin(self.sheet.filtered_questions).to_numpy()
        is_lost = (is_resolved & ~has_others & ~is_filtered)[question]
        if is_lost.any():
            without = leaving_out(self.sheet.roles["question"], list(self.sheet["question"][is_lost].unique()))
            self.sheet.fail(is_lost, "question", f"{{}} has resolved, but {problem} To do without, pass {without}.")

    def _flaw(self, rows: Array | pd.Series, role: str, problem: str, reason: str) -> None:
        if not self.sheet.lenient:
            self.sheet.check(np.asarray(rows), role, problem)
        self._drop(rows, reason)

    def _read(self, role: str) -> bool:
        self.rows[role], percent = probabilities(self.sheet, role, self.hints)
        scale = "percentages" if percent else "fractions, or percentages where marked %"
        if "distribution" not in self.sheet or self.rows[role].notna().any():
            self._note(f"{role} read as {scale}.")
        return percent

    def _assign_arms(self, default: str) -> None:
        sheet = self.sheet
        rows = self.rows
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
        sheet = self.sheet
        rows = self.rows
        role = "answer" if "answer" in sheet else "option"
        codes, names = distinct_values(sheet[role])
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
        is_late = self.rows["time"].to_numpy() > closing(self.questions).to_numpy()[self.rows["q"]]
        self._check_none_lost(is_late, "all its rows are dated after its close. Mend their times, or its dates.")
        self._drop(is_late, "dated after the question's close")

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
        sheet = self.sheet
        rows = self.rows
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
        rows["forecaster"] = self._with_anonymous(sheet["forecaster"])

    def _with_anonymous(self, ids: pd.Series) -> pd.Categorical:
        """Each forecast without an id gets one of its own. The n-th row for each option belongs to the n-th."""
        authors = ids.array
        blank = is_nameless(ids)
        if not blank.any():
            return authors
        nameless = self.rows[blank]
        moment = ["arm", "q", "time"]
        turn = nameless.groupby([*moment, "o"], dropna=False, observed=True).cumcount()
        who = nameless.groupby([*moment, turn], dropna=False, observed=True).ngroup().to_numpy()
        names = [f"(anonymous {number + 1})" for number in range(who.max() + 1)]
        authors = authors.add_categories([name for name in names if name not in authors.categories])
        authors[blank] = np.array(names, object)[who]
        note = f"{len(names):,} forecasts have no forecaster id; each counts as its own anonymous forecaster."
        if spellings := sorted(set(ids[blank]) - {""}):
            note += f" Taken as missing: {listing(map(repr, spellings))}."
        if "forecaster" not in self.sheet:
            note += f" If a column names them, pass {column_option('forecaster')}."
        self._note(note)
        return authors

    def _settle_repeats(self, series: list[str], value: str) -> None:
        """Of rows that claim the same moment, keep the last, if the file's order can be trusted."""
        # Few rows share their time, and comparing one column is far quicker than comparing all.
        shares_time = self.rows["time"].duplicated(keep=False).to_numpy()
        superseded = np.zeros(len(self.rows), bool)
        superseded[shares_time] = self.rows[shares_time].duplicated([*series, "time"], keep="last")
        if superseded.any() and not self.sheet.lenient:
            check_repeats(self.sheet, self.rows, series, value)
        self._drop(superseded, "a newer row has the same source, question and time")


def _option_of_row(options: tuple[str, ...], name: str) -> int | None:
    """A row that names neither of two options is about the first."""
    place = position(options, name)
    if place is None and len(options) == 2 and name.casefold() in BLANKS:
        return 0
    return place
