"""Serve a model from export_wheel: rows in as JSON lines, answers out. It needs no package but the model's own.

pip install dist/student-*.whl
python serve.py student < rows.jsonl

A row that cannot be read gets an error in place of its answer.
"""

from __future__ import annotations

import importlib
import json
import sys
from typing import Any


def answer_of(model: Any, row: Any) -> dict[str, Any]:
    if not isinstance(row, dict) or any(isinstance(row.get(name), list) for name in model.columns):
        raise ValueError("A line must hold one row, as an object of single values")
    answer = {"prediction": model.predict(row)}
    return answer if model.classes is None else {**answer, "probabilities": [*model.predict_proba(row).values()]}


def main(name: str) -> int:
    if name.endswith(".onnx"):
        sys.exit("This example serves a wheel from export_wheel, by its name. Open an ONNX file with load_onnx.")
    model, status = importlib.import_module(name), 0
    # Bytes, since json then skips a byte-order mark, and names the encoding if a line is not UTF-8.
    for line in filter(bytes.strip, sys.stdin.buffer):
        try:
            answer = answer_of(model, json.loads(line))
        except ValueError as error:
            answer, status = {"error": str(error)}, 1
        print(json.dumps(answer), flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
