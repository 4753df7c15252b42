"""Files of one kind as one sheet. A hub has thousands, too many to make a sheet of each."""

import csv
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError, listing
from simulator.readers.formats.archives import File, unpacked_name
from simulator.readers.formats.arrow import parquet_table
from simulator.readers.formats.delimited import MAX_LINES, arrow_columns, from_arrow
from simulator.readers.formats.files import MAX_BYTES, read_bytes, read_sheet
from simulator.readers.formats.grid import NoRowsError, has_text
from simulator.readers.levels import bulk_columns
from simulator.readers.roles import plain
from simulator.readers.sheet import Hints, Sheet

# All of a hub's kinds of output share its files, and only some are read.
MAX_ROWS = 2 * MAX_LINES


class Part(NamedTuple):
    """A file's cells as text, and the numbers of its rows."""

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


def _as_a_program_wrote_it(file: File) -> Part:
    content = read_bytes(file)
    if unpacked_name(file).suffix == ".parquet":
        table = parquet_table(file, content, MAX_BYTES)
        named = table.select([name for name in table.column_names if not name.startswith("__index_level")])
        return Part(str(file), _as_text(named), 1 + np.arange(len(table)))
    headers = next(csv.reader([content[: content.find(b"\n")].decode("utf-8-sig")]))
    if b', "' in content:
        raise ValueError("Arrow would keep the quotes of a cell that starts with a space.")
    table = arrow_columns(content, ",", headers).rename_columns(headers).slice(1)
    return Part(str(file), table, 2 + np.arange(len(table)))


def _as_part(sheet: Sheet) -> Part:
    table = pa.Table.from_pandas(sheet.cells.astype("str"), preserve_index=False)
    return Part(sheet.name, _as_text(table), sheet.cells.index.to_numpy())


def read_part(file: File, needed: Collection[str], hints: Hints) -> Part | None:
    """None for a file without rows. Any other must have the `needed` columns."""
    with suppress(ValueError, csv.Error, pa.ArrowException):
        part = _as_a_program_wrote_it(file)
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
    """Add a column for each, unless the file has it."""
    table = part.table
    for header, text in constants.items():
        if plain(header) not in map(plain, table.column_names):
            table = table.append_column(header, pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), [text]))
    return part._replace(table=table)


def joined(name: str, parts: Iterable[Part]) -> Sheet:
    """A column that some files lack is blank there."""
    spellings: dict[str, str] = {}
    tables = []
    numbers = []
    files = {}
    start = 0
    for part in parts:
        headers = [spellings.setdefault(plain(header), header) for header in part.table.column_names]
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


def _most_doubtful_separator(sheets: list[Sheet]) -> str:
    """Any but a comma leaves open whether 1,200 has decimals."""
    separators = [sheet.separator for sheet in sheets if sheet.separator]
    return min(separators, key=lambda separator: separator == ",", default="")


def _long_headers(sheets: list[Sheet], columns: Iterable[str]) -> dict[str, str]:
    """Every survey numbers its questions from Q1, so only their wordings show whether two are the same."""
    spellings = {plain(column): column for column in columns}
    first_with: dict[str, tuple[str, str]] = {}
    for sheet in sheets:
        for column, wording in sheet.long_headers.items():
            other_file, other = first_with.setdefault(spellings[plain(column)], (sheet.name, wording))
            if other.casefold().split() != wording.casefold().split():
                raise InputError(
                    f"The column '{column}' is '{other}' in {other_file}, but '{wording}' in {sheet.name}. "
                    "Rename it in one file or, if they are one question, give both the same wording."
                )
    return {column: wording for column, (_, wording) in first_with.items()}


def read_together(name: str, files: Sequence[File], table: str, hints: Hints) -> Sheet:
    """Any files that hold the same kind of `table`, such as one of yes/no forecasts and one of quantiles."""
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
    whole = joined(name, map(_as_part, sheets))
    return replace(
        whole,
        long_headers=_long_headers(sheets, whole.cells.columns),
        notes=tuple(notes),
        separator=_most_doubtful_separator(sheets),
        is_workbook=any(sheet.is_workbook for sheet in sheets),
    )
