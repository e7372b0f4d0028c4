"""A file's headers and its rows, in chunks. The cells of a CSV file or a workbook stay text here."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from autogluon_fastdad.files.expected import as_it_looks

STANDARD_STREAM = "-"
PARQUET_SUFFIXES = (".parquet", ".pq")
CODE_WITH_LEADING_ZERO = r"0\d+"
MAX_TITLE_ROWS = 50
CELLS_PER_CHUNK = 500_000


@dataclass(frozen=True)
class Chunk:
    columns: list[pa.Array]
    """An empty cell is null."""
    rows: np.ndarray
    """Each row's number in the file, without blank lines."""
    is_stored_number: np.ndarray | None = None
    """For each cell of a workbook, whether it was saved as a number. The others are spelt as someone typed them."""

    def __len__(self) -> int:
        return len(self.rows)

    def part(self, which: slice | np.ndarray) -> Chunk:
        """By a range or a mask."""
        columns = [column[which] if isinstance(which, slice) else column.filter(which) for column in self.columns]
        stored = self.is_stored_number
        return Chunk(columns, self.rows[which], None if stored is None else stored[which])

    @classmethod
    def join(cls, chunks: Sequence[Chunk]) -> Chunk:
        columns = [pa.concat_arrays(parts) for parts in zip(*(chunk.columns for chunk in chunks), strict=True)]
        stored = [chunk.is_stored_number for chunk in chunks if chunk.is_stored_number is not None]
        return cls(
            columns, np.concatenate([chunk.rows for chunk in chunks]), np.concatenate(stored) if stored else None
        )


@dataclass(frozen=True)
class Source:
    name: str
    headers: list[str]
    chunks: Iterator[Chunk]
    is_text: bool
    separator: str | None = None
    """A CSV file's."""
    faults: Mapping[int, str] = field(default_factory=dict)
    """From a column's position to why it cannot be read. That is an error only if the column is needed."""

    def place(self, row: int) -> str:
        return f"{self.name}, row {row}"


def likeness(cells: Sequence[str], names: Sequence[object]) -> tuple[int, int]:
    """Of a row to the header that has these names. The likeliest row is the header, and any above it are a title."""
    found = {as_it_looks(cell).casefold() for cell in cells} - {""}
    n_found = len(found & {as_it_looks(str(name)).casefold() for name in names})
    return n_found, len(found) if n_found else 0


def with_unnamed(cells: Sequence[str]) -> list[str]:
    return [cell if cell.strip() else f"Unnamed: {at}" for at, cell in enumerate(cells)]
