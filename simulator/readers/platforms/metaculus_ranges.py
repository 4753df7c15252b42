"""Metaculus's numeric, discrete and date questions, whose forecasts are chances along a range."""

import re

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator.data.distributions import baseline_score
from simulator.data.numeric_questions import as_days
from simulator.readers.numbers import number
from simulator.readers.platforms.published import cells_of, is_true, texts
from simulator.readers.sheet import Sheet, is_blank, per_value
from simulator.readers.tables.numeric.points import listed_numbers

QUESTION = "Question ID"
TYPE = "Question Type"
RANGE = "Continuous Range"
CDF = "Continuous CDF"
CHANCE_OF_RESOLUTION = "Probability of Resolution"
BOUND_ROLES = {
    "lower": "Lower Bound",
    "upper": "Upper Bound",
    "open_lower": "Open Lower Bound",
    "open_upper": "Open Upper Bound",
}
_SCALES = {"numeric": "linear", "discrete": "linear", "date": "date"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# Depending on its version, NumPy writes a number in a list as np.float64(1.5).
_NUMBER = re.compile(r"(?<![\w.])-?\d+\.?\d*(?:e[-+]?\d+)?")
# Dates are cut to the day, which bends an even spacing by up to this many.
_DAYS_LOST = 2
# Two chances are the same if they agree this closely, as a spreadsheet may have rounded one.
_SAME_CHANCE = 1e-4


def is_continuous(types: pd.Series) -> pd.Series:
    return types.str.lower().isin(list(_SCALES))


def zero_point(listed: str) -> float:
    """The point from which the range's values grow in equal ratios. NaN if they are evenly spaced.

    >>> zero_point("[1.0, 10.0, 100.0]"), zero_point("[0.0, 5.0, 10.0]")
    (0.0, nan)
    """
    dates = _DATE.findall(listed)
    values = as_days(pd.Series(np.array(dates, "datetime64[us]"))).tolist() or list(map(float, _NUMBER.findall(listed)))
    if len(values) < 3:
        return np.nan
    step = (len(values) - 1) // 2
    low, middle, high = values[0], values[step], values[2 * step]
    bend = (high - middle) - (middle - low)
    if abs(bend) <= (_DAYS_LOST if dates else 1e-7 * (high - low)):
        return np.nan
    return low - (middle - low) ** 2 / bend


def range_facts(sheet: Sheet, types: pd.Series, outcomes: pd.Series) -> pd.DataFrame:
    """A column for each role that describes such a question, which is blank on the others."""
    facts = pd.DataFrame({role: texts(sheet, header) for role, header in BOUND_ROLES.items()})
    facts["zero_point"] = texts(sheet, RANGE).map(zero_point)
    facts["scale"] = types.str.lower().map(_SCALES)
    # With a zero point, the spacing decides.
    facts["scale"] = facts["scale"].mask((facts["scale"] == "linear") & facts["zero_point"].notna())
    # A question may resolve later on the day to which its closed bound was cut.
    is_on_last_day = (facts["scale"] == "date") & (outcomes.str[:10] == facts["upper"])
    facts["upper"] = facts["upper"].mask(is_on_last_day & ~is_true(sheet, BOUND_ROLES["open_upper"]), outcomes)
    return facts.where(is_continuous(types), axis=0)


def _scores_in_stated_bin(lists: list[Array], stated: Array, open_ends: int) -> Array | float:
    """Return one question's baseline scores, in the bin to which every list gives its `stated` chance. NaN if none."""
    if len(set(map(len, lists))) > 1:
        return np.nan
    chances = np.diff(lists, prepend=0, append=1)
    bins = chances.shape[1] - 2
    fitting = np.flatnonzero(np.isclose(chances, stated[:, None], rtol=_SAME_CHANCE).all(axis=0))
    # Bins that fit alike score alike, unless only some of them lie beyond the range.
    is_beyond = (fitting == 0) | (fitting > bins)
    if bins < 1 or len(set(is_beyond)) != 1:
        return np.nan
    return baseline_score(stated, fitting[0], bins, np.array(open_ends))


def date_scores(forecasts: Sheet, questions: Sheet) -> pd.Series:
    """Return the baseline score of each forecast of a date, from the chance that the site says it gave the outcome.

    The download cuts a date's bounds to the day, so they cannot show which bin the outcome is in.
    """
    dates = questions.keep((texts(questions, TYPE).str.lower() == "date").to_numpy())
    is_open = [is_true(dates, BOUND_ROLES[bound]) for bound in ("open_lower", "open_upper")]
    open_ends = dict(zip(texts(dates, QUESTION), np.sum(is_open, axis=0), strict=True))
    is_stated = ~is_blank(cells_of(forecasts, CHANCE_OF_RESOLUTION))
    rows = forecasts.keep(is_stated & cells_of(forecasts, QUESTION).isin(open_ends).to_numpy())
    stated = per_value(texts(rows, CHANCE_OF_RESOLUTION), number, float)
    lists = list(map(listed_numbers, texts(rows, CDF)))

    scores = np.full(len(rows), np.nan)
    for question, own in rows.cells.groupby(texts(rows, QUESTION)).indices.items():
        scores[own] = _scores_in_stated_bin([lists[row] for row in own], stated[own], open_ends[question])
    return pd.Series(scores, rows.cells.index).dropna()


def cumulative(shares: list[float]) -> str:
    """From the chances below the range, in each of its steps, and above it."""
    return str(np.cumsum(shares)[:-1].clip(0, 1).tolist())
