"""Run an exported file."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np

from autogluon_fastdad.runtime.checks import check_installed

METADATA_KEY = "autogluon_fastdad"
FILE_FORMAT_VERSION = 1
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
    """Predicts for a pandas frame, or for one row given as a dict. Safe to share between threads.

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
        if self.metadata["format_version"] > FILE_FORMAT_VERSION:
            raise ValueError(
                f"This file has format version {self.metadata['format_version']}, and this release of "
                f"autogluon-fastdad reads up to version {FILE_FORMAT_VERSION}. Upgrade autogluon-fastdad."
            )
        self._inputs: dict[str, list[str]] = self.metadata["inputs"]
        self.columns = [name for names in self._inputs.values() for name in names]
        self.classes: list[Any] | None = self.metadata["classes"]

    def predict(self, rows: Any) -> Any:
        """For a frame, a Series, or for quantiles a frame. For a dict, one answer, or a dict of quantiles."""
        return self._answer("prediction", rows, self.metadata["quantile_levels"])

    def predict_proba(self, rows: Any) -> Any:
        """For a frame, a frame with a column for each class. For a dict, a dict from class to probability."""
        if self.classes is None:
            raise ValueError(f"A {self.metadata['problem_type']} model has no probabilities. Use predict.")
        return self._answer("probabilities", rows, self.classes)

    def _answer(self, output: str, rows: Any, keys: list[Any] | None) -> Any:
        if isinstance(rows, Mapping):
            [answer] = self._session.run([output], self._row_inputs(rows))[0].tolist()
            return answer if keys is None else dict(zip(keys, answer, strict=True))
        pandas = sys.modules.get("pandas")
        if pandas is None or not isinstance(rows, pandas.DataFrame):
            raise TypeError(f"rows must be a pandas DataFrame, or a dict for one row, not {type(rows).__name__}")
        answers = self._run(output, self._frame_inputs(rows), len(rows))
        if keys is None:
            return pandas.Series(answers, index=rows.index, name=self.metadata["label"])
        return pandas.DataFrame(answers, index=rows.index, columns=keys)

    def _run(self, output: str, inputs: dict[str, np.ndarray], n_rows: int) -> np.ndarray:
        if n_rows == 0:  # not every operator takes an empty batch, so learn the shape from a blank row
            return self._session.run([output], self._row_inputs(dict.fromkeys(self.columns)))[0][:0]
        runs = [
            self._session.run([output], {name: cells[start : start + ROWS_PER_RUN] for name, cells in inputs.items()})[
                0
            ]
            for start in range(0, n_rows, ROWS_PER_RUN)
        ]
        return np.concatenate(runs)

    def _row_inputs(self, row: Mapping[Any, Any]) -> dict[str, np.ndarray]:
        try:
            cells = {name: [row[column] for column in columns] for name, columns in self._inputs.items()}
        except KeyError:
            row = {str(key): value for key, value in row.items()}
            self._check_columns(list(row))
            return self._row_inputs(row)
        return {name: _convert(name, values, self._inputs[name])[None] for name, values in cells.items()}

    def _frame_inputs(self, frame: Any) -> dict[str, np.ndarray]:
        names = [str(name) for name in frame.columns]
        self._check_columns(names)
        by_name = {name: column for name, (_, column) in zip(names, frame.items(), strict=True)}
        return {
            name: np.column_stack([_convert_column(name, by_name[column], column) for column in columns])
            for name, columns in self._inputs.items()
        }

    def _check_columns(self, names: list[str]) -> None:
        given = set(names)
        if missing := [column for column in self.columns if column not in given]:
            raise ValueError(f"The model needs the missing columns {missing}")
        if len(given) < len(names) and (repeated := [column for column in self.columns if names.count(column) > 1]):
            raise ValueError(f"The columns {repeated} are there more than once")


def import_onnxruntime() -> Any:
    """Import ONNX Runtime with its telemetry off, unless the user has set ``ORT_DISABLE_TELEMETRY``."""
    is_off = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1") == "1"
    was_imported = "onnxruntime" in sys.modules
    check_installed("onnxruntime", needed_by="An ONNX file", extra="onnx")
    import onnxruntime

    if is_off and was_imported:  # too late for the variable, which is read on import
        onnxruntime.disable_telemetry_events()
    return onnxruntime


def _convert_column(input_name: str, column: Any, name: str) -> np.ndarray:
    if input_name == "numbers" and column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    if input_name == "datetimes" and column.dtype.kind == "M":
        return column.to_numpy(dtype="datetime64[ns]").view(np.int64)
    # Convert each distinct value once. A missing value's code, -1, picks the last.
    try:
        codes, distinct = column.factorize()
    except TypeError as error:
        raise ValueError(f"Column {name!r} must hold single values: {error}") from error
    return _convert(input_name, [*distinct, None], [name] * (len(distinct) + 1))[codes]


def _convert(input_name: str, values: list[Any], columns: list[str]) -> np.ndarray:
    convert, dtype, wanted = CONVERSIONS[input_name]
    converted = []
    for value, column in zip(values, columns, strict=True):
        try:
            converted.append(convert(value))
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"Column {column!r} must hold {wanted}, not {value!r}") from error
    return np.array(converted, dtype=dtype)


def _is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ == "NAType":
        return True
    if isinstance(value, (list, tuple, set, dict, np.ndarray)):
        raise TypeError("not a single value")
    return bool(value != value)


def _number(value: Any) -> float:
    if type(value) is float or type(value) is int:
        return float(value)
    return np.nan if _is_missing(value) or value == "" else float(value)


def as_string(value: Any) -> str:
    if type(value) is str:
        return value
    if _is_missing(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _nanoseconds(value: Any) -> int:
    if _is_missing(value) or (isinstance(value, str) and not value):
        return int(np.iinfo(np.int64).min)
    if isinstance(value, str):
        value = _parsed(value)
    if hasattr(value, "to_datetime64"):
        value = value.to_datetime64()
    elif isinstance(value, datetime) and value.tzinfo is not None:
        value = value.astimezone(timezone.utc).replace(tzinfo=None)
    elif isinstance(value, (int, float, np.number)):
        raise TypeError("a bare number has no unit")
    moment = np.datetime64(value)
    if not np.datetime64("1678") <= moment.astype("datetime64[Y]") < np.datetime64("2262"):
        raise OverflowError("outside the range of nanosecond timestamps")
    return int(moment.astype("datetime64[ns]").astype(np.int64))


def _parsed(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        import pandas

        # Other spellings must be read as AutoGluon read them in training.
        return pandas.to_datetime(text, utc=True, format="mixed")


CONVERSIONS: dict[str, tuple[Any, Any, str]] = {
    "numbers": (_number, np.float64, "numbers"),
    "strings": (as_string, object, "single values"),
    "datetimes": (_nanoseconds, np.int64, "dates from 1678 to 2261"),
}
