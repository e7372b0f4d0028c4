"""A Parquet file, or a folder of its parts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from autogluon_fastdad.tables.source import CELLS_PER_CHUNK, Chunk, Source

BYTES_PER_CHUNK = 2**24


def open_parquet(path: Path) -> Source:
    with _named(path):
        if path.is_dir():
            from pyarrow.dataset import dataset

            parts = dataset(path, format="parquet", partitioning="hive")
            if not parts.files:
                raise ValueError(f"There is no Parquet file in {path}")
            names, size = parts.schema.names, min(_rows_per_chunk(pq.read_metadata(file)) for file in parts.files)
            batches = parts.to_batches(batch_size=size, batch_readahead=1, fragment_readahead=1)
        else:
            file = pq.ParquetFile(path)
            names, batches = file.schema_arrow.names, file.iter_batches(_rows_per_chunk(file.metadata))
    return Source(str(path), names, _chunks(path, batches), is_text=False)


def _rows_per_chunk(metadata: pq.FileMetaData) -> int:
    n_bytes = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    by_bytes = BYTES_PER_CHUNK * metadata.num_rows // n_bytes if n_bytes and metadata.num_rows else CELLS_PER_CHUNK
    return max(min(CELLS_PER_CHUNK // max(metadata.num_columns, 1), by_bytes), 1)


def _chunks(path: Path, batches: Iterable[pa.RecordBatch]) -> Iterator[Chunk]:
    first = 1
    with _named(path):
        for batch in batches:
            yield Chunk(batch.columns, np.arange(first, first + len(batch)))
            first += len(batch)


@contextmanager
def _named(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"Cannot read {path} as Parquet: {error}") from error
