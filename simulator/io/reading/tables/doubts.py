"""Columns of a long table that would be ignored, though they could change what it means."""

import re

import numpy as np
import pandas as pd

from simulator.errors import InputError, listing
from simulator.io.reading.dates import holds_dates
from simulator.io.reading.numbers import (
    as_fractions,
    holds_fractions,
    holds_percentages,
    holds_yes_or_no,
    number,
    sum_to_one,
    truth_value,
)
from simulator.io.reading.roles import CONFIDENCE, TRADE_DETAILS, is_metadata, plain
from simulator.io.reading.sheet import Hints, Sheet, Sheets, filled, per_value, varies_within
from simulator.io.reading.tables.filters import Condition
from simulator.io.reading.tables.summaries import SUMMARIES
from simulator.io.reading.tables.unsupported import column_an_option
from simulator.spelling import column_option, option

_ANSWER = re.compile(
    r"(my|your|chosen|selected|given|predicted|final)?"
    r"(answer|response|guess|pick|tip|vote|side|decision|choice|selection|prediction|pred|forecast)(name|text|given)?"
)
_PROBABILITY = re.compile(r"prob|forecast(?!er)|predict(?!or)|chance|likel")
_NOT_FORECASTS = SUMMARIES | CONFIDENCE | {"weight"}
_ID = re.compile(r"[\W_]id$|Id$|ID$")
# These say whether a forecast was right, not what it was.
_MARKS = {"correct", "iscorrect", "right", "hit"}


def _unclaimed(sheet: Sheet, hints: Hints) -> list[str]:
    """The ignored columns, less those that the user filters by and so knows about."""
    filtered = {Condition.parse(text).column_in(sheet) for text in hints.where}
    return [column for column in sheet.ignored if column not in filtered]


def _anywhere(sheets: Sheets, hints: Hints, *roles: str) -> bool:
    """Whether one of these roles has a column, or the user has said that it has none."""
    return any(role in hints.columns or role in sheet for role in roles for sheet in sheets.values())


def _describes_people(sheet: Sheet, cells: pd.Series) -> bool:
    if "forecaster" not in sheet:
        return False
    return varies_within(sheet["question"], sheet["forecaster"]) and not varies_within(cells, sheet["forecaster"])


def _rivals(sheet: Sheet, role: str, hints: Hints) -> list[str]:
    """The ignored columns that could hold forecasts, as the role's own does."""
    own_name = plain(sheet.roles[role])
    in_percent = (per_value(sheet[role], number, float) > 1).any()
    rivals = []
    for column in _unclaimed(sheet, hints):
        name, cells = plain(column), sheet.cells[column]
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
    columns = [column for column in sheet.ignored if holds_fractions(sheet.cells[column])]
    columns = columns or [column for column in sheet.ignored if holds_percentages(sheet.cells[column])]
    if "probability" not in sheet and sum_to_one(sheet.cells[columns]):
        raise InputError(column_an_option(sheet, columns))


def _could_be_answer(sheet: Sheet, column: str, probability: pd.Series) -> bool:
    cells = sheet.cells[column]
    is_named_so = bool(_ANSWER.fullmatch(plain(column)))
    if not holds_yes_or_no(cells):
        texts = filled(cells)
        return is_named_so and len(texts) > 1 and all(np.isnan(number(text)) for text in texts)
    says_no = per_value(cells, lambda text: truth_value(text) is False, bool)
    says_yes = per_value(cells, lambda text: truth_value(text) is True, bool)
    values = as_fractions(probability)
    if not says_no.any() or plain(column) in _MARKS:
        return False
    if plain(str(probability.name)) in CONFIDENCE:
        return is_named_so or not _describes_people(sheet, cells)
    only_rounds_it = not (values[says_no] > 0.5).any() and not (values[says_yes] < 0.5).any()
    if only_rounds_it:
        return False
    # Nobody is less than half sure of the answer that they chose.
    fits_confidence = bool((values < 0.5).mean() <= 0.2 and says_yes.any())
    return is_named_so or (fits_confidence and not _describes_people(sheet, cells))


