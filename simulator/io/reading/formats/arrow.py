"""Parquet and Feather. Both compress their columns, so the size limit is checked here."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from simulator.io.reading.formats.archives import File, check_size


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index is a column like any other. Rows count from 1."""
    frame = frame.reset_index(drop=not any(frame.index.names))
    return frame.set_axis(range(1, len(frame) + 1))


def read_parquet(file: File, content: bytes, limit: int) -> pd.DataFrame:
    metadata = pq.read_metadata(pa.BufferReader(content))
    sizes = [metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups)]
    check_size(file, sum(sizes), limit)
    return _numbered(pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable"))


def read_feather(file: File, content: bytes, limit: int) -> pd.DataFrame:
    # Feather's first version has neither compression nor batches.
    if not content.startswith(b"FEA1"):
        batches = pa.ipc.open_file(pa.BufferReader(content))
        size = 0
        for batch in range(batches.num_record_batches):
            size += batches.get_batch(batch).nbytes
            check_size(file, size, limit)
    return _numbered(pd.read_feather(io.BytesIO(content), dtype_backend="numpy_nullable"))
