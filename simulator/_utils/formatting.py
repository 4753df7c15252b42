"""Tables and results as text: for the terminal, a notebook, a web page, Markdown and LaTeX."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from html import escape
from math import floor, log10

import pandas as pd

from simulator._utils.errors import counted

# MERGED Tables as text: for the terminal, a web page, Markdown and LaTeX. Users' text stays text in each.

SMALLEST_P = 0.001
_ROUNDING_ERROR = 1e-12
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "\n": " "}
)
_MARKDOWN = re.compile(r"[\\|*`&]|<(?!\d)|\](?=[(\[])|(?<!\w)_|_(?!\w)")


def _decimals(values: pd.Series, digits: int) -> int:
    largest = values.abs().max()
    if largest > 2 and (values.dropna() % 1 == 0).all():
        return 0
    # Quantities in small units would all show as zero.
    if _ROUNDING_ERROR < largest < 10**-digits / 2:
        return 1 - floor(log10(largest))
    return 1 if largest >= 100 else digits


def as_setting(value: object) -> str:
    """The value of a scenario's key, as it would be typed.

    >>> as_setting(0.0005), as_setting(20000.0), as_setting(2 / 3), as_setting("lmsr")
    ('0.0005', '20000', '0.6667', 'lmsr')
    """
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if value.is_integer() else f"{value:.4g}"


def _column_text(name: str, values: pd.Series, digits: int) -> pd.Series:
    texts = values.astype(object).map(str)
    is_scenario_key = re.match(r"[a-z]+\.", name)
    if is_scenario_key:
        texts = values.astype(object).map(as_setting)
    elif pd.api.types.is_float_dtype(values):
        decimals = _decimals(values, digits)
        texts = values.map(lambda value: f"{value:z.{decimals}f}").astype(object)
        if re.match(r"p($|[_ ])", name):
            texts = texts.mask(values < SMALLEST_P, f"<{SMALLEST_P}")
    return texts.mask(values.isna(), "")


def cells(table: pd.DataFrame, digits: int = 3) -> pd.DataFrame:
    """Every cell as text; missing ones are blank."""
    return pd.DataFrame({name: _column_text(str(name), values, digits) for name, values in table.items()})


def as_quantity(value: float, sign: str = "-") -> str:
    """A number in any units, to five significant digits or to the last whole one. A year has no comma.

    >>> as_quantity(1234567.8), as_quantity(2026.5), as_quantity(48.50229), as_quantity(0.000012)
    ('1,234,568', '2026.5', '48.502', '1.2e-05')
    """
    return f"{value:{sign}z,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:{sign}z.5g}"


def as_quantities(values: pd.Series) -> pd.Series:
    """As text of one width, so that it lines up on the right. Missing values stay missing."""
    texts = values.dropna().map(lambda value: value if isinstance(value, str) else as_quantity(value)).astype(object)
    width = max(map(len, texts), default=0)
    return texts.map(lambda text: text.rjust(width)).reindex(values.index)


def as_bound(value: float, digits: int) -> str:
    """An interval's end keeps its sign however small it is, since that says whether the interval holds 0.

    >>> as_bound(-0.00001, 3), as_bound(-1e-17, 3)
    ('-0.000', '+0.000')
    """
    return f"{value if abs(value) > _ROUNDING_ERROR else 0:+.{digits}f}"


def with_interval(table: pd.DataFrame, name: str, digits: int = 3) -> pd.Series:
    """`value [low, high]`, from the columns name, name_low and name_high."""

    def text(value: float, low: float, high: float) -> str:
        if pd.isna(value):
            return ""
        interval = "" if pd.isna(low) else f" [{as_bound(low, digits)}, {as_bound(high, digits)}]"
        return f"{value:+z.{digits}f}{interval}"

    return pd.Series(map(text, table[name], table[f"{name}_low"], table[f"{name}_high"]), table.index, object)


def with_interval_in_words(value: float, low: float, high: float, digits: int | None = None) -> str:
    """A difference within a sentence. By default it has three decimals, or four if it would print as zero.

    >>> with_interval_in_words(-0.0271, -0.093, 0.04)
    '-0.027 (95% interval -0.093 to +0.040)'
    """
    digits = digits or (3 if round(value, 3) else 4)
    interval = "" if pd.isna(low) else f" (95% interval {as_bound(low, digits)} to {as_bound(high, digits)})"
    return f"{value:+z.{digits}f}{interval}"


def corrected_p_in_words(p: float) -> str:
    """A corrected p-value within a sentence.

    >>> corrected_p_in_words(0.0312), corrected_p_in_words(1e-9)
    ('corrected p 0.031', 'corrected p below 0.001')
    """
    return f"corrected p below {SMALLEST_P}" if p < SMALLEST_P else f"corrected p {p:.3f}"


def in_words(names: Iterable[str], most: int) -> str:
    """A list within a sentence.

    >>> in_words("abc", 3), in_words("abcde", 3)
    ('a, b and c', 'a, b, c and 2 more')
    """
    shown = list(names)
    if len(shown) > most:
        shown = [*shown[:most], f"{len(shown) - most:,} more"]
    *first, last = shown
    return f"{', '.join(first)} and {last}" if first else last


def _rows(table: pd.DataFrame, digits: int) -> list[list[str]]:
    return [[str(name) for name in table], *cells(table, digits).to_numpy().tolist()]


def _numeric(table: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(values) for _, values in table.items()]


def as_text(table: pd.DataFrame, digits: int = 3, most: int | None = None) -> str:
    """Aligned columns, with at most so many rows."""
    shown = table.head(most)
    columns = []
    for texts, is_numeric in zip(zip(*_rows(shown, digits), strict=True), _numeric(shown), strict=True):
        width = max(map(len, texts))
        header, *values = [text.rjust(width) if is_numeric else text.ljust(width) for text in texts]
        columns.append([header, "-" * width, *values])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    if len(table) > len(shown):
        lines.append(f"... and {counted(len(table) - len(shown), 'more row')}")
    return "\n".join(lines)


def as_markdown(table: pd.DataFrame, digits: int = 3) -> str:
    def escaped(cell: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", cell).replace("\n", " ")

    header, *body = [list(map(escaped, row)) for row in _rows(table, digits)]
    rule = ["---:" if is_numeric else "---" for is_numeric in _numeric(table)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *body])


def as_latex(table: pd.DataFrame, digits: int = 3) -> str:
    """A `tabular` with the rules of the booktabs package."""

    def escaped(cell: str) -> str:
        return re.sub(r"(?<![\w-])-(?=\d)", "$-$", cell.translate(_LATEX))

    header, *body = [" & ".join(map(escaped, row)) + r" \\" for row in _rows(table, digits)]
    alignment = "".join("r" if is_numeric else "l" for is_numeric in _numeric(table))
    begin = rf"\begin{{tabular}}{{{alignment}}}"
    return "\n".join([begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


# MERGED What every result shares: it explains itself at the prompt and in a notebook, and gives a table for a paper.

ROWS_AT_THE_PROMPT = 10
ROWS_IN_A_NOTEBOOK = 40
SENTENCES_AT_THE_PROMPT = 4


class Displayed(ABC):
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
