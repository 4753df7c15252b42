"""What a user can say about how to read their data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

import pandas as pd

from simulator.errors import InputError, listing
from simulator.io.reading.sheet import Hints
from simulator.spelling import option

Table: TypeAlias = str | Path | pd.DataFrame
Names: TypeAlias = str | Sequence[str]
Scale: TypeAlias = Literal["fraction", "percent"]
DateOrder: TypeAlias = Literal["day-first", "month-first"]


def _as_list(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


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
    format: Any = None

    def __post_init__(self) -> None:
        for name, choices in {"scale": get_args(Scale), "dates": get_args(DateOrder)}.items():
            value = getattr(self, name)
            if value not in (None, *choices):
                raise InputError(f"{option(name, value)} is not one of {listing(choices)}.")

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick them out of a function's arguments."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls) if field.name in arguments})

    def tables(self) -> dict[str, Table]:
        """The tables given beside the source, by what they hold."""
        named = {name: getattr(self, name) for name in ("questions", "prices", "orders", "forecasters")}
        return {name: table for name, table in named.items() if table is not None}

    def hints(self) -> Hints:
        return Hints(
            columns=dict(self.columns or {}),
            where=_as_list(self.where),
            scale=self.scale,
            dates=self.dates,
            forecast_columns=self.forecast_columns,
            sheet=self.sheet,
            keep_far_dates=self.keep_far_dates,
        )

    def are_given(self) -> bool:
        return bool(self.tables() or self.extra or self.format) or self.hints() != Hints(where=[])
