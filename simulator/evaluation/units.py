"""The units of numeric questions' scores. Only scores in the same units can be averaged as they are."""

import pandas as pd

from simulator.arrays import Array

IN_UNITS = ["crps", "wis"]
UNSTATED = "own units"
SHARE_OF_RANGE = "share of range"
# Questions that state no unit are taken to differ in it if one range is this many times another.
DIFFERENT_MAGNITUDE = 300
# A CRPS below this share of the range is rounding.
EXACT = 1e-9
ABOUT_RANGES = (
    "A numeric question's Brier score is twice its CRPS over the length of its range, so units do not matter. The "
    "range is its bounds or, without both, comes from its first forecasters. A miss far beyond that can score above 2."
)


def units_of(questions: pd.DataFrame) -> Array:
    """What each question's CRPS and WIS are in; missing where it is not numeric."""
    scale = questions["scale"]
    unit = questions["unit"].fillna(UNSTATED).mask(scale == "date", "days").mask(scale == "log", "natural log")
    return unit.where(scale.notna()).to_numpy(object)


def common_unit(question_scores: pd.DataFrame) -> str | None:
    """The unit that all the numeric questions share, or else the scale that they are put on."""
    is_numeric = question_scores["unit"].notna().to_numpy() & question_scores["range"].notna().to_numpy()
    if not is_numeric.any():
        return None
    numeric = question_scores[is_numeric]
    unit, *others = numeric["unit"].unique()
    # Where all were sure of the outcome, the range is arbitrary.
    lengths = numeric["range"][numeric["crps"] > EXACT * numeric["range"]]
    ranges_differ = lengths.max() > DIFFERENT_MAGNITUDE * lengths.min()
    return SHARE_OF_RANGE if others or (unit == UNSTATED and ranges_differ) else unit
