"""Telling a survey without names, whose rows are people, from a table whose rows are moments."""

import re

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError, column_option, column_options, listing
from simulator.readers.dates import any_times, holds_dates
from simulator.readers.numbers import numbers_by_column, sum_to_one
from simulator.readers.roles import TIME_WORDS, plain
from simulator.readers.sheet import Hints, Sheet, filled
from simulator.readers.tables.shapes import ALL

# Forms call their column Timestamp or Submitted, and none writes Unix time.
_NO_FORMS_NAME = {"date", "time", "datetime", "day", "t", "ts", "asof"}
_FIRST_ROWS = 200
_SHUFFLES = 200


def _keeps_to_a_clock(times: pd.Series) -> bool:
    """Whether rows come on whole days or hours, or at a steady pace. People answer when they like."""
    rows_each = times.value_counts().sort_index()
    # Several sources may each have a row at every moment.
    usual = rows_each.mode().iloc[0]
    if (rows_each == usual).mean() < 0.9 or len(rows_each) < (2 if usual == 1 else 3):
        return False
    seconds = np.diff(rows_each.index) / np.timedelta64(1, "s")
    if len(seconds) == 1:
        return bool(seconds[0] % 86_400 == 0)
    is_steady = np.isclose(seconds, np.median(seconds), rtol=0.02).mean() >= 0.75
    return bool(is_steady or (seconds % 3600 == 0).all())


def _roughness(values: Array) -> float:
    return float(np.square(np.diff(values, axis=0)).sum())


def _follow_each_other(cells: pd.DataFrame) -> bool:
    """Whether each row is much nearer to the one before than chance allows, as prices are and people are not."""
    values = pd.DataFrame(numbers_by_column(cells.head(_FIRST_ROWS)).T)
    values = values.fillna(values.mean()).fillna(0).to_numpy()
    rng = np.random.default_rng(0)
    by_chance = [_roughness(rng.permutation(values)) for _ in range(_SHUFFLES)]
    return bool(_roughness(values) < min(np.quantile(by_chance, 0.05), np.mean(by_chance) / 2))


def _columns_of_moments(sheet: Sheet) -> list[str]:
    """The column of times or dates or, with none, any such as `week`, or `month` and `day`."""
    if "time" in sheet:
        return [sheet.roles["time"]]
    dated = [column for column in sheet.cells if holds_dates(sheet.cells[column])]
    return dated[:1] or [column for column in sheet.cells if plain(column) in TIME_WORDS | _NO_FORMS_NAME]


def _may_be_moments(sheet: Sheet, columns: list[str], answers: list[str]) -> bool:
    one_row_each = len(sheet) > 1 and sheet.cells.duplicated(columns).mean() <= 0.1
    labels = sheet.cells[columns[0]]
    if not holds_dates(labels):
        return bool(one_row_each)
    is_unix = re.fullmatch(r"\d{9,}", filled(labels)[0])
    if is_unix or (one_row_each and plain(columns[0]) in _NO_FORMS_NAME):
        return True
    # Here it hardly matters whether the day or the month comes first.
    times = any_times(sheet.with_role("time", columns[0]), "time", Hints(dates="month-first"))
    numbers = sheet.cells[answers]
    return _keeps_to_a_clock(pd.Series(times)) or sum_to_one(numbers) or _follow_each_other(numbers)


def _as_prices(sheet: Sheet, column: str) -> str:
    mend = f"pass {column_options({'price': ALL} if 'time' in sheet else {'price': ALL, 'time': column})}"
    return mend if holds_dates(sheet.cells[column]) else f"write '{column}' as whole dates, and {mend}"


def check_rows_are_no_moments(sheet: Sheet, answers: list[str], hints: Hints, mend: str = "") -> None:
    """Stop at rows that have times and no names, unless only a survey fits.

    `answers` are the columns of forecasts. `mend` says how to read them as series, if they cannot be prices.
    """
    columns = _columns_of_moments(sheet)
    series = [answer for answer in answers if answer not in columns]
    if "forecaster" in hints.columns or not (columns and series and _may_be_moments(sheet, columns, series)):
        return
    raise InputError(
        f"{sheet.name}: a row could be a moment in '{columns[-1]}', or a person. If each column ({listing(series, 5)}) "
        f"follows a question over time, as a price does, {mend or _as_prices(sheet, columns[-1])}. If each row is "
        f"another person, pass {column_option('forecaster', 'none')}."
    )
