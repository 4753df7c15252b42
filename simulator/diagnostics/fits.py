"""What the last fits learned about each person, and how opinions move under it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from simulator.aggregators.mhk.aggregator import Mhk
from simulator.aggregators.panel import Panel
from simulator.aggregators.registry import BUILT_IN
from simulator.arrays import Array
from simulator.diagnostics.crowds import calendar_of, timelines
from simulator.diagnostics.days import scored_days
from simulator.diagnostics.methods import find, rows_of, scored_polls
from simulator.diagnostics.views import Unsupported, choose, first_replicate, view
from simulator.evaluation.baseline import Key
from simulator.evaluation.result import Result

PERSONAL_PARAMETERS = ("weight", "alpha", "eps")
DYNAMICS = ("mhk-logodds", "mhk-geometric", "mhk-mean", "mhk-harmonic")
ITERATIONS_SHOWN = 100
QUESTIONS_SHOWN = 3


@view
def personal_parameters(result: Result, arm: str) -> dict[tuple[str, str], pd.DataFrame]:
    """By aggregator and parameter, each ranked person's fitted `value` and their own `brier`."""
    fitted = result.parameters.dropna(subset="forecaster")
    fitted = fitted[(fitted["arm"] == arm) & fitted["parameter"].isin(PERSONAL_PARAMETERS)]
    board = first_replicate(result.leaderboard)
    if fitted.empty or board.empty:
        return {}
    pairs = fitted.merge(board.loc[board["qualified"], ["arm", "forecaster", "brier"]], on=["arm", "forecaster"])
    return dict(iter(pairs.groupby(["aggregator", "parameter"], sort=False)))


def varying_parameters(result: Result, arm: str) -> dict[tuple[str, str], pd.DataFrame]:
    """The personal parameters that did not come out the same for everyone."""
    everything = personal_parameters(result, arm)
    varying = {name: rows for name, rows in everything.items() if rows[["value", "brier"]].nunique().min() > 1}
    if not varying:
        raise Unsupported(f"No fit on '{arm}' gave its ranked people different weights, alphas or epsilons.")
    return varying


def parameter_summary(result: Result, arm: str) -> pd.DataFrame:
    varying = varying_parameters(result, arm)
    rows = []
    for name, people in personal_parameters(result, arm).items():
        correlation = people["value"].corr(people["brier"]) if name in varying else np.nan
        rows.append((*name, people["value"].median(), correlation))
    return pd.DataFrame(rows, columns=["aggregator", "parameter", "median", "correlation_with_brier"])


class Trajectory(NamedTuple):
    """Opinions on a question's first option, as iterations by people, and whether that option came true."""

    opinions: Array
    came_true: bool

    @property
    def mean(self) -> Array:
        return self.opinions.mean(axis=1, dtype=float)


def dynamics_key(result: Result, arm: str | None = None) -> Key:
    """This poll's method of opinion dynamics, or that of the first poll that has one."""
    found = [find(result, poll, *DYNAMICS) for poll in scored_polls(result)]
    keys = {key.arm: key for key in found if key}
    if not keys:
        raise Unsupported(f"This needs a poll that was scored with one of {', '.join(DYNAMICS)}.")
    key = keys[choose("arm", arm, keys)]
    if rows_of(result.parameters, key).empty:
        raise Unsupported(f"{key} was never fitted: it had too few resolved questions to learn from.")
    return key


def _as_last_fitted(result: Result, key: Key) -> Mhk:
    """A stored result has the fit's parameters, but not the fit."""
    values = rows_of(result.parameters, key).pivot(index="forecaster", columns="parameter", values="value")
    model = Mhk(**BUILT_IN[result.names[key.aggregator]].fixed)
    model.fitted_ = True
    model.names_ = values.index.to_numpy(object)
    model.alpha_ = values["alpha"].to_numpy()
    model.eps_ = values["eps"].to_numpy()
    return model


def _busiest_day(result: Result, arm: str, question: str | None) -> tuple[Panel, Array]:
    """What stood on the day when most questions were scored, among this question's days if one is given.

    Also gives the rows that are the first options of that day's scored questions.
    """
    cases = scored_days(result).cases
    if question is not None:
        cases = cases[cases["day"].isin(cases["day"][cases["question"] == question])]
    day = cases["day"].mode().max()
    calendar = calendar_of(result)
    timeline = timelines(result)[arm]
    is_scored = np.isin(calendar.ids, cases["question"][cases["day"] == day])
    asked = np.flatnonzero(is_scored if timeline.timed else calendar.is_resolved)
    panel = timeline.panel(asked, np.full(len(asked), day), calendar.is_resolved, np.inf)
    panel = panel.where(panel.sizes > 0)
    return panel, np.flatnonzero(np.isin(panel.rows.question, calendar.ids[is_scored]) & (panel.rows.option == 0))


def _follow(model: Mhk, panel: Panel, rows: Array) -> dict[str, Trajectory]:
    if not len(rows):
        raise Unsupported("The poll had no forecasts to follow on that day.")
    dynamics, present = model.dynamics(panel)
    alpha, eps, _ = model.settings(panel)
    steps = [dynamics.start[:, rows]]
    for _iteration in range(ITERATIONS_SHOWN):
        dynamics.start = dynamics.opinions(alpha[present], eps[present], 1)
        steps.append(dynamics.start[:, rows])
    opinions = np.array(steps)

    trajectories = {}
    for place, row in enumerate(rows):
        answered = dynamics.has[:, row]
        trajectories[panel.rows.question[row]] = Trajectory(opinions[:, answered, place], bool(panel.rows.outcome[row]))
    return trajectories


@view
def first_trajectories(result: Result, key: Key) -> dict[str, Trajectory]:
    """Those of the first few questions of the busiest day. One run of the dynamics serves them all."""
    panel, rows = _busiest_day(result, key.arm, None)
    return _follow(_as_last_fitted(result, key), panel, rows[:QUESTIONS_SHOWN])


def trajectory(result: Result, key: Key, question: str) -> Trajectory:
    if question in first_trajectories(result, key):
        return first_trajectories(result, key)[question]
    panel, rows = _busiest_day(result, key.arm, question)
    own_row = rows[panel.rows.question[rows] == question]
    return _follow(_as_last_fitted(result, key), panel, own_row)[question]
