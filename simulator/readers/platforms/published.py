"""What the readers of published formats, such as GJP's and Metaculus's, have in common."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError, listing, option
from simulator.readers.dates import times
from simulator.readers.formats.files import read_sheet
from simulator.readers.numbers import flags, number
from simulator.readers.roles import plain
from simulator.readers.sheet import Hints, Sheet, Sheets, folded, is_blank, is_nameless, relabel
from simulator.readers.source import RawSource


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


def cells_of(sheet: Sheet, *headers: str) -> pd.Series:
    """The first of these columns that the sheet has. Blank if this version of the download has none."""
    found = next(filter(None, map(sheet.find, headers)), None)
    return sheet.cells[found] if found else pd.Series("", sheet.cells.index, "category")


def texts(sheet: Sheet, *headers: str) -> pd.Series:
    """As `cells_of`, as plain text that is empty where blank."""
    cells = cells_of(sheet, *headers)
    return cells.astype(str).mask(is_blank(cells), "")


def labels(sheet: Sheet, *headers: str) -> pd.Series:
    """As `texts`, for the names of options, where None is a name like any other."""
    cells = cells_of(sheet, *headers).astype(str)
    return cells.mask(is_blank(cells) & (cells.str.lower() != "none"), "")


def codes(sheet: Sheet, *headers: str) -> pd.Series:
    """As `texts`, for ids that are whole numbers."""
    return relabel(texts(sheet, *headers), _as_code).astype(str)


def is_true(sheet: Sheet, *headers: str) -> Array:
    return flags(with_roles(sheet, flag=headers), "flag")


def with_roles(sheet: Sheet, **headers: str | tuple[str, ...]) -> Sheet:
    """Give each role the first of its headers that the sheet has."""
    roles = dict(sheet.roles)
    for role, choices in headers.items():
        found = next(filter(None, map(sheet.find, [choices] if isinstance(choices, str) else choices)), None)
        if found:
            roles[role] = found
    return replace(sheet, roles=roles, lenient=True)


def moments(sheet: Sheet, hints: Hints, *headers: str) -> pd.Series:
    """A column's times. One beyond the supported years stands for never, and is blank."""
    view = with_roles(sheet.without("deadline"), deadline=headers)
    return pd.Series(times(view, "deadline", hints), sheet.cells.index)


def time_texts(times: pd.Series, unit: Literal["D", "us"] = "us") -> pd.Series:
    """Times as a column of a sheet."""
    place, distinct = pd.factorize(times, use_na_sentinel=False)
    written = np.datetime_as_string(distinct.to_numpy().astype(f"datetime64[{unit}]"))
    return pd.Series(np.where(written == "NaT", "", written)[place], times.index)


def in_order(sheet: Sheet, *keys: Array | pd.Series) -> Sheet:
    """Sorted by the first key, then by the next. Rows that tie keep their order."""
    order = np.lexsort([np.asarray(key) for key in reversed(keys)])
    return replace(sheet, cells=sheet.cells.iloc[order])


def stacked(sheets: list[Sheet]) -> Sheet:
    """Several files' rows as one sheet. A row's label says which file it is from."""
    if len(sheets) == 1:
        return sheets[0]
    headers: dict[str, str] = {}
    for sheet in sheets:
        for header in sheet.cells:
            headers.setdefault(plain(header) or header, header)
    columns = {
        header: union_categoricals([relabel(cells_of(sheet, header), str) for sheet in sheets])
        for header in headers.values()
    }
    first, *others = (
        sheet.cells.index.astype(str) + f" of {PurePath(*PurePath(sheet.name).parts[-2:])}" for sheet in sheets
    )
    files = dict.fromkeys(sheet.name for sheet in sheets)
    return Sheet(listing(files, 1), pd.DataFrame(columns).set_axis(first.append(others)))


def readable_names(ids: pd.Series, usernames: pd.Series) -> pd.Series:
    """For each row, its person's latest username. The id is added where that alone would not tell them apart."""
    ids = ids.astype(str)
    by_id = usernames.astype(str).groupby(ids.to_numpy()).last()
    is_shared = by_id.map(folded).duplicated(keep=False)
    shown = by_id.mask(is_shared, by_id + " (" + by_id.index + ")").mask(is_nameless(by_id), by_id.index.to_series())
    return ids.map(shown)
