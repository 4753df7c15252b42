"""Checks that any aggregator must pass before its scores mean anything."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from traceback import walk_tb
from typing import Any

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, one_thread
from simulator._utils.errors import InputError, command, option
from simulator._utils.progress import track
from simulator.aggregators.contract import fit, predict
from simulator.aggregators.panel import MissingColumn, Snapshot
from simulator.data.columns import META
from simulator.data.tournament import Tournament
from simulator.evaluation.methods import Method
from simulator.evaluation.plan import Fold, Plan, history
from simulator.evaluation.replay import Replay
from simulator.evaluation.settings import Settings
from simulator.model.scenario.loading import load_scenario
from simulator.model.tournament import simulate

# Single precision, as in the networks and MHK, is enough to pass.
TOLERANCE = 1e-5
_ARM = "crowd"
_CROWD = {"arms": {_ARM: {"kind": "team", "size": 14, "team_size": 5}}}
_TIMED = _CROWD | {
    "questions": {"count": 26, "season_days": 40, "median_days": 8, "batch_days": 2},
    "population": {"activity": 15},
}
_ONE_SHOT = _CROWD | {"questions": {"count": 24, "one_shot": True, "multi_option": 0, "ordered": 0}}
_SETTINGS = Settings(folds=2, first_fit=6, snapshots=2)
# Late enough for the first of two fits to have something to learn from.
_TWO_FITS = Settings(first_fit=12, refit_growth=1.5, snapshots=2)
_CONFIRMATIONS = 20
_KEEP_ON_SELF = "Keep what it learns on self, not in a class attribute, a global or a cache"
_SKIPPED = ("skipped", "It needs valid, repeatable answers.")
_renamings = itertools.count(1)


class Failure(Exception):
    """What a check found."""


class LacksMeta(Exception):
    """The method asked for meta-predictions, without having said that it needs them."""


class Skipped(Exception):
    """A check compares answers, and cannot if they are not repeatable."""


def _missing_column(error: BaseException) -> object:
    """The column that a panel or a table was asked for and lacks, if that is what went wrong."""
    if isinstance(error, MissingColumn):
        return error.column
    called = [frame.f_code for frame, _ in walk_tb(error.__traceback__)]
    if isinstance(error, KeyError) and pd.DataFrame.__getitem__.__code__ in called:
        return error.args[0]
    return None


class Watched:
    """An aggregator, watched for the columns that it asks for in vain."""

    def __init__(self, inner: Any, missing: list[object]) -> None:
        self.inner = inner
        self.missing = missing

    @contextmanager
    def _watching(self) -> Iterator[None]:
        try:
            yield
        except LookupError as error:
            column = _missing_column(error)
            if column is not None:
                self.missing.append(column)
            raise

    def fit(self, history: Snapshot) -> None:
        with self._watching():
            fit(self.inner, history)

    def predict(self, snapshot: Snapshot) -> Any:
        with self._watching():
            return self.inner.predict(snapshot)


class Shuffled(Watched):
    """An aggregator that is shown the same forecasts in another order."""

    def predict(self, snapshot: Snapshot) -> Any:
        entries = snapshot.standing.entries
        luck = np.random.default_rng(0).random(len(entries))
        order = np.lexsort([luck, entries.time, entries.row])
        standing = replace(snapshot.standing, entries=entries.take(order))
        return super().predict(replace(snapshot, standing=standing))


@cache
def _simulated(with_meta: bool) -> list[Tournament]:
    return [simulate(load_scenario(design, {"questions.meta": with_meta}))[0] for design in (_TIMED, _ONE_SHOT)]


def _crowd(questions: pd.DataFrame, forecasts: pd.DataFrame) -> Tournament:
    extra = [META] if META in forecasts else []
    # The origin tells a saved fit that these are not the people it knows.
    return Tournament(questions, forecasts, extra=extra, origin="the conformance checks")


def _with_new_ids(tournament: Tournament) -> Tournament:
    """The same data under ids that no aggregator has met in this process, so that none has them in a cache."""
    prefix = f"check{next(_renamings)}-"

    def prefixed(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        return table.assign(**{column: prefix + table[column].astype(str) for column in columns})

    questions = prefixed(tournament.questions, "question", "group")
    return _crowd(questions, prefixed(tournament.forecasts, "question", "forecaster"))


def _mirrored(tournament: Tournament) -> Tournament:
    """The same data with yes and no swapped."""
    outcome = tournament.questions["outcome"].map({"yes": "no", "no": "yes"})
    forecasts = tournament.forecasts
    opposites = {column: 1 - forecasts[column] for column in ("probability", *tournament.extra)}
    return _crowd(tournament.questions.assign(outcome=outcome), forecasts.assign(**opposites))


def _first_day(plan: Plan, fold: Fold) -> tuple[Snapshot, Snapshot]:
    """What a fold's fit is shown, and what it is first asked."""
    timeline = plan.timelines[_ARM, "forecasts"]
    asked = fold.test & (plan.cases.day == fold.day) & (timeline.totals(plan.cases) > 0)
    questions = plan.cases.question[asked]
    past = history(timeline, plan.examples, fold, plan.settings.snapshots, questions)
    return past, timeline.snapshot(questions, plan.cases.day[asked], fold.allowed, past.training)


