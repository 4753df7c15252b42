"""Fitting aggregators fold by fold, and asking them about question-days."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simulator._utils.arrays import Array, ranges, starts_of, starts_run
from simulator._utils.progress import track
from simulator.aggregators.contract import Aggregator, check_unseen, depends_on, fit, is_built_in, predict
from simulator.aggregators.numeric import ByType, runs_unfitted
from simulator.aggregators.panel import Snapshot
from simulator.aggregators.registry import BUILT_IN
from simulator.evaluation.calendar import Cases
from simulator.evaluation.methods import Method
from simulator.evaluation.plan import Schedule, history
from simulator.evaluation.timeline import Timeline

# A batch holds about this many standing forecasts, which bounds its memory.
BATCH_SIZE = 400_000

# A method's answers in a batch and alone must agree this well. Single precision is enough.
TOLERANCE = 1e-5
# A crowd is busy if this share of the question-days bring a new forecast.
BUSY_SHARE = 0.8
# These take seconds a fit, so `splits: auto` gives them one split.
SLOW = [name for name, entry in BUILT_IN.items() if entry.stage in ("dynamic", "neural") or name == "hk"]


class Query(NamedTuple):
    """A snapshot to ask a method about. Its answer on row `asked[i]` is the forecast for the cases' row `rows[i]`."""

    snapshot: Snapshot
    rows: Array
    asked: Array
    is_batch: bool


def _split_where_changed(index: Array, labels: Array) -> list[Array]:
    return np.split(index, np.flatnonzero(np.diff(labels)) + 1)


def day_by_day(timeline: Timeline, cases: Cases, index: Array, allowed: Array, history: Snapshot) -> Iterator[Query]:
    """Yield a whole snapshot for each day of the cases in `index`. Untimed data has one for all.

    `history` is what the fit was shown.
    """
    day = cases.day if timeline.timed else np.zeros_like(cases.day)
    index = index[np.argsort(day[index], kind="stable")]
    for today in track(_split_where_changed(index, day[index]), "Days"):
        snapshot = timeline.snapshot(cases.question[today], cases.day[today], allowed, history.training)
        snapshot = replace(snapshot, _training_log=history.log)
        yield Query(snapshot, cases.rows(today), np.arange(len(snapshot.standing)), is_batch=False)


def in_batches(timeline: Timeline, cases: Cases, index: Array, allowed: Array, records: bool) -> Iterator[Query]:
    """Yield many days in one snapshot, for methods that look at one question-day at a time.

    Track records are shown only with `records`. Of each spell, a run of days on which nothing that is shown changes,
    only the first day is asked about.
    """
    question, day = cases.question[index], cases.day[index]
    rows_so_far = timeline.rows_so_far(question, day)
    first = np.flatnonzero(starts_run(question, rows_so_far, timeline.news_so_far(day, allowed, records)))
    lengths = np.diff(first, append=len(index))

    # In order of day, so that even a function with a memory cannot look ahead.
    spells = np.argsort(day[first], kind="stable")
    batch = np.cumsum(rows_so_far[first[spells]]) // BATCH_SIZE
    for together in track(_split_where_changed(spells, batch), "Batches of days"):
        opening = first[together]
        snapshot = timeline.many_days(question[opening], day[opening], allowed, records)
        widths = cases.calendar.widths[question[opening]]
        days = lengths[together]
        asked = ranges(np.repeat(starts_of(widths), days), np.repeat(widths, days))
        yield Query(snapshot, cases.rows(index[ranges(opening, days)]), asked, is_batch=True)


def _depends_on_the_split(aggregator: Any) -> bool:
    """Whether other questions can change its answer, through a fit or through track records."""
    if isinstance(aggregator, ByType):
        return any(map(_depends_on_the_split, aggregator.parts.values()))
    has_own_fit = getattr(type(aggregator), "fit", Aggregator.fit) is not Aggregator.fit
    return has_own_fit or getattr(aggregator, "learns", False) or depends_on(aggregator) != "forecasts"


@dataclass(eq=False)
class MethodRun:
    """One aggregator on one crowd. `forecast` lies along the cases' layout, and `fits` has one for each fold.

    Those are of the first split. `repeats` has the forecast of each further one, and `unfitted_cases` covers all.
    """

    method: Method
    forecast: Array
    fits: list[Any] = field(default_factory=list)
    repeats: list[Array] = field(default_factory=list)
    unfitted_cases: int = 0
    error: str = ""

    @property
    def forecasts(self) -> list[Array]:
        """The forecast of each split."""
        return [self.forecast, *self.repeats]

    @property
    def needs(self) -> str:
        """What it must be shown: `forecasts`, `records` or a whole `snapshot`."""
        return depends_on(self.fits[0])

    @contextmanager
    def failing_alone(self) -> Iterator[None]:
        """Record an error in this run, so that the other methods go on."""
        try:
            yield
        except (Exception, SystemExit) as error:
            self.error = f"{type(error).__name__}: {error}"


