"""What a reader is given."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from simulator._utils.errors import InputError, listing
from simulator.readers.formats.archives import File, as_folder, entries, unpacked_name
from simulator.readers.formats.files import (
    Table,
    certain_tables,
    is_json,
    matching_files,
    read_nested_sheets,
    read_sheet,
    tables_among,
)
from simulator.readers.formats.many import read_together
from simulator.readers.roles import EVENTS, TABLES
from simulator.readers.sheet import Hints, Sheet, Sheets

_METACULUS_STEMS = {"forecast_data": "forecasts", "question_data": "questions"}
# The lists that platforms put inside their JSON objects.
_NESTED = ("bets", "answers", "trades", "markets", "events", "history")


def table_named_by(file: File) -> str | None:
    """What a file's name says that it holds: `Forecasts.csv.gz` has the forecasts."""
    stem = unpacked_name(file).stem
    return stem if stem in TABLES else _METACULUS_STEMS.get(stem)


def is_named_table(file: File) -> bool:
    """Whether it is read in a folder whose tables are named for what they hold. A platform calls questions markets."""
    return bool(table_named_by(file)) or unpacked_name(file).stem == "markets"


def _is_same(one: Table, other: Table) -> bool:
    are_files = isinstance(one, str | File) and isinstance(other, str | File)
    return str(one) == str(other) if are_files else one is other


def file_of(table: str, folder: File) -> File | None:
    """The one file in a folder that is named for this table."""
    files = [file for file in entries(folder) if table_named_by(file) == table and file.is_file()]
    readable = tables_among(files) or files
    if len(readable) > 1:
        raise InputError(f"The {table} could be in {listing(readable)}. Keep one there, or name the files.")
    return readable[0] if readable else None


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
        """The folder that it is, or the inside of the zip."""
        if self.path is None or self.path.is_dir():
            return self.path
        return as_folder(self.path)

    def forecasters(self) -> dict[str, Table]:
        """The table of forecasters, if one was given, or the folder has one that an option may refer to."""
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
        if table not in self._parsed:
            self._parsed[table] = self._read(self.tables[table], table)
        return self._parsed[table]

    def _read(self, given: Table, table: str) -> Sheet:
        files = matching_files(given)
        return read_together(str(given), files, table, self.hints) if files else read_sheet(given, table, self.hints)

    def _require_tables(self) -> None:
        if not self.tables:
            raise InputError(f"{self} holds no forecasts.csv or prices.csv. Name a file in it.")

    @property
    def sheets(self) -> Sheets:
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
        """The sheet of a file or a frame, or the sheets of a JSON file with lists inside its objects."""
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
        is_among_tables = holds in self.tables and _is_same(self.tables[holds], table)
        return self.sheet(holds) if is_among_tables else self._read(table, holds)

    def glance(self) -> Iterator[Sheet]:
        """The sheets whose headers may show where it is from: the main one or, with none, any in its files."""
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
        self._require_tables()
        return self.sheet(next(table for table in EVENTS if table in self.tables))

    def table(self) -> pd.DataFrame:
        """Its main table as text, from any of the file formats that are read. A blank cell is an empty string."""
        return self.main().cells.astype(str)
