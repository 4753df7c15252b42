"""Rows that claim the same source, question and moment."""

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import column_option, listing, option
from simulator.readers.dates import holds_dates
from simulator.readers.numbers import holds_yes_or_no
from simulator.readers.roles import TRADE_DETAILS, plain
from simulator.readers.sheet import Sheet

FEW = 20


def direction(rows: pd.DataFrame, series: list[str]) -> int:
    """1 if each series runs forward in time, -1 if each runs backward, and 0 if the order says nothing."""
    steps = rows.groupby(series, observed=True)["time"].diff()
    signs = set(np.sign(steps.dropna() / pd.Timedelta(days=1))) - {0}
    return int(signs.pop()) if len(signs) == 1 else 0


def market_direction(rows: pd.DataFrame, series: list[str]) -> int:
    """As `direction`, but where no series has two times, a market's log as a whole may still show its order."""
    one_time_each = (rows.groupby(series, observed=True)["time"].nunique() <= 1).all()
    return direction(rows, ["arm"] if one_time_each else series)


def _is_detail_of_trade(cells: pd.Series) -> bool:
    return cells.is_unique or bool(TRADE_DETAILS.fullmatch(plain(str(cells.name))))


def _id_columns(sheet: Sheet) -> list[str]:
    parts = [column for role, column in sheet.roles.items() if role.startswith("question part")]
    return parts or [sheet.roles["question"]]


def _mend(sheet: Sheet, telling: list[str], repeated: Array, totals: pd.Series) -> str:
    """What to do about rows that differ in the `telling` columns, and whose values add up to `totals`."""
    telling = [column for column in telling if column not in sheet.roles.values()]
    if not telling:
        return "Give them different times, or remove one."
    column = min(telling, key=lambda column: sheet.cells[column].nunique())
    cells = sheet.cells[column][repeated]
    opening = f"The rows differ in {listing(telling)}."
    if holds_dates(cells):
        return f"{opening} If '{column}' says when each was made, pass {column_option('time', column)}."
    if plain(column) in ("round", "wave"):
        one_round = option("where", f"{column}={cells.iloc[-1]}")
        return (
            f"{opening} To score each {plain(column)} apart, pass {column_option('arm', column)}. To score them in "
            f"turn, with forecasts standing until changed, pass {column_option('round', column)}. Or keep one "
            f"{plain(column)}, as with {one_round}."
        )
    # Keeping only the rows about "no" would read them as about "yes".
    if "option" not in sheet and (holds_yes_or_no(cells) or np.allclose(totals, 1, atol=0.05)):
        return f"{opening} If '{column}' names the option that each is about, pass {column_option('option', column)}."
    if TRADE_DETAILS.fullmatch(plain(column)) and "price" in sheet:
        return f"{opening} Give them times that tell them apart, or sort the file by time."
    return (
        f"{opening} If '{column}' tells sources apart, pass {column_option('arm', column)}. If it tells questions "
        f"apart, pass {column_option('question', ','.join([*_id_columns(sheet), column]))}. "
        "If only some rows hold the probability of the outcome, keep those with "
        f"{option('where', f'{column}=VALUE')}; its values are {listing(cells.unique(), 5)}."
    )


def check_repeats(sheet: Sheet, rows: pd.DataFrame, series: list[str], value: str) -> None:
    """Stop at two values for one moment, unless the file's order says which is the newer."""
    keys = [*series, "time"]
    repeated = rows.duplicated(keys, keep=False).to_numpy()
    clashes = rows[repeated].groupby(keys, dropna=False, observed=True).ngroup().to_numpy()
    kinds = sheet.cells[repeated].groupby(clashes).nunique()
    differing = list(kinds.columns[kinds.max() > 1])
    has_times = rows["time"][repeated].notna().all()
    same_price = value == "price" and has_times and sheet.roles[value] not in differing
    if same_price or not differing:
        return
    totals = rows[value][repeated].groupby(clashes).sum()
    telling = [
        column for column in differing if column not in (sheet.roles.get(value), sheet.roles.get("distribution"))
    ]

    # A column of few values that tells every such row apart is an option, an arm or a round, not an update.
    apart = kinds.eq(np.bincount(clashes), axis=0).all()
    suspects = [column for column in telling if apart[column] and column != sheet.roles.get("answer")]
    both_sides = repeated.all() and np.allclose(totals, 1, atol=0.05)
    if value == "price" and not both_sides:
        suspects = [column for column in suspects if not _is_detail_of_trade(sheet.cells[column])]
    by_design = any(repeated.mean() > 0.9 or sheet.cells[column].nunique() <= FEW for column in suspects)
    order = market_direction(rows, series) if value == "price" else direction(rows, series)
    if order > 0 and has_times and not by_design:
        return
    mend = _mend(sheet, telling, repeated, totals)
    what = "forecast" if "distribution" in sheet else value
    problem = f"a second {what} on question {{}} from the same source at the same time. {mend}"
    sheet.fail(rows.duplicated(keys).to_numpy(), "question", problem)
