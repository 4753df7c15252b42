"""What a reader is given."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from simulator.errors import InputError, listing
from simulator.io.reading.formats.archives import File, as_folder, entries, unpacked_name
from simulator.io.reading.formats.files import Table, read_sheet, tables_among
from simulator.io.reading.roles import TABLES
from simulator.io.reading.sheet import Hints, Sheet, Sheets

_METACULUS_STEMS = {"forecast_data": "forecasts", "question_data": "questions"}


def table_named_by(file: File) -> str | None:
    """What a file's name says that it holds: `Forecasts.csv.gz` has the forecasts."""
    stem = unpacked_name(file).stem
    return stem if stem in TABLES else _METACULUS_STEMS.get(stem)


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
        self._given = given
        self._hints = Hints.of(options)
        self._parsed: Sheets = {}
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
        is_wanted = self._hints.extra or self._hints.where
        file = file_of("forecasters", self.folder) if self.folder and is_wanted else None
        return {"forecasters": file} if file else {}

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Its tables and those given beside it, by what they hold. Empty for a folder without forecasts or prices."""
        found: dict[str, Table] = {}
        for table in TABLES:
            file = file_of(table, self.folder) if self.folder and table != "forecasters" else None
            if file:
                found[table] = file
        if "forecasts" in found or "prices" in found:
            return found | self.beside | self.forecasters()
        if self.path and self.path.is_dir():
            return {}
        return {"forecasts": self._given} | self.beside

    def _sheet(self, table: str) -> Sheet:
        if table not in self._parsed:
            self._parsed[table] = read_sheet(self.tables[table], table, self._hints)
        return self._parsed[table]

    @property
    def sheets(self) -> Sheets:
        if not self.tables:
            raise InputError(f"{self} holds no forecasts.csv or prices.csv. Name a file in it.")
        return {table: self._sheet(table) for table in self.tables}

    @cached_property
    def columns(self) -> list[str]:
        try:
            return list(self._main().cells)
        except InputError:
            # Another reader may know a file that is not a table. If none does, the general one says what is wrong.
            return []

    def _main(self) -> Sheet:
        return self._sheet("forecasts") if "forecasts" in self.tables else self.sheets["prices"]

    def table(self) -> pd.DataFrame:
        """Its main table as text, from any of the file formats that are read. A blank cell is an empty string."""
        return self._main().cells.astype(str)
