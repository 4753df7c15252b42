"""Who may learn from what: each protocol is a list of folds."""

from dataclasses import dataclass

import numpy as np

from simulator.aggregators.panel import Panel
from simulator.aggregators.snapshot import Snapshot
from simulator.arrays import Array
from simulator.errors import InputError
from simulator.evaluation.cases import Cases
from simulator.evaluation.settings import Settings
from simulator.evaluation.timeline import Timeline
from simulator.scoring.splits import holdout, kfold

# Each numeric forecast is many rows, so a fit reads only about this many of them, on at least this many questions.
MOST_NUMERIC_FORECASTS = 25_000
FEWEST_NUMERIC_QUESTIONS = 50


@dataclass(frozen=True, eq=False)
class Fold:
    """One fit. `train` and `allowed` mark questions; `test` marks cases.

    A snapshot shows the outcomes of `allowed` questions once they are known. The fit happens on
    `day`, or outside time if that is None.
    """

    train: Array
    allowed: Array
    test: Array
    day: int | None = None


def refit_days(known_from: Array, days: Array, settings: Settings) -> list[int]:
    """Those of the sorted days on which enough more outcomes are known for a new fit."""
    known = np.searchsorted(np.sort(known_from), days, "right")
    refits = []
    wanted = float(settings.first_fit)
    for day, count in zip(days.tolist(), known.tolist(), strict=True):
        if count >= wanted:
            refits.append(day)
            wanted = max(count * settings.refit_growth, count + 1)
    return refits


def forward_folds(cases: Cases, asked: Array, known_from: Array, refits: list[int]) -> list[Fold]:
    """Each asked case goes to the latest fit by its day. Before the first fit, methods run unfitted."""
    allowed = cases.calendar.is_resolved
    first_day = int(cases.day[asked].min())
    latest_fit = np.searchsorted(refits, cases.day, "right")
    folds = [Fold(np.zeros_like(allowed), allowed, asked & (latest_fit == 0), first_day)]
    for number, day in enumerate(refits, 1):
        folds.append(Fold(known_from <= day, allowed, asked & (latest_fit == number), day))
    return [fold for fold in folds if fold.test.any()]


def _walk_forward(cases: Cases, scored: Array, usable: Array, settings: Settings) -> list[Fold]:
    known_from = np.where(usable, cases.calendar.known_from, np.inf)
    refits = refit_days(known_from, np.unique(cases.day[scored]), settings)
    return forward_folds(cases, scored, known_from, refits)


def _prior_season(cases: Cases, scored: Array, usable: Array, timed: bool) -> list[Fold]:
    calendar = cases.calendar
    folds = []
    for season in np.unique(calendar.season[usable])[1:]:
        test = scored & (calendar.season[cases.question] == season)
        if not test.any():
            continue
        in_a_tested_group = np.isin(calendar.group, calendar.group[cases.question[test]])
        train = usable & (calendar.season < season) & ~in_a_tested_group
        if timed:
            day = int(cases.day[test].min())
            folds.append(Fold(train & (calendar.known_from <= day), calendar.is_resolved, test, day))
        else:
            folds.append(Fold(train, train, test))
    if not folds:
        raise InputError("The prior-season protocol needs resolved questions from two seasons or more.")
    return folds


def _at_random(protocol: str, cases: Cases, scored: Array, usable: Array, settings: Settings, seed: int) -> list[Fold]:
    group = cases.calendar.group
    scored_groups = group[np.unique(cases.question[scored])]
    if protocol == "holdout":
        tests = [holdout(scored_groups, settings.test_share, seed)]
    else:
        tests = kfold(scored_groups, settings.folds, seed)
    folds = []
    for test in tests:
        held_out = np.isin(group, scored_groups[test])
        train = usable & ~held_out
        folds.append(Fold(train, train, scored & held_out[cases.question]))
    return folds


def make_folds(
    protocol: str, cases: Cases, scored: Array, usable: Array, timed: bool, settings: Settings, seed: int
) -> list[Fold]:
    """`scored` marks the cases that can be scored, and `usable` the questions that can be learned from."""
    if protocol == "walk-forward":
        if not timed:
            raise InputError("The walk-forward protocol needs a time for each forecast. Use kfold or holdout.")
        return _walk_forward(cases, scored, usable, settings)
    if protocol == "prior-season":
        return _prior_season(cases, scored, usable, timed)
    return _at_random(protocol, cases, scored, usable, settings, seed)


def spread_out(cases: Cases, chosen: Array, snapshots: int) -> Array:
    """A few of each question's chosen cases, evenly spread, in order of day."""
    index = np.flatnonzero(chosen)
    _, first, count = np.unique(cases.question[index], return_index=True, return_counts=True)
    steps = count[:, None] * (np.arange(snapshots) + 0.5) / snapshots
    picked = index[np.unique(first[:, None] + steps.astype(int))]
    return picked[np.argsort(cases.day[picked], kind="stable")]


def affordable(question: Array, forecasts: Array, numeric: Array) -> Array:
    """Which cases to keep, given each one's question and number of forecasts: all, or a share of the numeric questions.

    `numeric` marks the questions.
    """
    is_numeric = numeric[question]
    questions = np.unique(question[is_numeric])
    share = MOST_NUMERIC_FORECASTS / max(forecasts[is_numeric].sum(), 1)
    count = max(round(share * len(questions)), FEWEST_NUMERIC_QUESTIONS)
    left_out = np.random.default_rng(0).permutation(questions)[count:]
    return ~np.isin(question, left_out)


def training_panel(timeline: Timeline, examples: Cases, fold: Fold, snapshots: int) -> Panel:
    sizes = timeline.totals(examples)
    chosen = fold.train[examples.question] & (sizes > 0)
    picked = spread_out(examples, chosen, snapshots if timeline.timed else 1)
    if timeline.calendar.numeric.any():
        picked = picked[affordable(examples.question[picked], sizes[picked], timeline.calendar.numeric)]
    learned_by = timeline.calendar.horizon if fold.day is None else fold.day
    weights = examples.question_weights(chosen)
    if chosen.any():
        # Priors and penalties are set for questions that weigh 1 on average.
        weights /= weights[weights > 0].mean()
    return timeline.panel(examples.question[picked], examples.day[picked], fold.allowed, learned_by, weights)


def history(timeline: Timeline, examples: Cases, fold: Fold, snapshots: int, waiting: Array) -> Snapshot:
    """What a fold's fit is shown. `waiting` lists the questions that it will be asked about."""
    training = training_panel(timeline, examples, fold, snapshots)
    if not timeline.timed:
        return timeline.snapshot(waiting, np.zeros_like(waiting), fold.allowed, training)
    if fold.day is None:
        return timeline.hindsight(training, fold.train)
    nothing = training.where(np.zeros(len(training), bool))
    return timeline.view(fold.day - 1, nothing, training, timeline.known(fold.allowed, fold.day))
