"""Wide tables, with one row a forecaster or one row a question, turned into long ones."""

import re
from dataclasses import replace
from fnmatch import fnmatch

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError, column_option, listing, option
from simulator.readers.dates import holds_dates
from simulator.readers.numbers import CLEARLY_PERCENT, number, numbers_by_column
from simulator.readers.roles import QUESTION_ROLES, TIME_WORDS, is_metadata, plain, tiers
from simulator.readers.sheet import Hints, Sheet, extra_role, is_blank, per_value
from simulator.readers.tables.moments import check_rows_are_no_moments
from simulator.readers.tables.summaries import SUMMARIES, summaries_among
from simulator.readers.tables.wide_doubts import check_guess, check_rows_are_people, name_the_columns

ANSWER_KEY = {"answer", "key", "answerkey", "correct"}.union(*tiers("outcome", "forecasts"))


def _by_pattern(sheet: Sheet, free: list[str], patterns: str) -> list[str]:
    wanted = [pattern.strip().casefold() for pattern in patterns.split(",")]
    chosen = [column for column in free if any(column.casefold() == p or fnmatch(column.casefold(), p) for p in wanted)]
    if not chosen:
        raise InputError(f"{sheet.name}: {option('forecast_columns', patterns)} matches none of {listing(free)}.")
    return chosen


def likely_forecast_columns(sheet: Sheet, free: list[str]) -> list[str]:
    """The columns that hold mostly numbers from 0 to 100, and do not sum up the others."""
    found = {}
    for column in free:
        if is_metadata(column) or plain(column) in SUMMARIES:
            continue
        values = per_value(sheet.cells[column], number, float)
        given = values[~is_blank(sheet.cells[column])]
        if len(given) and ((given >= 0) & (given <= 100)).mean() >= 0.5:
            found[column] = values
    summaries = summaries_among(list(found), np.array(list(found.values())))
    return [column for column, is_summary in zip(found, summaries, strict=True) if not is_summary]


def _top(cells: pd.Series) -> float:
    """How high a column's numbers run, apart from a slip."""
    cells = cells[~is_blank(cells)]
    if per_value(cells, lambda text: text.endswith("%"), bool).any():
        return 100
    values = per_value(cells, number, float)
    return float(np.nanquantile(values, 0.75, method="higher" if len(cells) > 4 else "lower"))


def _check_one_scale(sheet: Sheet, columns: list[str]) -> None:
    tops = {column: _top(sheet.cells[column]) for column in columns}
    limit = CLEARLY_PERCENT if np.median(list(tops.values())) > 1 else 1
    large = [column for column, top in tops.items() if top > limit]
    small = [column for column, top in tops.items() if top <= limit]
    if large and small:
        odd = listing(large if len(large) <= len(small) else small)
        raise InputError(
            f"{sheet.name}: {odd} may not hold forecasts, being on another scale than the rest. {name_the_columns()}"
        )


def _by_question(sheet: Sheet, free: list[str], questions: Sheet) -> dict[str, str]:
    """Match headers to question ids: whole, or else by an id or a wording that the header contains."""
    roles = [role for role in ("question", "header", "text") if role in questions]
    pairs = [
        (name.casefold(), id_)
        for role in roles
        for name, id_ in zip(questions[role], questions["question"], strict=True)
        if name
    ]
    exact = dict(reversed(pairs))
    headers = {column: [column.casefold(), sheet.long_headers.get(column, "").casefold()] for column in free}
    matched = {column: exact[name] for column, names in headers.items() for name in reversed(names) if name in exact}
    waiting = [(name, id_) for name, id_ in pairs if id_ not in matched.values()]
    unmatched = [column for column in free if column not in matched and not is_metadata(column)]
    for column in unmatched:
        header = " ".join(headers[column])
        found = [
            (name, id_)
            for name, id_ in waiting
            if name in header and re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", header)
        ]
        # An id that opens the header outranks one that turns up in its wording.
        opening = {id_ for name, id_ in found if header.lstrip("[( ").startswith(name)}
        ids = opening or {id_ for name, id_ in found if not name.isdigit()}
        if len(ids) > 1:
            raise InputError(
                f"{sheet.name}: the column '{column}' could be question "
                f"{listing(sorted(ids))}. Add a 'header' column to {questions.name}."
            )
        if ids:
            matched[column] = ids.pop()
    for id_, count in pd.Series(matched, dtype=object).value_counts().items():
        if count > 1:
            columns = listing(column for column in matched if matched[column] == id_)
            raise InputError(f"{sheet.name}: {columns} all match question {id_}. {name_the_columns()}")
    if not matched:
        raise InputError(
            f"{sheet.name}: no column matches a question in {questions.name}. Add a 'header' column there "
            f"with each question's header. If a row is one forecast, pass {column_option('question')}."
        )
    return matched


def is_wide(sheet: Sheet) -> bool:
    if "probability" in sheet and "question" in sheet:
        return False
    return "question" not in sheet or ("forecaster" not in sheet and not sheet["question"].duplicated().any())


def qualtrics_time(sheet: Sheet, hints: Hints) -> dict[str, str]:
    """The role `time`, for a survey's export. An unfinished response is recorded days after its last answer."""
    recorded = sheet.find("RecordedDate")
    if not recorded or hints.declines("time"):
        return {}
    return {"time": sheet.find("EndDate") or recorded}


