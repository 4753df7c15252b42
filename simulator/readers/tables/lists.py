"""Forecasts that stand outside the column of probabilities, such as a list in one cell."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, column_option
from simulator.readers.dates import SAMPLE, holds_dates
from simulator.readers.numbers import flags, number
from simulator.readers.sheet import Hints, Sheet, Sheets, filled, folded, is_blank
from simulator.readers.tables.doubts import unclaimed
from simulator.readers.tables.numeric.forms import numeric_rows
from simulator.readers.tables.numeric.points import listed_numbers
from simulator.readers.tables.questions import gather, split_options, texts_or_none

_FRACTION = re.compile(r"(?<!\d)0?[.,]\d|\d ?%")


def with_lists_as_rows(sheet: Sheet, sheets: Sheets) -> Sheet:
    """Give each option a row, where a forecast is a list in one cell, in the order of its question's `options`."""
    sheet.require("question")
    is_list = ~is_blank(sheet["probabilities"]) & is_blank(sheet["probability"])
    if not is_list.any():
        return sheet
    lists = sheet.keep(is_list)
    stated = gather([each for each in sheets.values() if "question" in each], "options", texts_or_none, str.casefold)
    options = {folded(question): split_options(text) for question, text in stated.items()}
    names = [options.get(folded(question), ()) for question in lists["question"]]
    chances = [listed_numbers(text) for text in lists["probabilities"]]
    is_misfit = np.array([not 1 < len(own) == len(listed) for own, listed in zip(chances, names, strict=True)])
    problem = (
        "{} is not a list with a probability for each of the question's options. Write it like [0.2, 0.5, 0.3], and "
        "list the options in that order in an 'options' column, as in red|green|blue."
    )
    lists.check(is_misfit, "probabilities", problem)

    lengths = np.ones(len(sheet), int)
    lengths[is_list] = list(map(len, names))
    long = replace(sheet, cells=sheet.cells.iloc[np.repeat(np.arange(len(sheet)), lengths)])
    listed = {"option": np.concatenate(names), "probability": np.concatenate(chances).astype(str)}
    for role, values in listed.items():
        texts = long[role].to_numpy(object, copy=True)
        texts[np.repeat(is_list, lengths)] = values.tolist()
        column = long.roles.get(role, f"({role})")
        long = replace(long, cells=long.cells.assign(**{column: pd.Categorical(texts)})).with_role(role, column)
    return long


def _is_distribution(text: str) -> bool:
    chances = listed_numbers(text)
    is_list = len(chances) > 1 and np.isnan(number(text))
    return is_list and bool(np.isclose(chances.sum(), [1, 100], rtol=0.05).any())


def check_other_forecasts(sheet: Sheet, hints: Hints) -> None:
    """Stop at a column that may hold the forecasts of the rows that have no probability."""
    has_none = is_blank(sheet["probability"]) & ~flags(sheet, "withdrawn") & ~numeric_rows(sheet)
    if "probabilities" in hints.columns or not has_none.any():
        return
    for column in unclaimed(sheet, hints):
        cells = sheet.cells[column]
        texts = filled(cells[has_none])[:SAMPLE]
        if not texts or holds_dates(cells):
            continue
        is_only_there = not has_none.all() and is_blank(cells[~has_none]).all()
        if all(map(_is_distribution, texts)):
            mend = f"If it lists a probability for each option, pass {column_option('probabilities', column)}."
        elif is_only_there and all(map(_FRACTION.search, texts)):
            mend = f"If it holds their forecasts, write those in '{sheet.roles['probability']}' instead."
        else:
            continue
        raise InputError(
            f"{sheet.name}: '{column}' would be ignored, but has numbers on rows without a probability. {mend} "
            f"To leave those rows out, pass {column_option('probabilities', 'none')}."
        )
