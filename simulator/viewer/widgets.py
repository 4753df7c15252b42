"""The page's small parts. All of them show users' text as it was typed."""

from collections.abc import Callable, Sequence
from html import escape

import pandas as pd
import solara
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simulator._utils.formatting import cells

_DOTS_PER_INCH = 130


def paragraph(text: str, *classes: str) -> None:
    solara.HTML("p", escape(text), classes=list(classes))


def note(text: str) -> None:
    paragraph(text, "note")


def heading(text: str) -> None:
    solara.HTML("h3", escape(text))


def table(rows: pd.DataFrame, name: str) -> None:
    solara.HTML("div", cells(rows).to_html(index=False, border=0), classes=["rows", name])


def choice(label: str, values: Sequence[str]) -> str:
    """A menu, if there is anything to choose. It falls back on the first value while the chosen one is gone."""
    chosen = solara.use_reactive("")
    value = chosen.value if chosen.value in values else values[0]
    if len(values) > 1:
        solara.Select(label, values=list(values), value=value, on_value=chosen.set, dense=True)
    return value


@solara.component
def Picture(draw: Callable[[Axes], object], inches: tuple[float, float], of: list[object]) -> None:
    """A figure that is drawn again only when what it is `of` changes."""

    def make_figure() -> Figure:
        figure = Figure(inches, layout="constrained")
        ax = figure.add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
        draw(ax)
        return figure

    figure = solara.use_memo(make_figure, of)
    solara.FigureMatplotlib(figure, [figure], format="png", dpi=_DOTS_PER_INCH)
