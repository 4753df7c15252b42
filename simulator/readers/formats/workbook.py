"""Excel and OpenDocument workbooks."""

import io

import pandas as pd


def read_worksheets(content: bytes) -> dict[str, pd.DataFrame]:
    """The cells of each sheet that is wide enough to hold a table."""
    sheets = pd.read_excel(
        io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    return {name: cells for name, cells in sheets.items() if cells.shape[1] > 1}
