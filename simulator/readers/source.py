"""The source that a reader is given: a file, a folder, a frame, or several files that make one table."""

import csv
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError, listing
from simulator.readers.formats import (
    MAX_LINES,
    File,
    NoRowsError,
    Table,
    as_folder,
    certain_tables,
    csv_cells,
    entries,
    from_arrow,
    has_text,
    is_json,
    matching_files,
    open_parquet,
    read_bytes,
    read_nested_sheets,
    read_sheet,
    tables_among,
    unpacked_name,
)
from simulator.readers.roles import EVENTS, TABLES, plain
from simulator.readers.sheet import Hints, Sheet, Sheets, bulk_columns

# All of a hub's kinds of output share its files, and only some are read.
MAX_ROWS = 2 * MAX_LINES
_METACULUS_STEMS = {"forecast_data": "forecasts", "question_data": "questions"}
# The lists that platforms put inside their JSON objects.
_NESTED = ("bets", "answers", "trades", "markets", "events", "history")


class RawSource:
    """A file, a folder or a frame before it is read. However many readers look at it, it is parsed once.

    Attributes
    ----------
    name : str
        The name of the file or folder, without the folders above it. Empty for a frame.
    path : Path or None
        None for a frame.
    columns : list of str
        The headers of its main table. Empty if it has none.
    """

    def __init__(self, given: Path | pd.DataFrame, options: Mapping[str, Any]) -> None:
        self.given = given
        self.hints = Hints.of(options)
        self._parsed: Sheets = {}
        self._unnested: dict[str, list[Sheet]] = {}
        self.path = given if isinstance(given, Path) else None
        self.name = self.path.name if self.path else ""
        self.beside: dict[str, Table] = {table: options[table] for table in TABLES if table in options}

    def __str__(self) -> str:
        return str(self.path or "the table")

    @cached_property
    def folder(self) -> File | None:
        """The folder that it is, or the inside of the zip that it is."""
        if self.path is None or self.path.is_dir():
            return self.path
        return as_folder(self.path)

    def forecasters(self) -> dict[str, Table]:
        """Return the table of forecasters, if one was given, or the folder has one that an option may refer to."""
        if "forecasters" in self.beside:
            return {"forecasters": self.beside["forecasters"]}
        is_wanted = self.hints.extra or self.hints.where
        file = file_of("forecasters", self.folder) if self.folder and is_wanted else None
        return {"forecasters": file} if file else {}

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Its tables and those given beside it, by what they hold. Empty for a folder with no table of events."""
        found: dict[str, Table] = {}
        for table in TABLES:
            file = file_of(table, self.folder) if self.folder and table != "forecasters" else None
            if file:
                found[table] = file
        if found.keys() & set(EVENTS):
            return found | self.beside | self.forecasters()
        if self.path and self.path.is_dir():
            return {}
        return {"forecasts": self.given} | self.beside

    def sheet(self, table: str) -> Sheet:
        """Return one of its `tables` as a sheet."""
        if table not in self._parsed:
            self._parsed[table] = self._read(self.tables[table], table)
        return self._parsed[table]

    def _read(self, given: Table, table: str) -> Sheet:
        files = matching_files(given)
        return _read_together(str(given), files, table, self.hints) if files else read_sheet(given, table, self.hints)

    def _require_tables(self) -> None:
        if not self.tables:
            raise InputError(f"{self} holds no forecasts.csv or prices.csv. Name a file in it.")

    @property
    def sheets(self) -> Sheets:
        """All of its `tables` as sheets."""
        self._require_tables()
        return {table: self.sheet(table) for table in self.tables}

    @cached_property
    def loose_files(self) -> list[File]:
        """The tables in a folder and in the folders just below it, where a download has its own names for them."""
        if self.folder is None:
            return []
        inside = entries(self.folder)
        if set(map(table_named_by, inside)) & set(EVENTS):
            return tables_among([file for file in inside if is_named_table(file)])
        below = [entry for folder in inside if folder.is_dir() for entry in entries(folder)]
        return certain_tables([file for file in (*inside, *below) if file.is_file()])

    def sheets_in(self, table: Table) -> list[Sheet]:
        """Return the sheet of a file or a frame, or the sheets of a JSON file with lists inside its objects."""
        key = str(table) if isinstance(table, str | File) else str(id(table))
        if key not in self._unnested:
            self._unnested[key] = self._read_sheets(table)
        return self._unnested[key]

    def _read_sheets(self, table: Table) -> list[Sheet]:
        if isinstance(table, str | File) and is_json(table) and not matching_files(table):
            return read_nested_sheets(table, _NESTED)
        holds = [name for name, own in self.tables.items() if _is_same(own, table)]
        return [self.sheet_of(table, holds[0] if holds else "forecasts")]

    def sheet_of(self, table: Table, holds: str) -> Sheet:
        """Return a file or a frame as a sheet, without parsing one of its own `tables` again."""
        is_among_tables = holds in self.tables and _is_same(self.tables[holds], table)
        return self.sheet(holds) if is_among_tables else self._read(table, holds)

    def glance(self) -> Iterator[Sheet]:
        """Yield the sheets whose headers may show where it is from: the main one or else any in its files."""
        # A hub has too many files to look into, and is known by this folder's name.
        if self.name == "model-output":
            return
        is_one_json = self.path is not None and self.folder is None and is_json(self.path)
        # A JSON list inside an object may owe its meaning to that object.
        if self.columns and not (is_one_json and len(self.columns) <= 2):
            yield self.main()
            return
        for table in [self.given] if is_one_json else self.loose_files:
            with suppress(InputError):
                yield from self.sheets_in(table)

    @cached_property
    def columns(self) -> list[str]:
        try:
            return list(self.main().cells)
        except InputError:
            # Another reader may know a file that is not a table. If none does, the general one says what is wrong.
            return []

    def main(self) -> Sheet:
        """Return the sheet of its forecasts or, if it has none, of its prices or aggregates."""
        self._require_tables()
        return self.sheet(next(table for table in EVENTS if table in self.tables))

    def table(self) -> pd.DataFrame:
        """Return its main table as text, whatever the file's format. A blank cell is an empty string."""
        return self.main().cells.astype(str)


