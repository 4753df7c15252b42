"""Writing report.html: one file that needs no network, with each table also as CSV and each figure as SVG."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simulator import __version__
from simulator._utils.errors import counted
from simulator._utils.formatting import as_quantity, column_cells
from simulator._utils.output import as_csv, write_text
from simulator._utils.progress import track
from simulator.evaluation.methods import INDIVIDUALS, PUBLISHED
from simulator.evaluation.verdict import METHODS
from simulator.report.section import DECIMALS, PLAIN, SIGNED, TERMS, Section, TableStyle
from simulator.report.svg import as_svg

# The page holds every row, and shows this many until more are asked for.
FIRST_ROWS = 25
# A longer table is folded away if a figure shows the same.
OPEN_ROWS = 12
INTERVAL = "95% interval"
LONGEST_NAME = 50
_LONG_DECIMAL = re.compile(r"-?\d+\.\d{8,}")
_POSITIVE = re.compile(r"[\d.]*[1-9][\d.]*|inf")
_OF_METHODS = ("aggregator", "Aggregator", "method", "winner", "next")

# A folder's name may hold spaces, but does not end in one, or run on past a file's name.
_FOLDER = r"(?:(?!\.\w+\W?\s)[^/\\:;\n])*[^\s/\\:;][/\\]+"
_FOLDERS = re.compile(rf"(?<![^\s'\"(\[=])(?:/(?!\s)|~/|[A-Za-z]:[/\\]+|\\\\)(?:{_FOLDER})+")


# A table as a page shows it


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    numeric: bool

    @cached_property
    def style(self) -> str:
        """Its class in the page: only prose is wrapped."""
        if self.numeric:
            return "number"
        return "prose" if max(map(len, self.cells), default=0) > LONGEST_NAME else "name"


def _with_its_name(label: str, method_titles: Mapping[str, str]) -> str:
    """A method's title, and in brackets the name that asks for it."""
    title = method_titles.get(label, label)
    return title if title == label or label in (*INDIVIDUALS, PUBLISHED.label) else f"{title} [{label}]"


def _texts(name: str, values: pd.Series, method_titles: Mapping[str, str], style: TableStyle) -> list[str]:
    if pd.api.types.is_bool_dtype(values):
        return values.map({True: "yes", False: "no"}).fillna("").tolist()
    if pd.api.types.is_datetime64_dtype(values):
        return values.dt.strftime("%Y-%m-%d").fillna("").tolist()
    texts = column_cells(name, values, {**DECIMALS, **style.decimals}.get(name, 3))
    if name == "outcome":
        return [as_quantity(float(text)) if _LONG_DECIMAL.fullmatch(text) else text for text in texts]
    if name in _OF_METHODS:
        return [_with_its_name(label, method_titles) for label in texts]
    if name in (*SIGNED, *style.signed):
        return [f"+{text}" if _POSITIVE.fullmatch(text) else text for text in texts]
    return texts


def _interval(table: pd.DataFrame, prefix: str, style: TableStyle) -> list[str]:
    """An interval as one column. Both ends are written together, so that they have the same decimals."""
    low = table[f"{prefix}low"]
    high = table[f"{prefix}high"]
    texts = _texts(prefix.removesuffix("_"), pd.concat([low, high], ignore_index=True), {}, style)
    is_own_reference = (low == 0) & (high == 0)
    ends = zip(texts[: len(low)], texts[len(low) :], is_own_reference, strict=True)
    return [f"{first} to {last}" if first and not is_own else "" for first, last, is_own in ends]


def readable_columns(table: pd.DataFrame, method_titles: Mapping[str, str], style: TableStyle = PLAIN) -> list[Column]:
    """A table's columns with readable headings and names, and with each interval in one column."""
    shown = {str(name): values for name, values in table.items() if name not in style.only_in_files and values.count()}
    prefixes = [column.removesuffix("low") for column in shown if column == "low" or column.endswith("_low")]
    intervals = {f"{prefix}low": prefix for prefix in prefixes if f"{prefix}high" in shown}
    upper_ends = {f"{prefix}high" for prefix in intervals.values()}

    columns = []
    for column, values in shown.items():
        if column in intervals:
            texts = _interval(table, intervals[column], style)
            columns.append(Column(style.heading(column, INTERVAL), texts, numeric=True))
        elif column not in upper_ends:
            texts = _texts(column, values, method_titles, style)
            columns.append(Column(style.heading(column), texts, pd.api.types.is_any_real_numeric_dtype(values)))
    return columns


def rows_of(columns: list[Column]) -> list[tuple[str, ...]]:
    return list(zip(*(column.cells for column in columns), strict=True))


