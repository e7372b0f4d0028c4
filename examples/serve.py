"""Serve an exported model with onnxruntime and numpy alone: rows in as JSON lines, answers out.

python serve.py model.onnx < rows.jsonl
"""

from __future__ import annotations

import json
import os
import sys
from datetime import datetime, timezone
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when onnxruntime is imported

import numpy as np
import onnxruntime


def in_utc(text: str) -> datetime:
    moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    return moment if moment.tzinfo is None else moment.astimezone(timezone.utc).replace(tzinfo=None)


def pack(input_name: str, cells: list[Any]) -> np.ndarray:
    """One row of one input. JSON's null is a missing value."""
    if input_name == "numbers":
        return np.array([cells], dtype=np.float64)
    if input_name == "strings":
        return np.array([["" if cell is None else str(cell) for cell in cells]], dtype=object)
    return np.array([[in_utc(cell) if cell else None for cell in cells]], dtype="datetime64[ns]").view(np.int64)


def main(path: str) -> None:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    metadata = json.loads(session.get_modelmeta().custom_metadata_map["autogluon_fastdad"])
    outputs = [output.name for output in session.get_outputs()]
    for line in filter(str.strip, sys.stdin):
        row = json.loads(line)
        inputs = {name: pack(name, [row[column] for column in columns]) for name, columns in metadata["inputs"].items()}
        answers = session.run(outputs, inputs)
        print(json.dumps({name: answer.tolist()[0] for name, answer in zip(outputs, answers, strict=True)}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
