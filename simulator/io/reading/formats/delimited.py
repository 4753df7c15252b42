"""CSV and its dialects."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import islice

import pandas as pd

from simulator.errors import InputError
from simulator.io.reading.formats.grid import PREVIEW_ROWS
from simulator.io.reading.numbers import number
from simulator.io.reading.sheet import relabel
from simulator.output import FORMULA

MAX_COLUMNS = 50_000
MAX_LINES = 10_000_000
_SEPARATORS = "\t;,|"
# More lines than rows, as a quoted cell may hold line breaks.
_PREVIEW_LINES = 20 * PREVIEW_ROWS
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_EMPTY_LINE = re.compile(r"\n[\t;,|]*\r?\n")
# A cell that may need cleaning: it has a line break, or an edge that is not a plain visible character.
_UNTIDY = r"^[^!-&(-~]|[^!-~]$|[\r\n]"
_GUARDED = re.compile(f"'{FORMULA}")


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


def _as_column(cells: pd.Series, clean: Callable[[str], str]) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    if distinct.astype("str").str.contains(_UNTIDY).any():
        return relabel(cells, clean)
    return pd.Series(pd.Categorical.from_codes(codes, distinct), cells.index)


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
    _, columns = _commonest(widths[separator])
    cleaned = partial(_cleaned, name=name, separator=separator, columns=columns)
    return pd.DataFrame({column: _as_column(cells, cleaned) for column, cells in grid.items()})
