"""`rank`: who is good and how sure that is, with the result, its figure and its page."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, Self, Unpack

import numpy as np
import pandas as pd
from pydantic import BaseModel

from simulator._utils.errors import InputError, command, counted, listing, option, suggest
from simulator._utils.formatting import Displayed, as_quantities, with_interval
from simulator._utils.output import claims_out, files_in, write_table
from simulator._utils.sections import checked
from simulator.data.columns import BASELINE_SCORE
from simulator.data.tournament import Tournament, about_undated, closing
from simulator.evaluation.answers import ABOUT_QUALIFYING, Answers, habits
from simulator.evaluation.calendar import day_of
from simulator.evaluation.evaluate import Individuals
from simulator.evaluation.platform_scores import adjusted_brier, platform_scores
from simulator.evaluation.result import SIMULATED
from simulator.evaluation.scores import ABOUT_RANGES
from simulator.evaluation.settings import AsOf, End, Settings, Weighting
from simulator.evaluation.skill import (
    ABOUT_SKILL,
    ABOUT_TEAMS,
    LEAST_FREEDOM,
    ranked,
    standings,
    traders,
    with_places,
)
from simulator.evaluation.verdict import capitalised
from simulator.readers.sources import ReadingKeywords, ReadOptions, Source, lists_keywords, open_source
from simulator.report.drawing import (
    PALETTE,
    Axes,
    draw_panels,
    estimates,
    height_for,
    short,
)
from simulator.report.section import Section
from simulator.report.views import Unsupported, choose, require_result
from simulator.report.writing import Front, write_page
from simulator.runs.folder import MANIFEST, check_folder, draft_of, own_files, publish, read_manifest, write_manifest
from simulator.studies import relative_wis
from simulator.studies.inputs import check_whole, checksums, data_files, read_written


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
# It orders each target's models, in a table of its own.
RELATIVE_WIS = "relative-wis"
SETTINGS = ("as_of", "weighting", "end", "log_floor")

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
_ABOUT_TWO_ORDERS = (
    "The leaderboard goes by skill instead, and its order can differ: skill pools all targets, and counts small and "
    "large quantities alike."
)


def with_columns(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Return a leaderboard with just these columns. Counts and `qualified` keep their types where some are blank."""
    types = dict.fromkeys(["rank_low", "rank_high", "questions"], "Int64") | {"qualified": "boolean"}
    return table.reindex(columns=columns).astype(types)


def short_names(names: pd.Series) -> pd.Series:
    """Return each name on one line. A long one keeps only its two ends, if those tell it from the others."""
    lines = names.map(lambda name: " ".join(name.split()))
    half = LONGEST_NAME // 2
    cut = lines.map(lambda line: line if len(line) <= LONGEST_NAME else f"{line[:half]}…{line[1 - half :]}")
    is_ambiguous = lines.groupby(cut).transform("nunique") > 1
    return cut.mask(is_ambiguous, lines)


def _no_models() -> pd.DataFrame:
    return relative_wis.with_columns(pd.DataFrame())


