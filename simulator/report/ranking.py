"""The page of a ranking."""

from pathlib import Path

import pandas as pd

from simulator import plots
from simulator.evaluation.caveats import SIMULATED
from simulator.evaluation.ranking.result import PLACES, SCORES, Ranking
from simulator.evaluation.ranking.skill import ABOUT_SKILL
from simulator.evaluation.ranking.teams import ABOUT_TEAMS
from simulator.evaluation.titles import capitalised
from simulator.plots.drawing import height_for
from simulator.plots.ranking import MOST_PEOPLE
from simulator.report.figures import house_style, panels
from simulator.report.section import Section
from simulator.report.writing import Front, write_page

_ABOUT_CALIBRATION = (
    "Calibration is the mean gap between someone's probabilities and how often those things happened, "
    "and lean is how much too high they were on yes. leaderboard.csv has every score."
)
_OF_EVERYONE = [
    "skill",
    "skill_low",
    "skill_high",
    *PLACES,
    "qualified",
    "questions",
    "coverage",
    "calibration",
    "lean",
    "coverage_90",
]


def _skill(result: Ranking, arms: pd.Index) -> Section:
    figures = {}
    for number, arm in enumerate(arms, 1):
        people = min(MOST_PEOPLE, result.leaderboard["skill"][result.leaderboard["arm"] == arm].count())
        figures[f"skill_{number}"], (ax,) = panels(1, height_for(people))
        plots.plot_ranking(result, ax, arm=arm)
    return Section("The leaders' skill", ABOUT_SKILL, figures=figures)


def _leaderboards(result: Ranking) -> Section:
    ranked_by = SCORES[result.score].column
    shares = ["prize_share"] if result.score == "peer" else []
    columns = dict.fromkeys(["arm", "rank", "forecaster", ranked_by, *shares, *_OF_EVERYONE, "net_worth"])
    people = result.leaderboard[list(columns)].dropna(axis=1, how="all")

    sentences = []
    if "top_chance" in people:
        sentences.append(f"The chance of the top is that of being truly among the best {result.top} who qualified.")
    if "skill" in people:
        sentences.append(_ABOUT_CALIBRATION)
    if "net_worth" in people:
        sentences.append("Traders go by their net worth, in dollars.")
    parts = {"ranking": "People in " + people["arm"].astype(str)}
    return Section("Leaderboard", " ".join(sentences), {"ranking": people}, parts=parts)


def _teams(result: Ranking) -> Section:
    teams = result.teams.dropna(axis=1, how="all")
    return Section("Teams", ABOUT_TEAMS, {"teams": teams}, parts={"teams": "Teams in " + teams["arm"].astype(str)})


def write_ranking(result: Ranking, folder: Path) -> Path:
    polls = pd.Index(result.leaderboard.dropna(subset="skill")["arm"].unique())
    with house_style():
        sections = [_skill(result, polls)] if len(polls) else []
    sections.append(_leaderboards(result))
    if len(result.teams):
        sections.append(_teams(result))
    caveats = [note for note in result.notes if note not in result.reading_log]
    about = capitalised(result.heading().removeprefix(f"{result.title}: "))
    front = Front(result.title, result.findings(), caveats, f"{about}.", SIMULATED in caveats, result.reading_log)
    return write_page(folder, front, sections)
