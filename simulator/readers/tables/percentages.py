"""Numbers up to 100 are percentages only if something says so. Otherwise they may forecast a quantity."""

import re

import pandas as pd

from simulator._utils.errors import InputError, listing, option
from simulator.readers.numbers import POINT_ESTIMATES
from simulator.readers.roles import plain
from simulator.readers.sheet import Hints, Sheet, filled, per_value
from simulator.readers.tables.filters import leaving_out
from simulator.readers.tables.numeric.wide import INTERVALS, ignored_pair

_OF_PROBABILITY = re.compile(r"prob|chance|likel|odds", re.IGNORECASE)
_OF_PERCENT = re.compile(r"%|percent|pct|^p(.?yes)?$", re.IGNORECASE)
_VAGUE_HEADERS = {"estimate", "value", "response", "rating"}
_ASKS_FOR_AMOUNT = re.compile(r"\W*(\w*\d\W+)?(how|what|when)\b", re.IGNORECASE)
_ASKS_WHETHER = re.compile(r"\W*(\w*\d\W+)?(is|are|was|were|do|does|did|has|have|can)\b|.*\bwill\b", re.IGNORECASE)
# Such as Q1, item_12, 7f3a or B, which say nothing either way.
_CODE = re.compile(r"\S*\d\S*|.|(q|question|item) \d+", re.IGNORECASE)


def _says_percent(text: str) -> bool:
    return bool(_OF_PROBABILITY.search(text) or _OF_PERCENT.search(text))


def _columns_suggest_amounts(sheet: Sheet) -> bool:
    units = [sheet.cells[column] for column in sheet.ignored if plain(column) in ("unit", "units", "uom")]
    has_units = not all(_says_percent(text) for cells in units for text in filled(cells))
    return has_units or bool(ignored_pair(sheet, INTERVALS)) or plain(sheet.roles["probability"]) in _VAGUE_HEADERS


def _may_be_amounts(sheet: Sheet, questions: pd.DataFrame) -> pd.Series:
    """Those that ask "how many" or "what" or, if none is known to be yes/no, all that may be about anything."""
    wording = questions["text"].fillna(questions["question"]).astype(str)
    is_known = questions["outcome"].notna() | wording.str.contains(_OF_PROBABILITY)
    asks_for_amount = wording.str.match(_ASKS_FOR_AMOUNT) & ~is_known
    is_yes_or_no = is_known | (wording.str.match(_ASKS_WHETHER) & ~asks_for_amount)
    if is_yes_or_no.any():
        return asks_for_amount
    names_a_thing = ~wording.str.fullmatch(_CODE) & ~wording.str.contains("?", regex=False)
    return asks_for_amount | names_a_thing | _columns_suggest_amounts(sheet)


def check_percentages(sheet: Sheet, questions: pd.DataFrame, hints: Hints) -> None:
    """Stop where only their size says that a sheet's numbers are percentages."""
    column = sheet.roles["probability"]
    is_stated = hints.scale or sheet.is_published or sheet.find(hints.columns.get("probability", "")) == column
    if is_stated or "option" in sheet or "answer" in sheet or (_says_percent(column) and not sheet.was_wide):
        return
    is_bare = per_value(sheet["probability"], lambda text: text[-1:].isdigit(), bool)
    asked = questions[questions["question"].isin(sheet["question"][is_bare].unique())]
    doubted = list(asked["question"][_may_be_amounts(sheet, asked)]) if len(asked) else []
    if not doubted:
        return
    mend = f"If they are probabilities in percent, pass {option('scale', 'percent')}."
    if len(doubted) < len(questions):
        mend += f" To read the other questions alone, pass {leaving_out(sheet.roles['question'], doubted)}."
    raise InputError(
        f"{sheet.name}: the numbers on {listing(doubted, 5)} may forecast a quantity. {POINT_ESTIMATES} {mend}"
    )