class _Stored(BaseModel):
    """What a ranking keeps in its manifest."""

    title: str
    score: Literal[tuple(SCORES)]  # type: ignore[valid-type]
    top: int
    notes: list[str]
    reading_log: list[str] = []
    skill_notes: list[str] = []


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
    relative_wis : DataFrame
        For a hub, or if asked for, a row for each `target` and `model`: its `rank`, `relative_wis`, mean `wis` and
        number of `forecasts`. If it has rows, it is the table that is shown.
    score : str
        What the leaderboard is in order of.
    top : int
    notes : list of str
    reading_log : list of str
        Those of the notes that say how the data was read.
    skill_notes : list of str
        Beside `relative_wis`, the notes that bear only on the leaderboard.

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
    relative_wis: pd.DataFrame = field(default_factory=_no_models)
    skill_notes: list[str] = field(default_factory=list)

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
        models = pd.DataFrame()
        if "relative_wis.csv" in manifest["files"]:
            models = read_written(folder / "relative_wis.csv", ["target", "model"], relative_wis.COLUMNS)
        return cls(
            leaderboard=with_columns(people, PEOPLE_COLUMNS),
            teams=with_columns(teams, TEAM_COLUMNS),
            relative_wis=relative_wis.with_columns(models),
            **dict(stored),
        )

    def save(self, folder: Path, **facts: object) -> None:
        """Write the tables into a new folder, with a manifest that lists all its files and these further facts."""
        write_table(folder / "leaderboard.csv", self.leaderboard)
        if len(self.teams):
            write_table(folder / "teams.csv", self.teams)
        if len(self.relative_wis):
            write_table(folder / "relative_wis.csv", self.relative_wis)
        stored = {name: getattr(self, name) for name in _Stored.model_fields}
        write_manifest(folder, "rank", **stored, **facts, files=sorted([MANIFEST, *files_in(folder)]))

    def heading(self) -> str:
        if len(self.relative_wis):
            return f"{self.title}: ranked on each target by relative weighted interval score (WIS); lower is better"
        is_trader = self.leaderboard["net_worth"].notna()
        if is_trader.all():
            return f"{self.title}: traders by net worth, in dollars"
        score = SCORES[self.score]
        heading = f"{self.title}: ranked by {score.title}; {'lower' if score.lower_is_better else 'higher'} is better"
        return f"{heading}. Traders go by net worth" if is_trader.any() else heading

    def summary(self, digits: int = 3) -> pd.DataFrame:
        """The main columns, target by target, or else arm by arm with long names cut short."""
        if len(self.relative_wis):
            return relative_wis.summary(self.relative_wis, digits)
        rows = self.leaderboard.reset_index(drop=True)
        table = {"Arm": rows["arm"], "Rank": rows["rank"], "Forecaster": short_names(rows["forecaster"])}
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
        if self.relative_wis.empty:
            return self._findings_by_arm()
        sentences = [relative_wis.finding(*each) for each in relative_wis.by_target(self.relative_wis).items()]
        return [*sentences, _ABOUT_TWO_ORDERS] if len(self.leaderboard) else sentences

    def _findings_by_arm(self) -> list[str]:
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
        sentence = f"{short_names(people['forecaster'])[leader.name]} is first of {len(people):,}"
        if pd.isna(leader["rank_low"]):
            return f"{sentence}."
        if leader["rank_high"] == 1:
            return f"{sentence}, and probably first by true skill too."
        return f"{sentence}, and by true skill probably between {leader['rank_low']:.0f} and {leader['rank_high']:.0f}."

    def _certainty(self, people: pd.DataFrame) -> list[str]:
        if people["skill_low"].isna().all():
            return []
        sentences = [f"People who are clearly better than average: {(people['skill_low'] > 0).sum():,}."]
        if people["top_chance"].notna().any() and self.top < len(people):
            expected = people["top_chance"].head(self.top).sum()
            sentences.append(f"Of the first {self.top}, expect {expected:.1f} to be truly among the best {self.top}.")
        return sentences

    def main_caveats(self) -> list[str]:
        """The notes, less those on how the data was read."""
        return [note for note in self.notes if note not in self.reading_log]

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

    labels = leaders["rank"].astype(str) + ". " + short_names(people["forecaster"])[leaders.index]
    ax = estimates(ax, labels, leaders[["skill", "skill_low", "skill_high"]], [PALETTE[0]] * len(leaders))
    ax.set(title=short(arm), xlabel="Skill: Brier score (0 to 2) gained on the average forecaster")
    return ax


def plot_relative_wis(result: Ranking, ax: Axes | None = None, *, target: str | None = None) -> Axes:
    """Show the relative WIS of a target's first 20 models, and of its baseline.

    Parameters
    ----------
    result : Ranking
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    target : str, optional
        By default, the first.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import pandas as pd
    >>> import simulator
    >>> table = pd.DataFrame({"forecaster": ["flat", "trend"], "question": "q", "p10": [2, 6], "p90": 9, "outcome": 7})
    >>> simulator.plots.plot_relative_wis(simulator.rank(table, baseline="flat")).get_xlabel()
    'Relative WIS: below 1 is better than the baseline'
    """
    require_result(result, Ranking, "rank")
    models = result.relative_wis.dropna(subset="rank")
    if models.empty:
        raise Unsupported(f"This needs models that were compared by {option('score', RELATIVE_WIS)}.")
    target = choose("target", target, models["target"].unique())
    return relative_wis.draw(models[models["target"] == target], ax)


def _skill(result: Ranking, arms: pd.Index) -> Section:
    figures = {}
    for number, arm in enumerate(arms, 1):
        people = min(MOST_PEOPLE, result.leaderboard["skill"][result.leaderboard["arm"] == arm].count())
        figures[f"skill_{number}"] = draw_panels(plot_ranking, result, height_for(people), arm=[arm])
    title = "Skill, over all targets" if len(result.relative_wis) else "The leaders' skill"
    return Section(title, ABOUT_SKILL, figures=figures)


