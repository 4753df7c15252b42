from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import pandas as pd
from pydantic import BaseModel

from simulator._utils.formatting import Displayed, as_quantities, with_interval
from simulator._utils.output import files_in, write_table
from simulator._utils.sections import checked
from simulator.evaluation.caveats import SIMULATED
from simulator.evaluation.leaderboards import ABOUT_TEAMS
from simulator.evaluation.skill import ABOUT_SKILL, NORMAL, lognormal
from simulator.evaluation.titles import capitalised
from simulator.report.drawing import (
    GREY,
    PALETTE,
    Axes,
    axes_for,
    dots,
    height_for,
    house_style,
    intervals,
    panels,
    short,
)
from simulator.report.section import Section
from simulator.report.views import Unsupported, choose, require_result
from simulator.report.writing import Front, write_page
from simulator.runs.manifest import MANIFEST, read_manifest, write_manifest
from simulator.studies.inputs import read_written


class Score(NamedTuple):
    """A score that people can be ranked by."""

    column: str
    title: str
    lower_is_better: bool


SCORES = {
    "skill": Score("skill", "skill, the Brier score (0 to 2) gained on the average forecaster, shrunk for luck", False),
    "peer": Score("peer", "peer score", False),
    "baseline": Score("baseline", "baseline score", False),
    "relative-brier": Score("relative_brier", "relative Brier score", True),
    "adjusted-brier": Score("adjusted_brier", "difficulty-adjusted Brier score", True),
}
SETTINGS = ("as_of", "weighting", "end", "log_floor")
BINS = 5
DRAWS = 2000
_AT_A_TIME = 50
# Skill often has a ceiling: many are nearly as good as the best, and a few are far worse.
SHAPES = [lognormal(0.5), NORMAL, lognormal(-0.75), lognormal(-1.5)]

PLACES = ["rank_low", "rank_high", "top_chance"]
_SKILL = ["skill", "skill_low", "skill_high", *PLACES, "qualified", "questions", "coverage"]
_HABITS = ["calibration", "overconfidence", "lean", "coverage_90"]
_PLATFORMS = ["peer", "prize_share", "baseline", "relative_brier", "adjusted_brier"]
PEOPLE_COLUMNS = ["rank", "forecaster", *_SKILL, "brier", "versus_crowd", *_HABITS, *_PLATFORMS, "net_worth", "arm"]
TEAM_COLUMNS = ["rank", "team", *_SKILL, "brier", "versus_crowd", "arm"]
_ON_THE_PAGE = [*_SKILL, "calibration", "lean", "coverage_90", "net_worth"]
LONGEST_NAME = 32
MOST_PEOPLE = 25
_ABOUT_CALIBRATION = (
    "Calibration is the mean gap between someone's probabilities and how often those things happened, "
    "and lean is how much too high they were on yes. leaderboard.csv has every score."
)


