"""Columns of a long table that would be ignored, though they could change what it means."""

import re

import pandas as pd

from simulator._utils.errors import InputError, column_option, listing, option
from simulator.readers.numbers import holds_fractions, holds_percentages, number, sum_to_one
from simulator.readers.roles import CONFIDENCE, TIME_WORDS, TRADE_DETAILS, is_metadata, plain, words
from simulator.readers.sheet import Hints, Sheet, Sheets, filled, folded, is_blank, per_value, relabel, varies_within
from simulator.readers.tables.filters import Condition
from simulator.readers.tables.shape_doubts import as_column_an_option
from simulator.readers.tables.summaries import SUMMARIES

_PROBABILITY = re.compile(r"prob|forecast(?!er)|predict(?!or)|chance|likel")
_NOT_FORECASTS = SUMMARIES | CONFIDENCE | {"weight"}
_ID = re.compile(r"[\W_]id$|Id$|ID$")
_PART_OF_QUESTION = re.compile(
    r"target((end)?date)?|horizon|strike|ticker|symbol|slug|questionurl|subquestion"
    r"|(market|contract|token)(id|name|slug)"
)


def unclaimed(sheet: Sheet, hints: Hints) -> list[str]:
    """The ignored columns, less those that the user filters by and so knows about."""
    filtered = {Condition.parse(text).column_in(sheet) for text in hints.where}
    return [column for column in sheet.ignored if column not in filtered]


def is_settled(sheets: Sheets, hints: Hints, *roles: str) -> bool:
    """Whether one of these roles has a column, or the user has said that it has none."""
    return any(role in hints.columns or role in sheet for role in roles for sheet in sheets.values())


def describes_people(sheet: Sheet, cells: pd.Series) -> bool:
    """Whether a column is the same on all of a person's rows, though they answer several questions."""
    if "forecaster" not in sheet:
        return False
    return varies_within(sheet["question"], sheet["forecaster"]) and not varies_within(cells, sheet["forecaster"])


def _rivals(sheet: Sheet, role: str, hints: Hints) -> list[str]:
    """The ignored columns that could hold forecasts, as the role's own does."""
    own_name = plain(sheet.roles[role])
    in_percent = (per_value(sheet[role], number, float) > 1).any()
    rivals = []
    for column in unclaimed(sheet, hints):
        name = plain(column)
        cells = sheet.cells[column]
        if is_metadata(column) or name in _NOT_FORECASTS or TRADE_DETAILS.fullmatch(name):
            continue
        is_named_so = bool(_PROBABILITY.search(name))
        if "forecaster" in sheet:
            could_be = own_name != role and is_named_so and (holds_fractions(cells) or holds_percentages(cells))
        elif in_percent:
            # Ages and ids pass for percentages, and nobody is called Probability.
            could_be_person = own_name != "probability" and not _ID.search(column)
            could_be = (is_named_so or could_be_person) and holds_percentages(cells)
        else:
            could_be = holds_fractions(cells)
        if could_be:
            rivals.append(column)
    return rivals


def check_rival_values(sheet: Sheet, role: str, hints: Hints) -> None:
    """Stop if the column guessed to hold the probability or the price is only one of several that could."""
    if role in hints.columns:
        return
    guessed = sheet.roles[role]
    rivals = _rivals(sheet, role, hints)
    is_other_side = len(rivals) == 1 and sum_to_one(sheet.cells[[guessed, *rivals]])
    if not rivals or is_other_side:
        return
    if "forecaster" in sheet:
        otherwise = f"Otherwise name the one that does, as with {column_option(role, rivals[0])}."
    else:
        everyone = ",".join(column for column in sheet.cells if column in (guessed, *rivals))
        otherwise = f"If each is a forecaster, pass {option('forecast_columns', everyone)}."
    raise InputError(
        f"{sheet.name}: {listing(rivals)} could hold forecasts, as '{guessed}' does. "
        f"If only '{guessed}' holds the {role}, pass {column_option(role, guessed)}. {otherwise}"
    )