# The page


@dataclass(frozen=True)
class Front:
    """What a page says around its sections.

    The first `finding` is the short answer, which opens the page above the first section's first figure. After that
    section come `about` and the caveats, and the other findings, folded. The reading log goes last.
    """

    title: str
    finding: list[str]
    caveats: list[str]
    about: str = ""
    simulated: bool = False
    reading_log: list[str] = field(default_factory=list)


def without_folders(text: str) -> str:
    r"""Cut each absolute path down to its last part, so that a page does not show where its author keeps files.

    >>> without_folders("/home/ann/My data/a b.csv and C:\\Users\\ann\\c.csv have yes/no columns.")
    'a b.csv and c.csv have yes/no columns.'
    """
    return _FOLDERS.sub("", text)


def _asset(name: str) -> str:
    """The text of a script or a style sheet, to be inlined."""
    return files("simulator.report").joinpath(name).read_text("utf-8")


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _parts(section: Section, name: str) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The name, the title and the rows of each table that the page makes of this one. Rows go by their places."""
    table = section.tables[name].reset_index(drop=True)
    if name not in section.parts:
        yield name, section.style.title(name), table
        return
    for number, (title, rows) in enumerate(table.groupby(section.parts[name].to_numpy(), sort=False), 1):
        yield f"{name}-{number}", str(title), rows


def _table_views(section: Section, name: str, csv: str, method_titles: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    style = section.style
    meanings = {**TERMS, **style.terms}
    said_by_the_title = [section.parts[name].name] if name in section.parts else []
    baselines = np.flatnonzero(section.baselines.get(name, []))
    for part, title, table in _parts(section, name):
        columns = readable_columns(table.drop(columns=said_by_the_title, errors="ignore"), method_titles, style)
        rows = rows_of(columns)
        is_open = len(rows) <= OPEN_ROWS or not section.figures or name in style.never_folded
        yield {
            "name": part,
            "title": title,
            "count": counted(len(rows), "row"),
            "open": is_open and part not in style.folded,
            "terms": {column.heading: meanings[column.heading] for column in columns if column.heading in meanings},
            "columns": columns,
            "first_rows": rows[:FIRST_ROWS],
            "data": {
                "rows": rows,
                "baselines": np.flatnonzero(table.index.isin(baselines)).tolist(),
                "file": f"{part}.csv",
                "csv": csv if part == name else as_csv(table),
            },
        }


def _files_of(section: Section) -> dict[str, str]:
    """The text of each of its figures and tables, by its path in a result's folder."""
    figures = {f"figures/{name}.svg": as_svg(figure) for name, figure in section.figures.items()}
    tables = {f"tables/{name}.csv": as_csv(table) for name, table in section.tables.items()}
    return figures | tables


def _section_view(section: Section, texts: Mapping[str, str], method_titles: Mapping[str, str]) -> dict[str, Any]:
    images = [
        {"name": name, "inches": round(figure.get_figwidth(), 2), "svg": _base64(texts[f"figures/{name}.svg"].encode())}
        for name, figure in section.figures.items()
    ]
    tables: list[dict[str, Any]] = []
    for name, table in section.tables.items():
        if len(table):
            tables += _table_views(section, name, texts[f"tables/{name}.csv"], method_titles)
    return {"title": section.title, "text": section.text, "folded": section.folded, "images": images, "tables": tables}


def _html(front: Front, views: list[dict[str, Any]], *, has_manifest: bool) -> str:
    """Fill the page's template. Users' text is escaped."""
    from jinja2 import Environment, PackageLoader

    templates = Environment(loader=PackageLoader("simulator.report", "."), autoescape=True, trim_blocks=True)
    templates.filters["without_folders"] = without_folders
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = _asset("page.js")
    return templates.get_template("page.html").render(
        front=front,
        sections=views,
        style=_asset("page.css"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        version=__version__,
        has_manifest=has_manifest,
    )


def lone_page(front: Front, sections: list[Section]) -> str:
    """Return the HTML of a page that has no folder."""
    views = [_section_view(section, _files_of(section), METHODS) for section in sections]
    return _html(front, views, has_manifest=False)


def write_page(folder: Path, front: Front, sections: list[Section], method_titles: Mapping[str, str] = METHODS) -> Path:
    """Write the page into a result's folder, with its tables and figures."""
    views = []
    for section in track(sections, "Figures"):
        texts = _files_of(section)
        for path, text in texts.items():
            write_text(folder / path, text)
        views.append(_section_view(section, texts, method_titles))
    write_text(folder / "report.html", _html(front, views, has_manifest=True))
    return folder / "report.html"