def _are_same(first: Array, second: Array) -> bool:
    return bool(abs(first - second).max() <= TOLERANCE)


def _require_same(first: Array, second: Array, problem: str, advice: str) -> None:
    if not _are_same(first, second):
        raise Failure(f"{problem} (by up to {abs(first - second).max():.2g}). {advice}.")


def _require_unchanged(answer: Callable[[], Array], before: Array) -> None:
    """Fail if an answer has changed for good. Random answers can agree twice and then differ, which is no leak."""
    after = answer()
    if _are_same(after, before):
        return
    if not all(_are_same(answer(), after) for _ in range(_CONFIRMATIONS)):
        raise Skipped
    _require_same(after, before, "earlier answers changed once another copy had seen later outcomes", _KEEP_ON_SELF)


class Checks:
    """The checks of one method. Each may raise `Failure`, and its docstring is what the user reads when it passes."""

    def __init__(self, method: Method) -> None:
        self.method = method
        timed, one_shot = _simulated(META in method.columns)
        self.timed = _with_new_ids(timed)
        self.one_shot = _with_new_ids(one_shot)
        self.mirrored = _mirrored(self.one_shot)

    def answers(self, tournament: Tournament, wrapper: type[Watched] = Watched) -> Array:
        """The method's forecasts. For one that reads prices, each forecaster stands in for a parallel market."""
        missing: list[object] = []
        watched = replace(self.method, create=lambda: wrapper(self.method.create(), missing))
        plan = Plan(tournament, _SETTINGS, _ARM)
        replay = Replay(plan.timelines[_ARM, "forecasts"], plan)
        [run] = replay.run([watched], _ARM, plan.scored)
        if META in missing and META not in self.method.columns:
            raise LacksMeta
        if missing:
            raise InputError(
                f"{self.method.label} needs a column '{missing[0]}', which the simulated crowds of "
                f"{command('validate')} lack, so it cannot be checked here. To score it on data that has the column, "
                f"use {command('compare')} with {option('extra', missing[0])}."
            )
        if run.error:
            raise Failure(run.error)
        return run.forecast

    def range(self) -> None:
        """A probability for every row: timed or not, two options or more, with or without a history."""
        # The later checks compare with these.
        self.timed_answers = self.answers(self.timed)
        self.one_shot_answers = self.answers(self.one_shot)
        self.mirrored_answers = self.answers(self.mirrored)

    def determinism(self) -> None:
        """The same data gives the same answer, whatever was run before."""
        second_run = "a second run gave other answers", f"Seed any randomness. {_KEEP_ON_SELF}"
        _require_same(self.answers(self.timed), self.timed_answers, *second_run)

        # The mirrored crowd came second under the same ids, as replicates do.
        with_no_past = self.answers(_with_new_ids(self.mirrored))
        if _are_same(with_no_past, self.mirrored_answers):
            return
        _require_same(self.answers(self.mirrored), self.mirrored_answers, *second_run)
        # Ids may matter to an honest method too, as seeds.
        ignores_ids = _are_same(self.answers(_with_new_ids(self.one_shot)), self.one_shot_answers)
        if ignores_ids:
            problem = "an earlier run with the same ids changed the answers"
            _require_same(with_no_past, self.mirrored_answers, problem, _KEEP_ON_SELF)

    def row_order(self) -> None:
        """The order of forecasts made at one moment does not matter."""
        shuffled = self.answers(self.one_shot, Shuffled)
        advice = "Treat forecasts with the same time alike"
        _require_same(shuffled, self.one_shot_answers, "the answers changed", advice)

    def _fitted(self, past: Snapshot) -> Any:
        aggregator = self.method.create()
        fit(aggregator, past)
        return aggregator

    def no_look_ahead(self) -> None:
        """A fit on later outcomes changes no earlier answer."""
        # A snapshot holds no future. That can arrive only through what a method's copies share.
        plan = Plan(_with_new_ids(self.timed), _TWO_FITS, _ARM)
        early_past, early_day = _first_day(plan, plan.folds[1])
        late_past, late_day = _first_day(plan, plan.folds[-1])
        early_fit = self._fitted(early_past)
        before = predict(early_fit, early_day)
        if not _are_same(predict(early_fit, early_day), before):
            raise Skipped
        fits_repeat = _are_same(predict(self._fitted(early_past), early_day), before)
        # That second fit may itself have changed what the copies share.
        before = predict(early_fit, early_day)

        predict(self._fitted(late_past), late_day)
        _require_unchanged(lambda: predict(early_fit, early_day), before)
        if not fits_repeat:
            raise Skipped
        _require_unchanged(lambda: predict(self._fitted(early_past), early_day), before)

    def _survives(self, crowds: dict[str, pd.DataFrame]) -> None:
        for description, forecasts in crowds.items():
            try:
                self.answers(_crowd(self.one_shot.questions, forecasts))
            except Failure as failure:
                raise Failure(f"With {description}: {failure}") from None

    def gaps(self) -> None:
        """Sparse crowds, a lone forecaster, and people never seen in training."""
        forecasts = self.one_shot.forecasts
        crowds = {
            "a sparse crowd": forecasts.iloc[::4],
            "a lone forecaster": forecasts.drop_duplicates("question").assign(forecaster="alone"),
            "people never seen in training": forecasts.assign(forecaster=forecasts.index.astype(str)),
        }
        self._survives(crowds)

    def extremes(self) -> None:
        """Everyone at 0, at 1 or at one half, and a crowd split between 0 and 1."""
        forecasts = self.one_shot.forecasts
        crowds = {f"everyone at {value:g}": forecasts.assign(probability=value) for value in (0.0, 1.0, 0.5)}
        crowds["a crowd split between 0 and 1"] = forecasts.assign(probability=forecasts.index % 2)
        self._survives(crowds)

    def symmetry(self) -> str:
        is_symmetric = abs(1 - self.mirrored_answers - self.one_shot_answers).max() < 1e-3
        if is_symmetric:
            return "It does not matter which side is called yes."
        return "It matters which side is called yes: swapping them does not simply mirror the answer."