def table_named_by(file: File) -> str | None:
    """Return the table that a file's name says that it holds: `Forecasts.csv.gz` has the forecasts."""
    stem = unpacked_name(file).stem
    return stem if stem in TABLES else _METACULUS_STEMS.get(stem)


def is_named_table(file: File) -> bool:
    """Return whether a file is named for the table that it holds. A platform calls questions markets."""
    return bool(table_named_by(file)) or unpacked_name(file).stem == "markets"


def _is_same(one: Table, other: Table) -> bool:
    are_files = isinstance(one, str | File) and isinstance(other, str | File)
    return str(one) == str(other) if are_files else one is other


def file_of(table: str, folder: File) -> File | None:
    """Return the one file in a folder that is named for this table, if there is one."""
    files = [file for file in entries(folder) if table_named_by(file) == table and file.is_file()]
    readable = tables_among(files) or files
    if len(readable) > 1:
        raise InputError(f"The {table} could be in {listing(readable)}. Keep one there, or name the files.")
    return readable[0] if readable else None


# Several files as one sheet


class Part(NamedTuple):
    """One file's cells as text, with the numbers of its rows.

    A hub has thousands of files, too many to make a sheet of each.
    """

    name: str
    table: pa.Table
    rows: Array


def _as_text(table: pa.Table) -> pa.Table:
    bulk = bulk_columns(table.column_names)
    columns = []
    for place, column in enumerate(table.columns):
        texts = column.cast(pa.large_string() if place in bulk else pa.string())
        columns.append(texts if place in bulk else texts.dictionary_encode())
    return pa.table(columns, table.column_names)


def _as_part(sheet: Sheet) -> Part:
    table = pa.Table.from_pandas(sheet.cells.astype("str"), preserve_index=False)
    return Part(sheet.name, _as_text(table), sheet.cells.index.to_numpy())


def _with_header_on_top(file: File) -> Part:
    """Read a Parquet or CSV file as programs write them, without looking for the header."""
    content = read_bytes(file)
    if unpacked_name(file).suffix == ".parquet":
        table = open_parquet(file, content).read(use_threads=False)
        named = table.select([name for name in table.column_names if not name.startswith("__index_level")])
        return Part(str(file), _as_text(named), 1 + np.arange(len(table)))
    table, _, _ = csv_cells(str(file), content)
    headers = [column[0].as_py() or "" for column in table.columns]
    return Part(str(file), table.rename_columns(headers).slice(1), 1 + np.arange(1, len(table)))


