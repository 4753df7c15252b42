"""The figure of a power analysis."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from simulator.diagnostics.views import choose, require_result_of
from simulator.plots.drawing import GREY, MARKERS, PALETTE, add_legend, axes_for, nth, short

if TYPE_CHECKING:
    from simulator.studies.power import Power
    from simulator.studies.power_top import TopPower

USUAL_TARGET = 0.8


def plot_power(result: Power | TopPower, ax: Axes | None = None, *, against: str | None = None) -> Axes:
    """Draw the chance of detecting a difference against the size of the tournament, with 95% intervals.

    If `power` was asked for the best people, draw the share of them that is found.

    Parameters
    ----------
    result : Power or TopPower
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    against : {"questions", "forecasters"}, optional
        The size along the axis; the other gets a curve for each of its values. By default, the one with more values.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> found = simulator.power(scenario, aggregators=[max], questions=[10, 20], replicates=2, workers=1)
    >>> simulator.plots.plot_power(found).get_xlabel()
    'Questions'
    """
    require_result_of("power", result, "planned")
    table = result.table
    sizes = sorted(["questions", "forecasters"], key=lambda size: -table[size].nunique())
    against = choose("against", against, sizes)
    other = "forecasters" if against == "questions" else "questions"
    if hasattr(result, "top"):
        measure = "found"
        title = f"Finding the best {result.top}"
        label = f"Share of them among the first {result.top}"
    else:
        measure = "power"
        title = f"{short(result.first, 28)} against {short(result.second, 28)}"
        label = "Power of a two-sided 5% test"

    ax = axes_for(ax, width=7.5)
    for number, (size, curve) in enumerate(table.groupby(other)):
        colour = nth(PALETTE, number)
        ax.plot(curve[against], curve[measure], marker=nth(MARKERS, number), color=colour, label=f"{size} {other}")
        ax.vlines(curve[against], curve[f"{measure}_low"], curve[f"{measure}_high"], color=colour, linewidth=0.7)
    ax.axhline(USUAL_TARGET, color=GREY, linestyle=":", label=f"{USUAL_TARGET:.0%} {measure}")
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.set(title=title, xlabel=against.capitalize(), ylabel=label, ylim=(-0.02, 1.02))
    add_legend(ax, beside=True)
    return ax