def _outcome(check: Callable[[], None]) -> tuple[str, str]:
    try:
        check()
    except (InputError, LacksMeta):
        raise
    except Skipped:
        return _SKIPPED
    except Failure as failure:
        return "FAIL", str(failure)
    except (Exception, SystemExit) as error:
        return "FAIL", f"{type(error).__name__}: {error}"
    return "pass", check.__doc__ or ""


def check_conformance(method: Method) -> pd.DataFrame:
    """Check a method. Return a row for each check, with `result` pass, FAIL, skipped or note."""
    checks = Checks(method)
    # Each check, and the earlier one that must have passed.
    steps = [
        ("range", checks.range, None),
        ("determinism", checks.determinism, "range"),
        ("row order", checks.row_order, "determinism"),
        ("no look-ahead", checks.no_look_ahead, "range"),
        ("gaps", checks.gaps, "determinism"),
        ("extremes", checks.extremes, "determinism"),
    ]
    outcomes: dict[str, tuple[str, str]] = {}
    with one_thread():
        for name, check, needed in track(steps, "Conformance checks"):
            can_run = needed is None or outcomes[needed][0] == "pass"
            outcomes[name] = _outcome(check) if can_run else _SKIPPED
    if not any(result == "FAIL" for result, _ in outcomes.values()):
        outcomes["symmetry"] = ("note", checks.symmetry())
    rows = [(name, result, detail) for name, (result, detail) in outcomes.items()]
    return pd.DataFrame(rows, columns=["check", "result", "detail"])
