"""Columns that say which side a number is about: a chosen answer, its mark, or the side of a price."""

import re

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, column_option, listing
from simulator.readers.dates import holds_dates
from simulator.readers.numbers import as_fractions, flags, holds_yes_or_no, number, truth_value
from simulator.readers.roles import CONFIDENCE, plain, words
from simulator.readers.sheet import Hints, Sheet, Sheets, filled, is_blank, per_value, varies_within
from simulator.readers.tables.doubts import describes_people, is_settled, unclaimed

_ANSWER = re.compile(
    r"(my|your|chosen|selected|given|predicted|final)?"
    r"(answer|response|guess|pick|tip|vote|side|decision|choice|selection|prediction|pred|forecast)(name|text|given)?"
)
# These say whether a forecast was right, not what it was.
_MARKS = {"correct", "iscorrect", "right", "hit"}


def _says(cells: pd.Series, answer: bool) -> pd.Series:
    return pd.Series(per_value(cells, lambda text: truth_value(text) is answer, bool), cells.index)


def _are_words(texts: list[str]) -> bool:
    return all(np.isnan(number(text)) for text in texts)


def _could_be_worded_answer(sheet: Sheet, column: str, probability: pd.Series) -> bool:
    cells = sheet.cells[column]
    texts = filled(cells)
    if _ANSWER.fullmatch(plain(column)):
        return len(texts) > 1 and _are_words(texts)
    # Nobody is less than half sure of the one of two answers that they chose.
    is_two_sided = len({text.casefold() for text in texts}) == 2 and _are_words(texts) and not holds_dates(cells)
    return is_two_sided and not (as_fractions(probability) < 0.5).any() and not describes_people(sheet, cells)


def _could_be_answer(sheet: Sheet, column: str, probability: pd.Series) -> bool:
    cells = sheet.cells[column]
    if not holds_yes_or_no(cells):
        return _could_be_worded_answer(sheet, column, probability)
    is_named_so = bool(_ANSWER.fullmatch(plain(column)))
    says_no = _says(cells, False)
    says_yes = _says(cells, True)
    values = as_fractions(probability)
    if not says_no.any() or plain(column) in _MARKS:
        return False
    if plain(str(probability.name)) in CONFIDENCE:
        return is_named_so or not describes_people(sheet, cells)
    only_rounds_it = not (values[says_no] > 0.5).any() and not (values[says_yes] < 0.5).any()
    if only_rounds_it:
        return False
    fits_confidence = bool((values < 0.5).mean() <= 0.2 and says_yes.any())
    return is_named_so or (fits_confidence and not describes_people(sheet, cells))


def _could_be_outcome(sheet: Sheet, column: str) -> bool:
    cells = sheet.cells[column]
    if not holds_yes_or_no(cells) or len(filled(cells)) < 2:
        return False
    return not varies_within(cells, sheet["question"], sheet["option"])


def _could_be_mark(sheet: Sheet, column: str) -> bool:
    """Whether a column could say if each chosen answer was right."""
    cells = sheet.cells[column]
    if "answer" not in sheet or not holds_yes_or_no(cells):
        return False
    if varies_within(cells, sheet["question"], sheet["answer"]):
        return False
    if plain(column) in _MARKS:
        return True
    is_right = _says(cells, True)
    has_one_right_answer = not varies_within(sheet["answer"][is_right], sheet["question"][is_right])
    return len(filled(cells)) > 1 and has_one_right_answer and not describes_people(sheet, cells)


def _answer_readings(sheet: Sheet, column: str, value: str) -> list[str]:
    cells = sheet.cells[column]
    as_answer = f"If '{value}' is the confidence in it, pass {column_option('answer', column)}"
    if holds_yes_or_no(cells) or "options" in sheet:
        as_answer += "."
    else:
        as_answer += ", and list the choices in an 'options' column, with the one that means yes first."
    as_option = f"If a forecast has a row for each of them, pass {column_option('option', column)}."
    if not varies_within(cells, sheet["question"], sheet["forecaster"], sheet["time"]):
        return [as_answer]
    return [as_option] if "forecaster" in sheet else [as_answer, as_option]


def _as_mark(column: str) -> str:
    return f"If it says whether the answer was right, pass {column_option('correct', column)}."


def _as_outcome(column: str, may_be_mark: bool) -> str:
    mend = column_option("outcome", column)
    if may_be_mark:
        mend += f" and {column_option('correct', 'none')}"
    return f"If it is what happened, whatever was forecast, pass {mend}."


def _check_outcome_is_no_mark(sheet: Sheet, hints: Hints) -> None:
    column = sheet.roles.get("outcome", "")
    if plain(column) in _MARKS and "correct" not in hints.columns and _could_be_mark(sheet, column):
        raise InputError(
            f"{sheet.name}: '{column}' may not be the outcome. {_as_mark(column)} {_as_outcome(column, True)}"
        )


