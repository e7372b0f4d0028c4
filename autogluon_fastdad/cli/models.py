"""A predictor's folder or any export, opened as something that answers rows."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.export.c.compiler import any_compiler
from autogluon_fastdad.export.c.library import Library
from autogluon_fastdad.export.frontends.columns import readings_of
from autogluon_fastdad.export.frontends.meanings import Meanings
from autogluon_fastdad.export.frontends.training import training_summary
from autogluon_fastdad.export.metadata import columns_of
from autogluon_fastdad.export.onnx.runner import load_onnx
from autogluon_fastdad.export.reader import Reader
from autogluon_fastdad.export.rows.tables import Table
from autogluon_fastdad.export.spec import NotExportable
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.export.wheel.releases import is_ours
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.transform import UnreadableTransform
from autogluon_fastdad.tables.expected import Expected, columns_of_export, columns_of_older_wheel, columns_of_predictor

PREDICTION = "prediction"
Answer = tuple[Any, Any]
"""The predictions, and a matrix of probabilities or quantiles. Quantiles come alone, and so do plain values."""


@dataclass(frozen=True)
class Model:
    columns: Sequence[Expected]
    keys: Sequence[Any]
    """The classes or the quantile levels, if there are any."""
    answer: Callable[[pd.DataFrame], Answer]

    def answers(self, chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        names = [f"{key} (class)" if key == PREDICTION else str(key) for key in self.keys]
        frame = None
        for rows in chunks:
            predictions, matrix = self.answer(rows)
            frame = pd.DataFrame(np.empty((len(rows), 0)) if matrix is None else np.asarray(matrix), columns=names)
            if predictions is None:
                predictions = frame.iloc[:, int(np.abs(np.array(self.keys) - 0.5).argmin())]
            frame.insert(0, PREDICTION, np.asarray(predictions))
            yield frame
        if frame is None:
            yield pd.DataFrame(columns=[PREDICTION, *names])


def load_predictor(folder: Path) -> Host:
    if not (folder / TabularPredictor.predictor_file_name).is_file():
        raise ValueError(f"{folder} is not a predictor's folder: it has no {TabularPredictor.predictor_file_name}")
    try:
        return Host(TabularPredictor.load(str(folder), verbosity=1))
    except Exception as error:  # unpickling a damaged file can raise anything
        raise ValueError(f"Cannot load the predictor in {folder}: {error}") from error


def default_model(host: Host, name: str | None) -> str:
    """The first student, or before any distillation the best model."""
    if name is None:
        return host.models.default_model()
    if name not in host.models.usable():
        raise ValueError(f"--model must be one of {host.models.usable()}, not {name!r}")
    return name


@contextmanager
def opened_model(path: Path, name: str | None) -> Iterator[Model]:
    if not path.exists():
        raise ValueError(f"There is no {path}")
    if (path / TabularPredictor.predictor_file_name).exists():
        host = load_predictor(path)
        yield _from_predictor(host, default_model(host, name))
        return
    if path.is_dir():
        exports = [file for file in path.iterdir() if file.suffix in (".onnx", ".whl", ".c")]
        if len(exports) != 1:
            raise ValueError(f"{path} must hold a predictor or one export, but it has {len(exports)} exports")
        [path] = exports
    if name is not None:
        raise ValueError("--model needs a predictor's folder, since an export holds one model")
    if path.suffix.lower() == ".onnx":
        yield _from_export(load_onnx(path))
    elif path.suffix == ".whl":
        if not is_ours(path):  # importing runs a wheel's code
            raise ValueError(f"{path} is not a whole wheel from export_wheel")
        with imported(path) as module:
            model, is_older = _from_export(module), module.metadata["format_version"] < 3
            yield replace(model, columns=columns_of_older_wheel(module.metadata)) if is_older else model
    elif path.suffix == ".c":
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            yield _from_c(path, Path(scratch))
    else:
        raise ValueError(f"MODEL must be a predictor's folder, or a file that ends in .onnx, .whl or .c, not {path}")


def _from_predictor(host: Host, name: str) -> Model:
    predictor = host.predictor
    predictor.persist([name])
    columns, meanings = columns_of_predictor(host), Meanings([])
    with suppress(UnreadableTransform, NotExportable):  # a custom feature generator gets the values as they are
        summary = training_summary(host, host.models.distillation_records().get(name), None)
        readings = readings_of(host.raw_columns(), summary, year=0)
        read = {one.name: one for one in columns_of_export([one.column for one in readings])}
        columns = [replace(read.get(str(one.name), one), name=one.name) for one in columns]
        meanings = Meanings(readings)

    def answer(rows: pd.DataFrame) -> Answer:
        features = meanings.features(predictor, rows)
        if not host.classifies:
            found = predictor.predict(features, model=name, transform_features=False)
            return (found, None) if found.ndim == 1 else (None, found)
        probabilities = predictor.predict_proba(features, model=name, transform_features=False)
        return predictor.predict_from_proba(probabilities), probabilities[predictor.class_labels]

    keys = predictor.quantile_levels if host.problem_type == "quantile" else predictor.class_labels
    return Model(columns, [] if keys is None else list(keys), answer)


def _from_export(export: Any) -> Model:
    def answer(rows: pd.DataFrame) -> Answer:
        if export.classes is not None:
            return export.predict(rows), export.predict_proba(rows)
        found = export.predict(rows)
        return (found, None) if found.ndim == 1 else (None, found)

    return _described_by(export.metadata, answer)


def _from_c(path: Path, scratch: Path) -> Model:
    if (compiler := any_compiler()) is None:
        raise ValueError("Running a C export needs a C compiler. The compile extra brings one.")
    metadata = json.loads(path.with_suffix(".json").read_bytes())
    files = {file.name: file.read_text(encoding="utf-8") for file in (path, path.with_suffix(".h"))}
    library = Library(files, path.stem, compiler, scratch)
    columns = columns_of(metadata)
    reader = Reader(columns)

    def answer(rows: pd.DataFrame) -> Answer:
        table, reads_text = Table(rows, columns), metadata["format_version"] > 2
        outputs = library.predict_text(table, columns) if reads_text else library.predict(reader.pack(table))
        if metadata["classes"] is not None:
            return pd.Series(metadata["classes"]).take(library.class_indices(outputs)), outputs
        return (None, outputs) if metadata["quantile_levels"] else (outputs[:, 0], None)

    return _described_by(metadata, answer)


def _described_by(metadata: dict[str, Any], answer: Callable[[pd.DataFrame], Answer]) -> Model:
    return Model(
        columns_of_export(columns_of(metadata)), metadata["classes"] or metadata["quantile_levels"] or [], answer
    )
