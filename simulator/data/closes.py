"""When a question closed, where the data does not say. No one person can set that by forecasting late."""

from collections.abc import Mapping

import pandas as pd

from simulator.errors import counted


def _by_id(times: pd.Series) -> pd.Series:
    """Tables list their questions in categories of their own, so they are joined by name."""
    return times.set_axis(times.index.astype(str))


def _latest_day(parts: list[pd.Series]) -> pd.Series:
    return pd.concat(map(_by_id, parts)).groupby("question").max().dt.floor("D")


def _last(table: pd.DataFrame) -> pd.Series:
    return table.groupby("question", observed=True)["time"].max()


def _second(times: pd.Series, ascending: bool) -> pd.Series:
    """Each question's second time in this order, from one for each of its people."""
    in_order = times.droplevel("forecaster").dropna().sort_values(ascending=ascending)
    return in_order.groupby("question", observed=True).nth(1)


def last_days(events: Mapping[str, pd.DataFrame]) -> pd.Series:
    """The day of each question's last row, by id. `events` are tables of forecasts, prices and the like, by name."""
    return _latest_day([_last(table) for table in events.values()])


def closing_days(events: Mapping[str, pd.DataFrame]) -> pd.Series:
    """The day by which all but one of each question's people had made their last forecast, by id.

    It is never before a second person's first forecast, or before the last price. With one source, it is the last day.
    """
    by_person = events["forecasts"].groupby(["question", "forecaster"], observed=True)["time"]
    shared = [_second(by_person.max(), ascending=False), _second(by_person.min(), ascending=True)]
    if "prices" in events:
        shared.append(_last(events["prices"]))
    return _latest_day(shared).combine_first(last_days(events))


def about_undated(count: int, as_of_a_date: bool) -> str:
    rule = (
        "Each counts as still open on the day asked for."
        if as_of_a_date
        else "Each closes on the day by which all but one of its people had made their last forecast, and that "
        "person's later ones are not scored."
    )
    return f"No closing date: {counted(count, 'question')}. {rule} Give a 'closed' column if you can."