def read_part(file: File, needed: Collection[str], hints: Hints) -> Part | None:
    """Read one of many files, which must have the `needed` columns. Return None if it has no rows."""
    with suppress(ValueError, csv.Error, pa.ArrowException):
        part = _with_header_on_top(file)
        headers = part.table.column_names
        if set(needed) <= set(headers) and all(headers) and len(set(map(plain, headers))) == len(headers):
            return part
    try:
        sheet = read_sheet(file, "forecasts", hints)
    except NoRowsError:
        return None
    if not all(map(sheet.find, needed)):
        raise InputError(f"{sheet.name} lacks some of the columns {listing(needed)}.")
    return _as_part(replace(sheet, cells=sheet.cells.rename(columns={sheet.find(name): name for name in needed})))


def with_constants(part: Part, constants: Mapping[str, str]) -> Part:
    """Add a column with the same text on every row for each of these headers, unless the file has it."""
    table = part.table
    for header, text in constants.items():
        if plain(header) not in map(plain, table.column_names):
            table = table.append_column(header, pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), [text]))
    return part._replace(table=table)


def joined(name: str, parts: Iterable[Part]) -> Sheet:
    """Stack files as one sheet. A column that some of them lack is blank there."""
    first_headers: dict[str, str] = {}
    tables = []
    numbers = []
    files = {}
    start = 0
    for part in parts:
        headers = [first_headers.setdefault(plain(header), header) for header in part.table.column_names]
        tables.append(part.table.rename_columns(headers))
        numbers.append(start + part.rows)
        files[start] = part.name
        start += int(part.rows.max(initial=1))
        if start > MAX_ROWS:
            raise InputError(f"{name} has more than {MAX_ROWS:,} rows, which is the limit. Use a subset of its files.")
    if not sum(map(len, tables)):
        raise NoRowsError(f"{name} has no rows of data.")
    whole = pa.concat_tables(tables, promote_options="default")
    columns = {header: from_arrow(whole[header], str.strip) for header in whole.column_names}
    cells = pd.DataFrame(columns, copy=False).set_axis(np.concatenate(numbers))
    return Sheet(name, cells, files=files).keep(has_text(cells))


def _long_headers(sheets: list[Sheet], columns: Iterable[str]) -> dict[str, str]:
    """Every survey numbers its questions from Q1, so only their wordings show whether two are the same."""
    by_plain_name = {plain(column): column for column in columns}
    first_with: dict[str, tuple[str, str]] = {}
    for sheet in sheets:
        for column, wording in sheet.long_headers.items():
            other_file, other = first_with.setdefault(by_plain_name[plain(column)], (sheet.name, wording))
            if other.casefold().split() != wording.casefold().split():
                raise InputError(
                    f"The column '{column}' is '{other}' in {other_file}, but '{wording}' in {sheet.name}. "
                    "Rename it in one file or, if they are one question, give both the same wording."
                )
    return {column: wording for column, (_, wording) in first_with.items()}


def _read_together(name: str, files: Sequence[File], table: str, hints: Hints) -> Sheet:
    """Read files that hold the same kind of `table`, such as one of yes/no forecasts and one of quantiles."""
    sheets = [read_sheet(file, table, hints) for file in files]
    first_with: dict[str, tuple[str, str]] = {}
    for sheet in sheets:
        for role, column in sheet.recognised(table, hints).roles.items():
            other_file, other = first_with.setdefault(role, (sheet.name, column))
            # Beside quantiles, `value` is no probability.
            if plain(other) != plain(column) and "value" not in (plain(other), plain(column)):
                raise InputError(
                    f"The {role} is '{other}' in {other_file}, but '{column}' in {sheet.name}. Rename one."
                )
    notes = [f"joined from {listing(file.name for file in files)}."]
    notes += [f"{sheet.name}: {note}" for sheet in sheets for note in sheet.notes]
    # Any separator but a comma leaves open whether 1,200 has decimals.
    separators = [sheet.separator for sheet in sheets if sheet.separator]
    whole = joined(name, map(_as_part, sheets))
    return replace(
        whole,
        long_headers=_long_headers(sheets, whole.cells.columns),
        notes=tuple(notes),
        separator=min(separators, key=lambda separator: separator == ",", default=""),
        is_workbook=any(sheet.is_workbook for sheet in sheets),
    )
