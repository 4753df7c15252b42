"""CSV and its dialects."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError
from simulator._utils.output import FORMULA
from simulator.readers.formats.grid import PREVIEW_ROWS
from simulator.readers.formats.text import decode
from simulator.readers.levels import bulk_columns
from simulator.readers.numbers import number
from simulator.readers.sheet import relabel

MAX_COLUMNS = 50_000
MAX_LINES = 10_000_000
_LARGE_BYTES = 1_000_000
_PLAIN_COLUMNS = 100
_BLOCK_BYTES = 1 << 24
_SEPARATORS = "\t;,|"
# More lines than rows, as a quoted cell may hold line breaks.
_PREVIEW_LINES = 20 * PREVIEW_ROWS
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_EMPTY_LINE = re.compile(r"\n[\t;,|]*\r?\n")
_GUARDED = re.compile(f"'{FORMULA}")

# Each row's place among a column's distinct values, and those values.
Column = tuple[Array, Array]


def _widths(text: str) -> dict[str, list[int]]:
    """How many cells the first rows have under each separator."""
    lines = [line[0] for line in islice(_LINE.finditer(text), _PREVIEW_LINES)]
    # Under the wrong separator, a whole header of worded questions is one cell.
    usual_limit = csv.field_size_limit(len(text) + 1)
    try:
        widths = {}
        for separator in _SEPARATORS:
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            widths[separator] = [len(row) for row in islice(rows, PREVIEW_ROWS)]
        return widths
    finally:
        csv.field_size_limit(usual_limit)


def _commonest(widths: list[int]) -> tuple[int, int]:
    """How many rows share the commonest width above one, and that width."""
    return max(((rows, width) for width, rows in Counter(widths).items() if width > 1), default=(0, 0))


def _likeliest_separator(widths: dict[str, list[int]]) -> str:
    return max(widths, key=lambda separator: _commonest(widths[separator]))


def _cleaned(cell: str, name: str, separator: str, columns: int) -> str:
    """Take off the apostrophe that guards a formula, and refuse a quote that never closes and takes in rows."""
    if "\n" in cell or "\r" in cell:
        first, *others = cell.splitlines()
        for line in others:
            fields = line.split(separator)
            if len(fields) == columns > 2 and any(0 <= number(field.strip()) <= 100 for field in fields):
                raise InputError(f"{name}: a stray quote before '{first[:40]}' swallows rows. Remove it.")
    unguarded = cell[1:] if _GUARDED.match(cell) else cell
    return unguarded.strip()


def _are_tidy(cells: list[str]) -> bool:
    """Whether none needs cleaning, without a step of Python for each of a million times."""
    lines = "\n" + "\n".join(cells)
    has_breaks = lines.count("\n") > len(cells) or "\r" in lines
    return not has_breaks and "\n'" not in lines and list(map(str.strip, cells)) == cells


def _as_column(codes: Array, distinct: Array, clean: Callable[[str], str]) -> pd.Series:
    cells = pd.Series(pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object)))
    return cells if _are_tidy(distinct.tolist()) else relabel(cells, clean)


def arrow_columns(content: bytes, separator: str, headers: list[str]) -> pa.Table:
    """The text of a rectangle in UTF-8, its header included. Anything else raises `ArrowInvalid`."""
    names = [str(place) for place in range(len(headers))]
    types = dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))
    types |= {names[place]: pa.large_string() for place in bulk_columns(headers)}
    return arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(column_types=types),
    )


def from_arrow(column: pa.ChunkedArray, clean: Callable[[str], str]) -> pd.Series:
    if not pa.types.is_dictionary(column.type):
        return pd.Series(pc.utf8_trim(column.fill_null(""), " \t\xa0'"), dtype="str")
    encoded = column.combine_chunks()
    distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
    cells = _as_column(encoded.indices.fill_null(-1).to_numpy(), distinct, clean)
    return relabel(cells, str) if encoded.null_count else cells


def _any_columns(text: str, separator: str, widest: int) -> list[Column]:
    # An extra first line fixes the width, with one column to spare for rows that overflow.
    numbering = separator.join(map(str, range(widest + 1)))
    grid = pd.read_csv(
        io.BytesIO(f"{numbering}\n{text}".encode()),
        sep=separator,
        index_col=False,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return [pd.factorize(cells.to_numpy()) for _, cells in grid.items()]


def _check_length(name: str, lines: int) -> None:
    if lines > MAX_LINES:
        raise InputError(f"{name} has more than {MAX_LINES:,} lines, the limit for one file. Use a subset.")


def _read_rectangle(name: str, content: bytes) -> tuple[pd.DataFrame, str] | None:
    """A table as programs write large ones, which Arrow reads in a fraction of the time and memory."""
    start = decode(name, content[: content.rfind(b"\n", 0, _LARGE_BYTES) + 1])
    widths = _widths(start)
    separator = _likeliest_separator(widths)
    width = max(widths[separator], default=0)
    # Arrow would keep the quotes of a cell that starts with a space.
    has_spaced_quotes = b'"' in content and f'{separator} "'.encode() in content
    if not 1 < width <= _PLAIN_COLUMNS or min(widths[separator]) < width or has_spaced_quotes:
        return None
    _check_length(name, content.count(b"\n"))
    try:
        table = arrow_columns(content, separator, next(csv.reader(io.StringIO(start, newline=""), delimiter=separator)))
    except pa.ArrowInvalid:
        return None
    clean = partial(_cleaned, name=name, separator=separator, columns=width)
    columns = {place: from_arrow(column, clean) for place, column in enumerate(table.columns)}
    return pd.DataFrame(columns, copy=False), separator


def read_delimited(name: str, content: bytes) -> tuple[pd.DataFrame, str]:
    """Every row as text, the header and whatever stands above it included, and the separator."""
    rectangle = _read_rectangle(name, content) if len(content) > _LARGE_BYTES else None
    if rectangle is not None:
        return rectangle
    text = decode(name, content)
    _check_length(name, text.count("\n"))
    widths = _widths(text)
    separator = _likeliest_separator(widths)
    widest = max(widths[separator], default=0)
    # A second table may follow the first.
    if gap := _EMPTY_LINE.search(text):
        widest = max([widest, *_widths(text[gap.end() :])[separator][:1]])
    if widest > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns. Save it with one row a forecast.")
    _, usual_width = _commonest(widths[separator])
    clean = partial(_cleaned, name=name, separator=separator, columns=usual_width)
    columns = _any_columns(text, separator, widest)
    return pd.DataFrame(dict(enumerate(_as_column(*column, clean) for column in columns))), separator
