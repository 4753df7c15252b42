"""Small NumPy helpers for ragged data."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def starts_of(lengths: Array) -> Array:
    return np.cumsum(lengths) - lengths


def ranges(starts: Array, lengths: Array) -> Array:
    """Concatenate `arange(start, start + length)` for each pair."""
    return np.repeat(starts - starts_of(lengths), lengths) + np.arange(lengths.sum())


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


def carried_forward(values: Array, *keys: Array) -> Array:
    """Fill each NaN with the last value before it that has the same keys."""
    order = np.lexsort(keys)
    is_source = starts_run(*(key[order] for key in keys)) | ~np.isnan(values[order])
    source = np.maximum.accumulate(np.where(is_source, np.arange(len(order)), 0))
    filled = np.empty_like(values)
    filled[order] = values[order[source]]
    return filled


def totals_over_spans(begin: Array, end: Array, length: int, values: Array | None = None) -> Array:
    """At each of `length` positions, the sum of one value a span [begin, end) over it; by default their number."""
    changes = np.bincount(begin, values, length + 1)
    changes -= np.bincount(end, values, length + 1)
    return np.cumsum(changes, out=changes)[:-1]


def ratio(top: Array, bottom: float | Array, otherwise: float | Array = np.nan) -> Array:
    """`top / bottom`, or `otherwise` where the bottom is zero."""
    return np.where(bottom != 0, top / np.where(bottom != 0, bottom, 1), otherwise)


def record_array(columns: Mapping[str, Array], length: int) -> Array:
    """Any number of named columns as one array, so that they are indexed together."""
    records = np.empty(length, [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        records[name] = values
    return records


def fields_of(records: Array) -> dict[str, Array]:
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
