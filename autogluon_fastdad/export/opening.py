"""Any export's file, opened as something that answers rows."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.export.c.compiler import required_compiler
from autogluon_fastdad.export.c.library import Library
from autogluon_fastdad.export.expected import columns_of_export, columns_of_older_wheel
from autogluon_fastdad.export.form.reader import Reader
from autogluon_fastdad.export.js.archive import description_in, files_in
from autogluon_fastdad.export.js.node import OLDEST_NODE, OUTPUTS, find_node, outputs_in_node
from autogluon_fastdad.export.metadata import columns_of
from autogluon_fastdad.export.wheel.loading import check_importable, imported
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.tables.expected import Expected
from autogluon_fastdad.tables.reader import as_frame

SUFFIXES = (".whl", ".onnx", ".c", ".tgz")
WITH_CLASSES = f"{OUTPUTS}.map((one, at) => [...one, model.classes?.indexOf(model.predict(rows[at])) ?? -1])"
EXPLANATIONS = (
    "rows.map((row) => model.explain(row)).map((one) => [one.base, ...model.columns.map((name) => one.values[name])])"
)


@dataclass(frozen=True)
class Export:
    """Its functions take a frame, or a chunk of a file."""

    path: Path
    metadata: dict[str, Any]
    answer: Callable[[Any], tuple[np.ndarray, np.ndarray | None]]
    """Gives a matrix of outputs, and the position of each row's class."""
    explain: Callable[[Any], np.ndarray] | None = None
    """Gives each row's base, and then a contribution for each column."""
    module: Any = None
    """A wheel's."""

    @property
    def columns(self) -> list[Expected]:
        if self.module is not None and self.metadata["format_version"] < 3:
            return columns_of_older_wheel(self.metadata)
        return columns_of_export(columns_of(self.metadata))


@contextmanager
def opened_export(path: Path, n_threads: int = 1) -> Iterator[Export]:
    """``path`` can also be a folder that holds one."""
    if path.is_dir():
        if len(found := [file for file in path.iterdir() if file.suffix.lower() in SUFFIXES]) != 1:
            raise ValueError(f"{path} must hold one export, but it has {len(found)}")
        [path] = found
    if (suffix := path.suffix.lower()) == ".onnx":
        from autogluon_fastdad.export.onnx.runner import load_onnx

        loaded = load_onnx(path)
        yield Export(path, loaded.metadata, partial(_through_frames, loaded))
    elif suffix == ".whl":
        check_importable(path)
        with imported(path) as module:
            yield _from_wheel(path, module, n_threads)
    elif suffix in SUFFIXES:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            yield (_from_c if suffix == ".c" else _from_tarball)(path, Path(scratch))
    else:
        raise ValueError(f"An export's name must end in .whl, .onnx, .c or .tgz, but this is {path}")


def _frame(rows: Any) -> pd.DataFrame:
    return rows if isinstance(rows, pd.DataFrame) else as_frame(rows)


def _through_frames(model: Any, rows: Any) -> tuple[np.ndarray, np.ndarray | None]:
    frame = _frame(rows)
    if model.classes is None:
        return np.asarray(model.predict(frame)).reshape(len(frame), -1), None
    return np.asarray(model.predict_proba(frame)), pd.Index(model.classes).get_indexer(model.predict(frame))


def _from_wheel(path: Path, module: Any, n_threads: int) -> Export:
    if module.metadata["format_version"] < 3:
        return Export(path, module.metadata, partial(_through_frames, module), module=module)
    inner, width = module._model, len(module.metadata["outputs"])  # noqa: SLF001

    def answer(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        outputs, classes = inner.outputs_and_classes(rows, n_threads)
        return np.frombuffer(outputs, np.float32).reshape(-1, width), np.frombuffer(classes, np.int32)

    def explain(rows: Any) -> np.ndarray:
        return np.frombuffer(inner.explained(rows, n_threads)[0]).reshape(-1, 1 + len(module.columns))

    return Export(path, module.metadata, answer, explain, module)


def _from_c(path: Path, scratch: Path) -> Export:
    compiler, metadata = required_compiler("A C export"), json.loads(path.with_suffix(".json").read_bytes())
    files = {file.name: file.read_text(encoding="utf-8") for file in (path, path.with_suffix(".h"))}
    library, columns = Library(files, path.stem, compiler, scratch), columns_of(metadata)
    reader, reads_text = Reader(columns), metadata["format_version"] > 2

    def answer(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        table = Table(_frame(rows), columns)
        outputs = library.predict_text(table, columns) if reads_text else library.predict(reader.pack(table))
        return outputs, library.class_indices(outputs)

    def explain(rows: Any) -> np.ndarray:
        return library.explain_text(Table(_frame(rows), columns), columns)

    return Export(path, metadata, answer, explain if reads_text else None)


def _from_tarball(path: Path, scratch: Path) -> Export:
    if (node := find_node()) is None:
        raise ValueError(f"Opening {path} needs Node {OLDEST_NODE} or later")
    if (files := files_in(path)) is None:  # opening it runs its code
        raise ValueError(f"{path} is not a whole package from export_js")
    for file, content in files.items():
        (scratch / file).write_bytes(content)
    metadata = description_in(files)
    run = partial(outputs_in_node, node, scratch, columns_of(metadata))

    def answer(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        found = run(_frame(rows), WITH_CLASSES)
        return found[:, :-1].astype(np.float32), found[:, -1].astype(np.int32)

    return Export(path, metadata, answer, lambda rows: run(_frame(rows), EXPLANATIONS))
