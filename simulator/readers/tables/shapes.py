"""Shapes other than a column a role: a question in several, a column an option or a contract, and rounds."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, column_option
from simulator.data.columns import DATES, FIRST_ROUND
from simulator.readers.dates import holds_dates
from simulator.readers.numbers import number, numbers
from simulator.readers.roles import EVENTS, QUESTION_ROLES, TIME_WORDS, is_metadata, plain
from simulator.readers.sheet import Hints, Sheet, Sheets, filled, folded, is_blank, per_value
from simulator.readers.tables.time_columns import with_times

EACH_ROW = "row"
ALL = "all"


def several_columns(sheet: Sheet, choice: str) -> list[str]:
    """The columns that `a,b,c` names, if the sheet has them all and none is called just that."""
    if "," not in choice or choice in sheet.cells:
        return []
    found = [sheet.find(name.strip()) for name in choice.split(",")]
    columns = [column for column in found if column]
    return columns if len(set(columns)) == len(found) else []


def stated_order(hints: Hints) -> list[str] | None:
    """The options in `ordered=low|middle|high`. Empty for `ordered=all`, and None if neither was given."""
    choice = hints.columns.get("ordered", "")
    if "|" in choice:
        return [name.strip() for name in choice.split("|")]
    return [] if choice.lower() == ALL else None


def is_shape(role: str, hints: Hints, sheets: Sheets) -> bool:
    """Whether the user's choice for a role is one of these, and so need not be a column's name."""
    choice = hints.columns[role]
    if role == "ordered":
        return stated_order(hints) is not None
    if role == "question" and choice.lower() == EACH_ROW:
        return True
    if role == "price" and choice.lower() == ALL:
        return True
    return role in ("question", "option", "price") and any(several_columns(sheet, choice) for sheet in sheets.values())


def joined_ids(parts: pd.DataFrame) -> pd.Series:
    """One id for each distinct row."""
    codes = parts.groupby(list(parts), observed=True, sort=False).ngroup()
    ids = [" / ".join(row) for row in parts[~codes.duplicated()].itertuples(index=False)]
    return pd.Series(pd.Categorical(ids).take(codes), parts.index)


def _with_question(sheet: Sheet, hints: Hints) -> Sheet:
    choice = hints.columns.get("question", "")
    if choice.lower() == EACH_ROW and not sheet.find(choice):
        return sheet.with_values("question", [f"row {place + 1}" for place in range(len(sheet))])
    parts = several_columns(sheet, choice)
    if not parts:
        return sheet
    # A part of the question's name is not its forecaster or its time, whatever it is called.
    kept = {*QUESTION_ROLES, *hints.columns}
    roles = {role: column for role, column in sheet.roles.items() if column not in parts or role in kept}
    roles |= {f"question part {place + 1}": column for place, column in enumerate(parts)}
    return replace(sheet, roles=roles).with_values("question", joined_ids(sheet.cells[parts]))


def _option_names(columns: list[str], outcomes: set[str]) -> list[str]:
    """The headers, less a shared start such as `p_` if the outcomes are written without it."""
    for length in range(min(map(len, columns))):
        starts = {column[:length] for column in columns}
        names = [column[length:] for column in columns]
        if len(starts) == 1 and outcomes & set(map(folded, names)):
            return names
    return columns


def _row_an_option(sheet: Sheet, columns: list[str], outcomes: set[str]) -> Sheet:
    names = _option_names(columns, outcomes)
    roles = {role: column for role, column in sheet.roles.items() if column not in columns}
    rows = np.repeat(np.arange(len(sheet)), len(columns))
    long = replace(sheet, cells=sheet.cells.drop(columns=columns).iloc[rows], roles=roles)
    long = long.with_values("probability", sheet.cells[columns].to_numpy(object).ravel())
    long = long.with_values("option", np.tile(names, len(sheet)))
    return long if "options" in long else long.with_values("options", json.dumps(names))


def row_a_contract(sheet: Sheet, columns: list[str]) -> Sheet:
    """Turn a column of prices for each question into a row for each price."""
    place, row = np.nonzero([~is_blank(sheet.cells[column]) for column in columns])
    roles = {role: column for role, column in sheet.roles.items() if column not in columns}
    long = replace(sheet, cells=sheet.cells.drop(columns=columns).iloc[row], roles=roles)
    long = long.with_values("question", pd.Categorical.from_codes(place, pd.Index(columns, dtype=object)))
    return long.with_values("price", sheet.cells[columns].to_numpy(object)[row, place])


def _contracts(sheet: Sheet, choice: str) -> list[str]:
    """The columns of prices that the user lists or, for `all`, every column of numbers that has no other use."""
    if choice.lower() != ALL:
        return several_columns(sheet, choice)
    # A contract may be called Price.
    free = [column for column in sheet.without("price").ignored if not is_metadata(column)]
    free = [column for column in free if plain(column) not in TIME_WORDS]
    numeric = [column for column in free if np.isfinite(per_value(sheet.cells[column], number, float)).any()]
    return [column for column in numeric if not holds_dates(sheet.cells[column])]


def _with_contracts(sheets: Sheets, hints: Hints) -> Sheets:
    """The sheets with a row for each price, if the role `price` names several columns."""
    table = "prices" if "prices" in sheets else "forecasts"
    choice = hints.columns.get("price")
    if not choice or table not in sheets or sheets[table].find(choice):
        return sheets
    sheet = with_times(sheets[table].recognised("prices", hints), hints)
    columns = _contracts(sheet, choice)
    if not columns:
        return sheets
    if "question" in sheet:
        raise InputError(
            f"{sheet.name}: {column_option('price', choice)} makes each column a question, but "
            f"'{sheet.roles['question']}' holds the questions. Name one column of prices."
        )
    others = {name: other for name, other in sheets.items() if name != table}
    return others | {"prices": row_a_contract(sheet, columns)}


def _with_rounds(sheet: Sheet) -> Sheet:
    rounds = numbers(sheet, "round")
    sheet.check(is_blank(sheet["round"]), "round", "the round is blank. Fill it in.")
    _, place = np.unique(rounds, return_inverse=True)
    return sheet.with_values("time", (FIRST_ROUND + place).astype(str))


def _refuse_dates(sheets: Sheets) -> None:
    for sheet in sheets.values():
        for role in ("time", *DATES):
            if role in sheet:
                raise InputError(
                    f"{sheet.name}: rounds cannot be placed among the dates in '{sheet.roles[role]}'. "
                    f"Pass {column_option(role, 'none')}, or leave out {column_option('round')}."
                )


def with_stated_order(sheet: Sheet, order: list[str]) -> Sheet:
    ordered = sheet.with_values("ordered", "yes")
    return ordered.with_values("options", json.dumps(order)) if order else ordered


def reshaped(sheets: Sheets, hints: Hints, notes: list[str]) -> Sheets:
    """The sheets with one column for each of these roles."""
    sheets = {
        table: sheet if table == "forecasters" else _with_question(sheet, hints) for table, sheet in sheets.items()
    }
    sheets = _with_contracts(sheets, hints)
    table = next(table for table in EVENTS if table in sheets)
    main = sheets[table]
    if columns := several_columns(main, hints.columns.get("option", "")):
        outcomes = {folded(text) for sheet in sheets.values() for text in filled(sheet["outcome"])}
        main = _row_an_option(main, columns, outcomes)
    if "round" in main:
        _refuse_dates(sheets)
        main = _with_rounds(main)
        notes.append(f"{main.name}: each round is scored as one day, the first as {FIRST_ROUND}.")
    order = stated_order(hints)
    if order is not None and not any("ordered" in sheet for sheet in sheets.values()):
        main = with_stated_order(main, order)
    return sheets | {table: main}