def _row_roles(sheet: Sheet, hints: Hints) -> tuple[Sheet, str]:
    """The sheet with the roles that describe a whole row, and what a row is: a question or a forecaster."""
    named = _by_pattern(sheet, list(sheet.cells), hints.forecast_columns) if hints.forecast_columns else []
    # A pattern such as 'Q*' also matches the column of question ids.
    roles = {role: column for role, column in sheet.roles.items() if role == "question" or column not in named}
    roles |= {extra_role(name): column for name, column in sheet.extras.items()}
    roles.pop("probability", None)
    keys = [column for column in sheet.cells if plain(column) in ANSWER_KEY]
    if keys and "outcome" not in roles and "outcome" not in hints.columns:
        roles["outcome"] = keys[0]
    down = "question" if "question" in roles or "outcome" in roles else "forecaster"
    unwanted = ("forecaster",) if down == "question" else QUESTION_ROLES
    roles = {role: column for role, column in roles.items() if role not in unwanted}
    if down == "forecaster":
        roles = qualtrics_time(sheet, hints) | roles
    cells = sheet.cells.copy()
    first = cells.columns[0]
    if down not in roles:
        words = (np.isnan(per_value(cells[first], number, float)) & ~is_blank(cells[first])).all()
        if first in roles.values() or not (words or plain(first) == "id") or cells[first].duplicated().any():
            first = "row"
            cells[first] = pd.Categorical([f"row {row}" for row in cells.index])
        roles[down] = first
    return replace(sheet, cells=cells, roles=roles), down


def _names_people(original: Sheet, sheet: Sheet) -> bool:
    """Whether the rows have names. A first column that stands in for them may hold numbers or times instead."""
    column = sheet.roles["forecaster"]
    if "forecaster" in original or column not in original.cells:
        return "forecaster" in original
    return plain(column) not in {"id", *TIME_WORDS} and not holds_dates(sheet["forecaster"])


def _summary_rows(sheet: Sheet, down: str, free: list[str], key_row: Array) -> Array:
    summary = np.isin(per_value(sheet[down], plain), list(SUMMARIES))
    rest = sheet.keep(~key_row & ~summary)
    values = numbers_by_column(rest.cells[[column for column in free if not is_metadata(column)]])
    summary[~key_row & ~summary] = summaries_among(list(rest[down]), values.T)
    return summary


def lengthen(original: Sheet, questions: Sheet | None, hints: Hints, notes: list[str]) -> Sheet:
    """One row a forecast. `down` is what the rows were, and `across` what the columns were."""
    sheet, down = _row_roles(original, hints)
    across = "question" if down == "forecaster" else "forecaster"
    free = _by_pattern(sheet, sheet.ignored, hints.forecast_columns) if hints.forecast_columns else sheet.ignored
    key_row = np.isin(per_value(sheet[down], plain), list(ANSWER_KEY)) & (down == "forecaster")
    summary = _summary_rows(sheet, down, free, key_row)
    body = sheet.keep(~key_row & ~summary)
    if summary.any():
        notes.append(f"{sheet.name}: summary rows left out: {listing(sheet[down][summary])}.")

    is_matched = bool(questions) and down == "forecaster"
    if questions and is_matched:
        names = _by_question(body, free, questions)
    elif hints.forecast_columns:
        names = {column: column for column in free}
    else:
        columns = likely_forecast_columns(body, free)
        if not columns:
            sheet.require("probability")
        check_guess(original, body, down, columns, hints)
        names = {column: column for column in columns}
    if down == "forecaster" and not _names_people(original, body):
        check_rows_are_no_moments(body, list(names), hints)
    if not (is_matched or hints.forecast_columns):
        _check_one_scale(body, list(names))
    if down == "forecaster" and sheet.roles[down] in original.cells:
        check_rows_are_people(body, list(names), hints)
    notes.append(f"{sheet.name}: wide, one row a {down}; forecasts in {listing(names)}.")
    # Where most people answer again, the rows are waves of a time series. Otherwise it is one survey.
    rows_each = body[down][~is_blank(body[down])].value_counts()
    again = rows_each[rows_each > 0] > 1
    survey = "time" in sheet and "time" not in hints.columns and not again.mean() > 0.5

    row_of = np.tile(np.arange(len(body)), len(names))
    column_of = np.repeat(np.arange(len(names)), len(body))
    added = {
        across: np.array(list(names.values()), object)[column_of],
        "probability": body.cells[list(names)].to_numpy(object).T.ravel(),
    }
    if sheet.long_headers and down == "forecaster" and not (questions and "text" in questions):
        added["text"] = np.array([sheet.long_headers.get(column, "") for column in names], object)[column_of]
    if key_row.any():
        added["outcome"] = sheet.cells[key_row][list(names)].to_numpy(object)[0][column_of]
    long = body.cells.drop(columns=list(names)).iloc[row_of]
    long = long.assign(**{f"({role})": pd.Categorical(values) for role, values in added.items()})
    long.index = [f"{row} under '{column}'" for column in names for row in body.cells.index]
    return Sheet(sheet.name, long, sheet.roles | {role: f"({role})" for role in added}, survey=survey)
