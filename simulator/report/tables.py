"""Tables as a page shows them: with readable headings and names, and each interval in one column."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from simulator.formatting import as_quantity, cells
from simulator.report.headings import ONLY_IN_FILES, heading

INTERVAL = "95% interval"
LONGEST_NAME = 44
_LONG_DECIMAL = r"^-?\d+\.\d{8,}$"
_OF_METHODS = ("aggregator", "Aggregator", "method", "winner", "next")
_SIGNED = ("difference", "gain", "gain_recalibrated", "skill", "interaction", "versus_crowd")
_MONEY = ("staked", "profit", "profit_without_poll", "net_worth")
_DECIMALS = {"gain": 4, "gain_recalibrated": 4, "return_on_stakes": 1, "growth": 2} | dict.fromkeys(_MONEY, 2)


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    numeric: bool

    @cached_property
    def style(self) -> str:
        """Its class in the page: only prose is wrapped."""
        if self.numeric:
            return "number"
        return "prose" if max(map(len, self.cells), default=0) > LONGEST_NAME else "name"


def _with_plus(texts: pd.Series) -> pd.Series:
    is_positive = pd.to_numeric(texts, errors="coerce") > 0
    return texts.mask(is_positive, "+" + texts)


def _texts(name: str, values: pd.Series, method_titles: Mapping[str, str]) -> pd.Series:
    if pd.api.types.is_bool_dtype(values):
        return values.map({True: "yes", False: "no"})
    if pd.api.types.is_datetime64_dtype(values):
        return values.dt.strftime("%Y-%m-%d").fillna("")
    texts = cells(values.to_frame(name), _DECIMALS.get(name, 3))[name]
    if name == "outcome":
        return texts.str.replace(_LONG_DECIMAL, lambda number: as_quantity(float(number[0])), regex=True)
    if name in _OF_METHODS:
        return texts.map(lambda label: method_titles.get(label, label))
    return _with_plus(texts) if name in _SIGNED else texts


def _interval(table: pd.DataFrame, prefix: str) -> pd.Series:
    """Both ends are written together, so that they have the same decimals."""
    ends = pd.concat([table[f"{prefix}low"], table[f"{prefix}high"]], keys=["low", "high"])
    texts = _texts(prefix.removesuffix("_"), ends, {})
    is_own_reference = (ends["low"] == 0) & (ends["high"] == 0)
    return (texts["low"] + " to " + texts["high"]).mask(ends["low"].isna() | is_own_reference, "")


def readable_columns(name: str, table: pd.DataFrame, method_titles: Mapping[str, str]) -> list[Column]:
    table = table.drop(columns=ONLY_IN_FILES.get(name, []), errors="ignore")
    table = table.dropna(axis=1, how="all").rename(columns=str).reset_index(drop=True)
    prefixes = [column.removesuffix("low") for column in table if column == "low" or column.endswith("_low")]
    intervals = {f"{prefix}low": prefix for prefix in prefixes if f"{prefix}high" in table}
    upper_ends = {f"{prefix}high" for prefix in intervals.values()}

    columns = []
    for label, values in table.items():
        column = str(label)
        if column in intervals:
            texts = _interval(table, intervals[column]).tolist()
            columns.append(Column(heading(name, column, INTERVAL), texts, numeric=True))
        elif column not in upper_ends:
            texts = _texts(column, values, method_titles).tolist()
            columns.append(Column(heading(name, column), texts, pd.api.types.is_any_real_numeric_dtype(values)))
    return columns


def rows_of(columns: list[Column]) -> list[tuple[str, ...]]:
    return list(zip(*(column.cells for column in columns), strict=True))
