"""Metaculus's data download: `forecast_data.csv`, and `question_data.csv` if it is given."""

import ast
import json
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from simulator.data.tournament import Tournament
from simulator.errors import InputError, listing
from simulator.io.reading.dates import times
from simulator.io.reading.numbers import number, truth_value
from simulator.io.reading.platforms.published import closing_times, has_columns, leave_out, require_columns, select
from simulator.io.reading.roles import ROLES_IN, plain
from simulator.io.reading.sheet import Hints, Sheet, is_blank, per_value
from simulator.io.reading.source import RawSource
from simulator.io.reading.tables.assemble import assemble
from simulator.spelling import column_option, option

_QUESTION = "Question ID"
_START = "Start Time"
_END = "End Time"
_COUNT = "Forecaster Count"
_YES = "Probability Yes"
_PER_OPTION = "Probability Yes Per Category"
_CDF = "Continuous CDF"
_ID = "Forecaster ID"
_USERNAME = "Forecaster Username"
_ANONYMISED = "Forecaster (Anonymized)"
_BOT = "Is Bot"
_TYPE = "Question Type"
_WEIGHT = "Question Weight"
_OPTION_LISTS = ("MC Options (All)", "MC Options", "MC Options (Current)")
_QUESTION_ROLES = {
    "question": _QUESTION,
    "text": "Question Title",
    "group": "Post ID",
    "opened": "Open Time",
    "deadline": "Scheduled Close Time",
    "closed": "Actual Close Time",
    "resolved": "Resolution Known Time",
    "outcome": "Resolution",
}
_FOR_FILTERS = (_TYPE, _WEIGHT, "Default Project", "Default Project ID", "Categories", "Leaderboard Tags", "Label")
_FORECAST_COLUMNS = (_QUESTION, _ID, _USERNAME, _ANONYMISED, _BOT, _START, _END, _COUNT, _YES, _PER_OPTION, _CDF)
_QUESTION_COLUMNS = (*_QUESTION_ROLES.values(), *_OPTION_LISTS, *_FOR_FILTERS)
_SIGNATURE = (_QUESTION, _START, _END, _COUNT, _YES)
# These are filled in after a forecast was made.
_HINDSIGHT = (_END, "Probability of Resolution", "PDF at Resolution")
_CODES = (_QUESTION, _ID, "Post ID")
_AGGREGATES = {"recency_weighted", "unweighted", "single_aggregation", "metaculus_prediction", "geometric_mean"}

Options = dict[str, list[str]]


def _is_question_data(sheet: Sheet) -> bool:
    return has_columns(sheet, (_QUESTION, _TYPE, "Scheduled Close Time"))


def _column(sheet: Sheet, header: str) -> pd.Series:
    """Blank if this version of the download lacks it."""
    return sheet.cells.get(header, pd.Series("", sheet.cells.index)).astype(str)


def _times(sheet: Sheet, header: str, hints: Hints) -> pd.Series:
    roles = {"time": header} if header in sheet.cells else {}
    return pd.Series(times(replace(sheet, roles=roles), "time", hints), sheet.cells.index)


def _literal_list(text: str) -> list | None:
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list) else None


def _lists(sheet: Sheet, header: str) -> list[list]:
    """Python lists, one a cell. A blank cell is an empty list."""
    texts = _column(sheet, header)
    texts = texts.mask(is_blank(texts), "[]")
    parsed = {text: _literal_list(text) for text in texts.unique()}
    malformed = np.array([parsed[text] is None for text in texts], bool)
    replace(sheet, roles={"option": header}).check(malformed, "option", "{} is not a list in square brackets.")
    return [parsed[text] or [] for text in texts]


def _options(questions: Sheet) -> Options:
    header = next((header for header in _OPTION_LISTS if header in questions.cells), "")
    lists = zip(_column(questions, _QUESTION), _lists(questions, header), strict=True)
    return {question: [str(name).strip() for name in names] for question, names in lists if names}


def _continuous(forecasts: Sheet, questions: Sheet | None) -> set[str]:
    """The ids of numeric and date questions."""
    ids = set(_column(forecasts, _QUESTION)[~is_blank(_column(forecasts, _CDF))])
    if questions is not None:
        kind = _column(questions, _TYPE).str.lower()
        ids |= set(_column(questions, _QUESTION)[kind.isin(["numeric", "date", "discrete"])])
    return ids


