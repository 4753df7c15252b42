"""The exact options for a table whose shape cannot be read without them."""

import re

import numpy as np

from simulator._utils.errors import InputError, column_options, listing
from simulator.readers.numbers import holds_fractions, holds_percentages, holds_yes_or_no, number
from simulator.readers.roles import plain
from simulator.readers.sheet import Sheet, filled, folded
from simulator.readers.tables.questions import split_options
from simulator.readers.tables.shapes import ALL, EACH_ROW

_LIST = re.compile(r"""\[\s*["'].*["']\s*\]""")


def _holds_probabilities(sheet: Sheet, column: str) -> bool:
    return holds_fractions(sheet.cells[column]) or holds_percentages(sheet.cells[column])


def _columns_within(sheet: Sheet, names: set[str]) -> list[str]:
    """The ignored columns that hold nothing but these names, as one of outcomes would."""
    spellings = set(map(folded, names))
    values = {column: set(map(folded, filled(sheet.cells[column]))) for column in sheet.ignored}
    return [column for column, own in values.items() if own and own <= spellings]


def as_column_an_option(sheet: Sheet, columns: list[str]) -> str:
    roles = {"option": ",".join(columns)}
    outcomes = _columns_within(sheet, set(columns))
    if outcomes and "outcome" not in sheet:
        roles["outcome"] = outcomes[0]
    return (
        f"{sheet.name}: {listing(columns)} sum to 1, as a question's options do. If each is an option, pass "
        f"{column_options(roles)}. If they are in order, add {column_options({'ordered': ALL})}."
    )


def _labels(sheet: Sheet) -> list[str]:
    """The columns of words that could be parts of a question's name."""
    candidates = [column for column in sheet.cells if column in sheet.ignored or column == sheet.roles.get("time")]
    texts = {column: filled(sheet.cells[column]) for column in candidates}
    worded = [column for column, own in texts.items() if own and np.isnan(number(own[0]))]
    return [column for column in worded if not holds_yes_or_no(sheet.cells[column])]


def as_unnamed_questions(sheet: Sheet, roles: dict[str, str]) -> str:
    """For a table with no column of questions. `roles` are the others that it needs."""
    mends = []
    if "forecaster" not in sheet:
        mends.append(f"If each row is a question, pass {column_options({'question': EACH_ROW} | roles)}.")
    labels = _labels(sheet)
    if len(labels) > 1:
        together = column_options({"question": ",".join(labels)} | roles)
        mends.append(f"If several columns together name a question, list them, as in {together}.")
    return " ".join(mends)


def as_row_a_question(sheet: Sheet, outcome: str, columns: list[str]) -> str:
    """For a table with `outcome` among these columns of numbers. `prob1` goes with `prob1_outcome`."""
    forecasts = [column for column in columns if not holds_yes_or_no(sheet.cells[column])]
    paired = [column for column in forecasts if plain(column) in plain(outcome)] or forecasts
    if "question" in sheet or len(paired) != 1:
        return ""
    return as_unnamed_questions(sheet, {"probability": paired[0], "outcome": outcome})


def check_named_sides(sheet: Sheet) -> None:
    """Stop at a list of two sides beside a number that may be the price of either."""
    if "probability" in sheet or "options" in sheet:
        return
    for column in sheet.ignored:
        lists = filled(sheet.cells[column])
        if not lists or not all(_LIST.fullmatch(text) and len(split_options(text)) == 2 for text in lists):
            continue
        prices = [other for other in sheet.ignored if re.search("price|prob", plain(other))]
        prices = [other for other in prices if _holds_probabilities(sheet, other)]
        if not prices:
            continue
        roles = {}
        if "question" not in sheet:
            ids = [other for other in sheet.ignored if plain(other).endswith("id")]
            roles["question"] = ids[0] if ids else EACH_ROW
        roles |= {"options": column, "price": prices[0]}
        outcomes = _columns_within(sheet, {side for text in lists for side in split_options(text)})
        if outcomes and "outcome" not in sheet:
            roles["outcome"] = outcomes[0]
        raise InputError(
            f"{sheet.name}: '{column}' lists two sides, and '{prices[0]}' does not say which it is of. If it is always "
            f"the first side's, pass {column_options(roles)}. If not, name the side in an 'option' column too."
        )
