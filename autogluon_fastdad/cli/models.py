"""A predictor's folder or any export, opened as something that answers rows."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.cli.answers import Model
from autogluon_fastdad.cli.predictors import PREDICTOR_FILE, from_predictor
from autogluon_fastdad.export.c.compiler import required_compiler
from autogluon_fastdad.export.c.library import Library
from autogluon_fastdad.export.metadata import columns_of
from autogluon_fastdad.export.reader import Reader
from autogluon_fastdad.export.rows.tables import Table
from autogluon_fastdad.export.wheel.loading import imported, is_ours
from autogluon_fastdad.tables.expected import columns_of_export, columns_of_older_wheel
from autogluon_fastdad.tables.reader import Columns, as_frame


@contextmanager
def opened_model(path: Path, name: str | None, n_threads: int, explains: bool) -> Iterator[Model]:
    if not path.exists():
        raise ValueError(f"There is no {path}")
    if (path / PREDICTOR_FILE).exists():
        yield from_predictor(path, name, explains)
        return
    if name is not None:
        raise ValueError("--model needs a predictor's folder, since an export holds one model")
    with _opened_export(_only_export(path) if path.is_dir() else path, n_threads) as model:
        if explains and model.explain is None:
            raise ValueError(f"--reasons needs a predictor's folder, or a wheel or C source that explains, not {path}")
        yield model


def _only_export(folder: Path) -> Path:
    exports = [file for file in folder.iterdir() if file.suffix in (".onnx", ".whl", ".c")]
    if len(exports) != 1:
        raise ValueError(f"{folder} must hold a predictor or one export, but it has {len(exports)} exports")
    return exports[0]


@contextmanager
def _opened_export(path: Path, n_threads: int) -> Iterator[Model]:
    if path.suffix.lower() == ".onnx":
        from autogluon_fastdad.export.onnx.runner import load_onnx

        yield _through_frames(load_onnx(path))
    elif path.suffix == ".whl":
        if not is_ours(path):  # importing runs a wheel's code
            raise ValueError(f"{path} is not a whole wheel from export_wheel")
        with imported(path) as module:
            if module.metadata["format_version"] < 3:
                yield replace(_through_frames(module), columns=columns_of_older_wheel(module.metadata))
            else:
                yield _from_wheel(module, n_threads)
    elif path.suffix == ".c":
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            yield _from_c(path, Path(scratch))
    else:
        raise ValueError(f"MODEL must be a predictor's folder, or a file that ends in .onnx, .whl or .c, not {path}")


def _from_wheel(module: Any, n_threads: int) -> Model:
    inner, width = module._model, len(module.metadata["outputs"])  # noqa: SLF001

    def answer(rows: Columns) -> tuple[np.ndarray, np.ndarray]:
        outputs, classes = inner.outputs_and_classes(rows, n_threads)
        return np.frombuffer(outputs, np.float32).reshape(-1, width), np.frombuffer(classes, np.int32)

    def explain(rows: Columns) -> np.ndarray:
        return np.frombuffer(inner.explained(rows, n_threads)[0]).reshape(-1, 1 + len(module.columns))

    return _described_by(module.metadata, answer, explain)


def _through_frames(export: Any) -> Model:
    def answer(rows: Columns) -> tuple[np.ndarray, np.ndarray | None]:
        frame = as_frame(rows)
        if export.classes is None:
            return np.asarray(export.predict(frame)).reshape(len(frame), -1), None
        return np.asarray(export.predict_proba(frame)), pd.Index(export.classes).get_indexer(export.predict(frame))

    return _described_by(export.metadata, answer, None)


def _from_c(path: Path, scratch: Path) -> Model:
    compiler, metadata = required_compiler("A C export"), json.loads(path.with_suffix(".json").read_bytes())
    files = {file.name: file.read_text(encoding="utf-8") for file in (path, path.with_suffix(".h"))}
    library, columns = Library(files, path.stem, compiler, scratch), columns_of(metadata)
    reader, reads_text = Reader(columns), metadata["format_version"] > 2

    def answer(rows: Columns) -> tuple[np.ndarray, np.ndarray]:
        table = Table(as_frame(rows), columns)
        outputs = library.predict_text(table, columns) if reads_text else library.predict(reader.pack(table))
        return outputs, library.class_indices(outputs)

    def explain(rows: Columns) -> np.ndarray:
        return library.explain_text(Table(as_frame(rows), columns), columns)

    return _described_by(metadata, answer, explain if reads_text else None)


def _described_by(metadata: dict[str, Any], answer: Callable[..., Any], explain: Callable[..., Any] | None) -> Model:
    columns = columns_of_export(columns_of(metadata))
    names = [column.name for column in columns]
    return Model(columns, metadata["classes"], metadata["quantile_levels"], answer, explain, names)
