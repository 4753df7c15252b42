"""The figure of who profits in a market."""

from matplotlib.axes import Axes

from simulator.diagnostics.profits import profits
from simulator.diagnostics.views import choose
from simulator.evaluation.result import Result
from simulator.markets.exchange import MAKER
from simulator.plots.drawing import GREY, arm_colour, axes_for, dots, height_for, intervals, short


def plot_profits(result: Result, ax: Axes | None = None, *, arm: str | None = None) -> Axes:
    """Show what a market's traders gained or lost: by how much they traded and, in a simulation, by type and skill.

    Parameters
    ----------
    result : Result
        With a market's trades.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    arm : str, optional
        By default, the first market with trades.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"market": {"kind": "cda", "size": 30}}}
    >>> simulator.plots.plot_profits(simulator.run(scenario, aggregators="mean")).get_xlabel()
    'Dollars gained by the average trader (95% interval)'
    """
    table = profits(result)
    arm = choose("arm", arm, table["arm"].unique())
    # A maker's loss is all the traders' gains together, and would dwarf them.
    table = table[(table["arm"] == arm) & (table["group"] != MAKER)]
    colour = [arm_colour(result, arm)] * len(table)

    ax = axes_for(ax, height=height_for(len(table)))
    dots(ax, table["by"] + ": " + table["group"], table["profit"], colour)
    intervals(ax, table["profit_low"], table["profit_high"], colour)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set(title=short(arm), xlabel="Dollars gained by the average trader (95% interval)")
    return ax
