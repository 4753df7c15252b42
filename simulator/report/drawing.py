"""What all figures share: their style, colours and layout in panels.

Matplotlib is slow to load, and modules that hold a figure are imported for their statistics too. So none imports it at
the top: take `Axes` and `Figure` for annotations from here, and import anything else in the function that draws.
"""

import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simulator._utils.errors import InputError
from simulator._utils.formatting import cut_short
from simulator.evaluation.methods import Key
from simulator.evaluation.result import Result
from simulator.evaluation.verdict import key_title
from simulator.report.views import scored_arms

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:
    Axes = Figure = Any

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#009E73", "#D55E00", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 3)))
MARKERS = "osD^vPX*<>"
GREY = "#666666"

BRIER = "Brier score (0 to 2)"
HALF_BRIER = "Brier score (0 to 1)"
REGRET = "Regret (Brier scale, 0 to 2)"

# Characters in a line.
LONGEST_LABEL = 44
MOST_ENTRIES_BELOW = 4
POINTS_PER_INCH = 72
# Inches. A page's figure is drawn once. It can be read on a phone, unless it has wide panels side by side.
WIDTH = 5.0
_WIDTH_OF_COLUMNS = 8.0
_LARGEST_SQUARE = 3.6
_LINE_INCHES = 0.16
# The ticks and the axis's label take this much.
_LINES_UNDER_THE_AXES = 3.4
# A logarithmic axis that spans less than this factor needs ticks between the powers of ten.
_FEW_DECADES = 150
# About this many characters fit in an inch, and a legend's handle takes this many.
_CHARACTERS_PER_INCH = 15
_HANDLE_LENGTH = 8
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.0,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ptsim",
}
# The figures that were made here, and so may grow to fit their labels.
_own_figures: WeakSet[Any] = WeakSet()


# Colours and labels


def nth(choices: Sequence[Any], number: int) -> Any:
    return choices[number % len(choices)]


def colours(arms: Iterable[str]) -> dict[str, str]:
    return {arm: nth(PALETTE, number) for number, arm in enumerate(dict.fromkeys(arms))}


def arm_colour(result: Result, arm: str) -> str:
    """An arm's colour, which is the same in all figures."""
    tournament = result.tournament
    return colours([*tournament.polls, *tournament.markets, *tournament.published])[arm]


def arm_line(result: Result, arm: str) -> dict[str, Any]:
    return {"color": arm_colour(result, arm), "linestyle": nth(DASHES, scored_arms(result).index(arm))}


def arm_markers(result: Result, arm: str) -> dict[str, Any]:
    return {"color": arm_colour(result, arm), "marker": nth(MARKERS, scored_arms(result).index(arm)), "markersize": 4}


def literal(text: str) -> str:
    """Text that shows as typed, whenever it is drawn: "$5 or $6" is not a formula."""
    from matplotlib import rcParams

    return text.replace("$", r"\$") if rcParams["text.parse_math"] else text


def short(text: object, width: int = LONGEST_LABEL) -> str:
    """A name as a label of short lines. It is never cut, since two names may differ anywhere."""
    label = literal(textwrap.fill(str(text), width))
    # Matplotlib leaves a label that starts with an underscore out of the legend.
    return f" {label}" if label.startswith("_") else label


def wrapped(text: str, width: int) -> str:
    """A question's text as a title of about three lines at most."""
    return literal(textwrap.fill(cut_short(text, 3 * width), width))


def key_label(result: Result, key: Key) -> str:
    return short(key_title(result, key))


# One panel


def axes_for(ax: Axes | None, width: float = 6.4, height: float = 4.0) -> Axes:
    """The given axes, or those of a new pyplot figure of this size in inches."""
    from matplotlib import axes

    if ax is None:
        from matplotlib import pyplot  # A report always gives its axes, and must not need a display.

        figure = pyplot.figure(figsize=(width, height), layout="constrained")
        _own_figures.add(figure)
        return figure.add_subplot()
    if not isinstance(ax, axes.Axes):
        raise InputError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    return ax


def height_for(rows: int) -> float:
    """Inches for a figure with one labelled row after another."""
    return 1.1 + 0.22 * rows


def add_legend(ax: Axes, *, beside: bool = False) -> None:
    """A legend that hides no data: under the axes or, if it is long or so asked, `beside` them."""
    from matplotlib import rcParams
    from matplotlib.transforms import ScaledTranslation

    handles, _ = ax.get_legend_handles_labels()
    if not handles:
        return
    style: dict[str, Any] = {"fontsize": _STYLE["legend.fontsize"], "frameon": False}
    if beside or len(handles) > MOST_ENTRIES_BELOW:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), **style)
        return
    drop = _LINES_UNDER_THE_AXES * rcParams["font.size"] / POINTS_PER_INCH
    under_the_label = ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=under_the_label, **style)


