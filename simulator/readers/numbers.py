"""Probabilities and yes/no values, as people type them."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import option
from simulator.readers.sheet import Hints, Sheet, filled, is_blank, per_value

YES = {"1", "yes", "y", "true", "t"}
NO = {"0", "no", "n", "false", "f"}
_NUMBER = re.compile(r"\$?\s*([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)\s*([%¢]?)")
_THOUSANDS = r"\$?\s*[-+]?[1-9]\d{{0,2}}([{mark}'\s]\d{{3}})+([{point}]\d+)?"
# A column whose numbers all lie below this may be a rating scale, or fractions with a slip.
CLEARLY_PERCENT = 10
# How far from 1 a forecast may sum, for each option, before rounding no longer explains it.
ROUNDING = 0.0101
POINT_ESTIMATES = (
    "A point estimate cannot be scored: a forecast of a number or a date needs two quantiles or more (columns such as "
    "p10, p50 and p90, or 'quantile' and 'value'), a histogram or a cumulative distribution."
)


def number(text: str) -> float:
    match = _NUMBER.fullmatch(text)
    return float(match[1].replace(",", ".")) if match else np.nan


def truth_value(text: str) -> bool | None:
    if number(text) in (0, 1):
        return number(text) == 1
    word = text.casefold()
    return word in YES if word in YES | NO else None


def holds_yes_or_no(values: pd.Series) -> bool:
    texts = filled(values)
    return bool(texts) and all(truth_value(text) is not None for text in texts)


def holds_fractions(values: pd.Series) -> bool:
    """Whether a column is numbers from 0 to 1, and not only 0 and 1."""
    found = np.array([number(text) for text in filled(values)])
    return bool(((found >= 0) & (found <= 1)).all() and (found % 1 > 0).any())


def holds_percentages(values: pd.Series) -> bool:
    found = np.array([number(text) for text in filled(values)])
    return bool(((found >= 0) & (found <= 100)).all() and (found > CLEARLY_PERCENT).any())


def as_fractions(values: pd.Series) -> Array:
    """A first look at a column's probabilities, before its scale has been checked."""
    found = per_value(values, number, float)
    return found / 100 if (found > 1).any() else found


def numbers_by_column(cells: pd.DataFrame) -> Array:
    """A row for each column, with NaN where a cell is no number."""
    return np.array([per_value(column, number, float) for _, column in cells.items()])


def sum_to_one(columns: pd.DataFrame) -> bool:
    """Whether several columns sum to 1, or to 100, on each of several rows."""
    if min(columns.shape) < 2:
        return False
    totals = np.nansum(numbers_by_column(columns), axis=0)
    return any(np.allclose(totals, whole, rtol=0.011) for whole in (1, 100))


def flags(sheet: Sheet, role: str) -> Array:
    """A yes/no column; blank is no."""
    if role not in sheet:
        return np.zeros(len(sheet), bool)
    values = per_value(sheet[role], truth_value, float)
    sheet.check(np.isnan(values) & ~is_blank(sheet[role]), role, "{} is neither yes nor no.")
    return values == 1


def numbers(sheet: Sheet, role: str, read: Callable[[str], float] = number) -> Array:
    values = per_value(sheet[role], read, float)
    sheet.check(
        np.isnan(values) & ~is_blank(sheet[role]), role, "{} is not a number. Mend it, or leave the cell blank."
    )
    return values


def amounts(sheet: Sheet, role: str) -> Array:
    """Numbers that may run into thousands. "1,500" is 1500, unless the sheet writes decimal commas."""
    english = re.compile(_THOUSANDS.format(mark=",", point="."))
    continental = re.compile(_THOUSANDS.format(mark=".", point=","))

    def shows_decimal_comma(other: str) -> bool:
        return any("," in text and not english.fullmatch(text) for text in filled(sheet[other]))

    has_decimal_commas = any(map(shows_decimal_comma, (role, "price", "probability")))
    if has_decimal_commas and not shows_decimal_comma(role):
        either = per_value(sheet[role], lambda text: "," in text, bool)
        sheet.check(either, role, "{} could have a decimal comma or a thousands separator. Write it like 1500 or 1,5.")
    grouped = continental if has_decimal_commas else english
    marks = r"[.'\s]" if has_decimal_commas else r"[,'\s]"

    def read(text: str) -> float:
        return number(re.sub(marks, "", text) if grouped.fullmatch(text) else text)

    return numbers(sheet, role, read)


def _in_percent(sheet: Sheet, role: str, values: Array, marked: Array) -> bool:
    """The scale belongs to the column, not to the cell."""
    bare = np.where(marked, np.nan, values)
    above = bare > 1
    fractional = (bare > 0) & (bare < 1)
    as_percent = option("scale", "percent")
    mend = f"Mend it. Only if every number in the column is a percentage, so that 0.5 is 0.5%, pass {as_percent}."
    if sheet.roles.get(role) in sheet.extras.values():
        # That option would change the forecasts' scale too.
        mend = "Mend it, or write percentages with their sign, as in 5%."
    if not above.any():
        if role in sheet.in_percent:
            problem = f"{{}} could be a fraction or a percentage. Pass {option('scale', 'fraction')} or {as_percent}."
            sheet.check(fractional, role, problem)
        return bool(role in sheet.in_percent or marked.any()) and not fractional.any()
    small = bare[above].max() <= CLEARLY_PERCENT and role not in sheet.in_percent and not marked.any()
    if fractional.sum() >= above.sum() or small:
        sheet.fail(above, role, f"{{}} is above 1, but the column looks like fractions. {mend}")
    # Half a percent is believable only where other percentages have decimals too.
    if fractional.sum() > 0.1 * above.sum() or (bare[above] % 1 == 0).all():
        sheet.check(fractional, role, f"{{}} looks like a fraction among percentages. {mend}")
    return True


def seems_percent(sheet: Sheet, role: str) -> bool:
    """Whether a column's header, or most of its numbers, say percent. A subset of its rows may no longer show it."""
    return "%" in sheet.roles[role] or bool((per_value(sheet[role], number, float) > CLEARLY_PERCENT).mean() > 0.3)


def probabilities(sheet: Sheet, role: str, hints: Hints, percent: bool | None = None) -> tuple[Array, bool]:
    """Values from 0 to 1, NaN where blank, and whether bare numbers were percentages."""
    values = numbers(sheet, role)
    marked = per_value(sheet[role], lambda text: text.endswith(("%", "¢")), bool)
    if percent is None:
        percent = hints.scale == "percent" if hints.scale else _in_percent(sheet, role, values, marked)
    values = np.where(marked | percent, (values / 100).round(15), values)
    problem = "{} is not a probability: it lies outside 0 to 1, or 0% to 100%."
    is_outside = (values < 0) | (values > 1)
    if role == "probability" and is_outside.sum() > len(values) / 2:
        problem += f" {POINT_ESTIMATES}"
    sheet.check(is_outside, role, problem)
    return values, percent
