"""What the readers of published formats, such as GJP's and Metaculus's, have in common."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.errors import InputError, listing
from simulator.io.reading.formats.files import read_sheet
from simulator.io.reading.numbers import number
from simulator.io.reading.sheet import Hints, Sheet, Sheets, relabel
from simulator.io.reading.source import RawSource
from simulator.spelling import option


def has_columns(sheet: Sheet, headers: Iterable[str]) -> bool:
    return all(sheet.find(header) for header in headers)


def require_columns(sheet: Sheet, headers: Iterable[str], publisher: str) -> None:
    if missing := [header for header in headers if not sheet.find(header)]:
        raise InputError(f"{sheet.name} lacks {publisher}'s columns {listing(missing)}.")


def _as_code(text: str) -> str:
    """A file that has been through pandas or a spreadsheet may have 12.0 or 1E+05 for an id."""
    is_plain = text.isascii() and text.isdigit()
    if is_plain or not number(text).is_integer():
        return text
    return str(int(number(text)))


def select(sheet: Sheet, headers: Iterable[str], codes: Iterable[str] = ()) -> Sheet:
    """Those of these columns that the sheet has, under these spellings. `codes` are those with whole-number ids."""
    found = {header: sheet.find(header) for header in headers}
    cells = {header: sheet.cells[column] for header, column in found.items() if column}
    cells |= {header: relabel(cells[header], _as_code) for header in codes if header in cells}
    return Sheet(sheet.name, pd.DataFrame(cells))


def leave_out(sheet: Sheet, rows: Array | pd.Series, reason: str, notes: list[str]) -> Sheet:
    rows = np.asarray(rows, bool)
    if rows.any():
        notes.append(f"{sheet.name}: {rows.sum():,} rows left out: {reason}.")
    return sheet.keep(~rows)


def closing_times(closed: pd.Series, opened: pd.Series) -> pd.Series:
    """Closes that are exact moments, and never before the opening. A midnight without a zone would be a whole day."""
    return closed.mask(closed < opened, opened).dt.tz_localize("UTC")


def refuse_tables(source: RawSource, taken: Iterable[str], reason: str) -> None:
    """Stop at a table given beside the source that its reader has no use for."""
    unused = sorted(source.beside.keys() - set(taken))
    if unused:
        raise InputError(f"{source} {reason}. Leave out {option(unused[0])}.")


def forecasters_sheet(source: RawSource, hints: Hints) -> Sheets:
    """The user's own table of forecasters, if there is one."""
    given = source.forecasters().items()
    return {table: read_sheet(file, table, hints).recognised(table, hints) for table, file in given}
