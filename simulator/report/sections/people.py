"""Who took part, who had influence and who did best, and which questions were hard."""

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator.aggregators.gjp import weigh
from simulator.aggregators.panel import Panel
from simulator.evaluation.activity import actions
from simulator.evaluation.answers import ABOUT_QUALIFYING
from simulator.evaluation.leaderboards import ABOUT_TEAMS
from simulator.evaluation.result import Result
from simulator.evaluation.skill import ABOUT_SKILL
from simulator.report.drawing import DASHES, Axes, add_legend, arm_colour, axes_for, nth, panels, share_legend, short
from simulator.report.section import Section
from simulator.report.views import (
    Unsupported,
    calendar_of,
    choose,
    featured,
    first_replicate,
    gjp_values,
    sampled_panels,
    scored_days,
    view,
)

# MERGED Who took part, and who had influence.


@view
def activity(result: Result) -> pd.DataFrame:
    """The first replicate's activity, in the arms where several people took part."""
    table = first_replicate(result.activity)
    table = table[table["people"] > 1]
    if table.empty:
        raise Unsupported("This needs the forecasts or the orders of two people or more.")
    return table


@view
def _scored_actions(result: Result, arm: str) -> pd.DataFrame:
    is_scored = np.isin(calendar_of(result).ids, scored_days(result).questions)
    return actions(result.tournament, arm, is_scored)


def actions_by_person(result: Result, arm: str) -> pd.Series:
    """How many forecasts or orders each person made, most first."""
    counts = _scored_actions(result, arm)["forecaster"].value_counts()
    return counts[counts > 0]


def days_until_last_action(result: Result, arm: str) -> pd.Series:
    """From the arm's first action to each person's last, shortest first."""
    scored_days(result).require_daily()
    made = _scored_actions(result, arm)
    last_day = made.groupby("forecaster", observed=True)["day"].max()
    return last_day.sort_values() - made["day"].min()


def _gjp_weights(panel: Panel, values: dict[str, float]) -> pd.Series:
    kept, kept_weights = weigh(panel, values["decay"], values["gamma"], values["beta"], values.get("min_kept", 1))
    weights = np.bincount(kept, kept_weights, len(panel.entries))
    row_scale = panel.weights / panel.sum(weights)
    by_person = pd.Series(panel.by_forecaster(weights * row_scale[panel.entries.row]), panel.names)
    return by_person.iloc[np.unique(panel.entries.forecaster)]


def _money_staked(trades: pd.DataFrame) -> pd.Series:
    bought = (trades["price"] * trades["quantity"]).set_axis(trades["buyer"].astype(str))
    sold = ((1 - trades["price"]) * trades["quantity"]).set_axis(trades["seller"].astype(str))
    return pd.concat([bought, sold]).groupby(level=0).sum()


@view
def influence(result: Result, arm: str) -> pd.Series:
    """Each person's share of gjp's weight in a poll, or of the money put up in a market's trades, largest first."""
    if arm in result.tournament.polls and arm in sampled_panels(result):
        amounts = _gjp_weights(sampled_panels(result)[arm], gjp_values(result, arm))
    else:
        trades = result.tournament.trades
        is_scored = trades["question"].isin(scored_days(result).questions)
        amounts = _money_staked(trades[(trades["arm"] == arm) & is_scored])
    return (amounts / amounts.sum()).sort_values(ascending=False)


# MERGED Which questions were hard.


def hardest_questions(result: Result) -> pd.DataFrame:
    """Each featured method's mean Brier score on each question, with the questions that they found hardest first."""
    days = scored_days(result)
    tables = []
    for key in featured(result):
        by_question = days.cases.assign(brier=days.brier(key)).groupby("question")["brier"].mean()
        tables.append(by_question.reset_index().assign(**key._asdict()))
    scores = pd.concat(tables)[["question", "arm", "aggregator", "brier"]]

    difficulty = scores.groupby("question")["brier"].mean().sort_values(ascending=False)
    facts = result.tournament.questions.set_index("question")[["text", "outcome"]].dropna(axis=1, how="all")
    return facts.loc[difficulty.index].reset_index().merge(scores, on="question")


# MERGED The figure of who took part.

_AXIS_LABELS = {
    "activity": {"xlabel": "Share of people, from the top", "ylabel": "Share of activity"},
    "influence": {"xlabel": "Share of people, from the top", "ylabel": "Share of influence"},
    "attrition": {"xlabel": "Days since the first move", "ylabel": "Share yet to make their last move"},
}


