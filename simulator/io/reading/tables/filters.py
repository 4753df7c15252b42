"""`--where COLUMN=VALUE`: keeping a subset by any column."""

import operator
import re
from dataclasses import dataclass
from datetime import date

import numpy as np

from simulator.arrays import Array
from simulator.errors import InputError, suggest
from simulator.io.reading.dates import times
from simulator.io.reading.numbers import amounts, number
from simulator.io.reading.sheet import Hints, Sheet, per_value
from simulator.spelling import option

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Condition:
    column: str
    relation: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        match = re.fullmatch(r"\s*(.+?)\s*(!=|<=|>=|==?|<|>)\s*(.*?)\s*", text)
        if not match:
            raise InputError(
                f"{option('where', text)}: write COLUMN=VALUE, COLUMN=A,B, COLUMN!=VALUE or COLUMN>=NUMBER."
            )
        return cls(*match.groups())

    def column_in(self, sheet: Sheet) -> str | None:
        return sheet.find(self.column) or sheet.roles.get(self.column.lower())

    def holds(self, sheet: Sheet, hints: Hints) -> Array:
        column = self.column_in(sheet)
        if column is None:
            return np.ones(len(sheet), bool)
        if self.relation not in _ORDERS:
            wanted = {self.value.casefold(), *(part.strip().casefold() for part in self.value.split(","))}
            matches = per_value(sheet.cells[column], lambda text: text.casefold() in wanted, bool)
            return ~matches if self.relation == "!=" else matches
        view = sheet.with_role("time", column)
        if not np.isnan(number(self.value)):
            return _ORDERS[self.relation](amounts(view, "time"), number(self.value))
        try:
            day = np.datetime64(date.fromisoformat(self.value))
        except ValueError:
            given = option("where", self.column + self.relation + self.value)
            raise InputError(f"{given}: compare with a number, or a date like 2024-06-30.") from None
        return _ORDERS[self.relation](times(view, "time", hints).astype("datetime64[D]"), day)


def conditions(hints: Hints, sheets: list[Sheet]) -> list[Condition]:
    parsed = [Condition.parse(text) for text in hints.where]
    for condition in parsed:
        having = [sheet for sheet in sheets if condition.column_in(sheet)]
        if not having:
            columns = dict.fromkeys(column for sheet in sheets for column in sheet.cells)
            raise InputError(
                f"{option('where')}: no table has a column '{condition.column}'. {suggest(condition.column, columns)}"
            )
        if condition.relation not in _ORDERS:
            present = {text.casefold() for sheet in having for text in sheet.cells[condition.column_in(sheet)].unique()}
            if condition.value.casefold() in present:
                continue
            for value in condition.value.split(","):
                if value.strip().casefold() not in present:
                    raise InputError(
                        f"{option('where')}: no row has {condition.column} '{value}'. {suggest(value, sorted(present))}"
                    )
    return parsed


def kept_rows(sheet: Sheet, wanted: list[Condition], hints: Hints) -> Array:
    kept = np.ones(len(sheet), bool)
    for condition in wanted:
        kept &= condition.holds(sheet, hints)
    return kept