class Replay:
    """A backtest of methods on one crowd: each is fitted fold by fold, and asked for a forecast on every case.

    A method sees only what was known on the day. On a case with no standing forecast it is not asked, and is given even
    odds.
    """

    def __init__(self, timeline: Timeline, plan: Schedule) -> None:
        self.timeline = timeline
        self.plan = plan
        self.answered = timeline.totals(plan.cases) > 0
        self.runs: list[MethodRun] = []
        self._histories: dict[int, Snapshot] = {}

    def _waiting(self, number: int) -> Array:
        return np.flatnonzero(self.plan.cases.days(self.plan.folds[number].test & self.answered))

    def history(self, number: int) -> Snapshot:
        """Return the snapshot that this fold's fits are shown. It is made only if some method needs it."""
        if number not in self._histories:
            plan = self.plan
            fold, waiting = plan.folds[number], self._waiting(number)
            self._histories[number] = history(self.timeline, plan.examples, fold, plan.settings.snapshots, waiting)
        return self._histories[number]

    @cached_property
    def _is_busy(self) -> bool:
        begin, end = self.timeline.spans(self.plan.cases)
        days_with_news = np.count_nonzero(np.bincount(begin[end > begin]))
        return bool(days_with_news >= BUSY_SHARE * self.answered.sum())

    def _by_need(self, runs: list[MethodRun]) -> dict[str, list[MethodRun]]:
        """Group the runs by what they must be shown, so that each group shares its queries.

        Batches without track records save time by skipping the days without a new forecast. A busy crowd has few such
        days, so there the built-in methods all share the batches with records. A user's method is shown only what it
        says that it needs.
        """
        is_shared = any(run.needs == "records" for run in runs) and self._is_busy
        by_need = defaultdict(list)
        for run in runs:
            needs = run.needs
            if is_shared and needs == "forecasts" and is_built_in(run.fits[0]):
                needs = "records"
            by_need[needs].append(run)
        return by_need

    def _queries(self, number: int, index: Array, needs: str) -> Iterator[Query]:
        cases, allowed = self.plan.cases, self.plan.folds[number].allowed
        if needs == "snapshot":
            return day_by_day(self.timeline, cases, index, allowed, self.history(number))
        return in_batches(self.timeline, cases, index, allowed, records=needs == "records")

    def queries(
        self, runs: list[MethodRun], chosen: Array, description: str
    ) -> Iterator[tuple[int, Query, list[MethodRun]]]:
        """Yield the queries that cover the chosen cases, each with its fold's number and the runs that it is for."""
        by_need = self._by_need(runs)
        for number, fold in enumerate(track(self.plan.folds, description)):
            index = np.flatnonzero(fold.test & chosen & self.answered)
            if not len(index):
                continue
            for needs, alike in by_need.items():
                for query in self._queries(number, index, needs):
                    yield number, query, [run for run in alike if not run.error]

    def run(self, methods: list[Method], arm: str, chosen: Array) -> list[MethodRun]:
        """Fit the methods in every fold, and return their `runs`, with forecasts on the chosen cases."""
        self.runs = [MethodRun(method, self.plan.cases.layout.even_odds()) for method in methods]
        for number in track(range(len(self.plan.folds)), f"{arm}: folds"):
            self._fit(number, arm)
            if all(run.needs != "snapshot" for run in self.working()):
                self._histories.clear()
        for number, query, runs in self.queries(self.working(), chosen, f"{arm}: forecasting"):
            for run in runs:
                with run.failing_alone():
                    run.forecast[query.rows] = predict(run.fits[number], query.snapshot)[query.asked]
        for run in self.working():
            if not is_built_in(run.fits[0]) and run.needs != "snapshot":
                with run.failing_alone():
                    self._check_batches(run, chosen)
        return self.runs

    def repeat(self, splits: list[Schedule], arm: str, chosen: Array) -> None:
        """Run again, on each further split, the methods whose answers depend on it. To fail on one is to fail."""
        runs = [run for run in self.working() if _depends_on_the_split(run.fits[0])]
        if self.plan.settings.splits == "auto":
            runs = [run for run in runs if run.method.name not in SLOW]
        for split in track(splits, f"{arm}: splits"):
            runs = [run for run in runs if not run.error]
            if not runs:
                return
            repeats = Replay(self.timeline, split).run([run.method for run in runs], arm, chosen)
            for run, repeat in zip(runs, repeats, strict=True):
                run.repeats.append(repeat.forecast)
                run.unfitted_cases += repeat.unfitted_cases
                run.error = repeat.error

    def working(self) -> list[MethodRun]:
        """Return the runs that have not failed."""
        return [run for run in self.runs if not run.error]

    def _fit(self, number: int, arm: str) -> None:
        calendar = self.timeline.calendar
        waiting = calendar.ids[self._waiting(number)]
        days = self.plan.cases.days(self.plan.folds[number].test)
        for run in track(self.working(), f"{arm}: fitting"):
            with run.failing_alone():
                aggregator = run.method.create()
                learns = getattr(aggregator, "learns", False)
                if learns or not is_built_in(aggregator) or depends_on(aggregator) == "snapshot":
                    fit(aggregator, self.history(number))
                check_unseen(aggregator, waiting, calendar.origin)
                run.unfitted_cases += int(days[runs_unfitted(aggregator, calendar.stated_types)].sum())
                run.fits.append(aggregator)

    def _check_batches(self, run: MethodRun, chosen: Array) -> None:
        """Check, on one day of each fold, that a user's method answers alike without the later days of its batch."""
        day = self.plan.cases.day
        for number, fold in enumerate(self.plan.folds):
            index = np.flatnonzero(fold.test & chosen & self.answered)
            if not len(index):
                continue
            middle = np.sort(day[index])[len(index) // 2]
            for query in self._queries(number, index[day[index] == middle], "snapshot"):
                alone = predict(run.fits[number], query.snapshot)
                if not np.allclose(alone, run.forecast[query.rows], TOLERANCE, TOLERANCE):
                    raise ValueError("its answers change when it is asked about one day alone. Remove its depends_on")
