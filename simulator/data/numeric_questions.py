"""What a tournament's tables say about numeric questions: their levels, scales, bounds, outcomes and bins."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError
from simulator.data.columns import BINARY, refuse
from simulator.data.distributions import PERCENTILES, USUAL_LEVELS
from simulator.data.numeric import Numeric

SCALES = ("linear", "log", "date")
# Outcomes that are known only to lie beyond an open bound.
BEYOND = {"below": -np.inf, "above": np.inf}
_EPOCH = pd.Timestamp(0, unit="us")


def level_name(level: float) -> str:
    return f"{level:.10g}"


@cache
def _levels(names: tuple[str, ...]) -> Array:
    return pd.to_numeric(np.array(names, object), errors="coerce").astype(float)


def as_days(dates: pd.Series) -> pd.Series:
    """Days since 1970, which is how a date is held as a quantity."""
    return (dates - _EPOCH) / pd.Timedelta(days=1)


def as_moments(days: Any) -> Any:
    """The reverse of `as_days`, to the second."""
    return pd.to_datetime(np.round(days * 86_400), unit="s")


def on_scale(values: Array, is_log: Array) -> Array:
    """Values as they are pooled and scored."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(is_log & np.isfinite(values), np.log(values), values)


def in_own_units(values: Array, is_log: Array) -> Array:
    """The reverse of `on_scale`."""
    with np.errstate(over="ignore"):
        return np.where(is_log, np.exp(values), values)


def quantities(questions: pd.DataFrame) -> Array:
    """Each numeric question's outcome, in its own units; NaN for the others, and where there is none."""
    outcome = questions["outcome"].where(questions["scale"].notna())
    is_date = questions["scale"] == "date"
    numbers = pd.to_numeric(outcome.mask(is_date), errors="coerce")
    dates = pd.to_datetime(outcome.where(is_date), format="ISO8601", errors="coerce", utc=True)
    days = as_days(dates.dt.tz_convert(None))
    return numbers.fillna(days).fillna(outcome.map(BEYOND).astype(float)).to_numpy(float)


def with_levels_as_options(table: pd.DataFrame) -> pd.DataFrame:
    """A quantile's row is told from the others of its forecast by its level, as a probability's is by its option."""
    if "quantile" not in table or "value" not in table:
        raise InputError("A numeric forecast needs both a 'quantile' and a 'value'.")
    level, levels = pd.factorize(table["quantile"].astype(float).round(10))
    given = pd.Categorical(table["option"] if "option" in table else BINARY[:1])
    names = pd.Index([*map(level_name, levels), *given.categories], dtype="str")
    name, distinct = pd.factorize(names)
    option = name[np.where(level >= 0, level, len(levels) + given.codes.astype(int))]
    return table.assign(option=pd.Categorical.from_codes(option, distinct), probability=table.get("probability"))


def _levels_given(tables: Sequence[pd.DataFrame]) -> dict[str, tuple[str, ...]]:
    """By question, the names of the levels of its quantiles."""
    parts = [table[["question", "quantile"]].drop_duplicates().dropna() for table in tables if "quantile" in table]
    if not parts:
        return {}
    pairs = pd.concat(parts).astype({"question": str}).round(10).drop_duplicates().sort_values("quantile")
    names = pairs["quantile"].map(level_name).astype(object)
    return names.groupby(pairs["question"]).agg(tuple).to_dict()


