"""Computing something once for each of the objects that it is about."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Function = TypeVar("Function", bound=Callable[..., Any])


def remembered(compute: Function) -> Function:
    """Cache a function's values for as long as its first argument lives. They must not refer to it."""
    by_subject: WeakKeyDictionary[Any, dict[tuple[Any, ...], Any]] = WeakKeyDictionary()

    @wraps(compute)
    def cached(subject: Any, *arguments: Any) -> Any:
        values = by_subject.setdefault(subject, {})
        if arguments not in values:
            values[arguments] = compute(subject, *arguments)
        return values[arguments]

    return cast(Function, cached)
