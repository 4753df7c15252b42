"""Fitting aggregators fold by fold, and asking them about question-days."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from simulator._utils.arrays import Array, ranges, starts_of, starts_run
from simulator._utils.progress import track
from simulator.aggregators.contract import check_unseen, depends_on, fit, is_built_in, predict
from simulator.aggregators.numeric import ByThreshold, ByType, runs_unfitted
from simulator.aggregators.snapshot import Snapshot
from simulator.evaluation.calendar import Cases
from simulator.evaluation.methods import Method
from simulator.evaluation.plan import Fold, history
from simulator.evaluation.settings import Settings
from simulator.evaluation.timeline import Timeline

# MERGED The snapshots in which a method is asked about question-days: as few as give the same answers.

# A batch holds about this many standing forecasts, which bounds its memory.
BATCH_SIZE = 400_000


class Query(NamedTuple):
    """The answer to the snapshot's row `asked[i]` is the forecast for the cases' row `rows[i]`."""

    snapshot: Snapshot
    rows: Array
    asked: Array
    is_batch: bool


def _split_where_changed(index: Array, labels: Array) -> list[Array]:
    return np.split(index, np.flatnonzero(np.diff(labels)) + 1)


def day_by_day(timeline: Timeline, cases: Cases, index: Array, allowed: Array, history: Snapshot) -> Iterator[Query]:
    """A whole snapshot for each day of the cases in `index`. Untimed data has one for all.

    `history` is what the fit was shown.
    """
    day = cases.day if timeline.timed else np.zeros_like(cases.day)
    index = index[np.argsort(day[index], kind="stable")]
    for today in track(_split_where_changed(index, day[index]), "Days"):
        snapshot = timeline.snapshot(cases.question[today], cases.day[today], allowed, history.training)
        snapshot = replace(snapshot, _training_log=history.log)
        yield Query(snapshot, cases.rows(today), np.arange(len(snapshot.standing)), is_batch=False)


def in_batches(timeline: Timeline, cases: Cases, index: Array, allowed: Array, records: bool) -> Iterator[Query]:
    """Many days at once, for methods that look at one question-day at a time, and at track `records` if so marked.

    A spell is a run of days on which nothing that they look at changes. Only its first day is asked about.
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


# MERGED Fitting aggregators fold by fold, and asking them about question-days.

# Single precision is enough to pass.
TOLERANCE = 1e-5
# In a busy crowd, this share of the question-days bring a new forecast.
BUSY_SHARE = 0.8


