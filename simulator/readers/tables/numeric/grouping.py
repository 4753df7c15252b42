"""Which rows make up one forecast."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array, positions_within, starts_run
from simulator.readers.dates import times
from simulator.readers.sheet import Hints, Sheet, combinations, is_nameless


class Grouping(NamedTuple):
    """Positions of rows, in order of forecast and of their place within it, and the number of each one's forecast."""

    row: Array
    forecast: Array


def run_lengths(is_first: Array) -> Array:
    return np.diff(np.flatnonzero(is_first), append=len(is_first))


def _with_repeats_apart(sheet: Sheet, once: Grouping, is_new: Array, content: Array, role: str) -> Grouping:
    """The n-th row at each place belongs to the n-th forecast. One that only repeats the last is left out."""
    turn = positions_within(run_lengths(is_new))
    is_copy = ~is_new & (content[once.row] == np.roll(content[once.row], 1))
    rows = pd.DataFrame({"source": once.forecast, "turn": turn, "is_copy": is_copy})
    by_forecast = rows.groupby(["source", "turn"])
    is_named = ~is_nameless(sheet["forecaster"])[once.row]
    is_wanted = ~(by_forecast["is_copy"].transform("all").to_numpy() & is_named)

    size = by_forecast["turn"].transform("size")
    is_partial = (size < size.groupby(rows["source"]).transform("max")).to_numpy()
    wrong = np.zeros(len(sheet), bool)
    wrong[once.row[is_partial & is_wanted]] = True
    sheet.check(wrong, role, "{} comes twice in one forecast. Remove one, or give them different forecasters or times.")

    forecast = by_forecast.ngroup().to_numpy()[is_wanted]
    order = np.argsort(forecast, kind="stable")
    return Grouping(once.row[is_wanted][order], pd.factorize(forecast[order])[0])


def grouped(sheet: Sheet, place: Array, content: Array, hints: Hints, role: str) -> Grouping:
    """A forecast is the rows of one source, question and time. `place` orders them, and is named in `role`."""
    keys = [sheet[key] for key in ("question", "forecaster", "arm") if key in sheet]
    if "time" in sheet:
        keys.append(pd.Series(times(sheet, "time", hints).view(int)))
    source = combinations(keys)
    rank, places = pd.factorize(place, sort=True)
    key = source * len(places) + rank
    row = np.argsort(key, kind="stable")
    once = Grouping(row, source[row])
    is_new = starts_run(key[row])
    return once if is_new.all() else _with_repeats_apart(sheet, once, is_new, content, role)
