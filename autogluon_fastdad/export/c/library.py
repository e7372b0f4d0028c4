"""A C export, compiled and called from Python, to check it or to answer a file."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from autogluon_fastdad.export.c.compiler import SHARED_LIBRARY, compile_c
from autogluon_fastdad.export.packing import Packed

CALLER = """#include "{name}.c"

const size_t check_size = sizeof({name}_workspace), check_width = {upper}_N_OUTPUTS;

int check_start({name}_workspace *workspace) {{
    {name}_init(workspace);
    return workspace->path;
}}

int check_run({name}_workspace *workspace, int path, size_t n_rows, const double *numbers, const {name}_string *strings,
              const int64_t *datetimes, float *outputs) {{
    workspace->path = path;
    return {name}_predict_batch(workspace, n_rows, numbers, strings, datetimes, outputs);
}}

void check_classes(size_t n_rows, const float *outputs, int32_t *indices) {{
    for (size_t row = 0; row < n_rows; row++) indices[row] = {name}_class_index(outputs + row * check_width);
}}
"""


class _String(ctypes.Structure):
    _fields_ = [("data", ctypes.c_char_p), ("size", ctypes.c_size_t)]


class Library:
    def __init__(self, files: dict[str, str], name: str, compiler: Sequence[str], folder: Path) -> None:
        for file, text in {**files, "_check.c": CALLER.format(name=name, upper=name.upper())}.items():
            (folder / file).write_text(text, encoding="utf-8")
        compile_c(compiler, [*SHARED_LIBRARY, "_check.c", "-o", "check.so", "-lm"], folder)
        self._library = ctypes.CDLL(str(folder / "check.so"))
        size, self._width = (ctypes.c_size_t.in_dll(self._library, key).value for key in ("check_size", "check_width"))
        self._workspace = np.empty(size // 8 + 1)
        self.fastest_path: int = self._library.check_start(self._workspace.ctypes)

    def predict(self, packed: Packed, path: int | None = None) -> np.ndarray:
        texts = [text.encode() for text in packed["strings"].ravel()]
        strings = (_String * len(texts))(*(_String(text, len(text)) for text in texts))
        numbers, datetimes = (np.ascontiguousarray(packed[name]) for name in ("numbers", "datetimes"))
        outputs = np.empty((len(numbers), self._width), np.float32)
        arrays = (numbers.ctypes, strings, datetimes.ctypes, outputs.ctypes)
        n_rows = ctypes.c_size_t(len(numbers))
        if status := self._library.check_run(self._workspace.ctypes, path or self.fastest_path, n_rows, *arrays):
            raise ValueError(f"The C export refused the rows, with status {status}")
        return outputs

    def class_indices(self, probabilities: np.ndarray) -> np.ndarray:
        indices = np.empty(len(probabilities), np.int32)
        self._library.check_classes(ctypes.c_size_t(len(indices)), probabilities.ctypes, indices.ctypes)
        return indices