def _people(sheet: Sheet, notes: list[str]) -> Sheet:
    """The site's own aggregates share the table with its forecasters."""
    names = _column(sheet, _ANONYMISED if _ANONYMISED in sheet.cells else _USERNAME)
    is_aggregate = ~is_blank(_column(sheet, _COUNT))
    if _ID in sheet.cells:
        is_aggregate |= is_blank(_column(sheet, _ID))
    else:
        is_aggregate |= names.isin(_AGGREGATES).to_numpy()
    aggregates = f"Metaculus's own aggregates ({listing(sorted(names[is_aggregate].unique()))})"
    if is_aggregate.all():
        raise InputError(
            f"{sheet.name} holds only {aggregates}, which are not people and cannot be pooled. "
            "A download has people's forecasts only if Metaculus has given you access to them."
        )
    return leave_out(sheet, is_aggregate, aggregates, notes)


def _withdrawals(sheet: Sheet, author: str, closes: pd.Series, hints: Hints) -> pd.DataFrame:
    """A row for each forecast that ended with no other to take its place, while its question was open."""
    question = _column(sheet, _QUESTION)
    start = _times(sheet, _START, hints)
    end = _times(sheet, _END, hints)
    next_start = start.sort_values(kind="stable").groupby([question, _column(sheet, author)]).shift(-1)
    replaced = next_start.reindex(end.index) <= end
    outlasts_question = end >= closes.reindex(question).to_numpy()
    # An end in the future is a planned expiry, and the forecast still stands.
    has_ended = end <= datetime.now(UTC).replace(tzinfo=None)
    rows = sheet.cells[has_ended & ~replaced & ~outlasts_question]
    return rows.assign(**{_START: rows[_END], _YES: "", "option": "", "withdrawn": "yes"})


def _one_row_an_option(sheet: Sheet, options: Options, notes: list[str]) -> pd.DataFrame:
    """Multiple-choice forecasts are lists in the order of the options, with None for one that was not on offer."""
    questions = _column(sheet, _QUESTION)
    lists = _lists(sheet, _PER_OPTION)
    names = []
    for question, probabilities in zip(questions, lists, strict=True):
        numbered = [f"option {place + 1}" for place in range(len(probabilities))]
        names.append(options.get(question, numbered))
    misfit = np.array([len(named) != len(given) for named, given in zip(names, lists, strict=True)], bool)
    problem = "{} does not have one probability for each of the question's options."
    replace(sheet, roles={"probability": _PER_OPTION}).check(misfit, "probability", problem)
    if unnamed := set(questions) - set(options):
        notes.append(f"{sheet.name}: the options of {len(unnamed):,} questions are numbered, as no list names them.")
    if partial := sum(None in probabilities for probabilities in lists):
        notes.append(f"{sheet.name}: {partial:,} forecasts give 0 to an option that was not on offer at the time.")
    rows = sheet.cells.iloc[np.repeat(np.arange(len(sheet)), [len(named) for named in names])]
    values = [0 if value is None else value for probabilities in lists for value in probabilities]
    option_names = [name for named in names for name in named]
    return rows.assign(**{_YES: list(map(str, values)), "option": option_names, "withdrawn": "no"})


def _forecasts(sheet: Sheet, options: Options, closes: pd.Series, hints: Hints, notes: list[str]) -> Sheet:
    author = next((header for header in (_ID, _ANONYMISED, _USERNAME) if header in sheet.cells), _ID)
    require_columns(sheet, [author], "Metaculus")
    never_stood = _times(sheet, _END, hints) <= _times(sheet, _START, hints)
    sheet = leave_out(sheet, never_stood, "they ended as soon as they were made", notes)
    if bots := per_value(_column(sheet, _BOT), lambda text: bool(truth_value(text)), bool).sum():
        without = option("where", f"{_BOT}=False")
        notes.append(f"{sheet.name}: {bots:,} forecasts are by bots. To leave them out, pass {without}.")
    is_choice = is_blank(_column(sheet, _YES)) & ~is_blank(_column(sheet, _PER_OPTION))
    parts = [
        sheet.cells[~is_choice].assign(option="", withdrawn="no"),
        _one_row_an_option(sheet.keep(is_choice), options, notes),
        _withdrawals(sheet, author, closes, hints),
    ]
    rows = pd.concat([part.astype(str) for part in parts])
    rows = rows.drop(columns=[_END, _COUNT, _PER_OPTION, _CDF], errors="ignore")
    roles = {"question": _QUESTION, "forecaster": author, "time": _START, "probability": _YES}
    roles |= {"option": "option", "withdrawn": "withdrawn"}
    forecasts = Sheet(sheet.name, rows.astype("category"), roles, lenient=True)
    oldest_first = np.argsort(times(forecasts, "time", hints), kind="stable")
    return replace(forecasts, cells=forecasts.cells.iloc[oldest_first])


