"""What the tables say about numeric questions: their scales, units, bounds and outcomes."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError, column_option, listing
from simulator.data.numeric_questions import SCALES, as_moments
from simulator.readers.quantities import quantities
from simulator.readers.sheet import Hints, Sheet, is_blank, per_value
from simulator.readers.tables.numeric.forms import is_among, scale_named
from simulator.readers.tables.numeric.points import Points, listed_numbers
from simulator.readers.tables.questions import gather, optional_flags, texts_or_none

_BEYOND = re.compile(r"(below|above)([ _](the[ _])?(lower|upper)[ _]bound|[ _]range)?")
_SIDES = {"lower": -1, "upper": 1}


def _scales(sheet: Sheet, role: str) -> Array:
    scales = per_value(sheet[role], scale_named)
    problem = f"{{}} is not one of {listing(SCALES)}. If it is something else, pass {column_option(role, 'none')}."
    sheet.check(pd.isna(scales) & ~is_blank(sheet[role]), role, problem)
    return scales


def _edges(sheet: Sheet, role: str) -> Array:
    texts = texts_or_none(sheet, role)
    is_list = per_value(sheet[role], lambda text: len(listed_numbers(text)) > 1, bool)
    sheet.check(pd.notna(texts) & ~is_list, role, "{} is not a list of edges. Write it like 10|20|30.")
    return texts


def spaced(shares: Array, lower: Array, upper: Array, zero_point: Array) -> Array:
    """The values at these shares of a range: evenly spaced or, from a zero point, in equal ratios."""
    even = lower + (upper - lower) * shares
    ratio = (upper - zero_point) / (lower - zero_point)
    geometric = zero_point + (lower - zero_point) * ratio**shares
    return np.where(shares == 1, upper, np.where(np.isnan(zero_point) | (shares == 0), even, geometric))


def share_of_range(values: Array, lower: Array, upper: Array, zero_point: Array) -> Array:
    """The reverse of `spaced`, within the range. Beyond it, a share is below 0 or above 1."""
    even = (values - lower) / (upper - lower)
    from_zero = (values.clip(lower, upper) - zero_point) / (lower - zero_point)
    geometric = np.log(from_zero) / np.log((upper - zero_point) / (lower - zero_point))
    return np.where(np.isnan(zero_point) | (even < 0) | (even > 1), even, geometric)


class NumericQuestions:
    """`table` has a row for each, by id. `sheets` are the rows that tell of them."""

    def __init__(self, questions: pd.DataFrame, sheets: list[Sheet], hints: Hints) -> None:
        """`questions` has the outcomes as they were written."""
        self.table = questions.set_index("question")[["outcome"]]
        ids = set(self.table.index)
        self.sheets = [sheet.keep(is_among(sheet["question"], ids)) for sheet in sheets]
        self.hints = hints
        # The questions of which some value is a date, and those of which some value is a number.
        self._dated: set[str] = set()
        self._numbered: set[str] = set()

        self._add("scale", _scales, object)
        units = pd.Series(gather(self.sheets, "unit", texts_or_none, str.casefold), dtype=object)
        self.table["unit"] = units.groupby(units.map(str.casefold)).transform("first")
        self._add("edges", _edges, object)
        for role in ("lower", "upper", "zero_point"):
            self._add(role, self._finite_quantities, float)
        for bound in _SIDES:
            self._add(f"open_{bound}", optional_flags, float)
        self._add_outcomes()
        self._check(self.table["lower"] >= self.table["upper"], "upper", "{} is not above the lower bound.")
        is_within = self.table["zero_point"].between(self.table["lower"], self.table["upper"])
        self._check(is_within, "zero_point", "{} lies within the range. A zero point lies outside it.")

    def _add(self, role: str, read: Callable[[Sheet, str], Array], dtype: Any) -> None:
        self.table[role] = pd.Series(gather(self.sheets, role, read), dtype=dtype)

    def _check(self, wrong: pd.Series, role: str, problem: str) -> None:
        """Stop at the row that gives one of these questions its value in `role`."""
        ids = set(self.table.index[wrong])
        if not ids:
            return
        for sheet in self.sheets:
            sheet.check(is_among(sheet["question"], ids) & ~is_blank(sheet[role]), role, problem)
        raise InputError(f"Question {min(ids)}: {problem.replace('{}', f'its {role}')}")

    def _finite_quantities(self, sheet: Sheet, role: str) -> Array:
        values, is_date = quantities(sheet, role, self.hints)
        self._dated.update(sheet["question"][is_date])
        if role != "zero_point":
            self._numbered.update(sheet["question"][np.isfinite(values) & ~is_date])
        return np.where(np.isfinite(values), values, np.nan)

    def _outcomes(self, sheet: Sheet, role: str) -> Array:
        """Infinite where it is known only to lie beyond a bound."""
        is_settled = is_among(sheet["question"], set(self.table["outcome"].dropna().index))
        beyond = [_BEYOND.fullmatch(text.casefold()) for text in sheet[role]]
        side = np.array([match[1] if match else "" for match in beyond], object)
        is_stated = is_settled & (side == "")
        values = np.full(len(sheet), np.nan)
        values[is_stated] = self._finite_quantities(sheet.keep(is_stated), role)
        values[is_settled & (side == "below")] = -np.inf
        values[is_settled & (side == "above")] = np.inf
        return values

    def _add_outcomes(self) -> None:
        self.table["quantity"] = pd.Series(gather(self.sheets, "outcome", self._outcomes), dtype=float)
        is_unread = self.table["outcome"].notna() & self.table["quantity"].isna()
        self._check(is_unread, "outcome", "{} is no finite number. Write 'below' or 'above' if it is beyond a bound.")

    def position(self, points: Points) -> Array:
        """Which of these questions each forecast is on."""
        ids = points.sheet["question"].array.take(points.row[points.is_first])
        return self.table.index.get_indexer(ids.categories)[ids.codes]

    def settle_scales(self, all_points: list[Points]) -> None:
        """Dates make a scale of dates. A zero point makes a log scale, if that is the nearer to its spacing."""
        table = self.table
        valued = [points for points in all_points if points.form != "list"]
        for points in valued:
            self._dated.update(points.sheet["question"].iloc[points.row[points.is_date]].unique())
        is_date = table.index.isin(self._dated) | (table["scale"] == "date")
        problem = "{} is a number, but this question is about a date. Write it like 2024-06-30."
        for points in valued:
            points.check(
                np.repeat(is_date.to_numpy()[self.position(points)], points.lengths) & ~points.is_date, problem
            )
        mixed = is_date & table.index.isin(self._numbered)
        if mixed.any():
            raise InputError(
                f"The outcome and bounds of {listing(table.index[mixed], 5)} must be dates, as others are."
            )
        self._check(is_date & (table["scale"] == "log"), "scale", "{} cannot be the scale of a date.")

        lower, upper, zero_point = table[["lower", "upper", "zero_point"]].to_numpy().T
        middle = spaced(np.array(0.5), lower, upper, zero_point)
        geometric_middle = np.sqrt(np.where(lower > 0, lower * upper, np.nan))
        is_nearer_log = abs(middle - geometric_middle) < abs(middle - (lower + upper) / 2)
        implied = pd.Series(np.where(is_nearer_log, "log", "linear"), table.index)
        table["scale"] = table["scale"].fillna(implied).mask(is_date, "date")
        table["zero_point"] = table["zero_point"].mask((table["scale"] == "log") & table["zero_point"].isna(), 0)

    def settle_bounds(self, ends: pd.DataFrame, has_a_say: Array) -> None:
        """`ends` has each forecast's question, outer edges, and whether it gives a chance beyond each.

        Edges that all of a question's forecasts with a say share are its bounds, unless it states others.
        """
        table = self.table
        ids = table.index[ends["question"]]
        for bound, side in _SIDES.items():
            edges = ends[bound][has_a_say].groupby(ids[has_a_say])
            is_shared = (edges.nunique(dropna=False) == 1).reindex(table.index, fill_value=False)
            shared = edges.first().reindex(table.index).where(is_shared)
            is_past_other = side * shared <= side * table["upper" if bound == "lower" else "lower"]
            table[bound] = table[bound].fillna(shared.mask(is_past_other))
            stays_within = side * ends[bound] <= side * shared[ids].to_numpy()
            may_pass = ends[f"beyond_{bound}"] | ~stays_within
            has_chance_beyond = may_pass.groupby(ids).any().reindex(table.index, fill_value=False)
            is_passed = side * table["quantity"] > side * table[bound]
            seems_open = (table[bound] == shared) & (has_chance_beyond | is_passed)
            seems_open |= table["quantity"] == side * np.inf
            table[f"open_{bound}"] = table[f"open_{bound}"].fillna(seems_open.astype(float)) == 1

            problem = (
                f"{{}} lies beyond the closed {bound} bound. Mend it, or add a column 'open_{bound}' that says yes."
            )
            self._check(is_passed & ~table[f"open_{bound}"], "outcome", problem)
            is_unbounded = (table["quantity"] == side * np.inf) & table[bound].isna() & table["edges"].isna()
            self._check(is_unbounded, "outcome", f"{{}} needs the question's bound, in a column '{bound}'.")
        is_not_positive = (table["scale"] == "log") & np.isfinite(table["quantity"]) & (table["quantity"] <= 0)
        self._check(is_not_positive, "outcome", "{} must be above 0, as the scale is logarithmic.")

    def columns(self) -> pd.DataFrame:
        """As a tournament's table of questions has them."""
        table = self.table
        outcomes = [_outcome_text(*pair) for pair in zip(table["quantity"], table["scale"], strict=True)]
        edges = [tuple(listed_numbers(text)) if pd.notna(text) else None for text in table["edges"]]
        described = table.assign(outcome=pd.Series(outcomes, table.index, object), edges=edges)
        return described.drop(columns=["quantity", "zero_point"])


def _outcome_text(quantity: float, scale: str) -> str | None:
    if np.isnan(quantity):
        return None
    if np.isinf(quantity):
        return "above" if quantity > 0 else "below"
    if scale == "date":
        return as_moments(quantity).isoformat().removesuffix("T00:00:00")
    return str(quantity).removesuffix(".0")
