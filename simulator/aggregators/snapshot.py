"""The read-only view of a tournament as of one moment. It holds nothing from later."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from simulator.aggregators.panel import Panel
from simulator.arrays import Array, Columns, fields_of


@dataclass(frozen=True, eq=False)
class Log(Columns):
    """Every forecast so far, oldest first, superseded ones and withdrawals (NaN) too."""

    forecaster: Array
    question: Array
    option: Array
    probability: Array
    time: Array
    replaces: Array  # position of the author's previous forecast on this option, or -1
    extra: Array  # a record array of the user's own columns


@dataclass(frozen=True, eq=False)
class Attributes(Columns):
    """What has been said so far about the forecasters, oldest first. A row replaces that person's last."""

    forecaster: Array
    time: Array
    extra: Array


@dataclass(frozen=True, eq=False)
class OpenedQuestions(Columns):
    """The questions opened so far. An open question's real closing day is not among its facts."""

    question: Array
    options: Array
    ordered: Array
    season: Array
    group: Array
    opened: Array
    deadline: Array
    outcome: Array  # None until known


def _dates(days: Array) -> pd.DatetimeIndex:
    return pd.to_datetime(np.where(np.isfinite(days), days * 86_400, np.nan), unit="s").round("ms")


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`standing` has the open questions and `training` the resolved ones that the last fit could use."""

    now: float
    timed: bool
    standing: Panel
    _training: Panel
    log: Log
    opened: OpenedQuestions
    attributes: Attributes
    origin: str
    _names: Array
    _copies: Array | None = None

    @cached_property
    def training(self) -> Panel:
        return self._training if self._copies is None else self._training.with_crowd(self._copies)[0]

    @property
    def questions(self) -> pd.DataFrame:
        """question, options, ordered, season, group, opened, deadline, and outcome where known."""
        dates = {"opened": _dates(self.opened.opened), "deadline": _dates(self.opened.deadline)}
        return pd.DataFrame(vars(self.opened) | dates)

    @property
    def forecasts(self) -> pd.DataFrame:
        """forecaster, question, option (its position), probability, time and any extra columns, oldest first."""
        log = self.log if self._copies is None else self.log.take(self._copies[self.log.forecaster] > 0)
        table = {
            "forecaster": self._names[log.forecaster],
            "question": log.question,
            "option": log.option,
            "probability": log.probability,
            "time": _dates(log.time) if self.timed else pd.NaT,
        }
        return pd.DataFrame(table | fields_of(log.extra))

    @property
    def forecasters(self) -> pd.DataFrame:
        """Everyone who has forecast so far, with their attributes as of now."""
        attributes = pd.DataFrame(fields_of(self.attributes.extra), self.attributes.forecaster)
        latest = attributes[~attributes.index.duplicated(keep="last")].reindex(range(len(self._names)))
        latest.insert(0, "forecaster", self._names)
        return latest

    def previous(self, panel: Panel) -> Array:
        """For each entry, the forecast that it replaced, or NaN."""
        earlier = self.log.replaces[panel.entries.source]
        return np.where(earlier >= 0, self.log.probability[earlier], np.nan)

    def days_ago(self, panel: Panel, days: float) -> Array:
        """For each entry, its author's forecast as it stood that many days earlier, or NaN."""
        position, then = panel.entries.source, panel.rows.now[panel.entries.row] - days
        while (newer := (position >= 0) & (self.log.time[position] >= then)).any():
            position = np.where(newer, self.log.replaces[position], position)
        return np.where(position >= 0, self.log.probability[position], np.nan)

    def with_crowd(self, copies: Array) -> tuple["Snapshot", Array]:
        standing, answered = self.standing.with_crowd(copies)
        return replace(self, standing=standing, _copies=copies), answered