def with_columns(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Return a leaderboard with just these columns. Counts and `qualified` keep their types where some are blank."""
    types = dict.fromkeys(["rank_low", "rank_high", "questions"], "Int64") | {"qualified": "boolean"}
    return table.reindex(columns=columns).astype(types)


def short_name(name: str) -> str:
    """Return a name on one line. A long one keeps both ends, as either may tell it from others."""
    line = " ".join(name.split())
    half = LONGEST_NAME // 2
    return line if len(line) <= LONGEST_NAME else f"{line[:half]}…{line[1 - half :]}"


class _Stored(BaseModel):
    """What a ranking keeps in its manifest."""

    title: str
    score: Literal[tuple(SCORES)]  # type: ignore[valid-type]
    top: int
    notes: list[str]
    reading_log: list[str] = []


@dataclass(eq=False, repr=False)
class Ranking(Displayed):
    """The leaderboards that `rank` gives. Each arm is ranked apart.

    Attributes
    ----------
    leaderboard : DataFrame
        A row a person: `rank`, `skill` with its 95% interval, the range of their ranks, their chance of being among
        the best `top`, their coverage, calibration and lean, and each platform's score. Traders have `net_worth`.
        Those who answered too little to be `qualified` have no skill, and by skill come last.
    teams : DataFrame
        The same for teams, as far as skill goes.
    score : str
        What people are ranked by.
    top : int
    notes : list of str
    reading_log : list of str
        Those of the notes that say how the data was read.

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> tournament, _ = simulator.simulate(scenario)
    >>> chances = simulator.rank(tournament, top=3).leaderboard["top_chance"]
    >>> round(chances.sum())
    3
    """

    title: str
    score: str
    top: int
    leaderboard: pd.DataFrame
    teams: pd.DataFrame
    notes: list[str]
    reading_log: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a folder that `rank` wrote."""
        folder = Path(folder)
        manifest = read_manifest(folder, "rank")
        stored = checked(_Stored, manifest, f"{folder / MANIFEST} is damaged")
        people = read_written(folder / "leaderboard.csv", ["forecaster", "arm"], PEOPLE_COLUMNS)
        teams = pd.DataFrame()
        if "teams.csv" in manifest["files"]:
            teams = read_written(folder / "teams.csv", ["team", "arm"], TEAM_COLUMNS)
        return cls(
            leaderboard=with_columns(people, PEOPLE_COLUMNS), teams=with_columns(teams, TEAM_COLUMNS), **dict(stored)
        )

    def save(self, folder: Path, **facts: object) -> None:
        """Write the tables into a new folder, with a manifest that lists all its files and these further facts."""
        write_table(folder / "leaderboard.csv", self.leaderboard)
        if len(self.teams):
            write_table(folder / "teams.csv", self.teams)
        stored = {name: getattr(self, name) for name in _Stored.model_fields}
        write_manifest(folder, "rank", **stored, **facts, files=sorted([MANIFEST, *files_in(folder)]))

    def by_arm(self) -> dict[str, Self]:
        """Each arm's own ranking, by its name."""
        parts = {}
        for arm, people in self.leaderboard.groupby("arm", sort=False):
            title = self.title if len(people) == len(self.leaderboard) else f"{self.title}, {arm}"
            teams = self.teams[self.teams["arm"] == arm]
            parts[str(arm)] = replace(self, title=title, leaderboard=people, teams=teams)
        return parts

    def heading(self) -> str:
        is_trader = self.leaderboard["net_worth"].notna()
        if is_trader.all():
            return f"{self.title}: traders by net worth, in dollars"
        score = SCORES[self.score]
        heading = f"{self.title}: ranked by {score.title}; {'lower' if score.lower_is_better else 'higher'} is better"
        return f"{heading}. Traders go by net worth" if is_trader.any() else heading

    def summary(self, digits: int = 3) -> pd.DataFrame:
        """The main columns, arm by arm. Long names are cut short."""
        rows = self.leaderboard.reset_index(drop=True)
        table = {"Arm": rows["arm"], "Rank": rows["rank"], "Forecaster": rows["forecaster"].map(short_name)}
        if self.score != "skill":
            table[self.score.capitalize().replace("-brier", " Brier")] = rows[SCORES[self.score].column]
        if self.score == "peer":
            table["Prize share"] = rows["prize_share"]
        ranks = rows["rank_low"].astype(str) + " to " + rows["rank_high"].astype(str)
        is_contested = rows.groupby("arm")["skill"].transform("count") > self.top
        skill = with_interval(rows, "skill", digits).where(rows["skill"].notna())
        table |= {
            "Skill [95%]": skill.where(rows["qualified"], "not qualified"),
            "Ranks [95%]": ranks.where(rows["rank_low"].notna()),
            f"In top {self.top}": rows["top_chance"].where(is_contested),
            "Questions": rows["questions"],
            "Coverage": rows["coverage"],
            "Calibration": rows["calibration"],
            "Lean": rows["lean"],
            "90% held": rows["coverage_90"],
            "Net worth": as_quantities(rows["net_worth"].map("{:z.2f}".format, na_action="ignore")),
        }
        shown = pd.DataFrame(table).dropna(axis=1, how="all")
        return shown if rows["arm"].nunique() > 1 else shown.drop(columns="Arm")

    def findings(self) -> list[str]:
        has_arms = self.leaderboard["arm"].nunique() > 1
        sentences = []
        for arm, people in self.leaderboard.groupby("arm", sort=False):
            prefix = f"In {arm}: " if has_arms else ""
            if self.score == "skill":
                people = people[people["qualified"]]
            sentences.append(prefix + " ".join([self._leader(people), *self._certainty(people)]))
        return sentences

    def _leader(self, people: pd.DataFrame) -> str:
        first = people[people["rank"] == 1]
        if len(first) > 1:
            return f"{len(first):,} of {len(people):,} people tie for first place."
        leader = first.iloc[0]
        sentence = f"{short_name(leader['forecaster'])} is first of {len(people):,}"
        if pd.isna(leader["rank_low"]):
            return f"{sentence}."
        return f"{sentence}, and by true skill probably between {leader['rank_low']:.0f} and {leader['rank_high']:.0f}."

    def _certainty(self, people: pd.DataFrame) -> list[str]:
        if people["skill_low"].isna().all():
            return []
        sentences = [f"People who are clearly better than average: {(people['skill_low'] > 0).sum():,}."]
        if people["top_chance"].notna().any() and self.top < len(people):
            expected = people["top_chance"].head(self.top).sum()
            sentences.append(f"Of the first {self.top}, expect {expected:.1f} to be truly among the best {self.top}.")
        return sentences

    def caveats(self) -> list[str]:
        return self.notes


def plot_ranking(result: Ranking, ax: Axes | None = None, *, arm: str | None = None) -> Axes:
    """Show the skill of the first 25 people on a leaderboard, with 95% intervals.

    Parameters
    ----------
    result : Ranking
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    arm : str, optional
        By default, the first poll.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"count": 12, "one_shot": True}, "arms": {"crowd": {"size": 9}}}
    >>> tournament, _ = simulator.simulate(scenario)
    >>> simulator.plots.plot_ranking(simulator.rank(tournament)).get_xlabel()
    'Skill: Brier score (0 to 2) gained on the average forecaster'
    """
    require_result(result, Ranking, "rank")
    people = result.leaderboard.dropna(subset="skill")
    if people.empty:
        raise Unsupported("This needs a poll: traders have no estimate of skill.")
    arm = choose("arm", arm, people["arm"].unique())
    leaders = people[people["arm"] == arm].head(MOST_PEOPLE)

    ax = axes_for(ax, height=height_for(len(leaders)))
    colours = [PALETTE[0]] * len(leaders)
    labels = [f"{rank}. {short_name(name)}" for rank, name in zip(leaders["rank"], leaders["forecaster"], strict=True)]
    dots(ax, labels, leaders["skill"], colours)
    intervals(ax, leaders["skill_low"], leaders["skill_high"], colours)
    ax.axvline(0, color=GREY, linestyle=":")
    ax.set(title=short(arm), xlabel="Skill: Brier score (0 to 2) gained on the average forecaster")
    return ax


def _skill(result: Ranking, arms: pd.Index) -> Section:
    figures = {}
    for number, arm in enumerate(arms, 1):
        people = min(MOST_PEOPLE, result.leaderboard["skill"][result.leaderboard["arm"] == arm].count())
        figures[f"skill_{number}"], (ax,) = panels(1, height_for(people))
        plot_ranking(result, ax, arm=arm)
    return Section("The leaders' skill", ABOUT_SKILL, figures=figures)


def _leaderboards(result: Ranking) -> Section:
    ranked_by = SCORES[result.score].column
    shares = ["prize_share"] if result.score == "peer" else []
    columns = dict.fromkeys(["arm", "rank", "forecaster", ranked_by, *shares, *_ON_THE_PAGE])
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
    """Write a ranking's `report.html`, with its tables and figures."""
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
