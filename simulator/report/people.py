"""Sections on who took part, who had influence and who did best, and on which questions were hard."""

import pandas as pd

from simulator import plots
from simulator.diagnostics.days import scored_days
from simulator.diagnostics.people import activity, influence
from simulator.diagnostics.questions import hardest_questions
from simulator.diagnostics.views import Unsupported, first_replicate
from simulator.evaluation.ranking.qualifying import ABOUT_QUALIFYING
from simulator.evaluation.ranking.skill import ABOUT_SKILL
from simulator.evaluation.ranking.teams import ABOUT_TEAMS
from simulator.evaluation.result import Result
from simulator.report.figures import panels, share_legend
from simulator.report.section import Section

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
        plots.plot_activity(result, ax, measure=measure)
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
