"""Parquet and Feather. Both compress their columns, so the size limit is checked here."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from simulator.readers.formats.archives import File, check_size


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index is a column like any other. Rows count from 1."""
    frame = frame.reset_index(drop=not any(frame.index.names))
    return frame.set_axis(range(1, len(frame) + 1))


def _checked_parquet(file: File, content: bytes, limit: int) -> pq.ParquetFile:
    parquet = pq.ParquetFile(pa.BufferReader(content))
    sizes = [parquet.metadata.row_group(group).total_byte_size for group in range(parquet.num_row_groups)]
    check_size(file, sum(sizes), limit)
    return parquet


def parquet_table(file: File, content: bytes, limit: int) -> pa.Table:
    return _checked_parquet(file, content, limit).read(use_threads=False)


def read_parquet(file: File, content: bytes, limit: int) -> pd.DataFrame:
    schema = _checked_parquet(file, content, limit).schema_arrow
    # As categories, a text that recurs is held once.
    texts = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
    return _numbered(pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable", read_dictionary=texts))


def read_feather(file: File, content: bytes, limit: int) -> pd.DataFrame:
    # Feather's first version has neither compression nor batches.
    if not content.startswith(b"FEA1"):
        batches = pa.ipc.open_file(pa.BufferReader(content))
        size = 0
        for batch in range(batches.num_record_batches):
            size += batches.get_batch(batch).nbytes
            check_size(file, size, limit)
    return _numbered(pd.read_feather(io.BytesIO(content), dtype_backend="numpy_nullable"))
