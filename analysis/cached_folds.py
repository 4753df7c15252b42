"""A crowd cut once into training and test panels, on which many settings of a method can be scored quickly."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from simulator import Aggregator, Tournament
from simulator._utils.arrays import Array
from simulator.aggregators.panel import Panel
from simulator.evaluation.plan import Plan
from simulator.evaluation.replay import Replay, in_batches
from simulator.evaluation.settings import Settings
from simulator.studies.benchmark.datasets import is_timed

SHUFFLES = (1, 2, 3)


class Test(NamedTuple):
    """Question-days to score. Each case of the panel stands for a run of days, and `weights` sums theirs."""

    panel: Panel
    outcome: Array
    weights: Array


class Fold(NamedTuple):
    training: Panel
    tests: list[Test]


def seeds_for(poll: Tournament) -> tuple[int, ...]:
    """Scoring forward in time involves no chance."""
    return SHUFFLES[:1] if is_timed(poll) else SHUFFLES


def _tests(plan: Plan, replay: Replay, number: int) -> Iterator[Test]:
    cases = plan.cases
    fold = plan.folds[number]
    row_weights = cases.weights(plan.scored)[cases.layout.case]
    index = np.flatnonzero(fold.test & replay.answered)
    for query in in_batches(replay.timeline, cases, index, fold.allowed, records=False):
        lazy = query.snapshot.standing
        panel = replace(lazy, entries=lazy.entries.fetched())
        outcome = np.empty(len(panel))
        outcome[query.asked] = cases.hit[query.rows]
        weights = np.bincount(query.asked, row_weights[query.rows])
        yield Test(panel, outcome, weights[panel.layout.starts])


def folds_of(poll: Tournament, settings: Settings) -> list[Fold]:
    """Forward in time where there are times, and otherwise five folds in each of several shuffles."""
    arm = poll.polls[0]
    folds = []
    for seed in seeds_for(poll):
        plan = Plan(poll, settings, arm, seed)
        replay = Replay(plan.timelines[arm, "forecasts"], plan)
        for number in range(len(plan.folds)):
            folds.append(Fold(replay.history(number).training, list(_tests(plan, replay, number))))
    return folds


def losses(method: Callable[[], Aggregator], folds: list[Fold], learning: bool = True) -> pd.Series:
    """The weighted Brier score that falls to each group of questions. The method cannot read track records."""
    parts = []
    for fold in folds:
        fit = method().fit_panel(fold.training) if learning else method()
        for panel, outcome, weights in fold.tests:
            forecast = panel.layout.normalise(fit.pool(panel))
            groups = panel.rows.group[panel.layout.starts]
            parts.append(pd.Series(weights * panel.layout.brier(forecast, outcome), groups))
    return pd.concat(parts).groupby(level=0).sum()
