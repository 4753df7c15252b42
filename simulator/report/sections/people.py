"""The people: who took part, who had influence, who is skilled and who did best, and which questions were hard."""

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator.aggregators.gjp import weigh
from simulator.aggregators.panel import Panel
from simulator.evaluation.answers import ABOUT_QUALIFYING, actions
from simulator.evaluation.result import Result
from simulator.evaluation.skill import ABOUT_SKILL, ABOUT_TEAMS
from simulator.evaluation.statistics import NORMAL_MARGIN
from simulator.report.drawing import (
    DASHES,
    Axes,
    add_legend,
    arm_colour,
    axes_for,
    draw_panels,
    estimates,
    height_for,
    nth,
    short,
)
from simulator.report.section import Section, TableStyle
from simulator.report.views import (
    Unsupported,
    choose,
    featured,
    first_replicate,
    gjp_values,
    sampled_panels,
    scored_arms,
    scored_days,
    scored_questions,
    truth_of,
    view,
)

MIN_PEOPLE = 4
_AXIS_LABELS = {
    "activity": {"xlabel": "Share of people, from the top", "ylabel": "Share of activity"},
    "influence": {"xlabel": "Share of people, from the top", "ylabel": "Share of influence"},
    "attrition": {"xlabel": "Days since the first move", "ylabel": "Share yet to make their last move"},
}
_WHO = {"leaderboard": "People", "teams": "Teams"}

STYLE = TableStyle(
    titles={"skill_recovery": "Agreement with true skill"},
    headings={
        "forecasters_per_question": "People a question",
        "actions_per_question": "Actions a question",
        "top_5_percent_share": "Busiest 5%'s share",
        "top_20_influence": "Top 20's influence",
        "scheme": "Sign of skill",
    },
    terms={
        "Busiest 5%'s share": "Their share of all the actions.",
        "Silent in last third": "The share of people who did nothing in the last third of the tournament.",
        "Top 20's influence": (
            "The share that the 20 most influential people have of the Good Judgment algorithm's weight in a poll, "
            "or of the money put up in a market."
        ),
    },
)


# Participation


@view
def activity(result: Result) -> pd.DataFrame:
    """The first replicate's activity, in the arms where several people took part."""
    table = first_replicate(result.activity)
    table = table[table["people"] > 1]
    if table.empty:
        raise Unsupported("This needs the forecasts or the orders of two people or more.")
    return table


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


def _concentration(amounts: pd.Series) -> tuple[Array, Array]:
    """The share of people, and the share of the total that they hold."""
    return np.linspace(0, 1, len(amounts) + 1), np.append(0, amounts.cumsum() / amounts.sum())


def _curve(result: Result, arm: str, measure: str) -> tuple[Array, Array]:
    if measure == "influence":
        return _concentration(influence(result, arm))
    made = actions(result.tournament, arm, scored_questions(result))
    if measure == "activity":
        counts = made["forecaster"].value_counts()
        return _concentration(counts[counts > 0])
    scored_days(result).require_daily()
    last_days = made.groupby("forecaster", observed=True)["day"].max().sort_values() - made["day"].min()
    return np.append(0, last_days), np.linspace(1, 0, len(last_days) + 1)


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


def participation_section(result: Result) -> Section:
    table = activity(result)
    top_shares = [influence(result, arm).head(20).sum(min_count=1) for arm in table["arm"]]
    table = table.assign(top_20_influence=top_shares).dropna(axis=1, how="all")

    figure = draw_panels(plot_activity, result)
    text = (
        "The steeper a curve starts, the more rests on a few people. "
        "Actions are forecasts or orders, one a person a question a day."
    )
    return Section("Who took part", text, {"activity": table}, {"activity": figure}, style=STYLE)


# Signs of skill, against the true skill that a simulation knows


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
    """Spearman's correlation, with a 95% interval by Fisher's transform and Fieller's variance."""
    correlation = pairs.corr("spearman").iloc[0, 1]
    centre = np.arctanh(np.clip(correlation, -0.9999, 0.9999))
    margin = NORMAL_MARGIN * np.sqrt(1.06 / (len(pairs) - 3))
    return {"correlation": correlation, "low": np.tanh(centre - margin), "high": np.tanh(centre + margin)}


@view
def skill_recovery(result: Result) -> pd.DataFrame:
    """How well each way of telling who is good agrees with people's true skill."""
    rows = []
    for arm, people in truth_of(result).traits.groupby("arm", sort=False):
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
    ax = estimates(ax, table["arm"] + ": " + table["scheme"], table[["correlation", "low", "high"]], colour)
    ax.set_xlabel("Rank correlation with true skill (95% interval)")
    return ax


def skill_section(result: Result) -> Section:
    table = skill_recovery(result)
    figure = draw_panels(plot_skill_recovery, result, height_for(len(table)))
    text = (
        "A simulation knows each person's true skill, which is their chance of finding evidence. "
        "At 1, a sign of skill would put people in exactly the right order. "
        "Weights may also reward low noise or activity, so none need reach 1."
    )
    return Section("Who is really skilled", text, {"skill_recovery": table}, {"skill_recovery": figure}, style=STYLE)


# Leaderboards


def _how_ranked(tables: dict[str, pd.DataFrame]) -> str:
    columns = {column for table in tables.values() for column in table}
    sentences = []
    if "skill" in columns:
        sentences.append(f"{ABOUT_SKILL} Higher is better. {ABOUT_QUALIFYING}")
        if "teams" in tables:
            sentences.append(ABOUT_TEAMS)
    if "net_worth" in columns:
        sentences.append("Traders go by net worth in dollars.")
    return " ".join([*sentences, "Each arm is ranked apart."])


def leaderboards_section(result: Result) -> Section:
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


# The hardest questions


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
    table = facts.loc[difficulty.index].reset_index().merge(scores, on="question")
    # What names a row comes first, and stays in view on a phone.
    return table.filter(["question", "arm", "text", "outcome", "aggregator", "brier"])


def questions_section(result: Result) -> Section:
    text = "Each arm's mean Brier score (0 to 2) on each question."
    return Section("Questions, hardest first", text, {"questions": hardest_questions(result)})
