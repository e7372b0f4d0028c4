"""The table that ``predict`` writes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from autogluon_fastdad.files.expected import Expected
from autogluon_fastdad.files.reader import Columns, Kept
from autogluon_fastdad.runtime.progress import progress_bar, showing_progress

OWN_NAMES = re.compile(r"prediction|(reason|contribution)_\d+")
EXPLAINED_ROWS = 2000


@dataclass(frozen=True)
class Asked:
    """What the table has beside the answers."""

    kept: Sequence[str] = ()
    coverage: float | None = None
    unusual: bool = False
    n_reasons: int = 0


@dataclass(frozen=True)
class Model:
    columns: Sequence[Expected]
    classes: Sequence[Any] | None
    quantile_levels: Sequence[float] | None
    answer: Callable[[Columns], tuple[np.ndarray, np.ndarray | None]]
    """Gives a matrix of outputs, and the position of each row's class."""
    explain: Callable[[Columns], np.ndarray] | None = None
    """Gives each row's base, and then a contribution for each of ``read_columns``."""
    read_columns: Sequence[str] = ()
    interval: Callable[[Columns, np.ndarray], np.ndarray] | None = None
    """Gives each row's two bounds, from the rows and their predictions."""
    unusual: Callable[[Columns], np.ndarray] | None = None
    """Gives each row's flag for each of ``read_columns``."""


def answers(model: Model, chunks: Iterable[Columns], asked: Asked) -> Iterator[pa.Table]:
    """The kept columns of the input come first. With no rows, there is one empty table."""
    keys, is_empty = model.classes or model.quantile_levels or [], True
    further = ["low", "high"] * (asked.coverage is not None) + ["unusual"] * asked.unusual
    further += [f"{part}_{rank}" for rank in range(1, asked.n_reasons + 1) for part in ("reason", "contribution")]
    names = [f"{key} (class)" if OWN_NAMES.fullmatch(str(key)) or key in further else str(key) for key in keys]
    headers = [*asked.kept, "prediction", *names, *further]
    if taken := [name for name in asked.kept if headers.count(name) > 1]:
        raise ValueError(f"--keep cannot copy {taken}, since the answers have such a column. Rename it in the file.")
    classes = pa.array(_as_one_type(model.classes or []))
    with showing_progress(True), progress_bar("Answering", total=None, unit="rows") as bar:
        for rows in _in_parts(chunks) if asked.n_reasons else chunks:
            copies = [rows.pop(Kept(name)) for name in asked.kept]
            outputs, chosen = model.answer(rows)
            if model.classes is None:
                prediction = outputs[:, np.abs(np.array(keys or [0]) - 0.5).argmin()]
            else:
                prediction = pa.DictionaryArray.from_arrays(chosen, classes)
            columns = [prediction, *outputs.T[: len(keys)], *_further_columns(model, rows, outputs, asked)]
            yield pa.table([*copies, *columns], names=headers)
            bar.update(len(outputs))
            is_empty = False
    if is_empty:
        yield pa.table(dict.fromkeys(headers, pa.array([], pa.float32())))


def _further_columns(model: Model, rows: Columns, outputs: np.ndarray, asked: Asked) -> Iterator[Any]:
    if asked.coverage is not None:
        assert model.interval is not None
        yield from model.interval(rows, outputs[:, 0]).T
    if asked.unusual:
        assert model.unusual is not None
        flags, names = model.unusual(rows).astype(bool), np.full(len(outputs), None)
        for row in np.flatnonzero(flags.any(axis=1)):
            names[row] = "; ".join(compress(model.read_columns, flags[row]))
        yield pa.array(names, pa.string())
    if asked.n_reasons:
        yield from _reasons(model, rows, asked.n_reasons)


def _as_one_type(classes: Sequence[Any]) -> list[Any]:
    plain = [one.item() if isinstance(one, np.generic) else one for one in classes]
    return plain if all(isinstance(one, (int, float)) for one in plain) else list(map(_as_text, plain))


def _as_text(label: Any) -> str:
    return label.decode() if isinstance(label, bytes) else str(label)


def _in_parts(chunks: Iterable[Columns]) -> Iterator[Columns]:
    for rows in chunks:
        for start in range(0, len(next(iter(rows.values()))), EXPLAINED_ROWS):
            yield {name: cells[start : start + EXPLAINED_ROWS] for name, cells in rows.items()}


def _reasons(model: Model, rows: Columns, n_reasons: int) -> Iterator[Any]:
    """A column that moved nothing is no reason, and leaves its cell empty."""
    assert model.explain is not None
    values = model.explain(rows)[:, 1:]
    for columns in np.argsort(-np.abs(values), axis=1, kind="stable").T[:n_reasons]:
        found = values[np.arange(len(values)), columns]
        yield pa.DictionaryArray.from_arrays(pa.array(columns, mask=found == 0), pa.array(model.read_columns))
        yield found.astype(np.float32)
