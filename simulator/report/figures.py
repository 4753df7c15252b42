"""The page's figures: their style, and their layout in panels. Nothing here uses pyplot."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WIDTH = 8.0
# About this many characters fit across a figure, and a legend's handle takes this many.
_LINE_LENGTH = 100
_HANDLE_LENGTH = 8
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ptsim",
}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with fonts that matplotlib may lack.
        warnings.filterwarnings("ignore", "Glyph")
        yield


def panels(count: int, height: float = 3.0, columns: int = 3, *, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page, with rows of this height in inches."""
    columns = min(columns, count)
    rows = ceil(count / columns)
    figure = Figure(figsize=(WIDTH, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def share_legend(figure: Figure, most_columns: int = 4) -> None:
    """Replace the panels' legends with one under the figure, which has each label once."""
    entries: dict[str, Artist] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
        own_legend = ax.get_legend()
        if own_legend:
            own_legend.remove()
    if not entries:
        return
    entry_length = _HANDLE_LENGTH + max(map(len, entries))
    columns = min(most_columns, max(1, _LINE_LENGTH // entry_length))
    figure.set_figheight(figure.get_figheight() + 0.2 * ceil(len(entries) / columns))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, handlelength=3)
