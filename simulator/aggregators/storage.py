"""Fitted aggregators on disk: a NumPy archive of plain arrays and one JSON header, with no pickle."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from simulator import plugins
from simulator.aggregators.registry import BUILT_IN, definition
from simulator.arrays import Array
from simulator.errors import InputError
from simulator.output import staged

FORMAT = 1


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name := f"array{len(arrays)}"] = value.astype(str) if value.dtype == object else value
        return {"array": name}
    if isinstance(value, dict) and all(isinstance(name, str) for name in value):
        return {"dict": {name: _encode(each, arrays) for name, each in value.items()}}
    if isinstance(value, list | tuple):
        return {"list": [_encode(each, arrays) for each in value]}
    if hasattr(value, "predict"):
        where = f"{type(value).__module__}.{type(value).__name__}".removeprefix("simulator.aggregators.")
        name = next((name for name, entry in BUILT_IN.items() if entry.where == where), "")
        state = {key: each for key, each in vars(value).items() if not (name and key.startswith("_"))}
        return {"aggregator": name, "state": _encode(state, arrays)}
    if isinstance(value, str | int | float | np.generic | None):
        return value.item() if isinstance(value, np.generic) else value
    raise InputError(f"A {type(value).__name__} cannot be saved. Keep state in numbers, text, arrays, lists and dicts.")


def _decode(value: Any, arrays: Any, plugin: str | None) -> Any:
    if not isinstance(value, dict):
        return value
    if "array" in value:
        array = arrays[value["array"]]
        return array.astype(object) if array.dtype.kind == "U" else array
    if "dict" in value:
        return {name: _decode(each, arrays, plugin) for name, each in value["dict"].items()}
    if "list" in value:
        return [_decode(each, arrays, plugin) for each in value["list"]]
    # A file never chooses what code runs: a plug-in's class has to be named by whoever loads it.
    if value["aggregator"] not in BUILT_IN and not plugin:
        raise InputError("it holds a plug-in's state. Name its class: plugin=file.py:Class")
    kind = definition(value["aggregator"]) if value["aggregator"] in BUILT_IN else plugins.load(plugin or "")
    aggregator = kind.__new__(kind)
    vars(aggregator).update(_decode(value["state"], arrays, plugin))
    return aggregator


def save_aggregator(aggregator: Any, path: str | Path) -> None:
    arrays: dict[str, Any] = {}
    header = json.dumps({"format": FORMAT, "content": _encode(aggregator, arrays)})
    with staged(Path(path)) as draft, draft.open("wb") as file:
        np.savez_compressed(file, header=header, **arrays)


def load_aggregator(path: str | Path, plugin: str | None = None) -> Any:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].item())
            if header["format"] > FORMAT:
                raise InputError("a newer ptsim saved it. Upgrade ptsim")
            return _decode(header["content"], arrays, plugin)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be loaded as an aggregator: {error}.") from None