def _ask(sheet: Sheet, column: str, value: str, may_be_answer: bool, outcome_is_open: bool) -> None:
    """Stop if the column has any reading, and give the option for each."""
    readings = []
    declined = []
    if may_be_answer:
        readings += _answer_readings(sheet, column, value)
        declined.append(column_option("answer", "none"))
    may_be_mark = outcome_is_open and _could_be_mark(sheet, column)
    may_be_outcome = outcome_is_open and _could_be_outcome(sheet, column)
    if may_be_mark:
        readings.append(_as_mark(column))
    if may_be_outcome:
        readings.append(_as_outcome(column, may_be_mark))
    if may_be_mark or may_be_outcome:
        declined.append(column_option("outcome", "none"))
    if not readings:
        return
    if "probability" not in sheet:
        declined.append(column_option("probability", value))
    raise InputError(
        f"{sheet.name}: '{column}' would be ignored, but may change the meaning. {' '.join(readings)} "
        f"If it has no bearing on '{value}', pass {' and '.join(declined)}."
    )


def check_answers(sheets: Sheets, hints: Hints) -> None:
    """Stop at a column that may be the answer which the probability is about, that answer's mark, or the outcome."""
    sheet = sheets["forecasts"]
    confidences = [column for column in sheet.ignored if plain(column) in CONFIDENCE]
    if "probability" not in sheet and not confidences:
        return
    value = sheet.roles.get("probability") or confidences[0]
    if confidences and "probability" not in hints.columns and holds_yes_or_no(sheet["probability"]):
        # What was taken for the probability, under a name such as "prediction", is itself an answer.
        as_answer = f"{column_option('answer', value)} and {column_option('probability', confidences[0])}"
        raise InputError(
            f"{sheet.name}: '{value}' holds only yes and no. If '{confidences[0]}' is the confidence in that answer, "
            f"pass {as_answer}. If '{value}' is the probability itself, pass {column_option('probability', value)}."
        )

    _check_outcome_is_no_mark(sheet, hints)
    candidates = unclaimed(sheet, hints)
    outcome_is_open = not is_settled(sheets, hints, "outcome", "correct")
    # An answer comes first, as it changes what the other columns could be.
    if "answer" not in hints.columns and "option" not in sheet:
        for column in candidates:
            if _could_be_answer(sheet, column, sheet.cells[value]):
                _ask(sheet, column, value, True, outcome_is_open)
    for column in candidates:
        _ask(sheet, column, value, False, outcome_is_open)


def with_marked_outcomes(sheet: Sheet) -> Sheet:
    """Work out what happened from which answers were right."""
    if "answer" not in sheet:
        raise InputError(
            f"{sheet.name}: '{sheet.roles['correct']}' marks chosen answers. Name those with {column_option('answer')}."
        )
    if sheet.roles.get("outcome") not in (None, sheet.roles["correct"]):
        return sheet
    answers = sheet["answer"].astype(str)
    is_right = flags(sheet, "correct")
    is_wrong = ~is_right & ~is_blank(sheet["correct"])
    outcomes = answers.where(is_right, "")
    outcomes = outcomes.mask(is_wrong & _says(answers, True), "no").mask(is_wrong & _says(answers, False), "yes")
    unknown = set(sheet["question"][is_wrong]) - set(sheet["question"][outcomes != ""])
    if unknown:
        raise InputError(
            f"{sheet.name}: nobody was right on {listing(sorted(unknown), 5)}, so the marks do not say what happened. "
            "Give the right answers in an 'outcome' column."
        )
    return sheet.with_values("outcome", outcomes)


def check_sides(sheet: Sheet, hints: Hints) -> None:
    """Stop at a column that may say whether a price is of yes or of no."""
    price = sheet.roles.get("price", "")
    is_of_yes = bool(words(price) & {"yes", "prob", "probability"})
    if not price or is_of_yes or "option" in sheet or "option" in hints.columns:
        return
    for column in unclaimed(sheet, hints):
        cells = sheet.cells[column]
        if not holds_yes_or_no(cells) or not _says(cells, False).any():
            continue
        is_in_words = {text.casefold() for text in filled(cells)} <= {"yes", "no", "y", "n"}
        if words(column) & {"side", "yes", "position"} or (is_in_words and varies_within(cells, sheet["question"])):
            raise InputError(
                f"{sheet.name}: '{column}' holds yes and no. If '{price}' is the price of that side, pass "
                f"{column_option('option', column)}. If it is always the price of yes, pass "
                f"{column_option('option', 'none')}."
            )
