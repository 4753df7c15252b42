"""The stages paper's arrays: `ratings.npy`, claims by people, and `truths.npy`."""

import io

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.data.tournament import Tournament
from simulator.errors import InputError
from simulator.io.reading.formats.archives import File
from simulator.io.reading.formats.files import read_bytes
from simulator.io.reading.sheet import Hints, Sheet
from simulator.io.reading.tables.assemble import assemble


def _array(file: File) -> Array:
    content = read_bytes(file)
    try:
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except (ValueError, EOFError, MemoryError):
        raise InputError(f"{file} is not a plain NumPy array. Save an array of numbers with numpy.save.") from None


def read_ratings(ratings_file: File, truths_file: File, hints: Hints) -> Tournament:
    ratings = _array(ratings_file)
    truths = _array(truths_file).ravel()
    if ratings.ndim != 2 or len(truths) not in ratings.shape:
        raise InputError(f"{ratings_file} has shape {ratings.shape}, but should be {len(truths)} claims by people.")
    notes = []
    if len(ratings) != len(truths):
        ratings = ratings.T
        notes.append(f"{ratings_file.name} is people by claims, and was transposed.")
    claim, person = (pd.Series(index.ravel() + 1).astype(str) for index in np.indices(ratings.shape))
    table = pd.DataFrame(
        {
            "question": "c" + claim.str.zfill(4),
            "forecaster": "p" + person.str.zfill(4),
            "probability": ratings.ravel(),
            "outcome": truths.repeat(ratings.shape[1]),
        }
    )
    table.index = claim + " under person " + person
    return assemble({"forecasts": Sheet.of(ratings_file.name, table).recognised("forecasts", {})}, hints, notes)
