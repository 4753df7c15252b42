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

from simulator.arrays import Array
from simulator.errors import InputError
from simulator.io.reading.formats.grid import PREVIEW_ROWS
from simulator.io.reading.numbers import number
from simulator.io.reading.sheet import relabel
from simulator.output import FORMULA

MAX_COLUMNS = 50_000
MAX_LINES = 10_000_000
_LARGE_CHARACTERS = 1_000_000
_PLAIN_COLUMNS = 100
_BLOCK_BYTES = 1 << 26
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


def _is_plain(text: str, separator: str, width: int) -> bool:
    """Whether it is a rectangle without quotes, as programs write large tables."""
    if '"' in text or width < 2:
        return False
    field = f"[^{separator}\\r\\n]*"
    line = f"{field}(?:[{separator}]{field}){{{width - 1}}}"
    return pc.match_substring_regex(text, f"^(?:{line}\\r?\\n)+$").as_py()


def _plain_columns(text: str, separator: str, width: int) -> list[Column]:
    """Arrow reads these in half the time that pandas takes."""
    names = [str(place) for place in range(width)]
    table = arrow_csv.read_csv(
        pa.BufferReader(text.encode()),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        arrow_csv.ParseOptions(delimiter=separator),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    encoded = [column.combine_chunks().dictionary_encode() for column in table.columns]
    return [(column.indices.to_numpy(), column.dictionary.to_numpy(zero_copy_only=False)) for column in encoded]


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


def read_delimited(name: str, text: str) -> pd.DataFrame:
    """Every row as text, the header and whatever stands above it included."""
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{name} has more than {MAX_LINES:,} lines, the limit for one file. Use a subset.")
    widths = _widths(text)
    separator = max(widths, key=lambda separator: _commonest(widths[separator]))
    widest = max(widths[separator], default=0)
    # A second table may follow the first.
    if gap := _EMPTY_LINE.search(text):
        widest = max([widest, *_widths(text[gap.end() :])[separator][:1]])
    if widest > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns. Save it with one row a forecast.")
    is_large = len(text) > _LARGE_CHARACTERS and widest <= _PLAIN_COLUMNS
    parse = _plain_columns if is_large and _is_plain(text, separator, widest) else _any_columns
    _, usual_width = _commonest(widths[separator])
    clean = partial(_cleaned, name=name, separator=separator, columns=usual_width)
    return pd.DataFrame(dict(enumerate(_as_column(*column, clean) for column in parse(text, separator, widest))))
