"""What a user can say about how to read their data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

import pandas as pd

from simulator._utils.errors import InputError, listing, option
from simulator.readers.registry import Format
from simulator.readers.roles import TABLES

Table: TypeAlias = str | Path | pd.DataFrame
Names: TypeAlias = str | Sequence[str]
Scale: TypeAlias = Literal["fraction", "percent"]
DateOrder: TypeAlias = Literal["day-first", "month-first"]


@dataclass(frozen=True, eq=False)
class ReadOptions:
    """The keywords of `read`, which every function that takes data has too."""

    questions: Table | None = None
    prices: Table | None = None
    orders: Table | None = None
    forecasters: Table | None = None
    extra: Names = ()
    columns: Mapping[str, str] | None = None
    where: Names = ()
    scale: Scale | None = None
    dates: DateOrder | None = None
    forecast_columns: str | None = None
    sheet: str | None = None
    keep_far_dates: bool = False
    format: Format | None = None

    def __post_init__(self) -> None:
        for name, choices in {"scale": get_args(Scale), "dates": get_args(DateOrder)}.items():
            value = getattr(self, name)
            if value not in (None, *choices):
                raise InputError(f"{option(name, value)} is not one of {listing(choices)}.")
        for name, example in {"where": "time<2024-06-30", "extra": "meta"}.items():
            value = getattr(self, name)
            if not isinstance(value, Iterable | None) or isinstance(value, Mapping):
                raise InputError(f"{option(name)} takes text or a list of texts, as in {option(name, example)}.")

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick them out of a function's arguments."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    def tables(self) -> dict[str, Table]:
        """The tables given beside the source, by what they hold."""
        named = {name: getattr(self, name) for name in TABLES if name not in ("forecasts", "aggregates")}
        return {name: table for name, table in named.items() if table is not None}

    def given(self) -> dict[str, Any]:
        """Those that say anything, apart from `format`, as a reader gets them."""
        others = {field.name: getattr(self, field.name) for field in fields(self) if field.name not in TABLES}
        return self.tables() | {name: value for name, value in others.items() if value and name != "format"}
