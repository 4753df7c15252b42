"""The user's own columns, cut as of a day: those of a forecast, and those of its author."""

import numpy as np
import pandas as pd

from simulator.aggregators.snapshot import Attributes
from simulator.arrays import Array, fields_of, record_array
from simulator.data.columns import extra_columns
from simulator.evaluation.calendar import ALWAYS, in_days, item_and_day


def extra_of(name: str, table: pd.DataFrame) -> Array:
    """The user's own columns in a tournament's table of this name, as a record array."""
    return record_array({column: table[column].to_numpy() for column in extra_columns(name, table)}, len(table))


class AttributeHistory:
    """The forecasters table, for the people of one crowd. A row without a time holds from the start."""

    def __init__(self, forecasters: pd.DataFrame, names: Array) -> None:
        listed = np.asarray(forecasters["forecaster"], object)
        person = pd.Index(names, dtype=object).get_indexer(listed) if len(listed) else np.zeros(0, int)
        time = np.nan_to_num(in_days(forecasters["time"]), nan=ALWAYS)
        extra = extra_of("forecasters", forecasters)
        in_crowd = np.flatnonzero(person >= 0)
        in_order = in_crowd[np.argsort(time[in_crowd], kind="stable")]
        self._rows = Attributes(person, time, extra).take(in_order)

        self.days = np.floor(self._rows.time)
        keys = item_and_day(self._rows.forecaster, self.days)
        self._by_person = np.argsort(keys, kind="stable")
        self._keys = keys[self._by_person]

    def until(self, day: float) -> Attributes:
        """The rows that were known by the end of this day."""
        return self._rows.take(slice(np.searchsorted(self._rows.time, day + 1)))

    def timeless(self) -> Attributes:
        return self.until(ALWAYS)

    def of(self, person: Array, day: Array) -> dict[str, Array]:
        """Each attribute of these people at the end of these days; NaN where nothing is known."""
        columns = fields_of(self._rows.extra)
        if not columns:
            return {}
        # A last row of blanks, at position -1, stands for nothing known.
        position = np.searchsorted(self._keys, item_and_day(person, day), "right") - 1
        latest = np.append(self._by_person, -1)[position]
        latest[np.append(self._rows.forecaster, -1)[latest] != person] = -1
        return {name: np.append(values, np.nan)[latest] for name, values in columns.items()}
