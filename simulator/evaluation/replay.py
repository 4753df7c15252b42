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
from simulator.evaluation.lineup import Contender
from simulator.evaluation.plan import Plan
from simulator.evaluation.protocols import Fold, history
from simulator.evaluation.timeline import Timeline
from simulator.progress import track


@dataclass(eq=False)
class Attempt:
    """One aggregator's run on one crowd. `forecast` lies along the cases' layout."""

    contender: Contender
    forecast: Array
    fits: list[Any] = field(default_factory=list)
    unfitted_cases: int = 0
    error: str = ""

    @contextmanager
    def alone(self) -> Iterator[None]:
        """A method that raises fails by itself."""
        try:
            yield
        except (Exception, SystemExit) as error:
            self.error = f"{type(error).__name__}: {error}"


class Replay:
    """Where the crowd has nothing standing, every method gives even odds."""

    def __init__(self, timeline: Timeline, plan: Plan) -> None:
        self.timeline, self.plan, self.cases, self.folds = timeline, plan, plan.cases, plan.folds
        self.answered = timeline.totals(plan.cases) > 0
        self.trainings: list[Panel] = []
        self.attempts: list[Attempt] = []

    def views(self, chosen: Array, description: str) -> Iterator[tuple[int, Snapshot, Array]]:
        """For the chosen cases: the fold's number, a snapshot, and the rows that it asks for."""
        cases, batches = self.cases, []
        for number, fold in enumerate(self.folds):
            index = np.flatnonzero(fold.test & chosen & self.answered)
            index = index[np.argsort(cases.day[index] * self.timeline.timed, kind="stable")]
            breaks = np.flatnonzero(np.diff(cases.day[index]) * self.timeline.timed) + 1
            batches += [(number, batch) for batch in np.split(index, breaks) if len(batch)]
        for number, batch in track(batches, description):
            allowed, training = self.folds[number].allowed, self.trainings[number]
            yield (
                number,
                self.timeline.snapshot(cases.question[batch], cases.day[batch], allowed, training),
                cases.rows(batch),
            )

    def run(self, contenders: list[Contender], arm: str, chosen: Array) -> None:
        self.attempts = [Attempt(contender, self.cases.layout.even_odds()) for contender in contenders]
        for fold in track(self.folds, f"{arm}: folds"):
            self._fit(fold, arm)
        for number, snapshot, rows in self.views(chosen, f"{arm}: forecasting"):
            for attempt in self.working():
                with attempt.alone():
                    attempt.forecast[rows] = predict(attempt.fits[number], snapshot)

    def working(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if not attempt.error]

    def _fit(self, fold: Fold, arm: str) -> None:
        waiting = np.unique(self.cases.question[fold.test & self.answered])
        past = history(self.timeline, self.plan.examples, fold, self.plan.settings.snapshots, waiting)
        self.trainings.append(past.training)
        for attempt in track(self.working(), f"{arm}: fitting"):
            with attempt.alone():
                instance = attempt.contender.make()
                fit(instance, past)
                check_unseen(instance, self.cases.calendar.ids[waiting], past.origin)
                if getattr(instance, "learns", False) and not getattr(instance, "fitted_", True):
                    attempt.unfitted_cases += int(fold.test.sum())
                attempt.fits.append(instance)
