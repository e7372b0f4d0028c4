"""Serve an exported ONNX file with onnxruntime and numpy alone: rows in as JSON lines, answers out.

python serve.py model.onnx < rows.jsonl

Dates must be in ISO 8601. A row that cannot be read gets an error in place of its answer. A wheel from export_wheel
reads more spellings, and free text too.
"""

from __future__ import annotations

import json
import os
import sys
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when onnxruntime is imported

import numpy as np
import onnxruntime

DTYPES = {"numbers": np.float64, "strings": object, "datetimes": np.int64}
NANOSECONDS_IN = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
NOT_A_TIME = -(2**63)
NO_LEVEL = {"numbers": sys.float_info.max, "strings": "\x01", "datetimes": NOT_A_TIME + 1}


def zone_of(name: str | None) -> tzinfo | None:
    if name is None:
        return timezone.utc
    return datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else ZoneInfo(name)


def ticks(text: str, column: dict[str, Any]) -> int:
    may_be_placeholder = column.get("unreadable_is_missing")
    if may_be_placeholder and not any(digit in text for digit in "123456789"):
        return NOT_A_TIME
    moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    moment = moment if moment.tzinfo else moment.replace(tzinfo=zone_of(column.get("zone")))
    count = (moment - EPOCH) // timedelta(microseconds=1) * 1000 // NANOSECONDS_IN[column.get("unit", "ns")]
    if abs(count) >= 2**63 and not may_be_placeholder:
        raise ValueError("it is out of range")
    return count if abs(count) < 2**63 else NOT_A_TIME


def pack(cell: Any, input_name: str, column: dict[str, Any]) -> Any:
    """JSON's null is a missing value. In a category, a number never equals text."""
    if isinstance(cell, (list, dict)):
        raise TypeError("it is not a single value")
    is_category, is_text = column.get("kind") == "category", isinstance(cell, str)
    if input_name == "strings":
        if cell is None:
            return column.get("missing_text", "")
        if not is_category:
            return str(cell)
        text = cell if is_text else str(int(cell) if cell == int(cell) else cell)
        return NO_LEVEL[input_name] if is_text == (text in column["non_text_levels"]) else text
    if cell in (None, ""):
        return np.nan if input_name == "numbers" else NOT_A_TIME
    if is_category and is_text:
        return NO_LEVEL[input_name]
    return float(cell) if input_name == "numbers" else ticks(cell, column)


def inputs_of(row: dict[str, Any], metadata: dict[str, Any]) -> dict[str, np.ndarray]:
    columns, inputs = {column["name"]: column for column in metadata.get("columns", [])}, {}
    for input_name, names in metadata["inputs"].items():
        cells = []
        for name in names:
            if name not in row:
                raise ValueError(f"The row lacks the column {name!r}")
            try:
                cells.append(pack(row[name], input_name, columns.get(name, {})))
            except (ArithmeticError, AttributeError, TypeError, ValueError) as error:
                raise ValueError(f"Column {name!r} cannot hold {row[name]!r}: {error}") from error
        inputs[input_name] = np.array([cells], dtype=DTYPES[input_name])
    return inputs


class UnseenLevels:
    """Names, once for each column, a value that is answered as an unseen level. It may be a misspelt one."""

    def __init__(self, columns: list[dict[str, Any]]) -> None:
        self._known = {column["name"]: set(column["levels"]) for column in columns if "levels" in column}
        self._flags = {column["name"] for column in columns if column.get("is_flag")}

    def warn_of(self, row: dict[str, Any]) -> None:
        for name, known in list(self._known.items()):
            if isinstance(cell := row[name], str) and cell and cell not in known:
                if name in self._flags and len(known) < 2:  # a flag lists only one of its two values
                    known.add(cell)
                else:
                    print(
                        f"warning: column {name!r} has a value that the model does not know, {cell!r}", file=sys.stderr
                    )
                    del self._known[name]


def main(path: str) -> int:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    metadata = json.loads(session.get_modelmeta().custom_metadata_map["autogluon_fastdad"])
    if "text_features" in metadata:
        sys.exit("This model reads free text. Serve it with load_onnx, or as a wheel from export_wheel.")
    outputs, status = [output.name for output in session.get_outputs()], 0
    unseen = UnseenLevels(metadata.get("columns", []))
    # Bytes, since json then skips a byte-order mark, and names the encoding if a line is not UTF-8.
    for line in filter(bytes.strip, sys.stdin.buffer):
        try:
            found = session.run(outputs, inputs_of(row := json.loads(line), metadata))
            unseen.warn_of(row)
            answer = {name: values.tolist()[0] for name, values in zip(outputs, found, strict=True)}
        except (TypeError, ValueError) as error:
            answer, status = {"error": str(error)}, 1
        print(json.dumps(answer), flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
