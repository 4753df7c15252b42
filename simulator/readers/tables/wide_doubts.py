"""Signs that a table taken for a wide one is something else."""

import re

import pandas as pd

from simulator._utils.errors import InputError, column_option, listing, option
from simulator.readers.dates import holds_dates
from simulator.readers.numbers import holds_percentages, holds_yes_or_no, numbers_by_column, sum_to_one
from simulator.readers.roles import CONFIDENCE, QUESTION_ROLES, TRADE_DETAILS, plain, words
from simulator.readers.sheet import Hints, Sheet, is_blank, varies_within
from simulator.readers.tables.filters import Condition, kept_rows, leaving_out
from simulator.readers.tables.shape_doubts import as_column_an_option, as_row_a_question
from simulator.readers.tables.summaries import possible_summaries

# Headers that name a kind of number, and so neither a person nor a question.
_MEASURE = re.compile(r"(yes|no|last|home|away|win|forecasted)?(prob|probability|price|odds)(before|after|yes|no)?")
# Headers that name a number about a question.
_PROPERTIES = {"weight", "weights", "difficulty", "importance", "prior", "baserate", "discrimination"} | CONFIDENCE
_NUMBERED = re.compile(r"(prob|probability|price|odds)\d")
_MOST_NAMED = 20


def name_the_columns() -> str:
    return f"Name the forecast columns with {option('forecast_columns', 'Q*')} or {option('forecast_columns', 'a,b')}."


def _as_long_table() -> str:
    return (
        f"If a row is one forecast, pass {column_option('question')} with {column_option('probability')}; "
        f"if one price, with {column_option('price')}."
    )


def _is_measure(column: str) -> bool:
    name = plain(column)
    return bool(_MEASURE.fullmatch(name) or TRADE_DETAILS.fullmatch(name)) or name in CONFIDENCE


def _rows_are_unnamed(original: Sheet, sheet: Sheet, down: str) -> bool:
    return sheet.roles[down] not in original.cells


def _repeated(sheet: Sheet, column: str) -> bool:
    cells = sheet.cells[column]
    return bool(cells[~is_blank(cells)].duplicated().any())


def _seems_long(original: Sheet, sheet: Sheet, down: str, columns: list[str]) -> bool:
    """Whether the questions may be named down a column that was not recognised."""
    if "question" in original:
        return False
    if down == "forecaster" and any(_is_measure(column) for column in columns) and len(sheet.ignored) > len(columns):
        return True
    others = [column for column in sheet.ignored if column not in columns]
    labels = [column for column in others if _repeated(sheet, column)]
    if down == "question":
        if "text" in sheet and _repeated(sheet, sheet.roles["text"]):
            return True
        labels = [column for column in labels if not varies_within(sheet["outcome"], sheet.cells[column])]
    one_each = down in original and not _repeated(sheet, sheet.roles[down])
    return len(columns) == 1 and bool(labels) and not one_each


def _check_outcomes(original: Sheet, sheet: Sheet, down: str, columns: list[str], hints: Hints) -> None:
    """Stop at a column of only 0 and 1 among probabilities, where it could be the outcomes."""
    binary = [column for column in columns if holds_yes_or_no(sheet.cells[column])]
    if len(binary) == len(columns):
        return
    rows_may_be_questions = down == "question" or "forecaster" not in original
    lacks_outcome = "outcome" not in sheet and "outcome" not in hints.columns
    for column in binary:
        has_both = sheet.cells[column].nunique() > 1
        if "outcome" in plain(column) or (has_both and rows_may_be_questions and lacks_outcome):
            problem = (
                f"{sheet.name}: '{column}' holds only 0 and 1, so it could be outcomes or forecasts. If a row is a "
                f"question and this is its outcome, pass {column_option('outcome', column)}. Either way, name the "
                f"columns that forecast it with {option('forecast_columns', 'NAMES')}, from {listing(columns)}."
            )
            raise InputError(f"{problem} {as_row_a_question(original, column, columns)}".strip())


