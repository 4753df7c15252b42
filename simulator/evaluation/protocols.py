"""Who may learn from what: each protocol is a list of folds."""

from dataclasses import dataclass

import numpy as np

from simulator.aggregators.panel import Panel
from simulator.aggregators.snapshot import Snapshot
from simulator.arrays import Array
from simulator.errors import InputError
from simulator.evaluation.cases import Cases
from simulator.evaluation.timeline import Timeline
from simulator.scenario.methods import Settings
from simulator.scoring.splits import holdout, kfold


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


def _walk_forward(cases: Cases, scored: Array, usable: Array, settings: Settings) -> list[Fold]:
    known_from = np.where(usable, cases.calendar.known_from, np.inf)
    fits, wanted = list[tuple[int, Array]](), float(settings.first_fit)
    for day in np.unique(cases.day[scored]):
        known = (known_from <= day).sum()
        if known >= wanted or not fits:
            fits.append((int(day), (known_from <= day) & (known >= wanted)))
            wanted = max(known * settings.refit_growth, known + 1) if known >= wanted else wanted
    ends = [*(day for day, _ in fits[1:]), np.inf]
    return [
        Fold(train, cases.calendar.is_resolved, scored & (cases.day >= day) & (cases.day < end), day)
        for (day, train), end in zip(fits, ends, strict=True)
    ]


def _prior_season(cases: Cases, scored: Array, usable: Array, timed: bool) -> list[Fold]:
    calendar, folds = cases.calendar, []
    for season in np.unique(calendar.season[usable])[1:]:
        test = scored & (calendar.season[cases.question] == season)
        if test.any():
            day = int(cases.day[test].min())
            train = usable & (calendar.season < season) & ~np.isin(calendar.group, calendar.group[cases.question[test]])
            in_time = Fold(train & (calendar.known_from <= day), calendar.is_resolved, test, day)
            folds.append(in_time if timed else Fold(train, train, test))
    if not folds:
        raise InputError("The prior-season protocol needs resolved questions from two seasons or more.")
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
    questions, group = np.unique(cases.question[scored]), cases.calendar.group
    by_holdout = protocol == "holdout"
    tests = (
        [holdout(group[questions], settings.test_share, seed)]
        if by_holdout
        else kfold(group[questions], settings.folds, seed)
    )
    held_out = [np.isin(group, group[questions[test]]) for test in tests]
    return [Fold(usable & ~held, usable & ~held, scored & held[cases.question]) for held in held_out]


def spread_out(cases: Cases, chosen: Array, snapshots: int) -> Array:
    """A few of each question's chosen cases, evenly spread, in order of day."""
    index = np.flatnonzero(chosen)
    _, first, count = np.unique(cases.question[index], return_index=True, return_counts=True)
    places = first[:, None] + (count[:, None] * (np.arange(snapshots) + 0.5) / snapshots).astype(int)
    picked = index[np.unique(places)]
    return picked[np.argsort(cases.day[picked], kind="stable")]


def training_panel(timeline: Timeline, examples: Cases, fold: Fold, snapshots: int) -> Panel:
    chosen = fold.train[examples.question] & (timeline.totals(examples) > 0)
    picked = spread_out(examples, chosen, snapshots if timeline.timed else 1)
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
        return timeline.snapshot(waiting, 0 * waiting, fold.allowed, training)
    if fold.day is None:
        return timeline.hindsight(training, fold.train)
    nothing = training.where(np.zeros(len(training), bool))
    return timeline.view(fold.day - 1, nothing, training, timeline.known(fold.allowed, fold.day))
