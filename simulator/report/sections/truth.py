"""What only a simulation can show: regret, and how well skill is recovered."""

import numpy as np
import pandas as pd

from simulator.data.truth import Truth
from simulator.evaluation.baseline import Key
from simulator.evaluation.result import Result
from simulator.evaluation.titles import key_title
from simulator.report.drawing import (
    GREY,
    REGRET,
    Axes,
    add_legend,
    arm_colour,
    axes_for,
    dots,
    height_for,
    intervals,
    label_rows,
    panels,
    share_legend,
    short,
)
from simulator.report.section import Section
from simulator.report.sections.people import influence
from simulator.report.views import Unsupported, first_replicate, scored_arms, view

# MERGED What only a simulation can show.

MIN_PEOPLE = 4


def _truth(result: Result) -> Truth:
    if result.truth is None:
        raise Unsupported("This needs a simulation: real data has no oracle and no true skills.")
    return result.truth


@view
def regret_parts(result: Result) -> pd.DataFrame:
    """Each method's regret, lowest first, as what the crowd never knew, what the method lost, and a cross term."""
    _truth(result)
    if result.aggregator_scores.empty:
        raise Unsupported("No aggregator could be scored.")
    table = result.aggregator_scores.sort_values("regret")[["arm", "aggregator", "regret", "never_known", "lost"]]
    return table.assign(cross_term=table["regret"] - table["never_known"] - table["lost"])


def _signs_of_skill(result: Result, arm: str) -> dict[str, pd.Series]:
    """Each way of telling who is good, with one value a person."""
    board = first_replicate(result.leaderboard)
    board = board[(board["arm"] == arm) & board["qualified"]].set_index("forecaster")
    if arm in result.tournament.polls:
        signs = {
            "Good Judgment weight": influence(result, arm),
            "track record": -board["versus_crowd"],
            "estimated skill": board["skill"],
        }
    else:
        signs = {"money staked": influence(result, arm), "wealth": board["net_worth"]}

    fitted = result.parameters
    says_nothing_of_skill = fitted["parameter"].astype("str").str.endswith(("eps", "usual_gap"))
    fitted = fitted[(fitted["arm"] == arm) & fitted["forecaster"].notna() & ~says_nothing_of_skill]
    for (label, parameter), rows in fitted.groupby(["aggregator", "parameter"], sort=False):
        signs[f"{label} {parameter}"] = rows.set_index("forecaster")["value"]
    return signs


def _rank_correlation(pairs: pd.DataFrame) -> dict[str, float]:
    """With a 95% interval by Fisher's transform, and Fieller's variance for rank correlations."""
    correlation = pairs.corr("spearman").iloc[0, 1]
    centre = np.arctanh(np.clip(correlation, -0.9999, 0.9999))
    margin = 1.96 * np.sqrt(1.06 / (len(pairs) - 3))
    return {"correlation": correlation, "low": np.tanh(centre - margin), "high": np.tanh(centre + margin)}


@view
def skill_recovery(result: Result) -> pd.DataFrame:
    """How well each way of telling who is good agrees with people's true skill."""
    rows = []
    for arm, people in _truth(result).traits.groupby("arm", sort=False):
        if arm not in scored_arms(result):
            continue
        skill = people.set_index("forecaster")["skill"]
        for scheme, values in _signs_of_skill(result, arm).items():
            pairs = pd.concat([values, skill], axis=1, join="inner")
            if len(pairs) >= MIN_PEOPLE and pairs.nunique().min() > 1:
                rows.append({"arm": arm, "scheme": scheme, "people": len(pairs)} | _rank_correlation(pairs))
    if not rows:
        raise Unsupported(f"This needs an arm with {MIN_PEOPLE} people or more, who differ in skill.")
    return pd.DataFrame(rows)


# MERGED Figures that only a simulation can have.

MOST_BARS = 40


def plot_regret(result: Result, ax: Axes | None = None) -> Axes:
    """Split each method's regret into what the crowd never knew and what the method lost.

    Regret is the Brier distance to the oracle, who has seen all the evidence released so far. It is marked on
    each bar, from whose end it differs by a cross term that is zero on average.

    Parameters
    ----------
    result : Result
        Of a simulation. Its best 40 methods are drawn.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> simulator.plots.plot_regret(simulator.run(scenario, aggregators="mean")).get_xlabel()
    'Regret (Brier scale, 0 to 2)'
    """
    table = regret_parts(result).head(MOST_BARS).reset_index(drop=True)

    ax = axes_for(ax, width=8, height=height_for(len(table)))
    ax.barh(
        table.index, table["never_known"], color="white", edgecolor=GREY, hatch="////", label="never known to the crowd"
    )
    for arm, rows in table.groupby("arm", sort=False):
        label = short(f"lost by the method: {arm}")
        ax.barh(rows.index, rows["lost"], left=rows["never_known"], color=arm_colour(result, arm), label=label)
    ax.plot(table["regret"], table.index, "|", color="black", markersize=11, markeredgewidth=2, label="regret")
    label_rows(ax, [key_title(result, key) for key in map(Key, table["arm"], table["aggregator"])])
    ax.set_xlabel(REGRET)
    add_legend(ax, beside=True)
    return ax


def plot_skill_recovery(result: Result, ax: Axes | None = None) -> Axes:
    """Show how well weights, track records and wealth agree with people's true skill.

    Parameters
    ----------
    result : Result
        Of a simulation.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> simulator.plots.plot_skill_recovery(simulator.run(scenario, aggregators="mean")).get_xlabel()
    'Rank correlation with true skill (95% interval)'
    """
    table = skill_recovery(result)
    colour = [arm_colour(result, arm) for arm in table["arm"]]

    ax = axes_for(ax, height=height_for(len(table)))
    dots(ax, table["arm"] + ": " + table["scheme"], table["correlation"], colour)
    intervals(ax, table["low"], table["high"], colour)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_xlabel("Rank correlation with true skill (95% interval)")
    return ax


# MERGED Sections that only a simulation can have.


def regret(result: Result) -> Section:
    table = regret_parts(result)
    figure, (ax,) = panels(1, height_for(min(len(table), MOST_BARS)))
    plot_regret(result, ax)
    share_legend(figure)
    text = (
        "Regret is the Brier distance to the oracle, who has seen all the evidence released so far. "
        "Part of it is evidence that nobody in the arm found, and part is what they knew but the method lost. "
        "The upright mark is the regret itself, from which their sum differs by luck."
    )
    if len(table) > MOST_BARS:
        text += f" The best {MOST_BARS} methods are drawn."
    return Section("Where regret comes from", text, {"regret": table}, {"regret": figure})


def skill(result: Result) -> Section:
    table = skill_recovery(result)
    figure, (ax,) = panels(1, height_for(len(table)))
    plot_skill_recovery(result, ax)
    text = (
        "A simulation knows each person's true skill, which is their chance of finding evidence. "
        "At 1, a sign of skill would put people in exactly the right order. "
        "Weights may also reward low noise or activity, so none need reach 1."
    )
    return Section("Who is really skilled", text, {"skill_recovery": table}, {"skill_recovery": figure})
