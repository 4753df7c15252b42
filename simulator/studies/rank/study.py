from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd
from scipy.special import softmax

from simulator._utils.arrays import Array, ratio
from simulator._utils.errors import InputError, command, counted, listing, option, suggest
from simulator._utils.output import claims_out
from simulator._utils.sections import checked
from simulator.data.columns import BASELINE_SCORE, BINARY
from simulator.data.tournament import Tournament, about_undated, closing
from simulator.evaluation.answers import ABOUT_QUALIFYING, Answers
from simulator.evaluation.calendar import day_of
from simulator.evaluation.caveats import SIMULATED
from simulator.evaluation.evaluate import Individuals
from simulator.evaluation.leaderboards import ranked, standings, traders
from simulator.evaluation.platform_scores import adjusted_brier, platform_scores
from simulator.evaluation.scores import ABOUT_RANGES
from simulator.evaluation.settings import AsOf, End, Settings, Weighting
from simulator.evaluation.skill import ROUNDING, Belief, Luck, Skill, Spread, belief
from simulator.evaluation.statistics import TAILS
from simulator.readers.options import ReadingKeywords, ReadOptions, lists_keywords
from simulator.readers.sources import Source, open_source
from simulator.runs.manifest import check_folder, draft_of, own_files, publish
from simulator.studies.inputs import check_whole, checksums, data_files
from simulator.studies.rank.result import (
    _AT_A_TIME,
    BINS,
    DRAWS,
    PEOPLE_COLUMNS,
    PLACES,
    SCORES,
    SETTINGS,
    SHAPES,
    TEAM_COLUMNS,
    Ranking,
    with_columns,
    write_ranking,
)


def habits(answers: Answers, scores: dict[str, Array]) -> pd.DataFrame:
    """Return how each person's probabilities compare with how often things happened.

    The columns are `calibration`, `overconfidence`, `lean` and `coverage_90`. Days weigh as in their scores.
    """
    timeline = answers.timeline
    people = len(timeline.names)
    events = timeline.layout.events(np.nan_to_num(timeline.probability), timeline.hit)
    rows = timeline.forecasts[events.case]
    person = timeline.person[rows]
    forecast_weight = np.zeros(len(timeline.forecasts))
    forecast_weight[answers.counts] = answers.forecasts.weight
    weight = forecast_weight[events.case] * events.weight
    error = events.probability - events.outcome

    def mean(values: Array, weights: Array, author: Array = person) -> Array:
        return ratio(np.bincount(author, weights * values, people), np.bincount(author, weights, people))

    cell = person * BINS + np.minimum(events.probability * BINS, BINS - 1).astype(int)
    error_in_bin = ratio(np.bincount(cell, weight * error), np.bincount(cell, weight), 0)
    is_yes_or_no = np.array([options == BINARY for options in timeline.calendar.options])
    table = {
        "calibration": mean(abs(error_in_bin[cell]), weight),
        "overconfidence": mean(np.sign(events.probability - 0.5) * error, weight),
        "lean": mean(error, weight * is_yes_or_no[timeline.question[rows]]),
    }
    if "coverage_90" in scores:
        is_covered = scores["coverage_90"]
        weight = forecast_weight * np.isfinite(is_covered)
        table["coverage_90"] = mean(np.nan_to_num(is_covered), weight, timeline.person[timeline.forecasts])
    return pd.DataFrame(table)


def _skills(known: Belief, draws: int, rng: np.random.Generator) -> Array:
    """Draw everyone's true skill under one prior, with a row for each draw."""
    entrants = np.arange(known.mean.shape[1])
    chances_so_far = softmax(known.log_density, axis=0).cumsum(axis=0)[:-1, None]
    classes = np.count_nonzero(rng.random((draws, len(entrants))) > chances_so_far, axis=0)
    return rng.normal(known.mean[classes, entrants], np.sqrt(known.variance)[classes, entrants])


