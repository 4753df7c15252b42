"""R's data files, RData and RDS."""

import warnings
from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError

Attributes = Mapping[str, Any]


def _floats(values: Array) -> Array:
    """R's missing integers come masked."""
    return np.ma.filled(values.astype(float), np.nan)


def _dates(days: Array, _: Attributes) -> list[date]:
    return list(pd.to_datetime(_floats(days), unit="D").date)


def _times(seconds: Array, _: Attributes) -> pd.DatetimeIndex:
    """In UTC, whatever zone R shows them in."""
    return pd.to_datetime(_floats(seconds), unit="s").round("us")


def _long_integers(values: Array, _: Attributes) -> Any:
    """The bit64 package keeps each integer in the bits of a double, and the lowest stands for NA."""
    integers = np.asarray(values, float).view(np.int64)
    return pd.arrays.IntegerArray(integers, integers == np.iinfo(np.int64).min)


def _data_frame(columns: dict[str, Any], attributes: Attributes) -> pd.DataFrame:
    from rdata.conversion import dataframe_constructor

    if len(columns) < len(attributes["names"]):
        raise ValueError("two columns of a data frame have one name")
    return dataframe_constructor(columns, attributes)


def read_r_objects(name: str, content: bytes) -> Any:
    """An RData file's objects by name, or an RDS file's one object."""
    import rdata

    constructors: dict[Any, Any] = dict(rdata.conversion.DEFAULT_CLASS_MAP)
    constructors |= {"Date": _dates, "POSIXct": _times, "integer64": _long_integers, "data.frame": _data_frame}
    with warnings.catch_warnings(action="ignore"):
        # The library raises errors of many types, assertions among them, and some quote raw bytes.
        try:
            parsed = rdata.parser.parse_data(content)
            return rdata.conversion.convert(parsed, constructors, default_encoding=parsed.extra.encoding or "utf-8")
        except Exception:
            raise InputError(
                f"{name} cannot be read as R data: it is damaged, or holds more than data frames with plain "
                "columns of different names. In R, save the table with write.csv."
            ) from None


def _with_row_names(frame: pd.DataFrame) -> pd.DataFrame:
    """Row names that are text may be ids, and come first as they do from write.csv. Rows count from 1."""
    if not pd.api.types.is_numeric_dtype(frame.index):
        frame = frame.reset_index(names="column 1")
    return frame.set_axis(range(1, len(frame) + 1))


def read_r_frames(name: str, content: bytes) -> dict[str, pd.DataFrame]:
    objects = read_r_objects(name, content)
    if not isinstance(objects, dict):
        objects = {name: objects}
    frames = {str(key): _with_row_names(value) for key, value in objects.items() if isinstance(value, pd.DataFrame)}
    if not frames:
        raise InputError(f"{name} holds no data frame. In R, make one with as.data.frame and save that.")
    return frames
