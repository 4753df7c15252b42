"""The open questions in brief: which moved most, which are new, and the few sentences that say so."""

from typing import Any

import numpy as np
import pandas as pd

from simulator._utils.errors import counted
from simulator._utils.formatting import as_quantity, cut_short
from simulator.aggregators.contract import Saved
from simulator.data.columns import BINARY, FIRST_ROUND
from simulator.evaluation.methods import PUBLISHED, Key
from simulator.evaluation.verdict import label_title
from simulator.studies.aggregate.columns import AGES, at_levels, for_reading, with_dates
from simulator.studies.aggregate.open_questions import OpenQuestions, PastDays

# A table of more rows than this is cut to a few questions, with one row each.
WHOLE_TABLE = 10
FEW_QUESTIONS = 5
# A smaller move would be shown as 0.000.
LEAST_MOVE = 0.0005
LONGEST_TITLE = 100
_LEFT_TO_THE_FILES = [*AGES, "status", "total_change", "new_forecasts"]


def _move_of_a_median(quantiles: pd.DataFrame) -> float:
    """Return the probability that lies between a numeric forecast's median and where that would be without the news."""
    median = quantiles.loc[(quantiles["quantile"] - 0.5).abs().idxmin()]
    if median["change"] == 0:
        return 0
    level_before = np.interp(median["value"] - median["change"], quantiles["value"], quantiles["quantile"])
    return abs(level_before - median["quantile"])


def _with_moves(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the size of each row's `move`, as a probability on every type of question, so that all can be ranked."""
    move = rows["change"].abs()
    if "quantile" in rows:
        for _, quantiles in rows.dropna(subset="quantile").groupby("question"):
            move[quantiles.index] = _move_of_a_median(quantiles)
    return rows.assign(move=move.where(move >= LEAST_MOVE, 0))


def _headlines(table: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each question: the largest moves first, then the new questions, then the rest in order.

    It is from the question's first source. It is the median, or the option that moved most, or else the likeliest.
    """
    is_first_source = table["source"] == table["source"].groupby(table["question"]).transform("first")
    rows = at_levels(_with_moves(table[is_first_source]), (0.5,))
    best_first = rows.sort_values(["move", "probability"], ascending=False, kind="stable")
    one_each = best_first.drop_duplicates("question").sort_index()
    return one_each.sort_values(["move", "is_new"], ascending=False, kind="stable")


def _sources(table: pd.DataFrame) -> pd.Series:
    """Name each row's source for a reader: a method, with its arm if there are several, or a platform's aggregate."""
    methods = table["aggregator"].map(label_title)
    is_published = table["aggregator"] == PUBLISHED.label
    if table["arm"][~is_published].nunique() > 1:
        methods = table["arm"] + ": " + methods
    return methods.mask(is_published, table["arm"])


class Digest:
    """What a reader needs first. `table` has all the probabilities' columns, and `headlines` a row for each question.

    Without `past` nothing is known to have moved, or to be new.
    """

    def __init__(
        self, present: OpenQuestions, past: PastDays | None, table: pd.DataFrame, fitted: dict[Key, Any]
    ) -> None:
        self.present = present
        self.past = past
        self.table = table.assign(source=_sources(table))
        if past is None:
            self.table = self.table.assign(change=np.nan, is_new=False)
        self._fitted = fitted
        self.headlines = _headlines(self.table)
        self.moved = self.headlines[self.headlines["move"] > 0]
        self.new = self.headlines[self.headlines["is_new"]]

    def day_in_words(self, day: int) -> str:
        date = np.datetime64(day, "D")
        return f"round {(date - FIRST_ROUND).astype(int) + 1}" if self.present.tournament.in_rounds else str(date)

    def _source_in_words(self) -> str:
        """Name the source of most of the headlines, with what it learned from."""
        arm, aggregator = self.headlines[["arm", "aggregator"]].value_counts(sort=False).idxmax()
        fit = self._fitted[Key(arm, aggregator)]
        if aggregator == PUBLISHED.label:
            return f"the platform's own {arm}"
        title = label_title(aggregator)
        name = aggregator if title == aggregator else f"the {title}"
        if isinstance(fit, Saved):
            name = f"the saved fit {aggregator}"
        if self.table["arm"].nunique() > 1:
            name += f' of the arm "{arm}"'
        learned_from = len(getattr(fit, "trained_on_", ()))
        return f"{name}, fitted on {counted(learned_from, 'resolved question')}" if learned_from else name

    def _how_made(self) -> str:
        today = f", as of {self.day_in_words(self.present.today)}," if self.present.calendar.timed else ""
        sources = self.table["source"].nunique()
        others = f" (one of {sources} sources)" if sources > 1 else ""
        questions = counted(len(self.headlines), "question")
        return f"The forecasts on {questions}{today} are from {self._source_in_words()}{others}."

    def _what_is_new(self, past: PastDays) -> str:
        moved = counted(len(self.moved), "question") if len(self.moved) else "no question"
        first = f", and {counted(len(self.new), 'question')} got a first answer" if len(self.new) else ""
        return f"Since {self.day_in_words(past.since)}, new forecasts have moved {moved}{first}."

    def _largest_move(self) -> str:
        row = self.moved.iloc[0]
        question = f"question {row['question']}"
        if pd.notna(row["text"]):
            question = f'"{cut_short(row["text"], LONGEST_TITLE)}"'
        verb = "raised" if row["change"] > 0 else "lowered"
        if pd.notna(row["probability"]):
            subject = "the probability" if row["option"] == BINARY[0] else f'"{row["option"]}"'
            change, now = f"{abs(row['change']):.3f}", f"{row['probability']:.3f}"
        else:
            subject = "the median" if row["quantile"] == 0.5 else f"the {row['quantile']:g} quantile"
            change = as_quantity(abs(row["change"]))
            value = with_dates(self.present.tournament, self.table)["value"][row.name]
            if isinstance(value, str):
                verb = "put off" if row["change"] > 0 else "brought forward"
                change = f"{abs(row['change']):,.1f} days"
            now = value if isinstance(value, str) else as_quantity(value)
        return f"The largest move is on {question}: they {verb} {subject} by {change}, to {now}."

    def answer(self) -> str:
        """Return what is new, what moved most and how the forecasts were made, in at most three sentences."""
        sentences = [self._what_is_new(self.past)] if self.past else []
        if len(self.moved):
            sentences.append(self._largest_move())
        return " ".join([*sentences, self._how_made()])

    def short_table(self, probabilities: pd.DataFrame) -> tuple[str, pd.DataFrame]:
        """Return a title and a few rows of the probabilities, as they are written, for the terminal."""
        rows = at_levels(probabilities)
        title = ""
        if len(rows) > WHOLE_TABLE:
            rows = probabilities.loc[self.headlines.index[:FEW_QUESTIONS]]
            order = ", largest moves first" if len(self.moved) else ", new ones first" if len(self.new) else ""
            title = f"One row each for {len(rows)} of {counted(len(self.headlines), 'question')}{order}"
            same_in_all = [name for name in ("arm", "aggregator") if name in rows and rows[name].nunique() == 1]
            rows = rows.drop(columns=same_in_all)
        rows = rows.drop(columns=_LEFT_TO_THE_FILES, errors="ignore").dropna(axis=1, how="all")
        return title, for_reading(rows, digits=3)
