"""The figure of a power analysis."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from simulator.diagnostics.views import choose, require_result_of
from simulator.plots.drawing import GREY, MARKERS, PALETTE, add_legend, axes_for, nth, short

if TYPE_CHECKING:
    from simulator.studies.power import Power

USUAL_TARGET = 0.8


def plot_power(result: Power, ax: Axes | None = None, *, against: str | None = None) -> Axes:
    """Draw the chance of detecting a difference against the size of the tournament, with 95% intervals.

    Parameters
    ----------
    result : Power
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

    ax = axes_for(ax, width=7.5)
    for number, (size, curve) in enumerate(table.groupby(other)):
        colour = nth(PALETTE, number)
        ax.plot(curve[against], curve["power"], marker=nth(MARKERS, number), color=colour, label=f"{size} {other}")
        ax.vlines(curve[against], curve["power_low"], curve["power_high"], color=colour, linewidth=0.7)
    ax.axhline(USUAL_TARGET, color=GREY, linestyle=":", label=f"{USUAL_TARGET:.0%} power")
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.set_title(f"{short(result.first, 28)} against {short(result.second, 28)}")
    ax.set(xlabel=against.capitalize(), ylabel="Power of a two-sided 5% test", ylim=(-0.02, 1.02))
    add_legend(ax, beside=True)
    return ax
