"""From a file to a sheet. The suffix says which format it has."""

import csv
import glob
import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from pyarrow import ArrowException
from python_calamine import CalamineError

from simulator._utils.errors import InputError, listing, option, suggest
from simulator.readers.formats.archives import File, as_folder, files_below, unpack, unpacked_name
from simulator.readers.formats.arrow import read_feather, read_parquet
from simulator.readers.formats.delimited import read_delimited
from simulator.readers.formats.grid import NoRowsError, below_header, has_text
from simulator.readers.formats.r_data import read_r_frames
from simulator.readers.formats.records import read_json, read_nested, without_nesting
from simulator.readers.formats.text import decode
from simulator.readers.formats.workbook import read_worksheets
from simulator.readers.sheet import Hints, Sheet, as_text

MAX_BYTES = 750_000_000
Table: TypeAlias = str | File | pd.DataFrame | Sheet

_DELIMITED = (".csv", ".tsv", ".tab", ".psv")
_WORKBOOK = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_FEATHER = (".feather", ".arrow")
_R = (".rdata", ".rda", ".rds")
_JSON = (".jsonl", ".ndjson", ".json")
_TABLE_SUFFIXES = (*_DELIMITED, *_WORKBOOK, *_PARQUET, *_FEATHER, *_R, *_JSON)
# These may hold a table, or a README.
_VAGUE_SUFFIXES = (".txt", ".dat", "")


def certain_tables(files: list[File]) -> list[File]:
    return [file for file in files if unpacked_name(file).suffix in _TABLE_SUFFIXES]


def tables_among(files: list[File]) -> list[File]:
    """Those whose names say that they hold a table or, if none does, those that might."""
    return certain_tables(files) or [file for file in files if unpacked_name(file).suffix in _VAGUE_SUFFIXES]


def matching_files(source: Table) -> list[Path]:
    """The files that a path such as `data/*forecasts.csv` stands for. None if it has no star, or is a file's name."""
    path = Path(source) if isinstance(source, str | Path) else Path()
    if "*" not in path.name or "**" in path.name or path.exists():
        return []
    # As in a shell, a star does not stand for hidden files.
    names = glob.glob(path.name, root_dir=path.parent)
    return sorted(filter(Path.is_file, (path.parent / name for name in names)))


def read_bytes(file: File) -> bytes:
    """Unpacked, and within the size limit."""
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    return unpack(file, MAX_BYTES)


def _only_table(archive: File, folder: zipfile.Path) -> File:
    members = files_below(folder)
    tables = tables_among(members)
    if len(tables) != 1:
        contents = listing(member.name for member in members) or "nothing"
        raise InputError(
            f"{archive} holds {contents}. A zip needs one table or, as the source, tables named forecasts and "
            "questions. Unpack it and name the file."
        )
    return tables[0]


def _as_file(source: str | File) -> File:
    file = Path(source) if isinstance(source, str) else source
    folder = as_folder(file)
    return _only_table(file, folder) if folder else file


def _choose(name: str, frames: dict[str, pd.DataFrame], table: str, hints: Hints) -> pd.DataFrame:
    """One of a file's sheets or objects: the one asked for, the one named for the `table`, or the only one."""
    by_name = {key.casefold(): frame for key, frame in frames.items()}
    if hints.sheet and table == "forecasts" and name not in frames:
        asked = hints.sheet.casefold()
        if asked not in by_name:
            raise InputError(f"{name} has no table called '{hints.sheet}'. {suggest(asked, by_name)}")
        return by_name[asked]
    if table in by_name:
        return by_name[table]
    if len(frames) > 1:
        if table == "forecasts":
            raise InputError(f"{name} has several tables: {listing(frames)}. Choose with {option('sheet', 'NAME')}.")
        raise InputError(f"{name} has several tables: {listing(frames)}. Name the one with the {table} '{table}'.")
    return next(iter(frames.values()), pd.DataFrame())


def _from_frame(name: str, frame: pd.DataFrame) -> Sheet:
    return Sheet.of(name, without_nesting(name, frame))


def _parse(file: File, table: str, hints: Hints) -> Sheet:
    name = str(file)
    suffix = unpacked_name(file).suffix
    if suffix in _PARQUET:
        return _from_frame(name, read_parquet(file, read_bytes(file), MAX_BYTES))
    if suffix in _FEATHER:
        return _from_frame(name, read_feather(file, read_bytes(file), MAX_BYTES))
    if suffix in _R:
        frames = read_r_frames(name, read_bytes(file))
        return _from_frame(name, _choose(name, frames, table, hints))
    if suffix in _WORKBOOK:
        worksheets = read_worksheets(read_bytes(file))
        cells = _choose(name, worksheets, table, hints)
        grid = pd.DataFrame({place: as_text(column) for place, column in cells.items()})
        return replace(below_header(name, grid, hints), is_workbook=True)
    if suffix in _JSON:
        text = decode(name, read_bytes(file))
        return _from_frame(name, _choose(name, read_json(name, text), table, hints))
    grid, separator = read_delimited(name, read_bytes(file))
    return replace(below_header(name, grid, hints), separator=separator)


def read_sheet(source: Table, table: str, hints: Hints) -> Sheet:
    """Read a `table`: forecasts, questions, prices, orders, forecasters or aggregates."""
    if isinstance(source, Sheet):
        return source
    if isinstance(source, pd.DataFrame):
        return _from_frame(f"the {table} table", source)
    file = _as_file(source)
    try:
        sheet = _parse(file, table, hints)
    except InputError:
        raise
    except (ValueError, OSError, RecursionError, csv.Error, CalamineError, ArrowException) as error:
        reason = "".join(character for character in str(error).strip() if character.isprintable())
        raise InputError(f"{file} cannot be read as a table: {reason}") from None
    if sheet.cells.columns.empty:
        raise NoRowsError(f"{file} has no rows of data.")
    return sheet.keep(has_text(sheet.cells))


def is_json(source: str | File) -> bool:
    return unpacked_name(_as_file(source)).suffix in _JSON


def read_nested_sheets(source: str | File, lists: Collection[str]) -> list[Sheet]:
    """A JSON file's objects, and a further sheet for each of these `lists` that they hold."""
    file = _as_file(source)
    name = str(file)
    frames = read_nested(name, decode(name, read_bytes(file)), lists)
    return [Sheet.of(name, frame) for frame in frames]
