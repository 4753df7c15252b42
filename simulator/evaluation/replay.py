"""Fitting aggregators fold by fold and asking them day by day."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from simulator.aggregators.contract import check_unseen, fit, predict
from simulator.aggregators.panel import Panel
from simulator.aggregators.snapshot import Snapshot
from simulator.arrays import Array
from simulator.evaluation.methods import Method
from simulator.evaluation.plan import Plan
from simulator.evaluation.protocols import Fold, history
from simulator.evaluation.timeline import Timeline
from simulator.progress import track


@dataclass(eq=False)
class MethodRun:
    """One aggregator on one crowd. `forecast` lies along the cases' layout, and `fits` has one for each fold."""

    method: Method
    forecast: Array
    fits: list[Any] = field(default_factory=list)
    unfitted_cases: int = 0
    error: str = ""

    @contextmanager
    def failing_alone(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self.error = f"{type(error).__name__}: {error}"


class Replay:
    """Where the crowd has nothing standing, every method gives even odds."""

    def __init__(self, timeline: Timeline, plan: Plan) -> None:
        self.timeline = timeline
        self.plan = plan
        self.answered = timeline.totals(plan.cases) > 0
        self.trainings: list[Panel] = []
        self.runs: list[MethodRun] = []

    def _by_day(self, chosen: Array) -> list[Array]:
        """The chosen cases, in batches that one snapshot can show."""
        index = np.flatnonzero(chosen)
        if not len(index):
            return []
        if not self.timeline.timed:
            return [index]
        day = self.plan.cases.day
        index = index[np.argsort(day[index], kind="stable")]
        return np.split(index, np.flatnonzero(np.diff(day[index])) + 1)

    def snapshots(self, chosen: Array, description: str) -> Iterator[tuple[int, Snapshot, Array]]:
        """For the chosen cases: the fold's number, a snapshot, and the rows that it asks for."""
        cases, folds = self.plan.cases, self.plan.folds
        batches = []
        for number, fold in enumerate(folds):
            batches += [(number, batch) for batch in self._by_day(fold.test & chosen & self.answered)]
        for number, batch in track(batches, description):
            question, day = cases.question[batch], cases.day[batch]
            snapshot = self.timeline.snapshot(question, day, folds[number].allowed, self.trainings[number])
            yield number, snapshot, cases.rows(batch)

    def run(self, methods: list[Method], arm: str, chosen: Array) -> None:
        self.runs = [MethodRun(method, self.plan.cases.layout.even_odds()) for method in methods]
        for fold in track(self.plan.folds, f"{arm}: folds"):
            self._fit(fold, arm)
        for number, snapshot, rows in self.snapshots(chosen, f"{arm}: forecasting"):
            for run in self.working():
                with run.failing_alone():
                    run.forecast[rows] = predict(run.fits[number], snapshot)

    def working(self) -> list[MethodRun]:
        return [run for run in self.runs if not run.error]

    def _fit(self, fold: Fold, arm: str) -> None:
        plan = self.plan
        waiting = np.unique(plan.cases.question[fold.test & self.answered])
        past = history(self.timeline, plan.examples, fold, plan.settings.snapshots, waiting)
        self.trainings.append(past.training)
        for run in track(self.working(), f"{arm}: fitting"):
            with run.failing_alone():
                aggregator = run.method.create()
                fit(aggregator, past)
                check_unseen(aggregator, plan.calendar.ids[waiting], past.origin)
                if getattr(aggregator, "learns", False) and not getattr(aggregator, "fitted_", True):
                    run.unfitted_cases += int(fold.test.sum())
                run.fits.append(aggregator)