def check_option_columns(sheet: Sheet) -> None:
    """Say why a table with a column an option has no probability column."""
    if "probability" in sheet:
        return
    columns = [column for column in sheet.ignored if holds_fractions(sheet.cells[column])]
    columns = columns or [column for column in sheet.ignored if holds_percentages(sheet.cells[column])]
    if sum_to_one(sheet.cells[columns]):
        raise InputError(as_column_an_option(sheet, columns))


def _names_questions(sheet: Sheet, column: str) -> bool:
    """Whether a column says what is forecast, by its role or its header. A column called `text` may be comments."""
    cells = sheet.cells[column]
    if column != sheet.roles.get("text"):
        return bool(_PART_OF_QUESTION.fullmatch(plain(column))) and not holds_fractions(cells)
    return plain(column) != "text" and not describes_people(sheet, cells)


def check_one_question_each(sheet: Sheet, hints: Hints) -> None:
    """Stop where rows would be pooled under one id, though they disagree about what the question is."""
    if "question" in hints.columns or sheet.is_published:
        return
    wordings = [sheet.roles["text"]] if "text" in sheet else []
    for column in (*wordings, *unclaimed(sheet, hints)):
        if not _names_questions(sheet, column):
            continue
        given = sheet.keep(~is_blank(sheet.cells[column]))
        keys = [given["question"], given["option"], given["arm"], given["market"]]
        # A horizon may also count down to one event.
        keys += [given["time"]] if plain(column) == "horizon" else []
        if varies_within(relabel(given.cells[column], folded), *keys):
            own = sheet.roles["question"]
            raise InputError(
                f"{sheet.name}: rows with one '{own}' differ in '{column}'. If they are about different questions, "
                f"pass {column_option('question', f'{own},{column}')}. If about one, pass "
                f"{column_option('question', own)}."
            )


def check_weights(sheets: Sheets, table: str, hints: Hints) -> None:
    """Stop at a `weight` beside forecasts or prices that could be each question's, as well as each row's."""
    sheet = sheets[table]
    if is_settled(sheets, hints, "weight"):
        return
    for column in unclaimed(sheet, hints):
        cells = sheet.cells[column]
        if plain(column) not in ("weight", "weights") or len(filled(cells)) < 2:
            continue
        if not varies_within(cells, sheet["question"]) and not describes_people(sheet, cells):
            raise InputError(
                f"{sheet.name}: '{column}' is the same throughout each question. If it says how much the question "
                f"counts in the scores, pass {column_option('weight', column)}. If it is about people or their "
                f"forecasts, pass {column_option('weight', 'none')}."
            )


def check_nameless_rows(sheet: Sheet, hints: Hints) -> None:
    """Rows without names or times count as a crowd. Stop at a column that may make them one source's updates."""
    is_answered = "forecaster" in hints.columns or "time" in hints.columns
    if "forecaster" in sheet or "time" in sheet or is_answered:
        return
    series = pd.concat([sheet["question"], sheet["arm"], sheet["option"]], axis=1, keys=range(3))
    if not series.duplicated().any():
        return
    for column in unclaimed(sheet, hints):
        cells = sheet.cells[column]
        if series.assign(label=cells).duplicated().any():
            continue
        recurs = varies_within(sheet["question"], cells) and cells.nunique() <= len(cells) / 2
        if recurs or {word.removesuffix("s") for word in words(column)} & TIME_WORDS:
            one_moment = option("where", f"{column}={cells.iloc[-1]}")
            raise InputError(
                f"{sheet.name}: '{column}' tells a question's rows apart. If it says when each was made, add a column "
                f"of dates called 'time', or keep one moment, as with {one_moment}. If it says who made each, pass "
                f"{column_option('forecaster', column)}. If each row is another person, pass "
                f"{column_option('forecaster', 'none')}."
            )
