"""Tables with a row for each person, and a column for each level of each question, such as `Rain p10`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError, listing, option
from simulator.readers.levels import stem_and_level
from simulator.readers.numbers import holds_fractions, number, truth_value
from simulator.readers.roles import plain
from simulator.readers.sheet import Hints, Sheet, filled, is_blank, per_value
from simulator.readers.tables.moments import check_rows_are_no_moments
from simulator.readers.tables.summaries import SUMMARIES
from simulator.readers.tables.wide import ANSWER_KEY, likely_forecast_columns, qualtrics_time

# A question's columns, each with the header that it would have in a table of that question alone.
Columns = dict[str, str]
_USUAL_PERCENTS = ({5, 50, 95}, {10, 50, 90}, {25, 50, 75}, {5, 25, 50, 75, 95}, {10, 25, 50, 75, 90})


def _are_levels(sheet: Sheet, columns: Columns) -> bool:
    """A percentage at the end of a header may as well be part of a yes/no question, as in `Turnout below 60%`."""
    percents = {number(level) for level in columns.values() if level.endswith("%")}
    values = np.array([number(text) for column in columns for text in filled(sheet.cells[column])])
    could_be_probabilities = ((values >= 0) & (values <= 100)).mean() > 0.75 if len(values) else True
    if not (percents and could_be_probabilities):
        return True
    if percents in _USUAL_PERCENTS:
        raise InputError(
            f"{sheet.name}: {listing(columns)} could be quantiles of a number, or yes/no questions. If quantiles, end "
            f"their headers like p10. If questions, name all the forecasts with {option('forecast_columns', 'NAMES')}."
        )
    return False


def _columns_by_question(sheet: Sheet) -> dict[str, Columns]:
    found: dict[str, Columns] = {}
    for column in sheet.ignored:
        if parts := stem_and_level(column):
            found.setdefault(parts[0], {})[column] = parts[1]
    return {question: own for question, own in found.items() if len(own) > 1 and _are_levels(sheet, own)}


def _yes_or_no_columns(people: Sheet, outcomes: Sheet, free: list[str]) -> dict[str, Columns]:
    """The other questions of a survey that has both kinds."""
    found = likely_forecast_columns(people, free)
    for column in found:
        has_outcome = any(truth_value(text) is not None for text in filled(outcomes.cells[column]))
        if not (has_outcome or column.endswith("?") or holds_fractions(people.cells[column])):
            raise InputError(
                f"{people.name}: '{column}' could be a yes/no question. If it is, end its header with a question mark. "
                f"If not, remove it, or carry it with {option('extra', column)}."
            )
    return {column: {column: "(probability)"} for column in found}


def _outcome(outcomes: Sheet, question: str, columns: Columns) -> str:
    given = list(dict.fromkeys(text for column in columns for text in filled(outcomes.cells[column])))
    if len(given) > 1:
        raise InputError(f"{outcomes.name}: question {question} has several outcomes, {listing(given)}. Keep one.")
    return given[0] if given else ""


def _is_answered(cells: pd.DataFrame) -> Array:
    return ~np.all([is_blank(cells[column]) for column in cells], axis=0)


def _lengthened(sheet: Sheet, numeric: dict[str, Columns], hints: Hints) -> Sheet:
    sheet = replace(sheet, roles=qualtrics_time(sheet, hints) | sheet.roles)
    of_levels = [column for columns in numeric.values() for column in columns]
    if "forecaster" not in sheet:
        check_rows_are_no_moments(sheet, of_levels, hints, "give each question its own rows, with a 'question' column")
        sheet = sheet.with_values("forecaster", [f"row {row}" for row in sheet.cells.index])
    names = per_value(sheet["forecaster"], plain)
    outcomes = sheet.keep(np.isin(names, list(ANSWER_KEY)))
    people = sheet.keep(~np.isin(names, [*ANSWER_KEY, *SUMMARIES]))
    yes_or_no = _yes_or_no_columns(people, outcomes, [column for column in sheet.ignored if column not in of_levels])

    shared = people.cells.drop(columns=[*of_levels, *yes_or_no])
    blocks = []
    for question, columns in (numeric | yes_or_no).items():
        own = people.cells[list(columns)].astype(object).rename(columns=columns)
        about = {"(question)": question, "(outcome)": _outcome(outcomes, question, columns)}
        blocks.append(shared.join(own).assign(**about)[_is_answered(own)])
    cells = pd.concat(blocks).astype(object).fillna("").astype("category")
    roles = {role: f"({role})" for role in ("question", "outcome", "probability") if f"({role})" in cells}
    return replace(sheet, cells=cells, roles=sheet.roles | roles)


def with_a_row_a_question(sheet: Sheet, hints: Hints) -> Sheet:
    """A row labelled as the outcome has the questions' outcomes, and one such as `Average` is left out.

    Beside a column of questions, a start that all the headers share, as in `gdp_p10`, names no question.
    """
    if "question" in sheet and "probability" in sheet:
        return sheet
    numeric = _columns_by_question(sheet)
    if "question" not in sheet:
        return _lengthened(sheet, numeric, hints) if numeric else sheet
    if len(numeric) != 1:
        return sheet
    (only,) = numeric.values()
    is_taken = set(only.values()) & set(sheet.cells)
    return sheet if is_taken else replace(sheet, cells=sheet.cells.rename(columns=only))
