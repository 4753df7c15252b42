"""The general reader: any table whose columns have usual names, or names that the user gives."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from simulator._utils.errors import InputError, column_option, listing, suggest
from simulator.data.tournament import Tournament
from simulator.readers.formats.files import Table, read_sheet
from simulator.readers.sheet import Hints, Sheet, extra_role
from simulator.readers.source import RawSource
from simulator.readers.tables.aggregates import is_condition
from simulator.readers.tables.assemble import assemble
from simulator.readers.tables.layout import laid_out
from simulator.readers.tables.lists import with_lists_as_rows
from simulator.readers.tables.numeric.wide import states_levels
from simulator.readers.tables.shapes import is_shape, reshaped


class TableReader:
    """Long and wide tables of forecasts or prices."""

    def recognises(self, source: RawSource) -> bool:
        return bool(source.tables)

    def read(self, source: RawSource, **options: Any) -> Tournament:
        return read_tables(source.sheets, Hints.of(options))


def read_tables(tables: Mapping[str, Table], hints: Hints) -> Tournament:
    """Read files or frames, keyed by what they hold: forecasts, questions and so on."""
    hints.check_roles()
    sheets = {table: read_sheet(source, table, hints).recognised(table, hints) for table, source in tables.items()}
    for role, column in hints.columns.items():
        names_no_column = is_shape(role, hints, sheets) or is_condition(role, hints) or states_levels(role, hints)
        if hints.declines(role) or names_no_column:
            continue
        if not any(sheet.find(column) for sheet in sheets.values()):
            headers = dict.fromkeys(header for sheet in sheets.values() for header in sheet.cells)
            raise InputError(f"{column_option(role, column)}: no table has that column. {suggest(column, headers)}")

    notes = [f"{sheet.name}: {note}" for sheet in sheets.values() for note in sheet.notes]
    sheets = reshaped(sheets, hints, notes)
    if "probabilities" in sheets.get("forecasts", ()):
        sheets["forecasts"] = with_lists_as_rows(sheets["forecasts"], sheets)
    # What reshaping has filled in needs no second guess.
    made = {role: f"({role})" for role in ("probability", "time") if any(_made(each, role) for each in sheets.values())}
    hints = replace(hints, columns={**hints.columns, **made})
    sheets = laid_out(sheets, hints, notes)
    notes += [_columns_note(sheet) for sheet in sheets.values()]
    return assemble(sheets, hints, notes)


def _made(sheet: Sheet, role: str) -> bool:
    return sheet.roles.get(role) == f"({role})"


def _columns_note(sheet: Sheet) -> str:
    extras = set(map(extra_role, sheet.extras))
    own = {role: column for role, column in sheet.roles.items() if not _made(sheet, role) and role not in extras}
    if own.get("probability") in (own.get("value"), own.get("threshold"), own.get("cumulative")):
        own.pop("probability", None)
    roles = [role if column == role else f"{role}={column}" for role, column in own.items()]
    parts = [f"columns {', '.join(roles)}"]
    if sheet.extras:
        parts.append(f"extra: {listing(sheet.extras)}")
    if sheet.ignored:
        parts.append(f"ignored: {listing(sheet.ignored)}")
    return f"{sheet.name}: {'; '.join(parts)}."
