import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, TypeAlias, TypedDict, TypeVar, get_args, get_type_hints

import pandas as pd

from simulator._utils.errors import InputError, listing, option, suggest
from simulator.readers.registry import Format
from simulator.readers.roles import TABLES

Table: TypeAlias = str | Path | pd.DataFrame
Names: TypeAlias = str | Sequence[str]
Scale: TypeAlias = Literal["fraction", "percent"]
DateOrder: TypeAlias = Literal["day-first", "month-first"]

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class ReadingKeywords(TypedDict, total=False):
    """The keywords for reading, each with the text that `help` shows for it."""

    questions: Annotated[Table | None, "A table of questions and outcomes: a path or a DataFrame."]
    prices: Annotated[Table | None, "A table of market prices."]
    orders: Annotated[Table | None, "A table of traders' orders."]
    forecasters: Annotated[Table | None, "A table of forecasters' attributes."]
    extra: Annotated[
        Names,
        "The further columns of the forecasts or forecasters that aggregators may see. Where it is unclear whether",
        "one holds probabilities, follow its name with ``:probability``, ``:share`` or ``:number``.",
    ]
    columns: Annotated[
        Mapping[str, str] | None,
        'The column for a role, as in ``{"probability": "response"}``; ``"none"`` for no column. `question` and',
        '`option` may be several columns, as in ``{"question": "date,team"}``.',
    ]
    where: Annotated[
        Names,
        'Conditions that rows must meet, such as ``"round=2"`` or ``f"time<{timestamp}"``. ``"numeric=no"`` and',
        '``"numeric=yes"`` choose by the type of question, even in a tournament or a result.',
    ]
    scale: Annotated[Scale | None, '``"fraction"`` or ``"percent"``, where the numbers leave it unclear.']
    dates: Annotated[DateOrder | None, '``"day-first"`` or ``"month-first"``, where the dates leave it unclear.']
    forecast_columns: Annotated[str | None, 'The columns of forecasts in a wide table, as in ``"Q*"``.']
    sheet: Annotated[str | None, "The sheet of a workbook that has the forecasts."]
    keep_far_dates: Annotated[bool, "Keep a time that lies far from all the rest."]
    format: Annotated[
        Format | None,
        'The reader to use, where the header does not settle it: ``"table"``, a platform such as ``"metaculus"``,',
        'a name given to `register_reader`, ``"file.py:Class"``, or a class or an object.',
    ]


def lists_keywords(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Decorate a function that ends in ``**keywords: Unpack[SomeTypedDict]``, so that `help` lists each keyword.

    The keywords join its signature, and their `Annotated` texts join its docstring, before "Returns". Any other
    keyword is refused, and one that is given as None is not passed on. A parameter of the function's own takes the
    place of a keyword with the same name.
    """
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    [declared] = get_args(rest.annotation)
    types = {name: hint for name, hint in get_type_hints(declared).items() if name not in signature.parameters}
    added = [inspect.Parameter(name, rest.KEYWORD_ONLY, default=None, annotation=hint) for name, hint in types.items()]
    listed = signature.replace(parameters=[*own, *added])

    @wraps(function)
    def checking(*positional: Any, **named: Any) -> Returned:
        for name in named:
            if name not in listed.parameters:
                advice = suggest(name, listed.parameters)
                raise TypeError(f"{function.__name__}() got an unexpected keyword argument '{name}'. {advice}")
        given = {name: value for name, value in named.items() if value is not None or name not in types}
        return function(*positional, **given)

    entries = []
    for name, hint in get_type_hints(declared, include_extras=True).items():
        if name in types and hint != types[name]:
            _, *lines = get_args(hint)
            entries += [f"{name} : optional", *(f"    {line}" for line in lines)]
    parameters, heading, remainder = (inspect.getdoc(function) or "").partition("\n\nReturns\n")
    checking.__doc__ = "\n".join([parameters, *entries]) + heading + remainder
    vars(checking)["__signature__"] = listed
    return checking


@dataclass(frozen=True, eq=False)
class ReadOptions:
    """The keywords for reading, checked and with their defaults: ``ReadOptions(**reading)``."""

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

    def tables(self) -> dict[str, Table]:
        """Return the tables given beside the source, by what they hold."""
        named = {name: getattr(self, name) for name in TABLES if name not in ("forecasts", "aggregates")}
        return {name: table for name, table in named.items() if table is not None}

    def given(self) -> dict[str, Any]:
        """Return those that say anything, apart from `format`, as a reader gets them."""
        others = {field.name: getattr(self, field.name) for field in fields(self) if field.name not in TABLES}
        return self.tables() | {name: value for name, value in others.items() if value and name != "format"}
