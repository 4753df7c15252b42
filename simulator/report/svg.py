"""Laying out a page's figure, and drawing it as SVG."""

import io
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from simulator._utils.arrays import Array
from simulator.report.drawing import POINTS_PER_INCH, Axes, Figure, house_style

_MOST_GAPS_BETWEEN_TICKS = 5
# Points.
_LEAST_GAP = 3
_MARGIN = 5
_SMALLEST_PANEL = 36


@cache
def _ruler() -> Any:
    """The renderer that measures labels. Matplotlib remembers a text's size by renderer, so all figures share one."""
    from matplotlib.backends.backend_svg import RendererSVG

    return RendererSVG(1, 1, io.StringIO())


def _fix_tick_count(ax: Axes) -> None:
    """Keep the ticks from changing with the panel's size, so that they need to be measured only once."""
    from matplotlib.ticker import AutoLocator

    for axis in (ax.xaxis, ax.yaxis):
        locator = axis.get_major_locator()
        if isinstance(locator, AutoLocator):
            locator.set_params(nbins=_MOST_GAPS_BETWEEN_TICKS)


def _ticks_collide(ax: Axes) -> bool:
    low, high = sorted(ax.get_xlim())
    labels = [label for label in ax.get_xticklabels() if low <= label.get_position()[0] <= high]
    boxes = [label.get_window_extent(_ruler()) for label in labels if label.get_text() and not label.get_rotation()]
    return any(left.x1 + _LEAST_GAP > right.x0 for left, right in pairwise(boxes))


def _part_ticks(ax: Axes) -> None:
    from matplotlib.ticker import MaxNLocator

    if isinstance(ax.xaxis.get_major_locator(), MaxNLocator):
        ax.locator_params(axis="x", nbins=3)
    if _ticks_collide(ax):
        for label in ax.get_xticklabels():
            label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")


def _keep_inside(label: Any, ax: Axes) -> None:
    """Move a label to the left if it runs off the figure, as it may over axes that row labels have made narrow."""
    excess = label.get_window_extent(_ruler()).x1 + _LEAST_GAP - ax.figure.bbox.x1
    if excess > 0:
        label.set_x(label.get_position()[0] - excess / ax.bbox.width)


def _margins(ax: Axes) -> list[float]:
    """The points that a panel's labels take to its left, below it, to its right and above it."""
    others = [*ax.texts, *ax.child_axes, *filter(None, [ax.get_legend()])]
    whole = ax.get_tightbbox(_ruler(), bbox_extra_artists=others, for_layout_only=True)
    assert whole
    return [ax.bbox.x0 - whole.x0, ax.bbox.y0 - whole.y0, whole.x1 - ax.bbox.x1, whole.y1 - ax.bbox.y1]


def _width_for_cells(ax: Axes) -> float:
    """The points in which the labels of a map's cells do not run together."""
    columns = {text.get_position()[0] for text in ax.texts}
    if len(columns) < 2:
        return 0
    return len(columns) * (max(text.get_window_extent(_ruler()).width for text in ax.texts) + _LEAST_GAP)


def _spacing(length: float, before: Array, after: Array, least: float) -> tuple[float, float, float]:
    """Along one side of a figure: its length, a panel's, and the gap between two. It grows if panels need `least`."""
    gap = max(after[:-1] + before[1:], default=0)
    taken = before[0] + gap * (len(before) - 1) + after[-1]
    panel = max((length - taken) / len(before), least, _SMALLEST_PANEL)
    return taken + panel * len(before), panel, gap


def _place_panels(figure: Figure) -> None:
    """Give all panels one size, above the legend. Matplotlib's own layouts measure everything twice."""
    places: dict[Axes, Any] = {ax: ax.get_subplotspec() for ax in figure.axes}
    rows, columns, *_ = places[figure.axes[0]].get_geometry()
    margins = np.zeros((rows, columns, 4))
    for ax, place in places.items():
        margins[place.rowspan.start, place.colspan.start] = _margins(ax)
    left, _, right, _ = margins.max(axis=0).T + _MARGIN
    _, below, _, above = margins.max(axis=1).T + _MARGIN
    below[-1] += max((legend.get_window_extent(_ruler()).y1 for legend in figure.legends), default=0)

    width, panel_width, gap_across = _spacing(figure.bbox.width, left, right, max(map(_width_for_cells, places)))
    height, panel_height, gap_down = _spacing(figure.bbox.height, above, below, 0)
    figure.set_size_inches(width / POINTS_PER_INCH, height / POINTS_PER_INCH)
    figure.subplots_adjust(
        left=left[0] / width,
        right=1 - right[-1] / width,
        top=1 - above[0] / height,
        bottom=below[-1] / height,
        wspace=gap_across / panel_width,
        hspace=gap_down / panel_height,
    )


def _lay_out(figure: Figure) -> None:
    from matplotlib.backends.backend_svg import FigureCanvasSVG

    FigureCanvasSVG(figure)
    figure.set_dpi(POINTS_PER_INCH)
    figure.set_layout_engine(None)
    for ax in figure.axes:
        _fix_tick_count(ax)
    _place_panels(figure)

    crowded = list(filter(_ticks_collide, figure.axes))
    for ax in crowded:
        _part_ticks(ax)
    # A colour bar's distance grows with its panel.
    if crowded or any(ax.child_axes for ax in figure.axes):
        _place_panels(figure)
    for ax in figure.axes:
        _keep_inside(ax.title, ax)
        _keep_inside(ax.xaxis.label, ax)


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    with house_style():
        _lay_out(figure)
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
