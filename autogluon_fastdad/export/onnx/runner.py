"""Run an exported file."""

from __future__ import annotations

import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from autogluon_fastdad.export.form.spec import NgramCount, TextStatistic, Vocabulary
from autogluon_fastdad.export.form.text import TextFeatures
from autogluon_fastdad.export.metadata import columns_of
from autogluon_fastdad.rows.tables import Table, is_one_row, pick
from autogluon_fastdad.runtime.checks import check_installed
from autogluon_fastdad.values.reader import Packed, Reader

METADATA_KEY = "autogluon_fastdad"
TEXT_INPUT = "text_features"
ROWS_PER_RUN = 512
"""Larger batches are cut up, which keeps their intermediate arrays in the CPU's cache."""


def load_onnx(path: str | Path, *, n_threads: int = 1) -> OnnxPredictor:
    """Open a file that ``export_onnx`` wrote.

    Parameters
    ----------
    path : path
        A file from ``export_onnx``.
    n_threads : int
        The threads that one call may use.

    Examples
    --------
    >>> model = load_onnx(export_onnx(predictor, "student.onnx", model=students[0]))
    >>> sorted(model.predict_proba(test.iloc[0].to_dict()))
    ['no', 'yes']
    """
    return OnnxPredictor(Path(path).read_bytes(), n_threads=n_threads)


class OnnxPredictor:
    """Predicts for one row given as a dict, for a list of dicts, or for a table of named columns.

    It is safe to share between threads, and it can be pickled.

    Attributes
    ----------
    columns : list of str
        The columns that a row must have. Others are ignored.
    classes : list or None
        The classes, in the order of the probabilities.
    metadata : dict
        All that the file says of itself.
    """

    def __init__(self, content: bytes, *, n_threads: int = 1) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = n_threads
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's exceptions share no base class
            raise ValueError(f"This is not a whole ONNX file that ONNX Runtime can run: {error}") from error
        described = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if described is None:
            raise ValueError("This ONNX file was not written by export_onnx: it does not describe its columns")
        self.metadata: dict[str, Any] = json.loads(described)
        self._content, self._n_threads = content, n_threads
        self._columns = columns_of(self.metadata)
        self._reader = Reader(self._columns)
        self._text = _text_features(self.metadata)
        self.columns = [column.name for column in self._columns]
        self.classes: list[Any] | None = self.metadata["classes"]

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(OnnxPredictor, n_threads=self._n_threads), (self._content,)

    def predict(self, rows: Any) -> Any:
        """For a frame, a Series, or for quantiles a frame. For a dict, one answer, or a dict of quantiles."""
        return self._answer("prediction", rows, self.metadata["quantile_levels"])

    def predict_proba(self, rows: Any) -> Any:
        """For a frame, a frame with a column for each class. For a dict, a dict from class to probability."""
        if self.classes is None:
            raise ValueError(f"A {self.metadata['problem_type']} model has no probabilities. Use predict.")
        return self._answer("probabilities", rows, self.classes)

    def _answer(self, output: str, rows: Any, keys: list[Any] | None) -> Any:
        if is_one_row(rows, self.columns):
            [answer] = self._run(output, self._reader.pack_row(pick(rows, self.columns))).tolist()
            return answer if keys is None else dict(zip(keys, answer, strict=True))
        table = Table(rows, self._columns)
        packed = self._reader.pack(table)
        runs = [
            self._run(output, {name: cells[start : start + ROWS_PER_RUN] for name, cells in packed.items()})
            for start in range(0, table.n_rows, ROWS_PER_RUN)
        ]
        answers, label = np.concatenate(runs) if runs else np.empty(0, np.float32), self.metadata["label"]
        if self.classes is None or keys is not None:
            return table.values(answers.tobytes(), keys, label)
        index_of = {name: index for index, name in enumerate(self.classes)}
        return table.labels(
            np.array([index_of[name] for name in answers.tolist()], np.int32).tobytes(), self.classes, label
        )

    def _run(self, output: str, packed: Packed) -> np.ndarray:
        inputs = {name: packed[name] for name in self.metadata["inputs"]}
        if self._text is not None:
            inputs[TEXT_INPUT] = self._text(packed["strings"])
        return self._session.run([output], inputs)[0]


def _text_features(metadata: dict[str, Any]) -> TextFeatures | None:
    if TEXT_INPUT not in metadata:
        return None
    features = [NgramCount(**found) if "ngram" in found else TextStatistic(**found) for found in metadata[TEXT_INPUT]]
    return TextFeatures(features, [Vocabulary(**found) for found in metadata["vocabularies"]])


def import_onnxruntime() -> Any:
    """Import ONNX Runtime with its telemetry off, unless the user has set ``ORT_DISABLE_TELEMETRY``."""
    is_off = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1") == "1"
    was_imported = "onnxruntime" in sys.modules
    check_installed("onnxruntime", needed_by="An ONNX file", extra="onnx")
    import onnxruntime

    if is_off and was_imported:  # too late for the variable, which is read on import
        onnxruntime.disable_telemetry_events()
    return onnxruntime