def _check_names_of_roles(sheet: Sheet, columns: list[str], hints: Hints) -> None:
    """Stop where a forecaster may be called Team, say, and so be taken for a label."""
    if not all(holds_percentages(sheet.cells[column]) for column in columns):
        return
    for role in ("team", "arm", "group"):
        if role in sheet and role not in hints.columns and holds_percentages(sheet[role]):
            column = sheet.roles[role]
            raise InputError(
                f"{sheet.name}: '{column}' could hold forecasts, or the {role}. If forecasts, pass "
                f"{column_option(role, 'none')}; if the {role}, {column_option(role, column)}."
            )


def _check_columns_are_people(sheet: Sheet, columns: list[str]) -> None:
    properties = [column for column in columns if {plain(column), *words(column)} & _PROPERTIES]
    doubted = list(dict.fromkeys(properties + possible_summaries(columns, numbers_by_column(sheet.cells[columns]))))
    if not doubted:
        return
    others = [column for column in columns if column not in doubted]
    weights = [column for column in doubted if "weight" in words(column)]
    as_weight = f" To weigh the questions by it, pass {column_option('weight', weights[0])}." if weights else ""
    raise InputError(
        f"{sheet.name}: {listing(doubted)} may describe the questions or sum up the other columns. If so, pass "
        f"{option('forecast_columns', _in_short(others))}. If all are forecasters, pass "
        f"{option('forecast_columns', _in_short(columns))}.{as_weight}"
    )


def _in_short(columns: list[str]) -> str:
    return ",".join(columns) if 0 < len(columns) <= _MOST_NAMED else "NAMES"


def check_rows_are_people(sheet: Sheet, columns: list[str], hints: Hints) -> None:
    """Stop at a row that may sum up the others, unless the user has dealt with it."""
    column = sheet.roles["forecaster"]
    if "forecaster" in hints.columns:
        return
    conditions = [Condition.parse(text) for text in hints.where]
    about_names = [condition for condition in conditions if condition.column_in(sheet) == column]
    kept = sheet.keep(kept_rows(sheet, about_names, hints))
    doubted = possible_summaries(list(kept["forecaster"]), numbers_by_column(kept.cells[columns]).T)
    if doubted:
        without = leaving_out("forecaster", doubted)
        raise InputError(
            f"{sheet.name}: {listing(doubted)} may sum up the other rows. If so, pass {without}. "
            f"If all are forecasters, pass {column_option('forecaster', column)}."
        )


def check_guess(original: Sheet, sheet: Sheet, down: str, columns: list[str], hints: Hints) -> None:
    """Stop unless `columns` can only be forecasts. `sheet` is `original` with a `down` for each row."""
    across = "question" if down == "forecaster" else "forecaster"
    as_wide = f"If they are {across}s, name them with {option('forecast_columns', 'NAMES')}."
    if _seems_long(original, sheet, down, columns):
        raise InputError(
            f"{sheet.name}: no column is known to hold the question, and {listing(columns)} may not be {across}s. "
            f"{_as_long_table()} {as_wide} The columns: {listing(original.cells)}."
        )
    has_people_down = down == "forecaster" and "forecaster" in original
    if holds_dates(pd.Series(columns)) and not has_people_down:
        raise InputError(
            f"{sheet.name}: {listing(columns, 3)} may be moments. If so, give each number a row of its own, with the "
            f"columns 'question', 'time' and 'price' or 'probability'. {as_wide}"
        )
    _check_outcomes(original, sheet, down, columns, hints)
    if down == "question":
        _check_names_of_roles(sheet, columns, hints)
        if sum_to_one(sheet.cells[columns]):
            raise InputError(f"{as_column_an_option(sheet, columns)} {as_wide}")
        measures = [column for column in columns if _is_measure(column)]
        if len(measures) > 1:
            raise InputError(f"{sheet.name}: {listing(measures)} may not be forecasters. {_as_long_table()} {as_wide}")
        _check_columns_are_people(sheet, columns)
    elif _rows_are_unnamed(original, sheet, down):
        about_questions = any(role in original for role in QUESTION_ROLES if role not in ("group", "status"))
        if about_questions or all(_NUMBERED.fullmatch(plain(column)) for column in columns):
            raise InputError(
                f"{sheet.name}: a row could be a question or a forecaster. If a question, name or add its column, "
                f"with {column_option('question')}. If a forecaster, name the questions' columns with "
                f"{option('forecast_columns', 'NAMES')}, from {listing(columns)}."
            )
