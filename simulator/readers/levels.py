"""The levels of quantiles, as headers and cells name them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from simulator._utils.arrays import Array

_LEVEL = re.compile(
    r"(?:(?:value|forecast|pred|prediction|estimate)[ _.-]*)?"
    r"(?P<before>quantile|percentile|pctl?|perc|q|p|x)?[ _.-]*?"
    r"(?P<number>\d+(?:[.,_]\d+)?(?:e[-+]\d+)?|[.,]\d+)(?P<ordinal>st|nd|rd|th)?[ _-]*"
    r"(?P<after>%(?:-?ile| quantile)?|\.|percentile|pctl?|quantile)?",
)
_END = r"(?:(?P<low>lo|low|lower)|hi|high|upper)"
_INTERVAL_ENDS = (
    re.compile(rf"{_END}[ _.-]*(?P<coverage>\d\d)%?"),
    re.compile(rf"(?P<coverage>\d\d) ?%[ _.-]*(?:ci|pi|interval)?[ _.-]*{_END}(?: bound| limit)?"),
)
_ENDS_OF_A_GUESS = ("low", "lower", "lowest", "best", "best guess", "best estimate", "mid", "high", "upper", "highest")
_WITH_BRACKETS = re.compile(r"(.+?) ?[(\[](.+)[)\]]")
# Q1 and P1 are usual names of questions, quarters and places, so such a level needs two digits or must be 5.
_NAMED_LEVEL = r"(?P<level>p(?:5|\d\d[\d.]*|\d\.\d+)|q0?\.\d+|\d[\d.]* ?%|\d+\w\w percentile|median)"
_STEMS_AND_LEVELS = (
    re.compile(rf"(?P<stem>.+?)[ _:.(-]+{_NAMED_LEVEL}\)?(?: ?\(.+\))?", re.IGNORECASE),
    re.compile(rf"{_NAMED_LEVEL}[ _:-]+(?P<stem>.+)", re.IGNORECASE),
)


class Level(NamedTuple):
    """A `number` is in percent, or else on the scale of those beside it. `is_marked` if it can be nothing else."""

    number: float
    in_percent: bool
    is_marked: bool
    digits: str = ""


def level_in(text: str) -> Level | None:
    """The level that a text such as 0.05, 5%, p05, 5th percentile, lower_90 or median names."""
    text = text.casefold().strip()
    if text == "median":
        return Level(50, in_percent=True, is_marked=False)
    for pattern in _INTERVAL_ENDS:
        if end := pattern.fullmatch(text):
            half = int(end["coverage"]) / 2
            return Level(50 - half if end["low"] else 50 + half, in_percent=True, is_marked=True)
    # The brackets hold a unit, as in P10 (USD), or the level, as in Low (10%).
    if parts := _WITH_BRACKETS.fullmatch(text):
        is_an_end = parts[1] in _ENDS_OF_A_GUESS and "%" in parts[2]
        return level_in(parts[2] if is_an_end else parts[1])
    match = _LEVEL.fullmatch(text)
    # R writes the header 5% as X5., and a bare 5 as X5.
    if not match or (match["before"] == "x") != (match["after"] == "."):
        return None
    number = float(re.sub("[,_]", ".", match["number"]))
    in_percent = bool(match["ordinal"]) or match["after"] in ("%", ".")
    is_marked = len(match["before"] or "") > 1 or len(match["after"] or "") > 1
    return Level(number, in_percent, is_marked, match["number"])


def stem_and_level(header: str) -> tuple[str, str] | None:
    """The two parts of a header that starts or ends with a level.

    >>> stem_and_level("Rain in May - P10 (mm)"), stem_and_level("lower 80%")
    (('Rain in May', 'p10'), None)
    """
    if level_in(header):
        return None
    for pattern in _STEMS_AND_LEVELS:
        if parts := pattern.fullmatch(header):
            return parts["stem"], parts["level"].casefold()
    return None


def as_levels(named: Sequence[Level], in_percent: bool) -> Array:
    """From 0 to 1. `in_percent` is the scale of bare numbers. Beside q975, q025 is 0.025."""
    has_three_digits = np.array([len(level.digits) == 3 and level.digits.isdigit() for level in named], bool)
    numbers = np.array([level.number for level in named], float)
    is_percent = np.array([level.in_percent or in_percent for level in named], bool)
    divisors = np.where(is_percent, 100, 1)
    if (numbers[has_three_digits] > 100).any():
        divisors[has_three_digits] = 1000
    # Levels that were held as 32-bit floats must match the others.
    return (numbers / divisors).round(7)


def bulk_columns(headers: Iterable[str]) -> list[int]:
    """Where a long table of quantiles has its values. Millions may differ, so they are not held as categories."""
    names = [header.strip().casefold() for header in headers]
    if {"quantile", "quantile_level", "percentile", "output_type_id"}.isdisjoint(names):
        return []
    return [place for place, name in enumerate(names) if name in ("value", "predicted")]
