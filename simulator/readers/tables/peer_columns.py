"""The columns of a table of forecasts that only Metaculus's peer and baseline scores read."""

import pandas as pd

from simulator._utils.arrays import Array
from simulator.data.columns import BASELINE_SCORE, ON_OFFER, PEER_RIVAL
from simulator.readers.numbers import flags, numbers
from simulator.readers.sheet import Sheet, is_blank
from simulator.readers.tables.extras import Placement


def _has_no(sheet: Sheet, role: str, placement: Placement, keys: list[str]) -> Array:
    """Return which rows of the whole forecasts have the `keys` of a row that says no. A blank is not a no."""
    denied = placement.given[~flags(sheet, role) & ~is_blank(sheet[role])]
    return placement.whole[keys].set_index(keys).index.isin(denied.set_index(keys).index)


def peer_columns(sheet: Sheet, placement: Placement) -> dict[str, Array]:
    """Return those that the sheet has, with a value for each row of `placement.whole`."""
    columns = {}
    if PEER_RIVAL in sheet:
        columns[PEER_RIVAL] = ~_has_no(sheet, PEER_RIVAL, placement, ["forecast"])
    if ON_OFFER in sheet:
        columns[ON_OFFER] = ~_has_no(sheet, ON_OFFER, placement, ["forecast", "o"])
    if "metaculus_baseline" in sheet:
        scores = pd.Series(numbers(sheet, "metaculus_baseline"))
        columns[BASELINE_SCORE] = placement.as_it_stands(scores).to_numpy()
    return columns
