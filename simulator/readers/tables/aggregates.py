"""Rows of a table of forecasts that are someone's published pool, and no person."""

from dataclasses import replace

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError, column_option
from simulator.readers.numbers import flags
from simulator.readers.sheet import Hints, Sheet, Sheets
from simulator.readers.tables.filters import conditions, kept_rows

_OF_PEOPLE = ("forecaster", "team", "aggregate")


def is_condition(role: str, hints: Hints) -> bool:
    """Whether the user marks aggregates as in `aggregate=model=ensemble`, and not by a yes/no column."""
    return role == "aggregate" and "=" in hints.columns.get(role, "")


def _marked(sheet: Sheet, hints: Hints) -> Array:
    marked = flags(sheet, "aggregate")
    if is_condition("aggregate", hints):
        wanted = conditions(replace(hints, where=[hints.columns["aggregate"]]), [sheet])
        marked |= kept_rows(sheet, wanted, hints)
    return marked


def with_aggregates_apart(sheets: Sheets, hints: Hints) -> Sheets:
    """Move the marked forecasts to a sheet of aggregates, each named as its forecaster was."""
    if "forecasts" not in sheets:
        return sheets
    sheet = sheets["forecasts"]
    marked = _marked(sheet, hints)
    if not marked.any():
        return sheets
    if "aggregates" in sheets:
        raise InputError(f"{sheets['aggregates'].name} has the aggregates. Leave out {column_option('aggregate')}.")
    sheet.require("forecaster")
    carried = set(sheet.extras.values())
    roles = {role: column for role, column in sheet.roles.items() if role not in _OF_PEOPLE and column not in carried}
    aggregates = replace(sheet.keep(marked), roles=roles | {"arm": sheet.roles["forecaster"]})
    parts = sheets | {"forecasts": sheet.keep(~marked), "aggregates": aggregates}
    return {table: part for table, part in parts.items() if len(part)}
