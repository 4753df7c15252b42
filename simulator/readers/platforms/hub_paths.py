"""What the paths of a hub's files say that their rows do not: the model, the round and any partition."""

import re
from dataclasses import replace
from pathlib import PurePath
from urllib.parse import unquote

import numpy as np
import pandas as pd

from simulator._utils.errors import InputError
from simulator.readers.formats.archives import File, files_below
from simulator.readers.formats.files import certain_tables
from simulator.readers.formats.many import Part, joined, read_part, with_constants
from simulator.readers.platforms.hub_tasks import MODEL, OUTPUT_COLUMNS, ROUND_ID
from simulator.readers.platforms.published import cells_of
from simulator.readers.sheet import Hints, Sheet, folded

_PACKING = r"(?:\.(?:gz|gzip|snappy|zstd?|brotli|lz4|lzo|bz2|xz|zip))*"
_FILE_NAME = re.compile(rf"(?P<round>\d{{4}}-\d\d-\d\d)-(?P<model>.+?){_PACKING}\.\w+{_PACKING}", re.IGNORECASE)
_PARTITION = re.compile(r"(?P<column>\w+)=(?P<value>.*)")
# Arrow and Spark name the folder of missing values so.
_MISSING = "__HIVE_DEFAULT_PARTITION__"


def _in_name(file: str, part: str) -> str:
    """Return the `round` or the `model` of a file called DATE-MODEL.csv. It is empty for any other."""
    match = _FILE_NAME.fullmatch(PurePath(file).name)
    return match[part] if match else ""


def _partition(file: str) -> dict[str, str]:
    """Return the values that folders such as `location=25` hold for a file just below them."""
    values = {}
    for folder in PurePath(file).parents:
        match = _PARTITION.fullmatch(folder.name)
        if not match:
            break
        values[match["column"]] = unquote(match["value"]).replace(_MISSING, "")
    return values


def _models_folder(file: str) -> str:
    """Return the name of the folder in `model-output` that a file is in, apart from its partition."""
    folder = PurePath(file).parents[len(_partition(file))]
    return folder.name if folder.parent.name == "model-output" else ""


def _in_path(file: str) -> dict[str, str]:
    """Return the columns that a file of model output has in its path."""
    return {MODEL: _in_name(file, "model") or _models_folder(file)} | _partition(file)


def _with_columns(sheet: Sheet, values: dict[str, str]) -> Sheet:
    lacking = {
        name: pd.Series(text, sheet.cells.index, "category") for name, text in values.items() if not sheet.find(name)
    }
    return replace(sheet, cells=sheet.cells.assign(**lacking))


def with_partition(sheet: Sheet) -> Sheet:
    return _with_columns(sheet, _partition(sheet.name))


def with_model(sheet: Sheet) -> Sheet:
    """Give one file of model output the columns that are in its path. Joined files have theirs already."""
    in_path = {} if sheet.files else _in_path(sheet.name)
    if not sheet.find(MODEL) and not in_path.get(MODEL):
        raise InputError(f"{sheet.name} names no model. Add a column '{MODEL}', or call the file DATE-MODEL.csv.")
    return _with_columns(sheet, in_path)


def with_rounds_of_files(sheet: Sheet) -> Sheet:
    """Give each row the round in its file's name, if any file has one."""
    rounds = [_in_name(file, "round") for file in sheet.files.values() or [sheet.name]]
    if not any(rounds):
        return sheet
    file = np.searchsorted(list(sheet.files), sheet.cells.index) - 1 if sheet.files else np.zeros(len(sheet), int)
    return replace(sheet, cells=sheet.cells.assign(**{ROUND_ID: pd.Categorical(rounds).take(file)}))


def _check_one_model_a_folder(files: list[str]) -> None:
    """A copy such as `DATE-MODEL (1).csv` would count as another model, and give its team two votes."""
    named = [(file, _models_folder(file), _in_name(file, "model")) for file in files]
    models = {folder for _, folder, model in named if folded(folder) == folded(model)}
    for file, folder, model in named:
        if folder in models and model and folded(folder) != folded(model):
            raise InputError(
                f"{file} is in the folder of {folder}, but is named for {model}. Remove it if it is a copy. "
                "Otherwise rename it, or give it a folder of its own."
            )


def _read_output(file: File, hints: Hints) -> Part | None:
    in_path = _in_path(str(file))
    part = read_part(file, [name for name in OUTPUT_COLUMNS if name not in in_path], hints)
    return with_constants(part, in_path) if part else None


def tree_of_output(folder: File, hints: Hints) -> Sheet:
    """Read all the models' files as one sheet."""
    files = certain_tables(files_below(folder))
    _check_one_model_a_folder(list(map(str, files)))
    parts = (_read_output(file, hints) for file in files)
    sheet = joined(str(folder), filter(None, parts))
    problem = f"the file names no model. Add a column '{MODEL}', or call it DATE-MODEL.csv."
    sheet.check(cells_of(sheet, MODEL) == "", "forecaster", problem)
    return sheet
