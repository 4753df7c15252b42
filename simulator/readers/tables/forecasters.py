"""The table of forecasters and their attributes."""

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, listing, option
from simulator.readers.dates import holds_dates, times
from simulator.readers.sheet import Hints, Sheet, is_nameless
from simulator.readers.tables.extras import attribute
from simulator.readers.tables.filters import Condition, kept_rows


def people_kept(forecasters: Sheet, wanted: list[Condition], hints: Hints) -> set[str]:
    """Those whose attributes meet these conditions."""
    meets = kept_rows(forecasters, wanted, hints)
    kept = set(forecasters["forecaster"][meets])
    changing = kept & set(forecasters["forecaster"][~meets])
    if changing:
        raise InputError(
            f"{forecasters.name}: only some rows of {listing(sorted(changing), 5)} meet {option('where')}. "
            "Choose people by an attribute that does not change."
        )
    return kept


def check_undated(sheet: Sheet, forecasts: pd.DataFrame, hints: Hints) -> None:
    """Attributes without a time hold from the start. Stop at a column of dates that may say they came later."""
    if "time" in sheet or not sheet.extras:
        return
    first_forecast = forecasts.groupby(forecasts["forecaster"].astype(str))["time"].min()
    began = first_forecast.reindex(sheet["forecaster"].astype(str)).to_numpy()
    if pd.isna(began).all():
        return
    for column in sheet.ignored:
        if not holds_dates(sheet.cells[column]):
            continue
        dates = np.asarray(times(sheet.with_role("time", column), "time", hints), "datetime64[D]")
        if (dates > began).any():
            raise InputError(
                f"{sheet.name}: '{column}' holds dates from after people began to forecast. If they say from when each "
                f"row holds, rename the column 'time'. If the rows held all along, add {option('extra', column)}."
            )


def read_forecasters(sheet: Sheet, people: set[str], hints: Hints, notes: list[str]) -> pd.DataFrame:
    """The extra columns of the `people` who made forecasts or orders."""
    if not sheet.extras:
        notes.append(f"{sheet.name}: aggregators see none of its columns. Name any with {option('extra', 'NAME')}.")
        return pd.DataFrame()
    ids = sheet["forecaster"]
    takes_part = ids.isin(people).to_numpy() & ~is_nameless(ids)
    if not takes_part.any():
        raise InputError(
            f"{sheet.name}: none of its forecasters ({listing(ids.unique(), 3)}) is among those who forecast "
            f"({listing(sorted(people), 3)}). Give both tables the same ids."
        )
    unlisted = sorted(people - set(ids))
    if unlisted:
        notes.append(f"{sheet.name}: {len(unlisted):,} forecasters have no row, and so blanks: {listing(unlisted, 5)}.")

    columns = {name: attribute(sheet, name, hints, notes) for name in sheet.extras}
    table = pd.DataFrame(columns).assign(forecaster=np.asarray(ids, object), time=times(sheet, "time", hints))
    repeated = table.duplicated().to_numpy()
    clashing = table.duplicated(["forecaster", "time"]).to_numpy() & ~repeated & takes_part
    problem = "{} has a second row with other values. Keep one, or say from when each holds in a 'time' column."
    sheet.check(clashing, "forecaster", problem)
    return table[takes_part & ~repeated]
