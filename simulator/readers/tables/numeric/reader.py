"""The steps by which a data set's numeric questions join its others."""

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import counted
from simulator.data.columns import BASELINE_SCORE, BINARY
from simulator.data.distributions import PERCENTILES
from simulator.data.numeric_questions import bin_names
from simulator.readers.numbers import number
from simulator.readers.quantities import with_decimal_marks
from simulator.readers.sheet import Hints, Sheet, Sheets
from simulator.readers.tables.numeric.collapsed import NO_DISTRIBUTION, collapsed
from simulator.readers.tables.numeric.listed_scores import listed_scores
from simulator.readers.tables.numeric.points import Points
from simulator.readers.tables.numeric.quantiles import Block, Bounds, Quantiles, blocks_of, outer_edges, placed
from simulator.readers.tables.numeric.questions import NumericQuestions
from simulator.readers.tables.numeric.spellings import check_one_way_of_writing, with_numbers_as_dates
from simulator.readers.tables.questions import read_questions
from simulator.readers.tables.regulars import by_regulars, with_a_say

_NOUNS = {
    "quantiles": "sets of quantiles",
    "histogram": "histograms",
    "thresholds": "cumulative distributions",
    "list": "cumulative distributions",
}
_NO_EDGES = pd.DataFrame(
    {"question": 0, "lower": 0.0, "upper": 0.0, "beyond_lower": False, "beyond_upper": False}, pd.RangeIndex(0)
)


def _form_note(points: Points) -> str:
    held = "" if points.form == "quantiles" else f", each held as {len(PERCENTILES)} percentiles"
    return f"{points.sheet.name}: {points.is_first.sum():,} numeric forecasts read as {_NOUNS[points.form]}{held}."


def _questions_note(table: pd.DataFrame) -> str:
    counts = {
        "about dates": (table["scale"] == "date").sum(),
        "on a log scale": (table["scale"] == "log").sum(),
        "with both bounds": (table["lower"].notna() & table["upper"].notna()).sum(),
        "with an open bound": (table["open_lower"] | table["open_upper"]).sum(),
    }
    details = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
    return f"{counted(len(table), 'numeric question')}{details}."


def _stated_levels(options: tuple[str, ...]) -> tuple[str, ...] | None:
    """An export lists them, for a question that only a market forecasts."""
    return options if all(0 < number(name) < 1 for name in options) else None


def _by_regulars(people: Sheet | None, all_points: list[Points]) -> Array:
    """Which of the numeric forecasts, by their numbers, are by regulars."""
    is_regular = np.zeros(sum(int(points.is_first.sum()) for points in all_points), bool)
    if people is not None:
        numbers = people["distribution"].to_numpy()[by_regulars(people["forecaster"], people["question"])]
        is_regular[numbers[numbers != NO_DISTRIBUTION]] = True
    return is_regular


class NumericReader:
    """`sheets` have one row for each numeric forecast, and `questions` all the data set's questions."""

    def __init__(self, sheets: Sheets, ids: set[str], hints: Hints, notes: list[str]) -> None:
        self.notes = notes
        sheets = with_decimal_marks(with_numbers_as_dates(sheets, hints))
        check_one_way_of_writing(sheets, ids)
        self.sheets = dict(sheets)
        all_points: list[Points] = []
        about = []
        for table, sheet in sheets.items():
            if table not in ("forecasts", "aggregates"):
                about.append(sheet)
                continue
            count = sum(int(points.is_first.sum()) for points in all_points)
            short = collapsed(sheet, ids, count, hints, notes)
            self.sheets[table] = short.sheet
            about += short.about
            all_points += short.points

        questions = read_questions(about, hints, notes, ids)
        numeric = NumericQuestions(questions[questions["question"].isin(ids)], about, hints)
        numeric.settle_scales(all_points)
        all_points = [placed(points, numeric) for points in all_points]
        self._is_regular = _by_regulars(self.sheets.get("forecasts"), all_points)
        ends = pd.concat([_NO_EDGES, *(outer_edges(points, numeric) for points in all_points)])
        numeric.settle_bounds(ends, with_a_say(ends["question"].to_numpy(), self._is_regular[ends.index]))
        self._ids = numeric.table.index
        self._bounds = Bounds.of(numeric.table)
        self._blocks = [
            block for points in all_points for block in blocks_of(points, numeric.position(points), self._bounds)
        ]
        self._listed_scores = [listed_scores(points, numeric) for points in all_points if points.form == "list"]
        notes += [*map(_form_note, all_points), _questions_note(numeric.table)]

        described = numeric.columns().reindex(questions["question"]).set_axis(questions.index)
        self._is_numeric = described["scale"].notna()
        described["outcome"] = described["outcome"].where(self._is_numeric, questions["outcome"])
        for flag in ("open_lower", "open_upper"):
            described[flag] = described[flag].eq(True)
        self.questions = questions.assign(**described)

    def _with_options(self, options: list) -> pd.DataFrame:
        """The questions, with these options on the numeric ones."""
        given = pd.Series(options, self.questions.index[self._is_numeric], object)
        return self.questions.assign(options=pd.concat([self.questions["options"][~self._is_numeric], given]))

    def as_polled(self) -> pd.DataFrame:
        """While a numeric forecast is one row, it passes for one on two options."""
        return self._with_options([BINARY] * len(self._ids))

    def as_traded(self) -> pd.DataFrame:
        edges = self.questions["edges"][self._is_numeric]
        return self._with_options([bin_names(each) if each else BINARY for each in edges])

    def as_scored(self) -> pd.DataFrame:
        return self._with_options([_stated_levels(options) for options in self.questions["options"][self._is_numeric]])

    def with_quantiles(self, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """Give the numeric forecasts that are left in these tables a row for each level."""
        short = {name: table for name, table in tables.items() if "distribution" in table}
        kept = np.concatenate([[], *(table["distribution"] for table in short.values())])
        is_kept = np.zeros(sum(len(block.forecast) for block in self._blocks), bool)
        is_kept[kept[kept >= 0].astype(int)] = True
        blocks = []
        for block in self._blocks:
            rows = is_kept[block.forecast]
            if rows.any():
                blocks.append(Block(block.forecast[rows], block.question[rows], block.levels, block.values[rows]))
        self._blocks = []
        quantiles = Quantiles(blocks, self._is_regular, self._ids, self._bounds, self.notes)
        if self._listed_scores:
            scores = pd.concat(self._listed_scores)
            for name, table in short.items():
                stated = table.get(BASELINE_SCORE, pd.Series(np.nan, table.index))
                short[name] = table.assign(**{BASELINE_SCORE: stated.fillna(table["distribution"].map(scores))})
        return tables | {name: quantiles.expanded(table) for name, table in short.items()}
