"""A Parquet file, or a folder of its parts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from autogluon_fastdad.files.source import CELLS_PER_CHUNK, CODE_WITH_LEADING_ZERO, Chunk, Source

BYTES_PER_CHUNK = 2**24


def open_parquet(path: Path) -> Source:
    with _named(path):
        if path.is_dir():
            return _open_folder(path)
        file = pq.ParquetFile(path)
        batches = file.iter_batches(_rows_per_chunk(file.metadata))
        return Source(str(path), file.schema_arrow.names, _chunks(path, batches), is_text=False)


def _open_folder(path: Path) -> Source:
    found = ds.dataset(path, format="parquet", partitioning=ds.HivePartitioning.discover())
    if not found.files:
        raise ValueError(f"There is no Parquet file in {path}")
    keys = _partition_keys(path, found.schema)
    footers = {file: pq.read_metadata(file) for file in found.files}
    filled = {file: footer for file, footer in footers.items() if footer.num_rows} or footers
    schemas = {file: footer.schema.to_arrow_schema() for file, footer in filled.items()}
    stored = dict.fromkeys(name for schema in schemas.values() for name in schema.names if name not in keys.names)
    fields, faults = [], {}
    for at, name in enumerate(stored):
        try:
            fields.append(_common_field(name, schemas))
        except ValueError as error:
            faults[at] = str(error)
    parts = ds.dataset(
        list(filled),
        pa.schema([*fields, *keys]),
        format="parquet",
        partitioning=ds.HivePartitioning(keys),
        partition_base_dir=str(path),
    )
    names, sound = [*stored, *keys.names], set(parts.schema.names)
    batches = parts.to_batches(
        columns={name: ds.field(name) if name in sound else ds.scalar(pa.scalar(None)) for name in names},
        batch_size=min(map(_rows_per_chunk, filled.values())),
        batch_readahead=1,
        fragment_readahead=1,
    )
    return Source(str(path), names, _chunks(path, batches), is_text=False, faults=faults)


def _partition_keys(path: Path, inferred: pa.Schema) -> pa.Schema:
    """The columns that the folders' names hold. Arrow would take the code in ``zip=01067`` for a number."""
    pairs = [folder.name.split("=", 1) for folder in path.rglob("*=*") if folder.is_dir()]
    codes = {key for key, value in pairs if re.fullmatch(CODE_WITH_LEADING_ZERO, value)}
    keys = [key for key in inferred if key.name in dict(pairs)]
    return pa.schema([key.with_type(pa.string()) if key.name in codes else key for key in keys])


def _common_field(name: str, schemas: dict[str, pa.Schema]) -> pa.Field:
    """Its type holds the column's values in every part."""
    stored = [schema.field(name).type for schema in schemas.values() if name in schema.names]
    if len(stored) == len(schemas) and len(set(stored)) == 1:
        return pa.field(name, stored[0])
    common = pa.field(name, pa.null())
    for file, schema in schemas.items():
        if name not in schema.names:
            raise ValueError(f"{file} lacks the column {name!r}, which other parts have")
        own = schema.field(name).type
        own = own.value_type if pa.types.is_dictionary(own) else own
        try:
            [common] = pa.unify_schemas([pa.schema([common]), pa.schema({name: own})], promote_options="permissive")
        except pa.ArrowException:
            raise ValueError(f"{file} holds {name!r} as {own}, but earlier parts hold it as {common.type}") from None
    return common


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
