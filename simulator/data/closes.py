"""When a question closed, where the data does not say. No one person can set that by forecasting late."""

from collections.abc import Mapping

import pandas as pd

from simulator.errors import counted


def _by_question(table: pd.DataFrame) -> pd.Series:
    """The times, by question and then by forecaster if there is one."""
    keys = table.filter(["question", "forecaster"]).astype(str)
    return table["time"].set_axis(pd.MultiIndex.from_frame(keys)).dropna()


def _second(times: pd.Series, ascending: bool) -> pd.Series:
    in_order = times.droplevel("forecaster").sort_values(ascending=ascending)
    return in_order.groupby("question").nth(1)


def last_days(events: Mapping[str, pd.DataFrame]) -> pd.Series:
    """The day of each question's last row, by id. `events` are tables of forecasts, prices and the like, by name."""
    last_of_each = [_by_question(table).groupby("question").max() for table in events.values()]
    return pd.concat(last_of_each).groupby("question").max().dt.floor("D")


def closing_days(events: Mapping[str, pd.DataFrame]) -> pd.Series:
    """The day by which all but one of each question's people had made their last forecast, by id.

    It is never before a second person's first forecast, or before the last price. With one source, it is the last day.
    """
    by_person = _by_question(events["forecasts"]).groupby(["question", "forecaster"])
    shared = [_second(by_person.max(), ascending=False), _second(by_person.min(), ascending=True)]
    if "prices" in events:
        shared.append(last_days({"prices": events["prices"]}))
    last_shared = pd.concat(shared).groupby("question").max().dt.floor("D")
    return last_shared.combine_first(last_days(events))


def about_undated(count: int, as_of_a_date: bool) -> str:
    rule = (
        "Each counts as still open on the day asked for."
        if as_of_a_date
        else "Each closes on the day by which all but one of its people had made their last forecast, and that "
        "person's later ones are not scored."
    )
    return f"No closing date: {counted(count, 'question')}. {rule} Give a 'closed' column if you can."