def _leaderboards(result: Ranking) -> Section:
    ranked_by = SCORES[result.score].column
    shares = ["prize_share"] if result.score == "peer" else []
    columns = dict.fromkeys(["arm", "rank", "forecaster", ranked_by, *shares, *_ON_THE_PAGE])
    people = result.leaderboard[list(columns)].dropna(axis=1, how="all")

    sentences = []
    if "top_chance" in people:
        sentences.append(f"The chance of the top is that of being truly among the best {result.top} who qualified.")
    if "skill" in people:
        sentences += [ABOUT_QUALIFYING, _ABOUT_CALIBRATION]
    if "net_worth" in people:
        sentences.append("Traders go by their net worth, in dollars.")
    text = "\n".join([" ".join(sentences), *result.skill_notes])
    parts = {"ranking": "People in " + people["arm"].astype(str)}
    title = "Leaderboard by skill" if len(result.relative_wis) else "Leaderboard"
    return Section(title, text, {"ranking": people}, parts=parts)


def _teams(result: Ranking) -> Section:
    teams = result.teams.dropna(axis=1, how="all")
    return Section("Teams", ABOUT_TEAMS, {"teams": teams}, parts={"teams": "Teams in " + teams["arm"].astype(str)})


def write_ranking(result: Ranking, folder: Path) -> Path:
    """Write a ranking's `report.html`, with its tables and figures."""
    polls = pd.Index(result.leaderboard.dropna(subset="skill")["arm"].unique())
    sections = [relative_wis.section(result.relative_wis)] if len(result.relative_wis) else []
    if len(polls):
        sections.append(_skill(result, polls))
    if len(result.leaderboard):
        sections.append(_leaderboards(result))
    if len(result.teams):
        sections.append(_teams(result))
    caveats = result.main_caveats()
    about = capitalised(result.heading().removeprefix(f"{result.title}: "))
    front = Front(result.title, result.findings(), caveats, f"{about}.", SIMULATED in caveats, result.reading_log)
    return write_page(folder, front, sections)


def _poll_notes(arm: str, answers: Answers, people: pd.DataFrame) -> list[str]:
    if people.empty:
        return [f"Arm '{arm}' has no forecast on a resolved question, on the days asked for."]
    notes = []
    if people["skill_low"].isna().all():
        notes.append(
            f"Arm '{arm}' has no intervals, so its order could be luck. They need people who differ, "
            f"and {LEAST_FREEDOM} independent answers beyond each person's first."
        )
    if unqualified := (~people["qualified"]).sum():
        notes.append(f"In '{arm}', {unqualified:,} of {len(people):,} people answered too little to be qualified.")
    separate = answers.separate_crowds()
    if separate > 1:
        notes.append(
            f"Arm '{arm}' falls into {separate:,} sets of people with no question in common. "
            "Skill and the adjusted Brier score take those sets to be equally good on average."
        )
    return notes


