"""Dates and times in their usual spellings. Those with a zone are converted to UTC."""

import re
import warnings
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from dateutil import parser

from simulator._utils.arrays import Array
from simulator._utils.errors import column_option, option
from simulator.data.columns import DATES, TIME
from simulator.readers.sheet import BLANKS, Hints, Sheet, distinct_values, filled, is_blank, per_value

_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_HOURS |= {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
_ZONES = {name: 3600 * hours for name, hours in _HOURS.items()}
_NUMERIC = re.compile(r"(\d\d?)([/.-])(\d\d?)\2\d{2,4}\b")
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_UNIX_SINCE_1973 = r"\d{9,10}(?:\.\d+)?|\d{12,13}(?:\.0+)?"
# Some markets close in the year 3000 or later. Fourteen digits that start with 19 or 20 are a date and a time.
_UNIX_FAR = r"(?:1[0-8]|2[1-9]|[3-9]\d)\d{12}|\d{15}"
EARLIEST, LATEST = np.array(["1900", "2200"], TIME)
# How many of a column's values are tried, to tell whether it holds dates.
SAMPLE = 20


def _day_first(sheet: Sheet, role: str, hints: Hints) -> bool:
    """Whether 1/2/24 is in February. Any date in the sheet can settle it."""
    if hints.dates:
        return hints.dates == "day-first"

    def reading(text: str) -> str:
        match = _NUMERIC.match(text)
        if not match or int(match[1]) == int(match[3]):
            return ""
        if int(match[1]) > 12:
            return "day"
        if int(match[3]) > 12:
            return "month"
        return "dots" if match[2] == "." else "either"

    either_option = f"{option('dates', 'day-first')} or {option('dates', 'month-first')}"
    short = per_value(sheet[role], lambda text: bool(re.match(r"\d\d-\d\d-\d\d\b", text)), bool)
    problem = f"{{}} could have the year first or last. If first, write it in full. If last, pass {either_option}."
    sheet.check(short, role, problem)
    readings = {other: per_value(sheet[other], reading) for other in {role, "time", *DATES} if other in sheet}
    found = {each for values in readings.values() for each in pd.unique(values)}
    if {"day", "month"} <= found:
        sheet.check(
            readings[role] == "day",
            role,
            "{} has the day first, but other dates have the month first. Write them one way.",
        )
    if not found & {"day", "month"}:
        problem = f"{{}} could have the day or the month first. Pass {either_option}."
        sheet.check(readings[role] == "either", role, problem)
    return "month" not in found


def _start_with_iso_date(texts: Array) -> Array:
    characters = texts.astype("U10").view("U1").reshape(-1, 10)
    has_dashes = (characters[:, [4, 7]] == "-").all(axis=1)
    return has_dashes & np.strings.isdigit(characters[:, [0, 9]]).all(axis=1)


def _from_unix(texts: Array) -> Array:
    """Seconds or milliseconds since 1970."""
    counts = texts.astype(float)
    microseconds = counts * np.where(counts > 1e11, 1e3, 1e6)
    return microseconds.round().astype(int).astype(TIME)


def _parse(text: str, day_first: bool) -> datetime | None:
    if text.casefold() in BLANKS:
        return None
    if re.fullmatch(r"[345]\d{4}([.,]\d+)?", text):  # a spreadsheet's serial number, from 1982 to 2064
        return datetime(1899, 12, 30) + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    # dateutil takes GMT+2 in the POSIX sense, two hours behind; people mean ahead.
    text = re.sub(r"\b(GMT|UTC)(?=[-+]\d)", "", text.upper())
    day_first = day_first and bool(_NUMERIC.match(text))
    try:
        with warnings.catch_warnings(action="error"):
            one, other = (
                parser.parse(text, default=default, dayfirst=day_first, tzinfos=_ZONES)
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            )
    except (ValueError, OverflowError, Warning):
        return None
    # Two defaults give two answers if the year, the month or the day is missing.
    if one != other:
        return None
    return one.astimezone(UTC).replace(tzinfo=None) if one.tzinfo else one


def holds_dates(values: pd.Series) -> bool:
    """Whether a column holds dates. Bare numbers other than 20240630 count only under a header that says so."""
    texts = filled(values)[:SAMPLE]
    header_says_so = re.search(r"time|date|day|created|epoch|^ts?$", str(values.name), re.IGNORECASE)
    bare = [text for text in texts if re.fullmatch(r"\d+([.,]\d+)?", text) and not _COMPACT.fullmatch(text)]
    if bare and not header_says_so:
        return False
    return bool(texts) and all(re.fullmatch(_UNIX_SINCE_1973, text) or _parse(text, day_first=False) for text in texts)


def _mend_of_date(sheet: Sheet, role: str) -> str:
    """Declining the role is no mend while another column may have it."""
    others = [column for column in sheet.ignored if holds_dates(sheet.cells[column])]
    if role == "time" and all(text.isdigit() and len(text) < 4 for text in filled(sheet[role])):
        return f"If these are rounds, pass {column_option('round', sheet.roles[role])} instead."
    if others and not holds_dates(sheet[role]):
        return f"If the dates in '{others[0]}' are meant, pass {column_option(role, others[0])}."
    return f"If the column is about something else, pass {column_option(role, 'none')}."


def _parsed(sheet: Sheet, role: str, hints: Hints) -> tuple[Array, Array]:
    """The times, and which cells hold something else."""
    codes, distinct = distinct_values(sheet[role])
    is_iso = _start_with_iso_date(distinct)
    moments = pd.to_datetime(distinct[is_iso], format="ISO8601", utc=True, errors="coerce", cache=False)
    parsed = np.full(len(distinct), "NaT", TIME)
    parsed[is_iso] = moments.tz_localize(None).to_numpy(TIME)
    rest = np.isnat(parsed)
    is_unix = rest.copy()
    is_unix[rest] = pd.Series(distinct[rest], dtype="str").str.fullmatch(f"(?:{_UNIX_SINCE_1973}|{_UNIX_FAR})")
    parsed[is_unix] = _from_unix(distinct[is_unix])
    rest &= ~is_unix
    rest[rest] = ~is_blank(pd.Series(distinct[rest], dtype=object))
    if rest.any():
        day_first = _day_first(sheet, role, hints)
        parsed[rest] = np.array([_parse(text, day_first) for text in distinct[rest]], TIME)
    return parsed[codes], (rest & np.isnat(parsed))[codes]


def any_times(sheet: Sheet, role: str, hints: Hints) -> Array:
    """NaT where a cell holds no date. A forecast of a date may lie in any year."""
    return _parsed(sheet, role, hints)[0]


def times(sheet: Sheet, role: str, hints: Hints) -> Array:
    """NaT where blank. So is a deadline beyond the supported years, which stands for none."""
    values, unread = _parsed(sheet, role, hints)
    if unread.any():
        sheet.fail(unread, role, f"{{}} is not a date. Write it like 2024-06-30 14:00. {_mend_of_date(sheet, role)}")
    if role == "deadline":
        values[values >= LATEST] = np.datetime64("NaT", "us")
    sheet.check((values < EARLIEST) | (values >= LATEST), role, "{} is not a date from 1900 to 2199. Mend it.")
    return values


def end_of_day(values: Array, texts: pd.Series) -> Array:
    """A closing date without a time of day includes that whole day."""
    midnight = values == values.astype("datetime64[D]")
    has_clock = per_value(texts, lambda text: ":" in text, bool)
    has_zone = per_value(texts, lambda text: bool(re.search(r":\d\d(\.\d+)? ?(Z|UTC|GMT|[-+]\d[\d:]*)$", text)), bool)
    # Spreadsheets store a date as its midnight, but never with a zone.
    all_midnights = (midnight | np.isnat(values)).all()
    dates_only = ~has_clock | (all_midnights & ~has_zone)
    return np.where(midnight & dates_only, values + np.timedelta64(86_400_000 - 1, "ms"), values)
