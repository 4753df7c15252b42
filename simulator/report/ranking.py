"""The page of a ranking."""

from pathlib import Path

import pandas as pd

from simulator import plots
from simulator.evaluation.ranking.result import Ranking
from simulator.evaluation.ranking.skill import ABOUT_SKILL
from simulator.plots.drawing import height_for
from simulator.plots.ranking import MOST_PEOPLE
from simulator.report.figures import house_style, panels
from simulator.report.page import write_page
from simulator.report.section import Section

_ABOUT_THE_TABLE = (
    "Coverage is the share of all question-days on which someone had a forecast. Calibration is the mean gap between "
    "their probabilities and how often those things happened, and lean is how much too high they were on yes. "
    "leaderboard.csv has every score."
)


def _skill(result: Ranking, arms: pd.Index) -> Section:
    figures = {}
    for number, arm in enumerate(arms, 1):
        people = min(MOST_PEOPLE, (result.leaderboard["arm"] == arm).sum())
        figures[f"skill_{number}"], (ax,) = panels(1, height_for(people))
        plots.plot_ranking(result, ax, arm=arm)
    return Section("The leaders' skill", ABOUT_SKILL, figures=figures)


def write_ranking(result: Ranking, folder: Path) -> Path:
    polls = pd.Index(result.leaderboard.dropna(subset="skill")["arm"].unique())
    with house_style():
        sections = [_skill(result, polls)] if len(polls) else []
    sections.append(Section("Leaderboard", _ABOUT_THE_TABLE, {"ranking": result.summary()}))
    if len(result.teams):
        teams = result.teams.dropna(axis=1, how="all")
        sections.append(Section("Teams", "On each question, a team is its median member.", {"teams": teams}))
    return write_page(folder, result.heading(), result.findings(), result.notes, sections)