def completed(questions: pd.DataFrame, forecasts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A question with quantiles is numeric, and their levels are its options. Its bins' edges are its bounds."""
    given = _levels_given(forecasts)
    if not given and questions["scale"].isna().all():
        return questions
    has_quantiles = questions["question"].isin(list(given))
    scale = questions["scale"].mask(has_quantiles & questions["scale"].isna(), "linear")
    usual = tuple(map(level_name, USUAL_LEVELS))
    options = questions["options"].to_numpy(object, copy=True)
    for row in np.flatnonzero(scale.notna()):
        stated = options[row] if np.iterable(options[row]) else usual
        options[row] = given.get(questions["question"].iat[row], stated)

    edges = [tuple(map(float, each)) if np.iterable(each) else None for each in questions["edges"]]
    questions = questions.assign(scale=scale, options=options, edges=pd.Series(edges, dtype=object))
    for bound, end in (("lower", 0), ("upper", -1)):
        outer_edge = pd.Series([each[end] if each else np.nan for each in edges])
        questions[f"open_{bound}"] |= questions[bound].isna() & outer_edge.notna()
        questions[bound] = questions[bound].fillna(outer_edge)
    return questions


def check_questions(questions: pd.DataFrame) -> None:
    """These are the numeric ones."""
    refuse(~questions["scale"].isin(SCALES), questions, f"A scale must be one of {', '.join(SCALES)}.")
    levels = [np.array([0, *_levels(names), 1]) for names in questions["options"]]
    in_order = np.array([(np.diff(each) > 0).all() for each in levels])
    refuse(~in_order, questions, "The levels of quantiles must lie between 0 and 1.")
    rising = np.array([each is None or (len(each) > 1 and (np.diff(each) > 0).all()) for each in questions["edges"]])
    refuse(~rising, questions, "A market's bins need two edges or more, in rising order.")

    lower, upper = questions["lower"], questions["upper"]
    refuse(lower >= upper, questions, "A lower bound must be below the upper one.")
    outcome = quantities(questions)
    unreadable = questions["outcome"].notna() & np.isnan(outcome)
    unreadable |= ((outcome == -np.inf) & lower.isna()) | ((outcome == np.inf) & upper.isna())
    refuse(unreadable, questions, "A numeric outcome must be a number, a date, or 'below' or 'above' a stated bound.")
    too_low = (outcome < lower) & ~questions["open_lower"]
    too_high = (outcome > upper) & ~questions["open_upper"]
    refuse(too_low | too_high, questions, "An outcome lies beyond a closed bound.")
    not_positive = (np.isfinite(outcome) & (outcome <= 0)) | (lower < 0) | (upper <= 0)
    refuse((questions["scale"] == "log") & not_positive, questions, "On a log scale, values must be above 0.")


def closed_bounds(questions: pd.DataFrame) -> tuple[Array, Array]:
    """The floor and the ceiling that each quantity cannot pass, in its own units. Infinite where there is none."""
    floor = questions["lower"].mask(questions["open_lower"]).fillna(-np.inf)
    ceiling = questions["upper"].mask(questions["open_upper"]).fillna(np.inf)
    return floor.to_numpy(), ceiling.to_numpy()


def stated_limits(questions: pd.DataFrame) -> Array:
    """A row of `Limits` for each question. The range is known only where both bounds are."""
    is_log = (questions["scale"] == "log").to_numpy()
    lower = on_scale(questions["lower"].fillna(-np.inf).to_numpy(), is_log)
    upper = on_scale(questions["upper"].fillna(np.inf).to_numpy(), is_log)
    floor, ceiling = (on_scale(bound, is_log) for bound in closed_bounds(questions))
    has_range = np.isfinite(lower) & np.isfinite(upper)
    low, high = np.where(has_range, [lower, upper], np.nan)
    are_histograms = questions["options"].map(len) == len(PERCENTILES)
    binned = has_range & (are_histograms | questions["edges"].notna())
    return np.column_stack([floor, ceiling, lower, upper, low, high, binned])


def numeric_type(options: tuple[str, ...], limits: Array) -> Numeric:
    return Numeric(_levels(options), limits[None])


def bin_names(edges: Sequence[float]) -> tuple[str, ...]:
    """The options that a market trades on a numeric question. A bin includes its upper edge.

    >>> bin_names([10, 20])
    ('up to 10', '10 to 20', 'above 20')
    """
    names = [f"{edge:.10g}" for edge in edges]
    return f"up to {names[0]}", *(f"{low} to {high}" for low, high in pairwise(names)), f"above {names[-1]}"


def in_bins(questions: pd.DataFrame) -> pd.DataFrame:
    """The questions as a market sees them: a numeric one has its bins as ordered options, or else no outcome."""
    options = questions["options"].to_numpy(object, copy=True)
    outcomes = questions["outcome"].to_numpy(object, copy=True)
    is_numeric = questions["scale"].notna()
    quantity = quantities(questions)
    for row in np.flatnonzero(is_numeric):
        edges = questions["edges"].iat[row]
        options[row] = bin_names(edges) if edges else BINARY
        is_settled = edges and not np.isnan(quantity[row])
        outcomes[row] = options[row][np.searchsorted(edges, quantity[row])] if is_settled else None
    ordered = questions["ordered"] | is_numeric
    return questions.assign(options=options, outcome=outcomes, ordered=ordered, scale=None, edges=None)