def _questions(sheet: Sheet, options: Options, hints: Hints, notes: list[str]) -> Sheet:
    weights = per_value(_column(sheet, _WEIGHT), number, float)
    if weighted := np.sum(~np.isnan(weights) & (weights != 1)):
        notes.append(f"{sheet.name}: {weighted:,} questions have a weight other than 1. Those weights are not applied.")
    roles = {role: header for role, header in _QUESTION_ROLES.items() if header in sheet.cells}
    table = sheet.cells.drop(columns=list(_OPTION_LISTS), errors="ignore")
    opened = _times(sheet, _QUESTION_ROLES["opened"], hints)
    for role in {"deadline", "closed", "resolved"} & set(roles):
        table[roles[role]] = closing_times(_times(sheet, roles[role], hints), opened)
    listed = {question: json.dumps(names) for question, names in options.items()}
    table["options"] = _column(sheet, _QUESTION).map(listed)
    return replace(Sheet.of(sheet.name, table), roles=roles | {"options": "options"})


def _closes(questions: Sheet, hints: Hints) -> pd.Series:
    """When forecasting ended, by question."""
    ends = [_times(questions, _QUESTION_ROLES[role], hints) for role in ("deadline", "closed", "resolved")]
    return pd.concat(ends, axis=1).min(axis=1).groupby(_column(questions, _QUESTION)).min()


def _with_chosen_roles(sheets: dict[str, Sheet], hints: Hints) -> dict[str, Sheet]:
    """The user's choices come before the usual roles, as in group=Label."""
    for role, header in hints.columns.items():
        having = {table: sheet for table, sheet in sheets.items() if role in ROLES_IN[table]}
        if header.lower() in ("", "none"):
            sheets = sheets | {table: sheet.without(role) for table, sheet in having.items()}
            continue
        columns = {table: sheet.find(header) for table, sheet in having.items()}
        found = {table: column for table, column in columns.items() if column}
        if not found:
            raise InputError(f"{column_option(role, header)} does not apply to a Metaculus download. Leave it out.")
        for table, column in found.items():
            sheets = sheets | {table: sheets[table].with_role(role, column)}
    return sheets


def _read_sheets(given: dict[str, Sheet], hints: Hints) -> Tournament:
    """`given` has the site's forecasts. Its questions may be the site's, or a table of the user's own."""
    notes = ["Read as a Metaculus download. A forecast stands from its Start Time to its End Time."]
    others = dict(given)
    forecasts = _people(select(others.pop("forecasts"), (*_FORECAST_COLUMNS, *hints.extra), _CODES), notes)
    questions = None
    if "questions" in others and _is_question_data(others["questions"]):
        questions = select(others.pop("questions"), (*_QUESTION_COLUMNS, *hints.extra), _CODES)
    sheets = {table: sheet.recognised(table, hints) for table, sheet in others.items()}

    continuous = _continuous(forecasts, questions)
    on_continuous = _column(forecasts, _QUESTION).isin(continuous).to_numpy()
    if on_continuous.all():
        raise InputError(f"{forecasts.name} has forecasts only on numeric and date questions, which cannot be read.")
    if continuous:
        notes.append(f"{len(continuous):,} numeric and date questions left out, with {on_continuous.sum():,} rows.")
    forecasts = forecasts.keep(~on_continuous)

    options: Options = {}
    closes = pd.Series(dtype="datetime64[us]")
    if questions is not None:
        questions = questions.keep(~_column(questions, _QUESTION).isin(continuous).to_numpy())
        options = _options(questions)
        closes = _closes(questions, hints)
        sheets["questions"] = _questions(questions, options, hints, notes)
    sheets["forecasts"] = _forecasts(forecasts, options, closes, hints, notes)
    return assemble(_with_chosen_roles(sheets, hints), hints, notes)


class MetaculusReader:
    """The site's data download, which is known by its header."""

    def recognises(self, source: RawSource) -> bool:
        return set(map(plain, _SIGNATURE)) <= set(map(plain, source.columns))

    def read(self, source: RawSource, **options: Any) -> Tournament:
        if "forecasts" not in source.sheets:
            raise InputError(f"{source} has no forecast_data.csv.")
        require_columns(source.sheets["forecasts"], (_QUESTION, _START, _YES), "Metaculus")
        hints = Hints.of(options)
        for name in hints.extra:
            if plain(name) in map(plain, _HINDSIGHT):
                raise InputError(f"{option('extra', name)}: that was not known when each forecast was made.")
        return _read_sheets(source.sheets, hints)
