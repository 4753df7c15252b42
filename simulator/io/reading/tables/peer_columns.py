"""The columns of a table of forecasts that only Metaculus's peer and baseline scores read."""

import pandas as pd

from simulator.arrays import Array
from simulator.data.columns import BASELINE_SCORE, SCORING_FLAGS
from simulator.io.reading.numbers import flags, numbers
from simulator.io.reading.sheet import Sheet, is_blank
from simulator.io.reading.tables.extras import Placement


def peer_columns(sheet: Sheet, placement: Placement) -> dict[str, Array]:
    """Return those that the sheet has, with a value for each row of `placement.whole`. A blank flag is yes."""
    columns = {}
    for role in SCORING_FLAGS:
        if role in sheet:
            is_yes = pd.Series(flags(sheet, role) | is_blank(sheet[role]), dtype=float)
            columns[role] = placement.as_it_stands(is_yes).to_numpy() != 0
    if "metaculus_baseline" in sheet:
        scores = pd.Series(numbers(sheet, "metaculus_baseline"))
        columns[BASELINE_SCORE] = placement.as_it_stands(scores).to_numpy()
    return columns
