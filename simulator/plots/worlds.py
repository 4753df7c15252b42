"""The figure of a validation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from simulator.diagnostics.views import Unsupported, choose, require_result_of
from simulator.plots.drawing import GREY, PALETTE, add_legend, axes_for, dots, height_for, intervals, short
from simulator.spelling import option

if TYPE_CHECKING:
    from simulator.studies.validate import Validation

_COLOURS = {"wins": PALETTE[0], "unclear": GREY, "loses": PALETTE[2]}


def plot_worlds(result: Validation, ax: Axes | None = None, *, rival: str | None = None) -> Axes:
    """Show where a validated method beats a rival: its regret less the rival's in each simulated world.

    Parameters
    ----------
    result : Validation
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    rival : str, optional
        By default, the strongest: the one with the lowest regret over all the worlds.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> validation = simulator.validate("median", against="mean", replicates=1)
    >>> simulator.plots.plot_worlds(validation).get_xlabel().splitlines()[0]
    'median less mean'
    """
    require_result_of("validate", result, "worlds")
    if result.worlds.empty:
        raise Unsupported(
            f"{result.label} was not scored in the worlds. That needs a rival, {option('replicates')} above 0, "
            "and every check to pass."
        )
    strongest_first = result.worlds.groupby("rival")["difference"].mean().sort_values(ascending=False)
    rival = choose("rival", rival, strongest_first.index)
    table = result.worlds[result.worlds["rival"] == rival]
    colour = [_COLOURS[outcome] for outcome in table["result"]]

    ax = axes_for(ax, height=height_for(len(table)))
    dots(ax, table["world"], table["difference"], colour)
    intervals(ax, table["difference_low"], table["difference_high"], colour)
    ax.axvline(0, color=GREY, linewidth=0.8)
    for outcome, shade in _COLOURS.items():
        if outcome in set(table["result"]):
            ax.plot([], [], "o-", markersize=4, color=shade, label=outcome)
    ax.set_xlabel(f"{short(result.label, 24)} less {short(rival, 24)}\n(regret, 0 to 2; 95% interval)")
    add_legend(ax, beside=True)
    return ax
