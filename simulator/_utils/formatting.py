"""Numbers, intervals, tables and results as text.

Tables are written for the terminal, a notebook, Markdown and LaTeX. A user's text stays text in each.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from html import escape
from io import StringIO
from math import floor, log10
from textwrap import shorten

import numpy as np
import pandas as pd
from rich.console import Console
from rich.rule import Rule
from rich.table import Column, Table
from rich.text import Text

from simulator._utils.arrays import Array
from simulator._utils.errors import counted

ROWS_AT_THE_PROMPT = 10
ROWS_IN_A_NOTEBOOK = 40
SENTENCES_AT_THE_PROMPT = 4
SMALLEST_P = 0.001
_ROUNDING_ERROR = 1e-12
# A terminal wraps long lines by itself.
_WIDEST_TABLE = 100_000
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "\n": " "}
)
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")
_MARKDOWN = re.compile(r"[\\|*`&$]|<(?!\d)|\](?=[(\[])|(?<!\w)_|_(?!\w)")


def as_setting(value: object) -> str:
    """Write the value of a scenario's key, as it would be typed.

    >>> as_setting(0.0005), as_setting(20000.0), as_setting(2 / 3), as_setting("lmsr")
    ('0.0005', '20000', '0.6667', 'lmsr')
    """
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if value.is_integer() else f"{value:.4g}"


def as_quantity(value: float, sign: str = "-") -> str:
    """Write a number in any units, to five significant digits or to the last whole one. A year has no comma.

    >>> as_quantity(1234567.8), as_quantity(2026.5), as_quantity(48.50229), as_quantity(0.000012)
    ('1,234,568', '2026.5', '48.502', '1.2e-05')
    """
    return f"{value:{sign}z,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:{sign}z.5g}"


def as_quantities(values: pd.Series) -> pd.Series:
    """Write numbers at one width, so that they line up on the right. Missing values stay missing."""
    texts = values.dropna().map(lambda value: value if isinstance(value, str) else as_quantity(value)).astype(object)
    width = max(map(len, texts), default=0)
    return texts.map(lambda text: text.rjust(width)).reindex(values.index)


def as_interval(low: float, high: float, digits: int, form: str = "[{}, {}]") -> str:
    """Write an interval's ends into a `form`, or nothing if they are missing.

    An end keeps its sign however small it is, since that says whether the interval holds 0.

    >>> as_interval(-0.00001, 0.2, 3), as_interval(-1e-17, 0.2, 3, "{} to {}")
    ('[-0.000, +0.200]', '+0.000 to +0.200')
    """
    if pd.isna(low):
        return ""
    return form.format(*(f"{end if abs(end) > _ROUNDING_ERROR else 0:+.{digits}f}" for end in (low, high)))


def with_interval(table: pd.DataFrame, name: str, digits: int = 3) -> pd.Series:
    """Write `value [low, high]` for each row, from the columns name, name_low and name_high."""

    def text(value: float, low: float, high: float) -> str:
        return "" if pd.isna(value) else f"{value:+z.{digits}f} {as_interval(low, high, digits)}".rstrip()

    return pd.Series(map(text, table[name], table[f"{name}_low"], table[f"{name}_high"]), table.index, object)


def with_interval_in_words(value: float, low: float, high: float, digits: int | None = None) -> str:
    """Write a difference for a sentence. By default it has three decimals, or four if it would print as zero.

    >>> with_interval_in_words(-0.0271, -0.093, 0.04)
    '-0.027 (95% interval -0.093 to +0.040)'
    """
    digits = digits or (3 if round(value, 3) else 4)
    return f"{value:+z.{digits}f}" + as_interval(low, high, digits, " (95% interval {} to {})")


def corrected_p_in_words(p: float) -> str:
    """Write a corrected p-value for a sentence.

    >>> corrected_p_in_words(0.0312), corrected_p_in_words(1e-9)
    ('corrected p 0.031', 'corrected p below 0.001')
    """
    return f"corrected p below {SMALLEST_P}" if p < SMALLEST_P else f"corrected p {p:.3f}"


def in_words(names: Iterable[str], most: int) -> str:
    """Write a list for a sentence.

    >>> in_words("abc", 3), in_words("abcde", 3)
    ('a, b and c', 'a, b, c and 2 more')
    """
    shown = list(names)
    if len(shown) > most:
        shown = [*shown[:most], f"{len(shown) - most:,} more"]
    *first, last = shown
    return f"{', '.join(first)} and {last}" if first else last


def cut_short(text: str, width: int) -> str:
    """Cut a text between words or, where that would lose most of the room, anywhere.

    >>> cut_short("Will it rain in Lisbon?", 17), cut_short("x" * 20, 7), cut_short("A " + "x" * 20, 12)
    ('Will it rain...', 'xxxx...', 'A xxxxxxx...')
    """
    words = shorten(text, width, placeholder="...")
    loses_most = len(words) < width / 2 and len(text) > width
    return f"{text[: width - 3]}..." if loses_most else words


def _decimals(known: Array, digits: int) -> int:
    largest = abs(known).max(initial=0)
    if largest > 2 and np.isfinite(largest) and (known % 1 == 0).all():
        return 0
    # Quantities in small units would all show as zero.
    if _ROUNDING_ERROR < largest < 10**-digits / 2:
        return 1 - floor(log10(largest))
    return 1 if largest >= 100 else digits


def _known_cells(name: str, values: pd.Series, digits: int) -> list[str]:
    is_scenario_key = re.match(r"[a-z]+\.", name)
    if is_scenario_key:
        return [as_setting(value) for value in values]
    if not pd.api.types.is_float_dtype(values):
        return [str(value) for value in values]
    decimals = _decimals(values.to_numpy(float), digits)
    is_p = re.match(r"p($|[_ ])", name)
    return [f"<{SMALLEST_P}" if is_p and value < SMALLEST_P else f"{value:z.{decimals}f}" for value in values]


def column_cells(name: str, values: pd.Series, digits: int) -> list[str]:
    """Write the cells of the column with this name as text. Missing ones are blank."""
    is_known = pd.notna(values.array)
    texts = np.full(len(values), "", object)
    texts[is_known] = _known_cells(name, values[is_known], digits)
    return texts.tolist()


def cells(table: pd.DataFrame, digits: int = 3) -> pd.DataFrame:
    """Write every cell as text. Missing ones are blank."""
    return pd.DataFrame({name: column_cells(str(name), values, digits) for name, values in table.items()}, table.index)


def _are_numeric(table: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(values) for _, values in table.items()]


def _escaped(table: pd.DataFrame, digits: int, escaping: Callable[[str], str]) -> pd.DataFrame:
    return cells(table, digits).map(escaping).rename(columns=lambda name: escaping(str(name)))


def as_text(table: pd.DataFrame, digits: int = 3, most: int | None = None) -> str:
    """Write a table in aligned columns, with at most so many rows."""
    shown = cells(table.head(most), digits)
    sides = zip(shown, _are_numeric(table), strict=True)
    columns = [Column(Text(str(name)), justify="right" if is_numeric else "left") for name, is_numeric in sides]
    grid = Table(*columns, box=None, pad_edge=False)
    grid.add_row(*(Rule(characters="-") for _ in columns))
    for row in shown.to_numpy():
        grid.add_row(*(Text(cell.expandtabs()) for cell in row))
    written = StringIO()
    Console(file=written, width=_WIDEST_TABLE, color_system=None, force_jupyter=False).print(grid)
    lines = [line.rstrip() for line in written.getvalue().splitlines()]
    if len(table) > len(shown):
        lines.append(f"... and {counted(len(table) - len(shown), 'more row')}")
    return "\n".join(lines)


def as_markdown(table: pd.DataFrame, digits: int = 3) -> str:
    """Write a table in Markdown."""
    texts = _escaped(table, digits, lambda cell: _MARKDOWN.sub(r"\\\g<0>", cell).replace("\n", " "))
    rule = ["---:" if is_numeric else "---" for is_numeric in _are_numeric(table)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [texts.columns, rule, *texts.to_numpy()])


def as_latex(table: pd.DataFrame, digits: int = 3) -> str:
    """Write a table as a LaTeX `tabular`, with the rules of the booktabs package."""
    texts = _escaped(table, digits, lambda cell: _MINUS.sub("$-$", cell.translate(_LATEX)))
    alignment = "".join("r" if is_numeric else "l" for is_numeric in _are_numeric(table))
    return texts.to_latex(index=False, column_format=alignment).rstrip()


class Displayed(ABC):
    """The base of every result. It explains itself at the prompt and in a notebook, and gives a table for a paper."""

    @abstractmethod
    def heading(self) -> str:
        """What the result is, in a line."""

    @abstractmethod
    def summary(self, digits: int = 3) -> pd.DataFrame:
        """The main table, for reading. Intervals are text, with this many decimals."""

    def findings(self) -> list[str]:
        """What it shows, in sentences."""
        return []

    def caveats(self) -> list[str]:
        """What a reader must know to trust it."""
        return []

    def to_markdown(self, digits: int = 3) -> str:
        """The summary as a Markdown table."""
        return as_markdown(self.summary(digits), digits)

    def to_latex(self, digits: int = 3) -> str:
        """The summary as a LaTeX `tabular`, which needs the booktabs package."""
        return as_latex(self.summary(digits), digits)

    def __repr__(self) -> str:
        table = as_text(self.summary(), most=ROWS_AT_THE_PROMPT)
        lines = [self.heading(), table, *self.findings()[:SENTENCES_AT_THE_PROMPT]]
        if self.caveats():
            lines.append(f"Notes: {len(self.caveats())}, in caveats().")
        return "\n".join(filter(None, lines))

    def _repr_html_(self) -> str:
        # These classes keep a notebook from reading dollar signs as mathematics.
        parts = ['<div class="tex2jax_ignore mathjax_ignore">', f"<p><strong>{escape(self.heading())}</strong></p>"]
        parts += [f"<p>{escape(sentence)}</p>" for sentence in self.findings()]
        parts.append(cells(self.summary()).to_html(index=False, max_rows=ROWS_IN_A_NOTEBOOK, border=0))
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.caveats())
        if notes:
            parts.append(f"<details><summary>Notes</summary><ul>{notes}</ul></details>")
        return "\n".join([*parts, "</div>"])