def log_x(ax: Axes) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    ax.set_xscale("log")
    low, high = ax.get_xlim()
    if high < _FEW_DECADES * low:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(lambda value, _: f"{value:,.12g}")
    ax.xaxis.set_minor_formatter(NullFormatter())


def _lines_in(label: str) -> int:
    return label.count("\n") + 1


def _grow(figure: Any, panel_height: float) -> None:
    """Give each panel at least this many inches, unless the figure is a user's own."""
    if figure in _own_figures:
        rows = figure.axes[0].get_gridspec().nrows
        figure.set_figheight(max(figure.get_figheight(), rows * panel_height))


def label_rows(ax: Axes, labels: Iterable[object]) -> None:
    """Name the rows 0, 1, 2 and so on, from the top."""
    texts = [short(label) for label in labels]
    ax.set_yticks(range(len(texts)), texts)
    ax.set_ylim(len(texts) - 0.4, -0.6)
    lines = max(map(_lines_in, texts), default=1)
    if lines > 1:
        _grow(ax.figure, height_for(0) + len(texts) * (lines + 0.3) * _LINE_INCHES)


def dots(ax: Axes, labels: Iterable[object], values: ArrayLike, colour: Sequence[str]) -> None:
    """One labelled row for each value."""
    ax.scatter(values, range(len(colour)), c=list(colour), s=20, zorder=3)
    label_rows(ax, labels)
    ax.locator_params(axis="x", nbins=6)
    ax.grid(axis="y", color="#eeeeee")
    ax.set_axisbelow(True)


def intervals(ax: Axes, low: ArrayLike, high: ArrayLike, colour: Sequence[str]) -> None:
    """A line through each row of `dots`."""
    ax.hlines(range(len(colour)), np.asarray(low, float), np.asarray(high, float), colors=list(colour), linewidth=1.5)


def estimates(ax: Axes | None, labels: Iterable[object], table: pd.DataFrame, colour: Sequence[str]) -> Axes:
    """Draw a labelled row for each estimate, against a line at 0. The table has a value, a low end and a high end."""
    value, low, high = table.to_numpy(float).T
    ax = axes_for(ax, height=height_for(len(table)))
    dots(ax, labels, value, colour)
    intervals(ax, low, high, colour)
    ax.axvline(0, color=GREY, linewidth=0.8)
    return ax


# A page's figures, which never use pyplot


@contextmanager
def house_style() -> Iterator[None]:
    from matplotlib import rc_context

    with rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with fonts that matplotlib may lack.
        warnings.filterwarnings("ignore", "Glyph")
        yield


def panels(count: int, height: float = 3.0, columns: int = 1, *, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    """A page's figure, with rows of this height in inches. With several columns, it scrolls sideways on a phone."""
    from matplotlib.figure import Figure

    columns = min(columns, count)
    rows = ceil(count / columns)
    figure = Figure(figsize=(WIDTH if columns == 1 else _WIDTH_OF_COLUMNS, height * rows), layout="constrained")
    _own_figures.add(figure)
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def draw_panels(
    plot: Callable[..., Axes],
    result: object,
    height: float = 3.0,
    columns: int = 1,
    *,
    sharey: bool = False,
    **values: Iterable[object],
) -> Figure:
    """Draw a figure with one legend, and a panel for each value of the plot's keywords. With none it has one panel."""
    keywords = [dict(zip(values, chosen, strict=True)) for chosen in zip(*values.values(), strict=True)] or [{}]
    with house_style():
        figure, axes = panels(len(keywords), height, columns, sharey=sharey)
        for ax, chosen in zip(axes, keywords, strict=True):
            plot(result, ax, **chosen)
        share_legend(figure)
    return figure


def square_panels(count: int, extra_height: float = 0, *, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    """A page's figure of square panels, which are small enough to stand two abreast on a phone."""
    columns = min(count, 2)
    side = min(WIDTH / columns, _LARGEST_SQUARE)
    figure, axes = panels(count, side + extra_height, columns, sharey=sharey)
    figure.set_figwidth(side * columns)
    return figure, axes


def share_legend(figure: Figure, most_columns: int = 4) -> None:
    """Replace the panels' legends with one under the figure, which has each label once."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
        own_legend = ax.get_legend()
        if own_legend:
            own_legend.remove()
    if not entries:
        return
    entry_length = _HANDLE_LENGTH + max(len(line) for label in entries for line in label.splitlines())
    line_length = int(_CHARACTERS_PER_INCH * figure.get_figwidth())
    columns = min(most_columns, max(1, line_length // entry_length))
    lines = ceil(len(entries) / columns) * (max(map(_lines_in, entries)) + 0.2)
    figure.set_figheight(figure.get_figheight() + lines * _LINE_INCHES)
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, handlelength=2.5)
