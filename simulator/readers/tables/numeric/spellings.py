"""Values that read as numbers, though they were written as dates or in different ways on one question."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator.readers.dates import any_times
from simulator.readers.quantities import FORECAST_QUANTITIES, QUANTITIES, searchable, typed_numbers
from simulator.readers.sheet import Hints, Sheet, Sheets, is_blank, per_value
from simulator.readers.tables.numeric.forms import is_among, numeric_rows, scale_named

_COMPACT_DATE = r"(19|20|21)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_CURRENCY = "[$€£¥]"
# A percentage that is this many times a bare number is nearer to it as a fraction.
_NEARER_AS_A_FRACTION = 10


def _matches(cells: pd.Series, pattern: str) -> Array:
    places, texts = searchable(cells)
    return texts.str.fullmatch(pattern).to_numpy(bool)[places]


def _columns(sheets: Sheets, roles: tuple[str, ...]) -> list[tuple[Sheet, str]]:
    return [(sheet, role) for sheet in sheets.values() for role in roles if role in sheet]


def _questions_about_dates(sheets: Sheets) -> set[str]:
    """Those whose scale says so, and those with no scale whose forecasts are all written like 20240630."""
    compact: set[str] = set()
    others: set[str] = set()
    for sheet, role in _columns(sheets, FORECAST_QUANTITIES):
        is_compact = _matches(sheet[role], _COMPACT_DATE)
        if is_compact.any():
            compact.update(sheet["question"][is_compact])
            others.update(sheet["question"][numeric_rows(sheet) & ~is_compact & ~is_blank(sheet[role])])
    stated: set[str] = set()
    for sheet, role in _columns(sheets, ("scale",)):
        scales = per_value(sheet[role], scale_named)
        stated.update(sheet["question"][scales == "date"])
        others.update(sheet["question"][pd.notna(scales)])
    return stated | (compact - others)


def _with_iso_dates(sheet: Sheet, role: str, dated: set[str], hints: Hints) -> Sheet:
    rows = is_among(sheet["question"], dated) & _matches(sheet[role], r"[\d.,]+")
    if not rows.any():
        return sheet
    texts = sheet[role].to_numpy(object, copy=True)
    moments = any_times(sheet.keep(rows), role, hints)
    texts[rows] = np.where(np.isnat(moments), texts[rows], np.datetime_as_string(moments, "s"))
    return replace(sheet, cells=sheet.cells.assign(**{sheet.roles[role]: pd.Categorical(texts)}))


def with_numbers_as_dates(sheets: Sheets, hints: Hints) -> Sheets:
    """On a question about a date, 20240630 is a date, and so is a spreadsheet's serial number."""
    dated = _questions_about_dates(sheets)
    if not dated:
        return sheets
    rewritten = dict(sheets)
    for table in sheets:
        for role in set(QUANTITIES) & set(sheets[table].roles):
            rewritten[table] = _with_iso_dates(rewritten[table], role, dated, hints)
    return rewritten


def _check_one_currency(columns: list[tuple[Sheet, str]]) -> None:
    first_sign: dict[str, str] = {}
    for sheet, role in columns:
        priced = sheet.keep(_matches(sheet[role], f".*{_CURRENCY}.*"))
        signs = priced[role].astype(str).str.extract(f"({_CURRENCY})")[0]
        expected = [first_sign.setdefault(*pair) for pair in zip(priced["question"], signs, strict=True)]
        priced.check(signs.to_numpy() != expected, role, "{} is in another currency than this question's other values.")


def _sizes(sheet: Sheet, role: str) -> pd.Series:
    """By each row's question."""
    return pd.Series(abs(typed_numbers(sheet, role)), sheet["question"].to_numpy(object))


def _check_no_fraction_among_percentages(columns: list[tuple[Sheet, str]]) -> None:
    with_marks = [(sheet, role, _matches(sheet[role], ".*%")) for sheet, role in columns]
    percentages = [_sizes(sheet.keep(is_marked), role) for sheet, role, is_marked in with_marks if is_marked.any()]
    if not percentages:
        return
    usual = pd.concat(percentages).groupby(level=0).median()
    for sheet, role, is_marked in with_marks:
        bare = sheet.keep(is_among(sheet["question"], set(usual.index)) & ~is_marked)
        sizes = _sizes(bare, role)
        is_fraction = (sizes > 0) & (sizes <= 1) & (_NEARER_AS_A_FRACTION * sizes < usual[sizes.index].to_numpy())
        problem = "{} may be a fraction, beside percentages on the same question. Write it with a percent sign."
        bare.check(is_fraction.to_numpy(), role, problem)


def _check_no_hidden_percentages(sheets: Sheets) -> None:
    """A workbook shows 3% for the number 0.03, which cannot be told from one that was typed so."""
    columns = _columns(sheets, FORECAST_QUANTITIES)
    if not columns or not any(sheet.is_workbook for sheet in sheets.values()):
        return
    forecasts = [_sizes(sheet, role) for sheet, role in columns]
    spans = pd.concat(forecasts).groupby(level=0).agg(["median", "max"])
    for sheet, role in _columns(sheets, ("outcome",)):
        outcome = _sizes(sheet, role)
        usual, largest = spans.reindex(outcome.index).to_numpy().T
        is_percent = (largest <= 1) & (outcome / usual).between(50, 200) & (outcome > _NEARER_AS_A_FRACTION * largest)
        is_fraction = (outcome <= 1) & (usual / outcome).between(50, 200) & (largest <= 100)
        problem = (
            "{} and this question's forecasts differ about a hundredfold, and a cell that shows 3% holds 0.03. "
            "Give them one format or, if they are right, save the sheet as CSV."
        )
        sheet.check((is_percent | is_fraction).to_numpy(), role, problem)


def check_one_way_of_writing(sheets: Sheets, ids: set[str]) -> None:
    """`ids` are those of the numeric questions."""
    numeric = {table: sheet.keep(is_among(sheet["question"], ids)) for table, sheet in sheets.items()}
    columns = _columns(numeric, QUANTITIES)
    _check_one_currency(columns)
    _check_no_fraction_among_percentages(columns)
    _check_no_hidden_percentages(numeric)
