"""The columns of `aggregate`'s tables: quantities in their own units, and only the columns that say something."""

import numpy as np
import pandas as pd

from simulator._utils.formatting import as_quantities, cut_short
from simulator.data.columns import BINARY
from simulator.data.numeric import as_moments, closed_bounds
from simulator.data.tournament import Tournament
from simulator.studies.aggregate.open_questions import WHERE, OpenQuestions

POOLED = ["probability", "quantile", "value"]
QUANTITIES = ["value", "low", "high"]
CHANGES = ["change", "total_change"]
AGES = ["median_age_days", "newest_age_days"]
# Where all of a forecast's levels would be too many, those nearest to these stand for it.
MAIN_LEVELS = (0.05, 0.5, 0.95)
DAYS_WITH_TIMES = 3
LONGEST_TEXT = 60


def with_quantiles(tournament: Tournament, table: pd.DataFrame) -> pd.DataFrame:
    """Move numeric questions' levels to `quantile`, and their pooled numbers to `value`, in the questions' own units.

    Any intervals and changes follow. Dates are still days since 1970.
    """
    if not tournament.numeric.any():
        return table
    questions = tournament.questions
    question = tournament.positions(table["question"])
    is_numeric = tournament.numeric[question]
    pooled = table["probability"].to_numpy(float)
    columns = tournament.unflattened(pooled, question)
    columns["quantile"] = table["option"].where(is_numeric).astype(float)
    columns["option"] = table["option"].mask(is_numeric)
    columns["unit"] = questions["unit"].to_numpy()[question]

    floor, ceiling = closed_bounds(questions)
    for name in table.columns.intersection(["low", "high"]):
        ends = tournament.in_own_units(table[name].to_numpy(float), question)
        columns[name] = ends.clip(floor[question], ceiling[question])
    for name in table.columns.intersection(CHANGES):
        earlier = tournament.in_own_units(pooled - table[name].to_numpy(), question)
        columns[name] = np.where(is_numeric, columns["value"] - earlier, table[name])
    return table.assign(**columns)


def with_dates(tournament: Tournament, table: pd.DataFrame) -> pd.DataFrame:
    """Write date questions' quantiles as dates, such as 2025-06-30, with the time of day if they lie close together."""
    questions = tournament.questions
    is_date = table["question"].isin(questions["question"][questions["scale"] == "date"])
    if not is_date.any():
        return table
    by_question = table["value"].groupby(table["question"])
    is_within_days = by_question.transform("max") - by_question.transform("min") < DAYS_WITH_TIMES
    columns = {}
    for name in table.columns.intersection(QUANTITIES):
        moments = as_moments(table[name][is_date])
        dates = moments.dt.strftime("%Y-%m-%d").mask(is_within_days, moments.dt.strftime("%Y-%m-%d %H:%M"))
        columns[name] = table[name].astype(object).mask(is_date, dates)
    return table.assign(**columns)


def at_levels(table: pd.DataFrame, levels: tuple[float, ...] = MAIN_LEVELS) -> pd.DataFrame:
    """Return a table with only the quantiles that are nearest to these levels."""
    if "quantile" not in table:
        return table
    is_kept = table["quantile"].isna()
    for level in levels:
        distance = (table["quantile"] - level).abs().round(9)
        is_kept |= distance == distance.groupby(table["question"]).transform("min")
    return table[is_kept]


def for_reading(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Cut long texts short, and write quantities as text, since no one number of decimals suits them all.

    Probabilities that share a column with quantities have `digits`.
    """
    columns = {}
    if "value" in table:
        is_probability = table["quantile"].isna()
        for name in table.columns.intersection([*QUANTITIES, *CHANGES]):
            rounded = table[name][is_probability].astype(float).round(digits)
            columns[name] = as_quantities(table[name].mask(is_probability, rounded))
    if "text" in table:
        columns["text"] = table["text"].map(lambda text: cut_short(text, LONGEST_TEXT), na_action="ignore")
    return table.assign(**columns)


def telling_columns(table: pd.DataFrame, present: OpenQuestions) -> list[str]:
    """Return the columns to show, in order: all but those that would say nothing about this data."""
    says_nothing = {
        "arm": table["arm"].nunique() == 1 and not present.tournament.published,
        "aggregator": table["aggregator"].nunique() == 1,
        "option": (table["option"].dropna() == BINARY[0]).all(),
        "probability": table["probability"].isna().all(),
        "quantile": table["probability"].notna().all(),
        "value": table["probability"].notna().all(),
        "unit": present.tournament.questions["unit"].isna().all(),
        "status": np.isnan(present.calendar.closed).all(),
        "median_age_days": not present.calendar.timed,
        "newest_age_days": not present.calendar.timed,
        "new_forecasts": not present.tournament.polls,
        "text": (table["text"].isna() | (table["text"] == table["question"])).all(),
    }
    about = ["low", "high", "unit", "n_forecasters", "status", *AGES, *CHANGES, "new_forecasts", "text"]
    return [column for column in (*WHERE, *POOLED, *about) if column in table and not says_nothing.get(column)]
