"""JSON and JSON Lines, and the nested cells that they, Parquet and data frames can hold."""

import json
import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError, listing
from simulator.readers.roles import KNOWN, plain, tiers

Record = dict[str, Any]
PARENT = "(parent)"
_LISTS = (list, tuple, np.ndarray)
_FLATTEN = "Save it as a list of objects, one a row."
_UNNEST = "Save it with one row a forecast or price, each with its question and how that question resolved."
_FORECAST_FIELDS = {
    name for role in ("forecaster", "probability", "price") for tier in tiers(role, "forecasts") for name in tier
} - {"name", "value"}


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _flat(record: Record, prefix: str = "") -> Record:
    """`{"user": {"id": 7}}` is `{"user.id": 7}`."""
    fields: Record = {}
    for key, value in record.items():
        if isinstance(value, dict):
            fields |= _flat(value, f"{prefix}{key}.")
        else:
            fields[prefix + key] = value
    return fields


def _frame(name: str, records: dict[int, Any]) -> pd.DataFrame:
    for row, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{name}, row {row} is not a JSON object. {_FLATTEN}")
    return pd.DataFrame([_flat(record) for record in records.values()], list(records), dtype=object)


def _lines(name: str, text: str) -> dict[int, Any]:
    records = {}
    for place, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip():
            continue
        try:
            records[place] = json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(f"{name}, line {place}: {error.msg}. Each line must be one JSON object.") from None
    return records


def _wrapped_tables(name: str, document: Record) -> dict[str, pd.DataFrame]:
    """The tables in one object, such as `{"count": 2, "results": [...]}`, or the object as a single row."""
    fields = _flat(document)
    lists = {key: value for key, value in fields.items() if _is_records(value)}
    if not lists:
        if all(isinstance(value, dict | list) for value in document.values()):
            raise InputError(f"{name} is one JSON object with no list of rows. {_FLATTEN}")
        return {name: _frame(name, {1: document})}
    if facts := [key for key in fields if key not in lists and plain(key) in KNOWN]:
        raise InputError(
            f"{name} is nested: the rows in {listing(lists)} cannot be read apart from {listing(facts)}. {_UNNEST}"
        )
    return {key: _frame(name, dict(enumerate(records, 1))) for key, records in lists.items()}


def _rows(name: str, text: str) -> tuple[dict[int, Any], bool]:
    """The file's objects by their numbers, and whether it is just one object."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise InputError(f"{name}, line {error.lineno}: {error.msg}. It is not valid JSON.") from None
        return _lines(name, text), False
    except RecursionError:
        raise InputError(f"{name} cannot be read as a table: it is nested too deeply.") from None
    if isinstance(document, dict):
        return {1: document}, True
    if not isinstance(document, list):
        raise InputError(f"{name} holds no table. {_FLATTEN}")
    return dict(enumerate(document, 1)), False


def read_json(name: str, text: str) -> dict[str, pd.DataFrame]:
    """The tables in a JSON file, by their keys."""
    if not text.strip():
        return {}
    rows, is_one_object = _rows(name, text)
    return _wrapped_tables(name, rows[1]) if is_one_object else {name: _frame(name, rows)}


def _unnested(name: str, rows: dict[int, Any], lists: Collection[str]) -> list[pd.DataFrame]:
    outer = _frame(name, rows)
    frames = []
    for key in [key for key in lists if key in outer]:
        inner = []
        for row in rows.values():
            if _is_records(row.get(key)):
                inner += [member | {PARENT: row.get("id")} for member in row[key]]
        frames += _unnested(name, dict(enumerate(inner, 1)), lists)
        outer[key] = ""
    return [outer, *frames] if rows else []


def read_nested(name: str, text: str, lists: Collection[str]) -> list[pd.DataFrame]:
    """A table of the file's objects, and one for each of these `lists` in them, whose rows name their `PARENT`."""
    if not text.strip():
        return []
    rows, _ = _rows(name, text)
    return _unnested(name, rows, lists)


def _plain_cell(cell: Any, name: str, column: str) -> Any:
    if not isinstance(cell, _LISTS) or not any(isinstance(item, (dict, *_LISTS)) for item in cell):
        return cell
    fields = {plain(str(key)) for item in cell if isinstance(item, dict) for key in item}
    if fields & _FORECAST_FIELDS:
        raise InputError(f"{name} is nested: each row has its own table of forecasts in '{column}'. {_UNNEST}")
    return str(list(cell))


def without_nesting(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Turn lists of lists or of objects into text, unless that would hide the forecasts."""
    frame = frame.copy(deep=False)
    for place, column in enumerate(frame.columns):
        values = frame.iloc[:, place]
        if pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer"):
            cells = [_plain_cell(cell, name, column) for cell in values]
            frame.isetitem(place, pd.Series(cells, frame.index, dtype=object))
    return frame
