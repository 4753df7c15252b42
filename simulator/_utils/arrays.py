"""Small NumPy helpers: for ragged data, for splitting it at random, and for computing on it quickly."""

import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import lru_cache, wraps
from typing import Any, Self, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def starts_of(lengths: Array) -> Array:
    """Return where each of consecutive blocks of these lengths starts."""
    return lengths.cumsum() - lengths


def ranges(starts: Array, lengths: Array) -> Array:
    """Concatenate `arange(start, start + length)` for each pair."""
    positions = np.arange(lengths.sum())
    positions += (starts - starts_of(lengths)).repeat(lengths)
    return positions


def positions_within(lengths: Array) -> Array:
    """Concatenate `arange(length)` for each length."""
    return ranges(np.zeros_like(lengths), lengths)


def starts_run(*keys: Array) -> Array:
    """Whether each element is the first, or differs from the one before in any key."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def sorted_by(*keys: Array) -> Array:
    """Return the order that sorts by the first key, then by the next, and leaves ties as they are.

    Whole numbers are packed into one with their position, which sorts several times quicker than `np.lexsort`.
    """
    length = len(keys[0])
    packed, span = np.arange(length), length
    for key in reversed(keys):
        if key.dtype.kind not in "ib":
            _, key = np.unique(key, return_inverse=True)
        lowest, highest = int(key.min(initial=0)), int(key.max(initial=0))
        if span * (highest - lowest + 1) > np.iinfo(int).max:
            return np.lexsort(keys[::-1])
        packed += (key.astype(int) - lowest) * span
        span *= highest - lowest + 1
    return np.sort(packed) % max(length, 1)


def carried_forward(values: Array, *keys: Array) -> Array:
    """Fill each NaN with the last value before it that has the same keys."""
    order = sorted_by(*keys)
    is_source = starts_run(*(key[order] for key in keys)) | ~np.isnan(values[order])
    source = np.maximum.accumulate(np.where(is_source, np.arange(len(order)), 0))
    filled = np.empty_like(values)
    filled[order] = values[order[source]]
    return filled


def totals_over_spans(begin: Array, end: Array, length: int, values: Array | None = None) -> Array:
    """Sum, at each of `length` positions, the values of the spans [begin, end) that cover it. By default each is 1."""
    changes = np.bincount(begin, values, length + 1)
    changes -= np.bincount(end, values, length + 1)
    return np.cumsum(changes, out=changes)[:-1]


def ratio(top: float | Array, bottom: float | Array, otherwise: float | Array = np.nan) -> Array:
    """Divide, with `otherwise` where the bottom is zero."""
    quotient = np.full(np.broadcast(top, bottom).shape, otherwise, float)
    return np.divide(np.asarray(top), np.asarray(bottom), out=quotient, where=np.asarray(bottom != 0))


def _shuffled_ranks(groups: Array, seed: int) -> Array:
    distinct, index = np.unique(groups, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[index]


def random_parts(groups: Array, parts: int, seed: int = 0) -> Array:
    """Return each element's part, numbered from 0. A group stays whole, so there may be fewer parts than asked."""
    return _shuffled_ranks(groups, seed) % parts


def kfold(groups: Array, folds: int, seed: int = 0) -> list[Array]:
    """Return a mask of the elements to test on, for each fold."""
    fold = random_parts(groups, folds, seed)
    return [fold == each for each in np.unique(fold)]


def holdout(groups: Array, share: float, seed: int = 0) -> Array:
    """Return a mask of the elements to test on, which holds `share` of the groups, and at least one."""
    rank = _shuffled_ranks(groups, seed)
    return rank < max(1, round(share * (rank.max() + 1)))


def record_array(columns: Mapping[str, Array], length: int) -> Array:
    """Join named columns into one array, so that they are indexed together."""
    records = np.empty(length, [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        records[name] = values
    return records


def fields_of(records: Array) -> dict[str, Array]:
    """Part a record array into its named columns."""
    return {name: records[name] for name in records.dtype.names or ()}


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


class Columns:
    """Base of frozen dataclasses whose fields are read-only arrays of one length."""

    def __post_init__(self) -> None:
        for column in vars(self).values():
            column.setflags(write=False)

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self, index: Array | slice, **changes: Array) -> Self:
        return type(self)(
            **{name: changes[name] if name in changes else column[index] for name, column in vars(self).items()}
        )


def cached_per_object(compute: Function) -> Function:
    """Cache a function's values for as long as its first argument lives. They must not refer to it."""
    by_subject: WeakKeyDictionary[Any, dict[tuple[Any, ...], Any]] = WeakKeyDictionary()

    @wraps(compute)
    def cached(subject: Any, *arguments: Any) -> Any:
        values = by_subject.setdefault(subject, {})
        if arguments not in values:
            values[arguments] = compute(subject, *arguments)
        return values[arguments]

    return cast(Function, cached)


@lru_cache(1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """The numerical libraries' thread pools. Finding them is slow, so that is done again only after an import."""
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Hold the numerical libraries to one thread, so that results are the same with any number of cores."""
    return _thread_pools(len(sys.modules)).limit(limits=1)
