"""Values of a quantity, as people type them: numbers with any marks, or dates."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator.data.numeric_questions import as_days
from simulator.readers.dates import any_times
from simulator.readers.sheet import BLANKS, Hints, Sheet, Sheets, distinct_values, is_blank

FORECAST_QUANTITIES = ("value", "threshold", "bin_lower", "bin_upper")
QUANTITIES = (*FORECAST_QUANTITIES, "outcome", "lower", "upper")
_WITH_NUMBERS = (*QUANTITIES, "quantile", "cumulative", "probability")
_PLAIN = r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TYPED = re.compile(r"([-+]?)[$€£¥]?\s*([-+]?)([\d.,][\d.,'\u2019\s]*?)([eE][-+]?\d+)?\s*[%$€£¥]?")
_INFINITE = re.compile(r"[-+]?(inf|infinity)", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'\u2019\s])\d{3}(\1\d{3})*|[1-9]\d?(,\d\d)+,\d{3}")
_DOUBTFUL = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class Quantities(NamedTuple):
    """NaN where blank. Dates are days since 1970."""

    values: Array
    is_date: Array


def searchable(cells: pd.Series) -> tuple[Array | slice, pd.Series]:
    """Where each row's text is, among texts that can be searched all at once."""
    if cells.dtype == "str":
        return slice(None), cells
    codes, distinct = distinct_values(cells)
    return codes, pd.Series(distinct, dtype="str")


def _digits(text: str) -> str:
    """A number without its sign, currency or exponent. Empty for anything else."""
    match = _TYPED.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
    return match[3] if match else ""


def _decimal_mark(digits: str) -> str:
    """The mark that these digits show to be the decimal one, if any."""
    marks = re.findall(r"[.,]", digits)
    if not marks or _DOUBTFUL.fullmatch(digits):
        return ""
    if marks.count(marks[-1]) == 1:
        return marks[-1]
    if not _GROUPED.fullmatch(digits):
        return ""
    return "," if marks[-1] == "." else "."


def typed_number(text: str, usual_mark: str = ".") -> float:
    """`usual_mark` is the decimal mark, where the text leaves that open.

    >>> typed_number("$1,200"), typed_number("1,200", ","), typed_number("1.200,5")
    (1200.0, 1.2, 1200.5)
    """
    text = text.replace("\N{MINUS SIGN}", "-").replace("\N{INFINITY}", "inf")
    if _INFINITE.fullmatch(text):
        return float(text)
    match = _TYPED.fullmatch(text)
    if not match:
        return np.nan
    whole, _, fraction = match[3].partition(_decimal_mark(match[3]) or usual_mark)
    if _GROUPED.fullmatch(whole):
        whole = re.sub(r"\D", "", whole)
    try:
        return float(f"{match[1]}{match[2]}{whole}.{fraction}{match[4] or ''}")
    except ValueError:
        return np.nan


def _typed_roles(sheet: Sheet) -> list[str]:
    """Levels that came from headers were written here, and say nothing of the file's marks."""
    return [role for role in _WITH_NUMBERS if role in sheet and not (role == "quantile" and sheet.by_level)]


def _check_none_is_doubtful(sheet: Sheet) -> None:
    """Where commas part the columns, the decimal mark is a point, unless it is in euros. Others go with either."""
    if not sheet.separator:
        return
    signs = "€.*|.*€" if sheet.separator == "," else ".*"
    for role in QUANTITIES:
        places, texts = searchable(sheet[role])
        has_three_digits = texts.str.fullmatch(rf"\D*{_DOUBTFUL.pattern}\D*")
        is_doubtful = (has_three_digits & texts.str.fullmatch(f"(?:{signs})")).to_numpy(bool)
        problem = (
            "{} could have decimals or thousands, and no other number says which. Give one number a fourth decimal, "
            "or take out the separators of thousands."
        )
        sheet.check(is_doubtful[places], role, problem)


def with_decimal_marks(sheets: Sheets) -> Sheets:
    """Whether 1,200 is over a thousand depends on how the data set writes its other numbers."""
    columns = [searchable(sheet[role])[1] for sheet in sheets.values() for role in _typed_roles(sheet)]

    def is_shown(mark: str) -> bool:
        punctuated = (text for texts in columns for text in texts[texts.str.contains("[.,]")])
        return any(_decimal_mark(_digits(text)) == mark for text in punctuated)

    has_commas = any(texts.str.contains(",", regex=False).any() for texts in columns)
    if has_commas and is_shown(","):
        marks = ".," if is_shown(".") else ","
        return {table: replace(sheet, decimal_marks=marks) for table, sheet in sheets.items()}
    if not is_shown("."):
        for sheet in sheets.values():
            _check_none_is_doubtful(sheet)
    return sheets


def typed_numbers(sheet: Sheet, role: str) -> Array:
    """NaN where a cell is no number."""
    places, texts = searchable(sheet[role])
    is_plain = texts.str.fullmatch(_PLAIN).to_numpy(bool) & (sheet.decimal_marks == ".")
    values = np.full(len(texts), np.nan)
    values[is_plain] = texts[is_plain].astype("float64[pyarrow]").to_numpy(float)
    codes, others = pd.factorize(texts[~is_plain])
    values[~is_plain] = np.array([typed_number(text, sheet.decimal_marks[0]) for text in others])[codes]
    if len(sheet.decimal_marks) > 1:
        is_doubtful = np.array([bool(_DOUBTFUL.fullmatch(_digits(text))) for text in texts], bool)
        problem = "{} could have decimals or thousands, as other numbers have both kinds of decimal mark. Use one kind."
        sheet.check(is_doubtful[places], role, problem)
    return values[places]


def quantities(sheet: Sheet, role: str, hints: Hints) -> Quantities:
    """Whatever is not a number must be a date."""
    values = typed_numbers(sheet, role)
    is_date = np.isnan(values)
    is_date[is_date] = ~is_blank(sheet[role][is_date])
    if is_date.any():
        dated = sheet.keep(is_date)
        moments = any_times(dated, role, hints)
        problem = "{} is neither a number nor a date. Write it like 1200.5 or 2024-06-30, with no unit."
        dated.check(np.isnat(moments), role, problem)
        values[is_date] = as_days(pd.Series(moments))
    return Quantities(values, is_date)


def is_quantity(text: str) -> bool:
    """A first look at whether a cell is a number or an ISO date."""
    return text.casefold() not in BLANKS and (np.isfinite(typed_number(text)) or bool(re.match(r"\d{4}-\d\d-", text)))
