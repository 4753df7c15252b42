"""Times under an unusual name, or spread over several columns."""

import re
from dataclasses import replace

import pandas as pd

from simulator.readers.dates import SAMPLE, holds_dates
from simulator.readers.roles import plain, words
from simulator.readers.sheet import Hints, Sheet, filled, is_blank, varies_within

# These name the time only where they hold dates: a day may also be a number or a weekday.
_TIME_IF_DATES = {"day", "asof", "when"}
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)? ?([AP]M)? ?([A-Z]{1,4}|[-+]\d[\d:]*)?", re.IGNORECASE)


def _holds_clock_times(cells: pd.Series) -> bool:
    # The first rows settle it for nearly every column, which spares a look at the rest.
    if not all(map(_CLOCK.fullmatch, filled(cells.head(SAMPLE)))):
        return False
    return not is_blank(cells).all() and all(_CLOCK.fullmatch(text) for text in filled(cells))


def _with_time(sheet: Sheet, column: str, texts: pd.Series) -> Sheet:
    cells = sheet.cells.assign(**{column: texts.astype("category")})
    return replace(sheet, cells=cells).with_role("time", column)


def _from_year_month_day(sheet: Sheet, chosen: str | None) -> Sheet:
    """A date in three columns. One that is the same throughout a question is of its event, unless it was chosen."""
    year, month, day = (sheet.find(part) for part in ("year", "month", "day"))
    if not (year and month and day):
        return sheet
    if not (sheet.roles.get("time") == day or ("time" not in sheet and chosen is None and day in sheet.ignored)):
        return sheet
    parts = sheet.cells[[year, month, day]].astype(str)
    dates = parts[year] + "-" + parts[month].str.zfill(2) + "-" + parts[day].str.zfill(2)
    dates = dates.mask(is_blank(parts[day]), "")
    is_of_rows = "question" in sheet and varies_within(dates, sheet["question"])
    if holds_dates(dates) and (chosen or is_of_rows):
        return _with_time(sheet, day, dates)
    return sheet


def _with_clock(sheet: Sheet) -> Sheet:
    """A date in one column and its time of day in another, of which either has the role."""
    own = sheet.roles["time"]
    if own == "(time)":
        return sheet
    if _holds_clock_times(sheet["time"]):
        named_so = [column for column in sheet.ignored if words(column) & {"date", "day"}]
        days = [column for column in named_so if holds_dates(sheet.cells[column])]
        clocks = [own]
    else:
        days = [own]
        clocks = [column for column in sheet.ignored if plain(column) == "time"]
    if len(days) != 1 or not clocks or not _holds_clock_times(sheet.cells[clocks[0]]):
        return sheet
    # Spreadsheets store a date as its midnight.
    day = sheet.cells[days[0]].astype(str).str.replace(r"[T ]00:00(:00)?$", "", regex=True)
    if day.str.contains(":").any():
        return sheet
    clock = sheet.cells[clocks[0]].astype(str)
    moments = (day + " " + clock).mask(is_blank(day) | is_blank(clock), day)
    without_clock = replace(sheet, cells=sheet.cells.drop(columns=clocks[0]))
    return _with_time(without_clock, days[0], moments)


def with_times(sheet: Sheet, hints: Hints) -> Sheet:
    """The sheet with its times, if it has any, in the one column that has the role."""
    chosen = hints.columns.get("time")
    if "time" not in sheet and chosen is None:
        for column in sheet.ignored:
            if plain(column) in _TIME_IF_DATES and holds_dates(sheet.cells[column]):
                return _with_clock(sheet.with_role("time", column))
    sheet = _from_year_month_day(sheet, chosen)
    return _with_clock(sheet) if "time" in sheet else sheet
