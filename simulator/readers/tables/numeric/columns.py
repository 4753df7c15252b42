"""Which columns hold forecasts of a quantity. Names that yes/no tables also use count only if the cells agree."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, column_option, column_options, listing
from simulator.readers.levels import level_in
from simulator.readers.numbers import number
from simulator.readers.roles import NUMERIC_QUESTION_ROLES, plain
from simulator.readers.sheet import Hints, Sheet, Sheets, combinations, filled, is_blank, per_value, varies_within
from simulator.readers.tables.numeric.forms import has_numeric_form, numeric_rows
from simulator.readers.tables.numeric.named_bins import with_named_bins
from simulator.readers.tables.numeric.surveys import with_a_row_a_question
from simulator.readers.tables.numeric.wide import (
    INTERVALS,
    ask_for_coverage,
    ignored_pair,
    lengthened,
    outcomes_are_numbers,
)

_PLAINLY_LEVELS = {"quantile", "quantiles", "quantilelevel"}
_OF_SOURCE = ("question", "forecaster", "arm", "time")
_OTHER_EDGES = (("from", "to"), ("start", "end"), ("left", "right"))


def _named(sheet: Sheet, hints: Hints, *roles: str) -> Sheet:
    """Give these roles to columns that have none, or that were taken for the probability."""
    free = [*sheet.ignored, *([sheet.roles["probability"]] if "probability" in sheet else [])]
    chosen = [sheet.find(hints.columns[role]) for role in roles if role in hints.columns]
    view = Sheet(sheet.name, sheet.cells[[column for column in sheet.cells if column in (*free, *chosen)]])
    found = view.with_usual_roles(roles, "forecasts", hints).roles
    kept = {role: own for role, own in sheet.roles.items() if role == "probability" or own not in found.values()}
    return replace(sheet, roles=kept | found)


def _sources(sheet: Sheet) -> list[pd.Series]:
    return [sheet[role] for role in _OF_SOURCE if role in sheet]


def _holds_levels(sheet: Sheet, hints: Hints) -> bool:
    if "quantile" in hints.columns:
        return True
    levels = [level_in(text) for text in filled(sheet["quantile"])]
    found = [level.number for level in levels if level]
    if len(found) <= len(levels) / 2:
        return False
    # Small whole numbers are ranks, such as quartiles.
    if all(each in range(11) for each in found):
        return False
    if plain(sheet.roles["quantile"]) in _PLAINLY_LEVELS:
        return True
    # A person's level, or a question's, is the same on all their rows.
    return "question" in sheet and varies_within(sheet["quantile"], *_sources(sheet))


def _with_quantiles(sheet: Sheet, hints: Hints, notes: list[str], has_numeric_outcomes: bool) -> Sheet:
    long = _named(sheet, hints, "quantile")
    if "quantile" in long and _holds_levels(long, hints):
        long = _named(long, hints, "value")
        if "value" not in long and "probability" in long and not is_blank(long["probability"]).any():
            long = long.with_role("value", long.roles["probability"])
        long.require("value")
        return long
    return lengthened(sheet, hints, notes, has_numeric_outcomes)


def _with_cumulative(sheet: Sheet, hints: Hints) -> Sheet:
    named = _named(sheet, hints, "cdf", "cumulative")
    if "cdf" in named and "cdf" not in hints.columns:
        is_list = any(np.isnan(number(text)) for text in filled(named["cdf"].dropna().head(1000)))
        if not is_list and not is_blank(named["cdf"].head(1000)).all():
            named = named.without("cdf").with_role("cumulative", named.roles["cdf"])
    if "cumulative" not in named:
        return named
    named = _named(named, hints, "threshold")
    if "threshold" not in named and "probability" in sheet and "cumulative" not in hints.columns:
        return sheet
    named.require("threshold")
    return named


def _check_thresholds(sheet: Sheet, hints: Hints) -> None:
    """Stop at probabilities by threshold, which may be of either side."""
    column = sheet.find(hints.columns.get("threshold", "threshold"))
    if column not in sheet.ignored or "probability" not in sheet or "question" not in sheet or "option" in sheet:
        return
    if any(plain(column) in plain(condition) for condition in hints.where):
        return
    if varies_within(sheet.cells[column], *_sources(sheet)):
        own = sheet.roles["probability"]
        each = column_option("question", f"{sheet.roles['question']},{column}")
        raise InputError(
            f"{sheet.name}: if '{own}' is the chance that a quantity is at most '{column}', pass "
            f"{column_option('cumulative', own)}. If each threshold is a yes/no question, pass {each}."
        )


def _sum_to_one(sheet: Sheet) -> bool:
    """Whether most forecasts have several rows, whose probabilities make a whole."""
    source = combinations(_sources(sheet))
    totals = np.bincount(source, np.nan_to_num(per_value(sheet["probability"], number, float)))
    is_whole = np.isclose(totals, 1, rtol=0.1) | np.isclose(totals, 100, rtol=0.1)
    return bool((is_whole & (np.bincount(source) > 1)).mean() >= 0.5)


def _with_bins(sheet: Sheet, hints: Hints, has_numeric_outcomes: bool) -> Sheet:
    named = _named(sheet, hints, "bin_lower", "bin_upper")
    is_chosen = "bin_lower" in hints.columns or "bin_upper" in hints.columns
    # Bins that have names too are the options of a question, until its outcome is a number.
    if "option" in sheet and not (has_numeric_outcomes or is_chosen):
        edged = [~is_blank(named[role]) for role in ("bin_lower", "bin_upper")]
        if not is_blank(sheet["option"])[edged[0] | edged[1]].any():
            return sheet
    if "bin_lower" in named or "bin_upper" in named:
        named.require("bin_lower", "bin_upper", "probability")
        return named
    if is_chosen or "probability" not in sheet or "question" not in sheet:
        return sheet
    for names in (INTERVALS, _OTHER_EDGES):
        if pair := ignored_pair(sheet, names):
            binned = sheet.with_role("bin_lower", pair[0]).with_role("bin_upper", pair[1])
            rows = binned.keep(numeric_rows(binned))
            if len(rows) and varies_within(rows["bin_lower"], *_sources(rows)) and _sum_to_one(rows):
                return binned
    return sheet


def _with_question_roles(sheet: Sheet, table: str, hints: Hints) -> Sheet:
    sheet = sheet.with_usual_roles(NUMERIC_QUESTION_ROLES, table, hints)
    pair = ignored_pair(sheet, INTERVALS)
    if table == "questions" or not pair or "lower" in hints.columns or "upper" in hints.columns:
        return sheet
    rows = sheet.keep(numeric_rows(sheet))
    if all(is_blank(rows.cells[column]).all() for column in pair):
        return sheet
    is_constant = not any(varies_within(rows.cells[column], rows["question"]) for column in pair)
    if is_constant and varies_within(rows["forecaster"], rows["question"]):
        return sheet.with_role("lower", pair[0]).with_role("upper", pair[1])
    declined = column_options({"lower": "none", "upper": "none"})
    as_bounds = column_options({"lower": pair[0], "upper": pair[1]})
    raise InputError(
        f"{sheet.name}: {listing(pair)} would be ignored, but may be an interval or bounds. If they are the question's "
        f"bounds, pass {as_bounds}. If they are quantiles, name them for their levels. To ignore them, pass {declined}."
    )


def _as_a_survey(sheet: Sheet, hints: Hints, notes: list[str], has_numeric_outcomes: bool) -> Sheet:
    """Headers such as `Pole P10` may as well be yes/no questions, so the new shape stands only if it has quantiles."""
    reshaped = sheet if "quantile" in hints.columns else with_a_row_a_question(sheet, hints)
    if reshaped is sheet:
        return sheet
    long = lengthened(reshaped, hints, notes, has_numeric_outcomes)
    return long if "quantile" in long else sheet


def _with_forms(sheet: Sheet, sheets: Sheets, hints: Hints, notes: list[str]) -> Sheet:
    has_numeric_outcomes = outcomes_are_numbers(sheets)
    sheet = _with_quantiles(sheet, hints, notes, has_numeric_outcomes)
    if "quantile" not in sheet:
        sheet = _as_a_survey(sheet, hints, notes, has_numeric_outcomes)
    sheet = _with_cumulative(sheet, hints)
    sheet = _with_bins(sheet, hints, has_numeric_outcomes)
    if "bin_lower" not in sheet and "option" in sheet and has_numeric_outcomes:
        sheet = with_named_bins(sheet, sheets)
    if not has_numeric_form(sheet):
        _check_thresholds(sheet, hints)
        ask_for_coverage(sheet, hints, has_numeric_outcomes)
    return sheet


def with_numeric_roles(sheets: Sheets, hints: Hints, notes: list[str]) -> Sheets:
    """The sheets with a row for each level, bin or threshold, and with roles for what describes a numeric question."""
    polls = {table: sheet for table, sheet in sheets.items() if table in ("forecasts", "aggregates")}
    if hints.forecast_columns:
        return sheets
    sheets = sheets | {table: _with_forms(sheet, sheets, hints, notes) for table, sheet in polls.items()}
    has_binned_market = (
        "questions" in sheets and sheets["questions"].find("edges") and sheets["questions"].find("scale")
    )
    if not (has_binned_market or any(map(has_numeric_form, sheets.values()))):
        return sheets
    for table in polls:
        sheets[table].require("question")
    described = sheets.keys() & {"questions", "forecasts"}
    return sheets | {table: _with_question_roles(sheets[table], table, hints) for table in described}
