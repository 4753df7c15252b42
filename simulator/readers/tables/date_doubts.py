"""Columns of dates that would be ignored, though they may say when rows were made or when questions were open."""

import pandas as pd

from simulator._utils.errors import InputError, column_option, column_options
from simulator.data.columns import TIME
from simulator.readers.dates import any_times, holds_dates
from simulator.readers.sheet import Hints, Sheet, Sheets, varies_within
from simulator.readers.tables.doubts import describes_people, is_settled, unclaimed

_ENDS = ("closed", "deadline", "resolved")
_MEANINGS = {"opened": "it opened then", "closed": "forecasting ended then", "resolved": "its outcome was known then"}


def _days(sheet: Sheet, column: str, hints: Hints) -> pd.DataFrame:
    """A column's first and median day on each question."""
    times = any_times(sheet.with_role("date", column), "date", hints)
    days = pd.Series(times, sheet.cells.index).dt.floor("D")
    table = days.groupby(sheet["question"].array, observed=True).agg(["min", "median"])
    return table.set_axis(table.index.astype(str))


def _earliest(sheets: Sheets, roles: tuple[str, ...], hints: Hints) -> pd.DataFrame:
    """As `_days`, for whichever column with one of these roles is the earliest."""
    about_questions = [sheet for sheet in sheets.values() if "question" in sheet]
    days = [_days(sheet, sheet.roles[role], hints) for sheet in about_questions for role in roles if role in sheet]
    none = pd.DataFrame(columns=["min", "median"], dtype=TIME)
    return pd.concat([none, *days]).groupby(level=0).min()


def _possible_roles(sheets: Sheets, sheet: Sheet, column: str, hints: Hints) -> list[str]:
    """The roles that a date for each question could have, as they are vacant and it fits the forecasts' times."""
    is_declined = any(map(hints.declines, _ENDS))
    ends = [] if is_declined else [role for role in ("closed", "resolved") if not is_settled(sheets, hints, role)]
    lacks_opening = not is_settled(sheets, hints, "opened")
    if not (ends or lacks_opening):
        return []
    day = _days(sheet, column, hints)["min"]
    made = _earliest(sheets, ("time",), hints)
    end = _earliest(sheets, _ENDS, hints)["min"]
    table = pd.concat({"day": day, "first": made["min"], "usual": made["median"], "end": end}, axis=1)
    table = table.dropna(subset=["day", "first"])

    roles = []
    if lacks_opening and (table["day"] <= table["usual"]).mean() >= 0.5:
        roles.append("opened")
    ends_sooner = (table["end"].isna() | (table["day"] < table["end"])).any()
    if ends_sooner and (table["day"] >= table["first"]).mean() > 0.5:
        roles += ends[:1]
    return roles


def _lacks_time(sheet: Sheet, hints: Hints) -> bool:
    """A guessed time that is the same throughout each question may be that of its event."""
    if "time" in hints.columns or sheet.was_wide:
        return False
    return "time" not in sheet or not varies_within(sheet["time"], sheet["question"])


def check_dates(sheets: Sheets, table: str, hints: Hints) -> None:
    """Stop at a column of dates that may say when rows were made, or when questions opened or closed."""
    sheet = sheets[table]
    is_timed = any("time" in other and not other.survey and "question" in other for other in sheets.values())
    for column in unclaimed(sheet, hints):
        cells = sheet.cells[column]
        if not holds_dates(cells):
            continue
        if varies_within(cells, sheet["question"]):
            if table != "questions" and _lacks_time(sheet, hints) and not describes_people(sheet, cells):
                raise InputError(
                    f"{sheet.name}: '{column}' holds dates. If they say when each row was made, pass "
                    f"{column_option('time', column)}. To ignore them, pass "
                    f"{column_option('time', sheet.roles.get('time', 'none'))}."
                )
        elif is_timed and (roles := _possible_roles(sheets, sheet, column, hints)):
            readings = " ".join(f"If {_MEANINGS[role]}, pass {column_option(role, column)}." for role in roles)
            raise InputError(
                f"{sheet.name}: '{column}' holds a date for each question. {readings} "
                f"To ignore it, pass {column_options(dict.fromkeys(roles, 'none'))}."
            )
