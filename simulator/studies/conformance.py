"""Checks that any aggregator must pass before its scores mean anything."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simulator.aggregators.snapshot import Snapshot
from simulator.arrays import Array
from simulator.data.tournament import Tournament
from simulator.evaluation.evaluate import evaluate
from simulator.evaluation.methods import AVERAGE, Method
from simulator.evaluation.settings import Settings
from simulator.model.tournament import simulate
from simulator.progress import track

# Single precision, as in the networks and MHK, is enough to pass.
TOLERANCE = 1e-5
_CROWD = {"arms": {"crowd": {"kind": "team", "size": 14, "team_size": 5}}}
_TIMED = _CROWD | {
    "questions": {"count": 26, "season_days": 40, "median_days": 8, "batch_days": 2},
    "population": {"activity": 15},
}
_ONE_SHOT = _CROWD | {"questions": {"count": 24, "one_shot": True, "multi_option": 0, "ordered": 0}}


class Failure(Exception):
    """What a check found."""


class Shuffled:
    """Shows an aggregator the same forecasts in another order."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner

    def fit(self, history: Snapshot) -> None:
        if hasattr(self.inner, "fit"):
            self.inner.fit(history)

    def predict(self, snapshot: Snapshot) -> Any:
        entries = snapshot.standing.entries
        order = np.lexsort([np.random.default_rng(0).random(len(entries)), entries.time, entries.row])
        return self.inner.predict(replace(snapshot, standing=replace(snapshot.standing, entries=entries.take(order))))


def _require_same(a: Array | pd.Series, b: Array | pd.Series, problem: str) -> None:
    if (gap := np.abs(np.asarray(a) - np.asarray(b)).max()) > TOLERANCE:
        raise Failure(f"{problem} (by up to {gap:.2g})")


class Checks:
    def __init__(self, method: Method) -> None:
        # A price method is checked on the same crowds, each forecaster standing in for a parallel market.
        self.method = replace(method, label="checked", reads="forecasts")
        self.timed, self.one_shot = simulate(_TIMED)[0], simulate(_ONE_SHOT)[0]

    def forecasts(self, tournament: Tournament, method: Method | None = None) -> pd.DataFrame:
        settings = Settings(folds=2, first_fit=6, snapshots=2, baseline=AVERAGE)
        # The checks score nothing, so a saved fit may meet these questions whatever it was fitted on.
        tournament = replace(tournament, origin="the conformance checks")
        evaluation = evaluate(tournament, [method or self.method], settings)
        if error := evaluation.methods["error"].max():
            raise Failure(error)
        return evaluation.predictions.rename(columns={"probability": "p"})

    @cached_property
    def reference(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self.forecasts(self.timed), self.forecasts(self.one_shot)

    def _changed(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        return self.forecasts(Tournament(self.one_shot.questions, forecasts))

    def range(self) -> None:
        """A probability for every row: timed or not, two options or more, with or without a history."""
        _ = self.reference

    def determinism(self) -> None:
        """The same data gives the same answer."""
        for tournament, before in zip((self.timed, self.one_shot), self.reference, strict=True):
            _require_same(
                self.forecasts(tournament)["p"], before["p"], "a second run gave other answers; seed any randomness"
            )

    def row_order(self) -> None:
        """The order of forecasts made at one moment does not matter."""
        shuffled = replace(self.method, create=lambda: Shuffled(self.method.create()))
        _require_same(self.forecasts(self.one_shot, shuffled)["p"], self.reference[1]["p"], "the answers changed")

    def no_look_ahead(self) -> None:
        """Later forecasts and outcomes change no earlier answer."""
        before, questions, forecasts = self.reference[0], self.timed.questions, self.timed.forecasts
        day = before["date"].quantile(0.75).normalize()
        moment = day + pd.Timedelta(days=1)
        other = [
            options[options.index(outcome) - 1]
            for options, outcome in zip(questions["options"], questions["outcome"], strict=True)
        ]
        questions = questions.assign(outcome=questions["outcome"].mask(questions["resolved"] > day, other))
        later = (forecasts["time"] >= moment) & (forecasts["option"] == "yes")
        after = self.forecasts(
            Tournament(questions, forecasts.assign(probability=forecasts["probability"].mask(later, 0.123)))
        )
        _require_same(after["p"][after["date"] <= day], before["p"][before["date"] <= day], "earlier answers changed")

    def gaps(self) -> None:
        """Sparse crowds, a lone forecaster, and people never seen in training."""
        forecasts = self.one_shot.forecasts
        self._changed(forecasts.iloc[::4])
        self._changed(forecasts.drop_duplicates("question").assign(forecaster="alone"))
        self._changed(forecasts.assign(forecaster=forecasts.index.astype(str)))

    def extremes(self) -> None:
        """Everyone at 0, at 1 or at one half, and a crowd split between 0 and 1."""
        forecasts = self.one_shot.forecasts
        for value in (0.0, 1.0, 0.5, forecasts.index % 2):
            self._changed(forecasts.assign(probability=value))

    def is_symmetric(self) -> bool:
        questions, forecasts = self.one_shot.questions, self.one_shot.forecasts
        swapped = questions.assign(outcome=questions["outcome"].map({"yes": "no", "no": "yes"}))
        mirrored = self.forecasts(Tournament(swapped, forecasts.assign(probability=1 - forecasts["probability"])))
        return bool((abs(1 - mirrored["p"] - self.reference[1]["p"]) < 1e-3).all())


def check_conformance(method: Method) -> pd.DataFrame:
    """One row a check, with `result` pass, FAIL, skipped or note."""
    checks, rows = Checks(method), list[tuple[str, str, str]]()
    steps: list[Callable[[], None]] = [
        checks.range,
        checks.determinism,
        checks.row_order,
        checks.no_look_ahead,
        checks.gaps,
        checks.extremes,
    ]
    for step in track(steps, "Conformance checks"):
        name = step.__name__.replace("_", " ").replace("look ahead", "look-ahead")
        try:
            if any(result == "FAIL" for _, result, _ in rows[:2]):
                rows.append((name, "skipped", "It needs valid, repeatable answers."))
                continue
            step()
            rows.append((name, "pass", step.__doc__ or ""))
        except Failure as failure:
            rows.append((name, "FAIL", str(failure)))
    if all(result == "pass" for _, result, _ in rows):
        try:
            finding = "mirrors the answer" if checks.is_symmetric() else "matters: the answer is not simply mirrored"
            rows.append(("symmetry", "note", f"Swapping yes and no {finding}."))
        except Failure as failure:
            rows.append(("symmetry", "FAIL", str(failure)))
    return pd.DataFrame(rows, columns=["check", "result", "detail"])
