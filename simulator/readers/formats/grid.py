"""From the cells of a CSV file or a worksheet to a sheet: finding the header, and skipping what is not data."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError
from simulator.readers.roles import KNOWN, plain
from simulator.readers.sheet import Hints, Sheet

PREVIEW_ROWS = 50


class NoRowsError(InputError):
    """A file with nothing in it, which a folder of downloads may well have."""


def has_text(cells: pd.DataFrame) -> Array:
    """Which rows are not empty."""
    found = np.zeros(len(cells), bool)
    for _, column in cells.items():
        found |= (column != "").to_numpy()
    return found


def _rows(cells: pd.DataFrame, places: list[int]) -> list[list[str]]:
    """Taken column by column, as pandas would first compare every column's categories."""
    columns = [column.array.take(places).tolist() for _, column in cells.items()]
    return [list(row) for row in zip(*columns, strict=True)]


def _header_row(rows: list[list[str]], hints: Hints) -> int:
    """The row with the most usual column names or, if none has two, the first that is nearly as full as any."""
    known = KNOWN | {plain(name) for name in hints.columns.values()} - {""}
    names = [len({plain(cell) for cell in row} & known) for row in rows]
    if max(names) > 1:
        return names.index(max(names))
    filled = [sum(map(bool, row)) for row in rows]
    nearly_full = max(2, min(max(filled) - 1, 0.75 * max(filled)))
    return next((place for place, count in enumerate(filled) if count >= nearly_full), 0)


def _with_names(name: str, header: list[str], body: pd.DataFrame) -> pd.DataFrame:
    """Label the columns that hold anything. One without a name may not stand beyond the last that has one."""
    labels = {}
    for column, label in enumerate(header):
        if label:
            labels[column] = label
            continue
        filled = body[column] != ""
        if not filled.any():
            continue
        if not any(header[column:]):
            raise InputError(
                f"{name}, row {filled.idxmax()}: more cells than the header has. Quote cells "
                "that hold the separator, or name the column."
            )
        labels[column] = f"column {column + 1}"
    return body[list(labels)].set_axis(list(labels.values()), axis=1)


def _without_qualtrics_rows(sheet: Sheet) -> Sheet:
    """Qualtrics follows the header with the questions' wording and a row of import ids."""
    body = sheet.cells
    if len(body) < 2 or not any(cell.startswith('{"ImportId"') for cell in _rows(body, [1])[0]):
        return sheet
    previews = (body == "Survey Preview").any(axis=1)
    notes = list(sheet.notes)
    if previews.any():
        notes.append(f"{previews.sum()} rows left out: survey previews.")
    return replace(sheet, cells=body[~previews].iloc[2:], long_headers=body.iloc[0].to_dict(), notes=tuple(notes))


def below_header(name: str, grid: pd.DataFrame, hints: Hints) -> Sheet:
    """`grid` is categorical text."""
    grid = grid.set_axis(range(1, len(grid) + 1)).set_axis(range(grid.shape[1]), axis=1)
    # A code fence is what is left of a table pasted from a chat or a web page.
    grid = grid[has_text(grid) & (grid.get(0) != "```")]
    if len(grid) < 2:
        raise NoRowsError(f"{name} has no rows of data.")
    after_gaps = np.flatnonzero(np.diff(grid.index) > 1) + 1
    second_table = [place for place in after_gaps[:1] if place >= PREVIEW_ROWS]
    places = [*range(min(PREVIEW_ROWS, len(grid))), *second_table]
    preview = _rows(grid, places)
    found = _header_row(preview, hints)
    top = places[found]
    header = preview[found]
    body = grid.iloc[top + 1 :]
    repeats_header = pd.DataFrame({column: body[column] == header[column] for column in body}).all(axis=1)
    sheet = Sheet(name, _with_names(name, header, body[~repeats_header]))
    if top > 0:
        sheet = replace(sheet, notes=(f"the header is row {grid.index[top]}; what stands above it is skipped.",))
    return _without_qualtrics_rows(sheet)