def _concentration(amounts: pd.Series) -> tuple[Array, Array]:
    """The share of people, and the share of the total that they hold."""
    return np.linspace(0, 1, len(amounts) + 1), np.append(0, amounts.cumsum() / amounts.sum())


def _curve(result: Result, arm: str, measure: str) -> tuple[Array, Array]:
    if measure == "activity":
        return _concentration(actions_by_person(result, arm))
    if measure == "influence":
        return _concentration(influence(result, arm))
    days = days_until_last_action(result, arm)
    return np.append(0, days), np.linspace(1, 0, len(days) + 1)


def plot_activity(result: Result, ax: Axes | None = None, *, measure: str = "activity") -> Axes:
    """Show how much of each arm's work is done by a few people, or how soon people stop.

    Parameters
    ----------
    result : Result
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    measure : {"activity", "influence", "attrition"}
        Activity is forecasts or orders, one a person a question a day. Influence is gjp's weight in a poll, and
        money put up in a market. Attrition needs times.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> simulator.plots.plot_activity(simulator.run(scenario, aggregators="mean")).get_ylabel()
    'Share of activity'
    """
    choose("measure", measure, _AXIS_LABELS)
    curves = {arm: _curve(result, arm, measure) for arm in activity(result)["arm"]}

    ax = axes_for(ax)
    drawstyle = "steps-post" if measure == "attrition" else "default"
    for number, (arm, (x, y)) in enumerate(curves.items()):
        colour = arm_colour(result, arm)
        ax.plot(x, y, color=colour, linestyle=nth(DASHES, number), drawstyle=drawstyle, label=short(arm))
    ax.set(**_AXIS_LABELS[measure])
    add_legend(ax)
    return ax


# MERGED Sections on who took part, who had influence and who did best, and on which questions were hard.

_WHO = {"leaderboard": "People", "teams": "Teams"}
# Results that ptsim 0.1.0 stored were ranked in this way.
_BY_OWN_BRIER = "Poll members go by their own mean Brier score (0 to 2), and teams by their median member's."


def participation(result: Result) -> Section:
    table = activity(result)
    top_shares = [influence(result, arm).head(20).sum(min_count=1) for arm in table["arm"]]
    table = table.assign(top_20_influence=top_shares).dropna(axis=1, how="all")

    measures = ["activity", "influence"]
    if scored_days(result).daily:
        measures.append("attrition")
    figure, axes = panels(len(measures), 2.8)
    for measure, ax in zip(measures, axes, strict=True):
        plot_activity(result, ax, measure=measure)
    share_legend(figure)
    text = (
        "Actions are forecasts or orders, one a person a question a day. "
        "Influence is the Good Judgment algorithm's weight in a poll, and money put up in a market. "
        "The steeper these curves start, the more rests on a few people."
    )
    if "attrition" in measures:
        text += " The last panel shows how soon people drop out."
    return Section("Who took part", text, {"activity": table}, {"activity": figure})


def _how_ranked(tables: dict[str, pd.DataFrame]) -> str:
    columns = {column for table in tables.values() for column in table}
    sentences = []
    if "skill" in columns:
        sentences.append(f"{ABOUT_SKILL} Higher is better. {ABOUT_QUALIFYING}")
        if "teams" in tables:
            sentences.append(ABOUT_TEAMS)
    elif "brier" in columns:
        sentences.append(_BY_OWN_BRIER)
    if "net_worth" in columns:
        sentences.append("Traders go by net worth in dollars.")
    return " ".join([*sentences, "Each arm is ranked apart."])


def leaderboards(result: Result) -> Section:
    boards = {"leaderboard": first_replicate(result.leaderboard), "teams": first_replicate(result.teams)}
    tables = {
        name: board.sort_values("rank", kind="stable").dropna(axis=1, how="all")
        for name, board in boards.items()
        if len(board)
    }
    if not tables:
        raise Unsupported("Nobody forecast or traded on a resolved question.")
    parts = {name: f"{_WHO[name]} in " + table["arm"].astype(str) for name, table in tables.items()}
    return Section("Leaderboards", _how_ranked(tables), tables, parts=parts)


def questions(result: Result) -> Section:
    text = "Each arm's mean Brier score (0 to 2) on each question. Those with the most error come first."
    return Section("Questions, hardest first", text, {"questions": hardest_questions(result)})