def _draws(luck: Luck, rng: np.random.Generator) -> Iterator[Array]:
    """Draw everyone's true skill, a few rows at a time. Each draw first picks how skill is spread over the crowd."""
    spread = Spread(luck, SHAPES)
    draws = rng.multinomial(DRAWS, spread.chance.ravel()).reshape(spread.chance.shape)
    of_equals = draws[0].sum()
    draws[0] = 0
    for row, column in np.argwhere(draws):
        known = belief(luck, SHAPES[column], spread.variances[row])
        for left in range(draws[row, column], 0, -_AT_A_TIME):
            yield _skills(known, min(left, _AT_A_TIME), rng)

    # Equals take turns at each place, by a trace of skill, which adds no luck to their chances.
    entrants = len(luck.entrants)
    order = rng.permutation(entrants)
    for first in range(0, of_equals, _AT_A_TIME):
        turns = np.arange(first, min(first + _AT_A_TIME, of_equals))[:, None]
        yield (order + turns * entrants // of_equals) % entrants * ROUNDING / entrants


def with_places(skill: Skill, top: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return the table of skill, with each entrant's 95% range of ranks and chance of being among the best `top`."""
    if not skill.luck.is_measured:
        return skill.table()
    ranks = np.empty((len(skill.estimate), DRAWS), np.int32)
    done = 0
    places = np.arange(1, len(ranks) + 1)[:, None]
    for skills in _draws(skill.luck, rng):
        best_first = np.argsort(skill.forfeit - skills).T
        np.put_along_axis(ranks[:, done : done + len(skills)], best_first, places, axis=0)
        done += len(skills)

    ranks.sort()
    tail = round(TAILS[0] * DRAWS)
    chance = np.count_nonzero(ranks <= top, axis=1) / DRAWS
    return skill.table().assign(rank_low=ranks[:, tail], rank_high=ranks[:, -1 - tail], top_chance=chance)


def _poll_notes(arm: str, answers: Answers, people: pd.DataFrame) -> list[str]:
    if people.empty:
        return [f"Arm '{arm}' has no forecast on a resolved question, on the days asked for."]
    notes = []
    if people["skill_low"].isna().all():
        notes.append(
            f"Arm '{arm}' has no intervals. They need people who differ, "
            "and someone who had rivals on two independent questions."
        )
    if unqualified := (~people["qualified"]).sum():
        notes.append(f"In '{arm}', {unqualified:,} of {len(people):,} people are not qualified. {ABOUT_QUALIFYING}")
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
    if len(tournament.polls) + len(tournament.markets) > 1:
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


def _ranking(title: str, tournament: Tournament, settings: Settings, score: str, top: int, seed: int) -> Ranking:
    if not tournament.polls and tournament.accounts.empty:
        raise InputError(
            "There is nobody to rank: that takes people's forecasts, or traders' accounts, and this data has neither. "
            f"To score its prices or aggregates, use {command('compare')}."
        )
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

    leaderboard = _joined(people, PEOPLE_COLUMNS)
    if leaderboard.empty:
        raise InputError(" ".join(["There is nobody to rank.", *notes]))
    limits = [SIMULATED] if tournament.origin else []
    notes = [*limits, *tournament.notes, *_notes(tournament, settings), *notes]
    return Ranking(title, score, top, leaderboard, _joined(teams, TEAM_COLUMNS), notes, list(tournament.notes))


@lists_keywords
@claims_out
def rank(
    source: Source,
    *,
    score: str = "skill",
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
    score : {"skill", "peer", "baseline", "relative-brier", "adjusted-brier"}
        What sets the order; the leaderboard has them all. Skill is the Brier score gained on the average forecaster,
        adjusted for difficulty, rivals and timing, and shrunk. The next two are Metaculus's, the fourth is
        Good Judgment Open's, and the last is ForecastBench's.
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
        As for `run`. The folder gets `leaderboard.csv`, and `teams.csv` if there are teams.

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
    if score not in SCORES:
        raise InputError(f"{option('score', score)} is not a score. {suggest(score, SCORES)}")
    check_whole("top", top, least=1)
    check_whole("replicate", replicate, least=1)
    check_whole("seed", seed, least=0)
    inputs = data_files(source, options) if out else []
    if out:
        check_folder(Path(out), overwrite, inputs, ["leaderboard.csv"])

    data = open_source(source, options)
    settings = Settings(**{**data.settings, **given})
    tournament, _ = data.replicate(replicate)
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
