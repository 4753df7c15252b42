"""Standing forecasts as flat arrays. Memory follows the number of forecasts, however sparse the crowd."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from simulator.arrays import Array, Columns, ranges, ratio, read_only, starts_of
from simulator.data.layout import Layout
from simulator.errors import listing
from simulator.spelling import option

MAX_DENSE_CELLS = 50_000_000
_FIELDS = ("team", "time", "count", "record", "resolved")


def check_dense(forecasters: int, rows: int) -> None:
    """Call this before making a table with a cell for every forecaster on every row."""
    if forecasters * rows > MAX_DENSE_CELLS:
        raise ValueError(
            f"it needs a table of {forecasters:,} forecasters by {rows:,} rows of questions, "
            f"and the limit is {MAX_DENSE_CELLS:,} cells"
        )


@dataclass(frozen=True, eq=False)
class Rows(Columns):
    """What needs a probability: yes on a two-option question, else each option. Times are days since 1970."""

    question: Array  # id
    option: Array  # position among the question's options
    type: Array  # the question's `QuestionType`
    width: Array  # rows that the question has
    ordered: Array
    group: Array  # questions that stay on one side of a split share a number
    now: Array
    deadline: Array
    season_resolved: Array  # how many of the season's questions had resolved by `now`
    outcome: Array  # 1 or 0; NaN while open
    matured: Array  # resolved, and past its deadline
    weight: Array  # the question's weight in a fit; 1 while open


@dataclass(frozen=True, eq=False)
class Entries(Columns):
    """One standing forecast on one row, in order of row and then time."""

    row: Array
    forecaster: Array  # position in `Panel.names`
    team: Array  # -1 for none
    probability: Array
    time: Array  # 0 for all, if the data has no times
    count: Array  # the author's forecasts on this question so far
    record: Array  # the author's mean standardised Brier score on other, resolved questions; lower is better
    resolved: Array  # how many questions that record rests on
    source: Array  # position in the snapshot's log
    extra: Array  # a record array of the user's own columns: the forecast's, and its author's as of that day


@dataclass(frozen=True, eq=False)
class Panel:
    """Rows, and at least one entry for each."""

    rows: Rows
    entries: Entries
    names: Array

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def sizes(self) -> Array:
        return read_only(np.bincount(self.entries.row, minlength=len(self)))

    @cached_property
    def starts(self) -> Array:
        return read_only(starts_of(self.sizes))

    @cached_property
    def layout(self) -> Layout:
        first = self.rows.option == 0
        return Layout(self.rows.type[first])

    @cached_property
    def questions(self) -> Array:
        return read_only(pd.unique(self.rows.question))

    @cached_property
    def case_weights(self) -> Array:
        """A question's weight is shared among the days on which it appears."""
        question, _ = pd.factorize(self.rows.question[self.layout.starts])
        appearances = np.bincount(question)[question]
        return read_only(self.rows.weight[self.layout.starts] / appearances)

    @cached_property
    def weights(self) -> Array:
        return read_only(self.case_weights[self.layout.case] / self.rows.width)

    def column(self, name: str) -> Array:
        """One value an entry: an extra column, the `forecaster`'s id, or a field such as `record` or `count`."""
        extra = self.entries.extra.dtype.names or ()
        if name in extra:
            return self.entries.extra[name]
        if name == "forecaster":
            return self.names[self.entries.forecaster]
        if name in _FIELDS:
            return getattr(self.entries, name)
        raise LookupError(
            f"there is no column '{name}'. These are here: {listing([*extra, 'forecaster', *_FIELDS])}. "
            f"To carry another from your data, name it with {option('extra')}"
        )

    def sum(self, values: Array) -> Array:
        """Add up one value an entry into one a row."""
        return np.add.reduceat(values, self.starts) if len(self) else np.zeros(0)

    def mean(self, values: Array, weights: Array | None = None) -> Array:
        """Where all of a row's weights are zero, they count as equal."""
        plain = self.sum(values) / self.sizes
        return plain if weights is None else ratio(self.sum(values * weights), self.sum(weights), plain)

    def by_forecaster(self, values: Array) -> Array:
        return np.bincount(self.entries.forecaster, values, len(self.names))

    def losses(self, probabilities: Array) -> Array:
        """The Brier score (0 to 2) of each case, times its weight."""
        return self.case_weights * self.layout.brier(self.layout.normalise(probabilities), self.rows.outcome)

    def brier(self, probabilities: Array) -> float:
        return float(self.losses(probabilities).sum() / self.case_weights.sum())

    def accuracy(self, probabilities: Array) -> float:
        right = self.layout.accuracy(self.layout.normalise(probabilities), self.rows.outcome)
        return float(np.average(right, weights=self.case_weights))

    def look_up(self, names: Array, values: Array, otherwise: float) -> Array:
        """For each of this panel's forecasters, the value learned under that name."""
        return np.append(values, otherwise)[pd.Index(names, dtype=object).get_indexer(self.names)]

    def where(self, keep: Array) -> "Panel":
        """The rows marked in `keep`."""
        entries = keep[self.entries.row]
        renumbered = (np.cumsum(keep) - 1)[self.entries.row[entries]]
        return Panel(self.rows.take(keep), self.entries.take(entries, row=renumbered), self.names)

    def with_crowd(self, copies: Array) -> tuple["Panel", Array]:
        """The panel with `copies[i]` separate copies of forecaster i, and which rows still have someone."""
        copies = copies[: len(self.names)]
        each = copies[self.entries.forecaster]
        clones = ranges(starts_of(copies)[self.entries.forecaster], each)
        entries = self.entries.take(np.repeat(np.arange(len(each)), each), forecaster=clones)
        panel = Panel(self.rows, entries, np.repeat(self.names, copies))
        answered = panel.sizes > 0
        return (panel if answered.all() else panel.where(answered)), answered

    def matrix(self, people: Array | None = None) -> Array:
        """Forecasters by rows, with NaN for gaps. `people` lists the forecasters wanted, in order; all by default."""
        people = np.arange(len(self.names)) if people is None else people
        check_dense(len(people), len(self))
        dense = np.full((len(people), len(self)), np.nan)
        dense[np.searchsorted(people, self.entries.forecaster), self.entries.row] = self.entries.probability
        return dense
