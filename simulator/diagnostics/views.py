"""What all views of a result share. Each is computed once, and only if the result can support it."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeVar, cast

import pandas as pd

from simulator.errors import InputError, suggest
from simulator.evaluation.result import Result
from simulator.remembering import remembered
from simulator.spelling import command, option

View = TypeVar("View", bound=Callable[..., Any])


class Unsupported(InputError):
    """The result lacks what a table or a figure needs. The report leaves that section out."""


def view(compute: View) -> View:
    """Keep the values of a function of a result for as long as that result lives. They must not refer to it."""
    once = remembered(compute)

    @wraps(compute)
    def checked(result: Result, *arguments: Any) -> Any:
        if not isinstance(result, Result):
            raise InputError(
                f"This needs the Result of {command('run')} or {command('compare')}, not a {type(result).__name__}."
            )
        return once(result, *arguments)

    return cast(View, checked)


def choose(name: str, wanted: str | None, choices: Iterable[str]) -> str:
    """Check the value of the option with this name. Left at None, it is the first choice."""
    choices = list(choices)
    if wanted is None:
        return choices[0]
    if wanted not in choices:
        raise InputError(f"{option(name, wanted)} cannot be shown for this result. {suggest(wanted, choices)}")
    return wanted


def first_replicate(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["replicate"] == 1].drop(columns="replicate")


def require_result_of(study: str, result: object, attribute: str) -> None:
    """Refuse another study's result. Those types lie above this package, so each is known by an attribute."""
    if not hasattr(result, attribute):
        raise InputError(f"This needs what {command(study)} returns, not a {type(result).__name__}.")
