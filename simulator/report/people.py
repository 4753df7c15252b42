"""Sections on who took part, who had influence and who did best, and on which questions were hard."""

from simulator import plots
from simulator.diagnostics.days import scored_days
from simulator.diagnostics.people import activity, influence
from simulator.diagnostics.questions import hardest_questions
from simulator.diagnostics.views import Unsupported, first_replicate
from simulator.evaluation.ranking.skill import ABOUT_SKILL
from simulator.evaluation.result import Result
from simulator.report.figures import panels, share_legend
from simulator.report.section import Section

_BY_SKILL = (
    f"{ABOUT_SKILL} versus_crowd is the plain score less the average individual's on the same days. "
    "A team is its median member, and traders go by net worth in dollars. "
    "Those who answered few questions are not ranked."
)
# Results that ptsim 0.1.0 stored were ranked in this way.
_BY_OWN_BRIER = (
    "Poll members go by their own mean Brier score (0 to 2), teams by their median member's, and traders by net worth "
    "in dollars. versus_crowd is the score less the average individual's on the same days. "
    "Those who answered few questions are not ranked."
)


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
        "Influence is gjp's weight in a poll, and money put up in a market."
    )
    return Section("Activity, attrition and influence", text, {"activity": table}, {"activity": figure})


def leaderboards(result: Result) -> Section:
    boards = {"leaderboard": first_replicate(result.leaderboard), "teams": first_replicate(result.teams)}
    tables = {
        name: board.sort_values("rank", kind="stable").dropna(axis=1, how="all")
        for name, board in boards.items()
        if len(board)
    }
    if not tables:
        raise Unsupported("Nobody answered enough questions to be ranked.")
    by_own_brier = any("brier" in table and "skill" not in table for table in tables.values())
    return Section("Leaderboards", _BY_OWN_BRIER if by_own_brier else _BY_SKILL, tables)


def questions(result: Result) -> Section:
    return Section("Questions, hardest first", "Mean Brier score (0 to 2).", {"questions": hardest_questions(result)})