class Schedule(Protocol):
    """The `cases` to ask about, the `examples` to learn from, and the `folds` that divide them."""

    cases: Cases
    examples: Cases
    folds: list[Fold]
    settings: Settings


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

    def __init__(self, timeline: Timeline, plan: Schedule) -> None:
        self.timeline = timeline
        self.plan = plan
        self.answered = timeline.totals(plan.cases) > 0
        self.runs: list[MethodRun] = []
        self._histories: dict[int, Snapshot] = {}

    def _waiting(self, number: int) -> Array:
        return np.flatnonzero(self.plan.cases.days(self.plan.folds[number].test & self.answered))

    def history(self, number: int) -> Snapshot:
        """What this fold's fits are shown. It is made only if some method needs it."""
        if number not in self._histories:
            plan = self.plan
            fold, waiting = plan.folds[number], self._waiting(number)
            self._histories[number] = history(self.timeline, plan.examples, fold, plan.settings.snapshots, waiting)
        return self._histories[number]

    def _needs(self, run: MethodRun) -> str:
        """Without times one snapshot serves all methods, unless it would be large."""
        uses_batches = self.timeline.timed or len(self.timeline.probability) > BATCH_SIZE
        return depends_on(run.fits[0]) if uses_batches else "snapshot"

    @cached_property
    def _is_busy(self) -> bool:
        begin, end = self.timeline.spans(self.plan.cases)
        days_with_news = np.count_nonzero(np.bincount(begin[end > begin]))
        return bool(days_with_news >= BUSY_SHARE * self.answered.sum())

    def _by_need(self, runs: list[MethodRun]) -> dict[str, list[MethodRun]]:
        """The runs that can share their queries.

        A busy crowd is asked about nearly every day anyway, so the batches with records serve for built-in methods that
        need none. A user's method is shown only what it says that it needs.
        """
        shares_batches = "records" in map(self._needs, runs) and self._is_busy
        by_need = defaultdict(list)
        for run in runs:
            needs = self._needs(run)
            if shares_batches and needs == "forecasts" and is_built_in(run.fits[0]):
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
        """Cover the chosen cases for each run. Yield a fold's number, a query, and the runs that it is for."""
        by_need = self._by_need(runs)
        for number, fold in enumerate(track(self.plan.folds, description)):
            index = np.flatnonzero(fold.test & chosen & self.answered)
            if not len(index):
                continue
            for needs, alike in by_need.items():
                for query in self._queries(number, index, needs):
                    yield number, query, [run for run in alike if not run.error]

    def run(self, methods: list[Method], arm: str, chosen: Array) -> None:
        self.runs = [MethodRun(method, self.plan.cases.layout.even_odds()) for method in methods]
        for number in track(range(len(self.plan.folds)), f"{arm}: folds"):
            self._fit(number, arm)
            if "snapshot" not in map(self._needs, self.working()):
                self._histories.clear()
        for number, query, runs in self.queries(self.working(), chosen, f"{arm}: forecasting"):
            for run in runs:
                with run.failing_alone():
                    run.forecast[query.rows] = predict(run.fits[number], query.snapshot)[query.asked]
        for run in self.working():
            if not is_built_in(run.fits[0]) and depends_on(run.fits[0]) != "snapshot":
                with run.failing_alone():
                    self._check_batches(run, chosen)

    def working(self) -> list[MethodRun]:
        return [run for run in self.runs if not run.error]

    def _fit(self, number: int, arm: str) -> None:
        calendar = self.timeline.calendar
        waiting = calendar.ids[self._waiting(number)]
        days = self.plan.cases.days(self.plan.folds[number].test)
        tested = [(numeric, int(days[calendar.numeric == numeric].sum())) for numeric in (False, True)]
        for run in track(self.working(), f"{arm}: fitting"):
            with run.failing_alone():
                aggregator = run.method.create()
                learns = getattr(aggregator, "learns", False)
                if learns or not is_built_in(aggregator) or depends_on(aggregator) == "snapshot":
                    fit(aggregator, self.history(number))
                check_unseen(aggregator, waiting, calendar.origin)
                run.unfitted_cases += sum(count for numeric, count in tested if runs_unfitted(aggregator, numeric))
                run.fits.append(aggregator)

    def _check_batches(self, run: MethodRun, chosen: Array) -> None:
        """A batch shows later days. So a user's claim that they do not matter is tried on a day of each fold."""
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


# MERGED What a fit has learned, as rows of a table.

# A longer dict is a look-up table, and not a few named numbers.
MOST_NAMED_NUMBERS = 20
# This comes before the name of what was learned on numeric questions.
ON_NUMBERS = "numeric "


def learned_values(fit: Any) -> list[dict[str, Any]]:
    """Its numbers whose names end in `_`, with one row a forecaster where it has one a forecaster."""
    if isinstance(fit, ByThreshold):
        return learned_values(fit.inner)
    if isinstance(fit, ByType):
        on_numbers = [row | {"parameter": ON_NUMBERS + row["parameter"]} for row in learned_values(fit.for_numbers)]
        return learned_values(fit.for_choices) + on_numbers
    names = getattr(fit, "names_", ())
    rows = []
    for attribute, value in vars(fit).items():
        if not attribute.endswith("_") or isinstance(value, bool):
            continue
        parameter = attribute.removesuffix("_")
        if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.shape == (len(names),):
            for forecaster, own in zip(names, value, strict=True):
                rows.append({"parameter": parameter, "forecaster": forecaster, "value": own})
        is_several = isinstance(value, dict) and len(value) < MOST_NAMED_NUMBERS
        numbers = value if is_several else {parameter: value}
        for name, number in numbers.items():
            if isinstance(number, int | float):
                rows.append({"parameter": str(name), "value": float(number)})
    return rows
