"""The read-only view of a tournament as of one moment. It holds nothing from later."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, Columns, fields_of, read_only
from simulator.aggregators.panel import Panel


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
    seconds = np.where(np.isfinite(days), days * 86_400, np.nan)
    return pd.to_datetime(seconds, unit="s").round("ms")


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """A read-only view of one crowd as of one moment: what an aggregator's `fit` and `predict` receive.

    Attributes
    ----------
    standing : Panel
        The open questions. `predict` returns a probability for each of its rows.
    training : Panel
        The resolved questions that the last fit could use, a few days of each.
    forecasts, questions, forecasters : DataFrame
        All that is known so far, as tables.
    now : float
        The moment, in days since 1970.
    timed : bool
        Whether the forecasts have times.

    Examples
    --------
    >>> import pandas as pd
    >>> import simulator
    >>> class Curious:
    ...     def predict(self, snapshot):
    ...         print(snapshot)
    ...         return snapshot.forecasts.groupby("question")["probability"].median()
    >>> table = pd.DataFrame({"forecaster": ["ann", "bob"], "question": "q", "probability": [0.9, 0.5], "outcome": 1})
    >>> result = simulator.compare(table, Curious)
    <Snapshot without times: 1 open questions, 0 to learn from, 2 forecasters>
    """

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
    # The log that the fit was shown. Where fits ignore time, it is the only one that has the training forecasts.
    _training_log: Log | None = None

    def __repr__(self) -> str:
        if not self.timed:
            moment = "without times"
        elif np.isnan(self.now):
            moment = "of many days"
        elif np.isinf(self.now):
            moment = "in hindsight"
        else:
            moment = f"at the end of {np.datetime64(int(self.now) - 1, 'D')}"
        return (
            f"<Snapshot {moment}: {len(self.standing.questions):,} open questions, "
            f"{len(self.training.questions):,} to learn from, {len(self._names):,} forecasters>"
        )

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

    def _log_of(self, panel: Panel) -> Log:
        """The log in which this panel's sources are positions."""
        is_training = not np.isnan(panel.rows.outcome).all()
        return self._training_log if is_training and self._training_log is not None else self.log

    def previous(self, panel: Panel) -> Array:
        """For each entry, the forecast that it replaced, or NaN."""
        log = self._log_of(panel)
        earlier = log.replaces[panel.entries.source]
        return np.where(earlier >= 0, log.probability[earlier], np.nan)

    def days_ago(self, panel: Panel, days: float) -> Array:
        """For each entry, its author's forecast as it stood that many days earlier, or NaN."""
        log = self._log_of(panel)
        then = panel.rows.now[panel.entries.row] - days
        position = panel.entries.source
        while True:
            too_new = (position >= 0) & (log.time[position] >= then)
            if not too_new.any():
                return np.where(position >= 0, log.probability[position], np.nan)
            position = np.where(too_new, log.replaces[position], position)

    def with_crowd(self, copies: Array) -> tuple["Snapshot", Array]:
        """The view with `copies[i]` separate copies of forecaster i, and which open rows still have someone."""
        standing, answered = self.standing.with_crowd(copies)
        return replace(self, standing=standing, _copies=copies), answered

    def renamed(self, new_name: Callable[[str], str]) -> "Snapshot":
        """The same view, with each forecaster under another id."""

        def new_names(names: Array) -> Array:
            return read_only(np.array([new_name(name) for name in names], object))

        return replace(
            self,
            standing=replace(self.standing, names=new_names(self.standing.names)),
            _training=replace(self._training, names=new_names(self._training.names)),
            _names=new_names(self._names),
        )