def _rank_poll(
    tournament: Tournament, arm: str, settings: Settings, score: str, top: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return a poll's people and its teams, each in order, and notes on them."""
    members = Individuals.of(tournament, arm, settings)
    answers = members.answers()
    describe = partial(with_places, top=top, rng=np.random.default_rng(seed))
    people, teams = standings(answers, tournament, arm, settings, describe)
    if len(people):
        platforms = platform_scores(answers, members.scores, tournament.questions, once=bool(settings.as_of))
        everyone = habits(answers, members.scores).join(platforms).assign(forecaster=answers.timeline.names)
        people["adjusted_brier"] = adjusted_brier(answers)[people.index]
        is_listed = everyone["took_part"] | everyone.index.isin(people.index)
        people = everyone[is_listed].join(people.drop(columns="forecaster")).fillna({"questions": 0, "coverage": 0})
        people["qualified"] = people["qualified"].eq(True)

    people = people.reindex(columns=PEOPLE_COLUMNS).drop(columns="rank")
    if score != "skill":
        # These describe places by skill, and would pass for places by the chosen score.
        people[PLACES] = np.nan
    people = ranked(people, SCORES[score].column, ascending=SCORES[score].lower_is_better)
    return people, ranked(teams, "skill", ascending=False), _poll_notes(arm, answers, people)


def _notes_on_dates(questions: pd.DataFrame, as_of: str | None) -> list[str]:
    resolved = questions[questions["outcome"].notna()]
    notes = []
    if without_opening := resolved["opened"].isna().sum():
        notes.append(
            f"With no opening date, the day of the first forecast stands in: {counted(without_opening, 'question')}. "
            "Scores depend on that: give an 'opened' column if you can."
        )
    if without_close := closing(resolved).isna().sum():
        notes.append(about_undated(without_close, as_of_a_date=day_of(as_of or "") is not None))
    return notes


def _without_listed_scores(tournament: Tournament) -> int:
    """How many resolved numeric questions have a forecast that was not read as a list of chances."""
    questions = tournament.questions[tournament.numeric].dropna(subset="outcome")
    forecasts = tournament.forecasts
    is_estimated = forecasts["question"].isin(questions["question"]) & ~forecasts["withdrawn"]
    if BASELINE_SCORE in forecasts:
        is_estimated &= forecasts[BASELINE_SCORE].isna()
    return forecasts["question"][is_estimated].nunique()


def _notes(tournament: Tournament, settings: Settings) -> list[str]:
    notes = []
    if len(tournament.polls) > 1:
        notes.append("Each arm is ranked apart, against its own members, so skills in different arms do not compare.")
    if tournament.published:
        notes.append(f"The platform's own aggregates are neither ranked nor rivals: {listing(tournament.published)}.")
    if tournament.numeric.any():
        notes.append(ABOUT_RANGES)
    if estimated := _without_listed_scores(tournament):
        notes.append(
            f"Peer and baseline scores are estimates on {counted(estimated, 'numeric question')}: they are exact only "
            "for lists of chances like Metaculus's. Quantiles say little of the chance of one narrow bin."
        )
    is_timed = tournament.forecasts["time"].notna().any()
    if is_timed:
        notes += _notes_on_dates(tournament.questions, settings.as_of)
    if is_timed and settings.as_of:
        notes.append(f"Each question is scored once, on the forecasts that stood as of '{settings.as_of}'.")
    return notes


def _joined(parts: dict[str, pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [part.assign(arm=arm) for arm, part in parts.items() if len(part)]
    return with_columns(pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(), columns)


def _rank_arms(
    tournament: Tournament, settings: Settings, score: str, top: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return every arm's people and teams, each in order, and notes on them."""
    people = {}
    teams = {}
    notes = []
    for arm in tournament.polls:
        people[arm], teams[arm], own_notes = _rank_poll(tournament, arm, settings, score, top, seed)
        notes += own_notes
    for arm in tournament.markets:
        people[arm] = traders(tournament, arm)
        if people[arm].empty:
            notes.append(f"Market '{arm}' has no accounts of people who traded, so nobody in it is ranked.")
        else:
            notes.append(f"Those who traded in the last season of '{arm}' are ranked by their net worth at its end.")
    return _joined(people, PEOPLE_COLUMNS), _joined(teams, TEAM_COLUMNS), notes


def _is_hub_of_quantiles(tournament: Tournament) -> bool:
    is_resolved = tournament.questions["outcome"].notna()
    return tournament.hub_tasks is not None and bool((is_resolved & relative_wis.has_quantiles(tournament)).any())


def _first_notes(tournament: Tournament) -> list[str]:
    limits = [SIMULATED] if tournament.origin else []
    return [*limits, *tournament.notes]


def _ranking(title: str, tournament: Tournament, settings: Settings, score: str, top: int, seed: int) -> Ranking:
    if not tournament.polls and tournament.accounts.empty:
        raise InputError(
            "There is nobody to rank: that takes people's forecasts, or traders' accounts, and this data has neither. "
            f"To score its prices or aggregates, use {command('compare')}."
        )
    people, teams, on_arms = _rank_arms(tournament, settings, score, top, seed)
    if people.empty:
        raise InputError(" ".join(["There is nobody to rank.", *on_arms]))
    notes = [*_first_notes(tournament), *_notes(tournament, settings), *on_arms]
    if _is_hub_of_quantiles(tournament):
        notes.append(f"Hubs rank by relative WIS, whose order can differ: pass {option('score', RELATIVE_WIS)}.")
    return Ranking(title, score, top, people, teams, notes, list(tournament.notes))


def _ranking_of_models(
    title: str, tournament: Tournament, settings: Settings, baseline: str | None, top: int, seed: int
) -> Ranking:
    """Return the ranking by relative WIS, with the leaderboard by skill beside it."""
    models, on_models = relative_wis.compare_models(tournament, settings, baseline)
    people, teams, on_arms = _rank_arms(tournament, settings, "skill", top, seed)
    notes = [*_first_notes(tournament), *on_models]
    skill_notes = [*_notes(tournament, settings), *on_arms]
    return Ranking(title, "skill", top, people, teams, notes, list(tournament.notes), models, skill_notes)


@lists_keywords
@claims_out
def rank(
    source: Source,
    *,
    score: str | None = None,
    baseline: str | None = None,
    top: int = 10,
    as_of: AsOf | None = None,
    weighting: Weighting | None = None,
    end: End | None = None,
    log_floor: float | None = None,
    replicate: int = 1,
    seed: int = 1,
    out: str | Path | None = None,
    overwrite: bool = False,
    report: bool = True,
    **reading: Unpack[ReadingKeywords],
) -> Ranking:
    """Rank everyone who forecast on a resolved question, and say how sure the ranking is.

    Parameters
    ----------
    source : path, str, DataFrame, Tournament or Result
        Anything that `read` takes.
    score : {"skill", "peer", "baseline", "relative-brier", "adjusted-brier", "relative-wis"}, optional
        What sets the order. Skill, the default, is the Brier score gained on the average forecaster, adjusted for
        difficulty, rivals and timing, and shrunk. The next two are Metaculus's, the fourth is Good Judgment Open's,
        and the fifth is ForecastBench's; the leaderboard has all five. The last is the default for a hub's quantiles.
        It fills `relative_wis`, and leaves the leaderboard in order of skill.
    baseline : str, optional
        The model that relative WIS is measured against, which implies that score. By default, the one that a hub's
        metadata or its own name calls a baseline.
    top : int
        Give each person's chance of being among this many best.
    as_of : str, date or timedelta, optional
        Score one day a question: a date, a time before the close such as ``"7d"``, or ``"final"``.
    weighting, end, log_floor : optional
        As for `compare`. The platforms' scores weigh questions by their own rules.
    replicate : int
        Which replicate of a run.
    seed : int
        The seed of the draws behind ranges of ranks and chances. It changes no score and no rank.
    out, overwrite, report
        As for `run`. The folder gets `leaderboard.csv`, and `teams.csv` and `relative_wis.csv` if they have rows.

    Returns
    -------
    Ranking

    Examples
    --------
    >>> import pandas as pd
    >>> import simulator
    >>> table = pd.DataFrame({"forecaster": ["ann", "bob"], "question": "q", "probability": [0.4, 0.8], "outcome": 1})
    >>> simulator.rank(table, score="peer").leaderboard[["forecaster", "peer", "prize_share"]].round(1)
      forecaster  peer  prize_share
    0        bob  69.3          1.0
    1        ann -69.3          0.0
    """
    options = ReadOptions(**reading)
    named = {"as_of": as_of, "weighting": weighting, "end": end, "log_floor": log_floor}
    given = {name: value for name, value in named.items() if value is not None}
    checked(Settings, given, "rank")
    if score not in (None, *SCORES, RELATIVE_WIS):
        raise InputError(f"{option('score', score)} is not a score. {suggest(score, [*SCORES, RELATIVE_WIS])}")
    if baseline is not None and score not in (None, RELATIVE_WIS):
        raise InputError(f"{option('baseline')} is for relative WIS, and not {option('score', score)}. Leave one out.")
    check_whole("top", top, least=1)
    check_whole("replicate", replicate, least=1)
    check_whole("seed", seed, least=0)
    inputs = data_files(source, options) if out else []
    if out:
        check_folder(Path(out), overwrite, inputs, ["leaderboard.csv"])

    data = open_source(source, options)
    settings = Settings(**{**data.settings, **given})
    tournament, _ = data.replicate(replicate)
    if score is None:
        score = RELATIVE_WIS if baseline is not None or _is_hub_of_quantiles(tournament) else "skill"
    if score == RELATIVE_WIS:
        result = _ranking_of_models(data.title, tournament, settings, baseline, int(top), seed)
    else:
        result = _ranking(data.title, tournament, settings, score, int(top), seed)
    if data.replicates > 1:
        result.notes.append(f"This is replicate {replicate} of {data.replicates}, each of which has its own people.")
    if out:
        used = settings.model_dump(include=set(SETTINGS))
        with draft_of(Path(out)) as draft:
            if report:
                write_ranking(result, draft)
            result.save(draft, settings=used, seed=int(seed), checksums=checksums(inputs))
            # The user may have put files here in the meantime.
            check_folder(Path(out), overwrite)
            publish(draft, Path(out), own_files(Path(out)))
    return result
