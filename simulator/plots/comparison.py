"""Figures that compare methods' scores."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from simulator.diagnostics.comparison import GJP_STEPS, gjp_steps, published_brier, ranking, score_of
from simulator.diagnostics.stages import stage_scores, staged_arms
from simulator.diagnostics.views import Unsupported, choose
from simulator.evaluation.baseline import Key
from simulator.evaluation.methods import AVERAGE, BEST, BEST_ON_TRAINING, INDIVIDUALS
from simulator.evaluation.result import Result
from simulator.evaluation.titles import key_title, label_title, method_title
from simulator.plots.drawing import (
    BRIER,
    GREY,
    HALF_BRIER,
    MARKERS,
    add_legend,
    arm_colour,
    axes_for,
    dots,
    height_for,
    intervals,
    key_label,
    nth,
    short,
)
from simulator.spelling import option

_STAGE_MEASURES = {"brier_half": HALF_BRIER, "accuracy": "Accuracy"}
_INDIVIDUAL_LINES: dict[str, dict[str, Any]] = {
    AVERAGE: {"linestyle": "--", "linewidth": 1},
    BEST: {"linestyle": ":", "linewidth": 3},
    BEST_ON_TRAINING: {"linestyle": "-", "linewidth": 0.7},
}


def plot_scores(result: Result, ax: Axes | None = None, *, measure: str = "difference") -> Axes:
    """Rank the methods by Brier score, best first. Single people are set apart below them, in grey.

    Parameters
    ----------
    result : Result
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    measure : {"difference", "brier"}
        The difference from the baseline with its 95% interval, or the score itself.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> ax = simulator.plots.plot_scores(simulator.run(scenario, aggregators=["mean", max]))
    >>> ax.figure.savefig("scores.png")
    """
    choose("measure", measure, ("difference", "brier"))
    table = ranking(result).dropna(subset="brier")
    if table.empty:
        raise Unsupported("No aggregator could be scored.")
    if table[measure].isna().all():
        raise Unsupported(f"The baseline {result.baseline} has no score. Use {option('measure', 'brier')}.")
    keys = list(map(Key, table["arm"], table["aggregator"]))
    labels = [key_title(result, key) for key in keys]
    colour = [GREY if key.aggregator in INDIVIDUALS else arm_colour(result, key.arm) for key in keys]

    ax = axes_for(ax, height=height_for(len(table)))
    dots(ax, labels, table[measure], colour)
    methods = sum(key.aggregator not in INDIVIDUALS for key in keys)
    if methods < len(keys):
        ax.axhline(methods - 0.5, color=GREY, linewidth=0.6, linestyle=":")
    if measure == "brier":
        ax.set_xlabel(f"{BRIER}\nlower is better")
    else:
        intervals(ax, table["difference_low"], table["difference_high"], colour)
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.set_xlabel(f"Difference in Brier (0 to 2) from\n{short(key_title(result, result.baseline), 34)}")
    return ax


def plot_gjp_steps(result: Result, ax: Axes | None = None) -> Axes:
    """Show what each part of the Good Judgment Project's algorithm adds to a poll's simple mean.

    Bars are 95% intervals of the difference from the dashed baseline. Crosses are the scenario's published scores.

    Parameters
    ----------
    result : Result
        With times, and two or more of mean, gjp-decay, gjp-weights, gjp-extremize and gjp.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 4, "season_days": 10, "median_days": 6}, "arms": {"crowd": {"size": 9}}}
    >>> ax = simulator.plots.plot_gjp_steps(simulator.run(scenario, aggregators=["mean", "gjp"]))
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['Simple mean', 'Full algorithm']
    """
    table = gjp_steps(result)
    steps = [step for step in GJP_STEPS.values() if step in set(table["step"])]
    arms = table["arm"].nunique()

    ax = axes_for(ax, width=7.5)
    for number, (arm, rows) in enumerate(table.groupby("arm", sort=False)):
        shift = 0.4 * (number - (arms - 1) / 2) / arms
        style = {"fmt": nth(MARKERS, number), "markersize": 6, "color": arm_colour(result, arm)}
        places = rows["step"].map(steps.index) + shift
        ax.errorbar(places, rows["brier"], rows["margin"], label=short(arm), **style)
        if rows["published"].notna().any():
            ax.plot(places + 0.06, rows["published"], "x", color=style["color"], label=f"{short(arm)}, published")
    baseline = result.baseline
    colour = arm_colour(result, baseline.arm)
    ax.axhline(score_of(result, baseline), color=colour, linestyle="--", label=key_label(result, baseline))
    published = published_brier(result, baseline)
    if np.isfinite(published):
        ax.axhline(published, color=colour, linestyle=":", label=f"{short(baseline.arm)}, published")
    ax.set_xticks(range(len(steps)), steps)
    ax.set(xlabel="How the poll is aggregated", ylabel=BRIER, xlim=(-0.5, len(steps) - 0.5))
    add_legend(ax, beside=True)
    return ax


def plot_stages(result: Result, ax: Axes | None = None, *, arm: str | None = None, measure: str = "brier_half") -> Axes:
    """Set simple means, weighted means, opinion dynamics and networks beside single forecasters.

    Bars are 95% intervals over questions or, from five on, over replicates.

    Parameters
    ----------
    result : Result
        With a poll that has a weighted-*, mhk-*, mlp or lstm aggregator.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    arm : str, optional
        By default, the first such poll.
    measure : {"brier_half", "accuracy"}
        The Brier score from 0 to 1, or the share of right calls.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> result = simulator.run(scenario, aggregators=["mean", "weighted-mean"])
    >>> simulator.plots.plot_stages(result, measure="accuracy").get_xlabel()
    'Accuracy'
    """
    choose("measure", measure, _STAGE_MEASURES)
    arm = choose("arm", arm, staged_arms(result))
    table = stage_scores(result, arm)
    colour = [arm_colour(result, arm)] * len(table)

    ax = axes_for(ax, width=7.5, height=height_for(len(table)))
    dots(ax, [method_title(result, label) for label in table["aggregator"]], table[measure], colour)
    intervals(ax, table[f"{measure}_low"], table[f"{measure}_high"], colour)
    first_rows = np.flatnonzero(table["stage"] != table["stage"].shift())
    for row in first_rows[1:]:
        ax.axhline(row - 0.5, color="#bbbbbb", linewidth=0.6)
    scores = result.scores[result.scores["arm"] == arm].set_index("aggregator")[measure]
    for label, style in _INDIVIDUAL_LINES.items():
        if label in scores:
            ax.axvline(scores[label], color=GREY, label=label_title(label), **style)
    ax.set_xlabel(_STAGE_MEASURES[measure])
    add_legend(ax, beside=True)
    return ax