def _could_be_outcome(sheet: Sheet, column: str) -> bool:
    cells = sheet.cells[column]
    if not holds_yes_or_no(cells) or len(filled(cells)) < 2:
        return False
    return not varies_within(cells, sheet["question"], sheet["option"])


def _answer_readings(sheet: Sheet, column: str, value: str) -> list[str]:
    as_answer = f"If '{value}' is the confidence in it, pass {column_option('answer', column)}."
    as_option = f"If a forecast has a row for each of them, pass {column_option('option', column)}."
    if not varies_within(sheet.cells[column], sheet["question"], sheet["forecaster"], sheet["time"]):
        return [as_answer]
    return [as_option] if "forecaster" in sheet else [as_answer, as_option]


def check_answers(sheets: Sheets, hints: Hints) -> None:
    """Stop at a column that may be the answer which the probability is about, or the outcome."""
    sheet = sheets["forecasts"]
    confidences = [column for column in sheet.ignored if plain(column) in CONFIDENCE]
    if "probability" not in sheet and not confidences:
        return
    candidates = _unclaimed(sheet, hints)
    value = sheet.roles.get("probability") or confidences[0]
    if confidences and "probability" not in hints.columns and holds_yes_or_no(sheet["probability"]):
        # What was taken for the probability, under a name such as "prediction", is itself an answer.
        as_answer = f"{column_option('answer', value)} and {column_option('probability', confidences[0])}"
        raise InputError(
            f"{sheet.name}: '{value}' holds only yes and no. If '{confidences[0]}' is the confidence in that answer, "
            f"pass {as_answer}. If '{value}' is the probability itself, pass {column_option('probability', value)}."
        )

    answer_is_open = not ("answer" in hints.columns or "option" in sheet)
    outcome_is_open = not _anywhere(sheets, hints, "outcome")
    for column in candidates:
        readings = []
        declined = []
        if answer_is_open and _could_be_answer(sheet, column, sheet.cells[value]):
            readings += _answer_readings(sheet, column, value)
            declined.append(column_option("answer", "none"))
        if outcome_is_open and _could_be_outcome(sheet, column):
            readings.append(f"If it is what happened, pass {column_option('outcome', column)}.")
            declined.append(column_option("outcome", "none"))
        if readings:
            if "probability" not in sheet:
                declined.append(column_option("probability", value))
            raise InputError(
                f"{sheet.name}: '{column}' would be ignored, but may change the meaning. {' '.join(readings)} "
                f"If it has no bearing on '{value}', pass {' and '.join(declined)}."
            )


def check_dates(sheets: Sheets, table: str, hints: Hints) -> None:
    """Stop at a column of dates that may say when rows were made, or when questions closed."""
    sheet = sheets[table]
    lacks_time = table != "questions" and "time" not in sheet and "time" not in hints.columns
    is_timed = any("time" in other and not other.survey for other in sheets.values())
    lacks_close = is_timed and not _anywhere(sheets, hints, "closed", "deadline", "resolved")
    if not (lacks_time or lacks_close):
        return
    for column in _unclaimed(sheet, hints):
        cells = sheet.cells[column]
        if not holds_dates(cells) or _describes_people(sheet, cells):
            continue
        varies = varies_within(cells, sheet["question"])
        if varies and lacks_time:
            raise InputError(
                f"{sheet.name}: '{column}' holds dates. If they say when each row was made, pass "
                f"{column_option('time', column)}. To ignore them, pass {column_option('time', 'none')}."
            )
        if not varies and lacks_close:
            raise InputError(
                f"{sheet.name}: '{column}' holds a date for each question. If forecasting ended then, pass "
                f"{column_option('closed', column)}. If not, pass {column_option('closed', 'none')}."
            )
