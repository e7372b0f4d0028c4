"""A C export, compiled and called from Python, to check it or to answer a file."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autogluon_fastdad.export.c.compiler import SHARED_LIBRARY, compile_c
from autogluon_fastdad.export.form.reader import Column, Packed
from autogluon_fastdad.rows.cells import NOTES, cell_text, refusal, warn
from autogluon_fastdad.rows.tables import Table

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

#ifdef {upper}_N_COLUMNS
int check_text({name}_workspace *workspace, int path, size_t n_rows, const {name}_string *cells, int explains,
               void *outputs, size_t *row, int *column, unsigned char *notes) {{
    int status = 0;
    workspace->path = path;
    for (*row = 0; *row < n_rows && !status; *row += !status, cells += {upper}_N_COLUMNS) {{
        double *base = (double *)outputs + (explains ? *row * (1 + {upper}_N_COLUMNS) : 0);
        status = explains ? {name}_explain_text(workspace, cells, base, base + 1)
                          : {name}_predict_text(workspace, cells, (float *)outputs + *row * check_width);
    }}
    *column = workspace->refused_column;
    memcpy(notes, workspace->notes, sizeof workspace->notes);
    return status;
}}

const char *check_message(int status) {{ return {name}_error_message(status); }}
#endif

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
        self._workspace, self._noted = np.empty(size // 8 + 1), set[tuple[int, int]]()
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

    def predict_text(self, table: Table, columns: Sequence[Column], path: int | None = None) -> np.ndarray:
        """Through the runtime's own reader. It warns as a wheel does."""
        return self._from_text(table, columns, path, np.empty((table.n_rows, self._width), np.float32))

    def explain_text(self, table: Table, columns: Sequence[Column], path: int | None = None) -> np.ndarray:
        """Each row's base, and then its contributions."""
        return self._from_text(table, columns, path, np.empty((table.n_rows, 1 + len(columns)), np.float64))

    def _from_text(self, table: Table, columns: Sequence[Column], path: int | None, outputs: np.ndarray) -> np.ndarray:
        rows = list(zip(*map(cell_texts, table.cells, columns), strict=True))
        cells = (_String * (len(rows) * len(columns)))(
            *(_String(text, len(text or b"")) for row in rows for text in row)
        )
        row, at, size = ctypes.c_size_t(), ctypes.c_int(), ctypes.c_size_t(len(rows))
        notes, explains = np.zeros(len(columns), np.uint8), int(outputs.dtype == np.float64)
        found = (explains, outputs.ctypes, ctypes.byref(row), ctypes.byref(at), notes.ctypes)
        if status := self._library.check_text(self._workspace.ctypes, path or self.fastest_path, size, cells, *found):
            self._library.check_message.restype, column = ctypes.c_char_p, columns[at.value]
            cell = (rows[row.value][at.value] or b"").decode()
            raise refusal(column.name, column.input, cell, self._library.check_message(status).decode())
        for position, note in itertools.product(range(len(columns)), NOTES):
            if notes[position] & note and (position, note) not in self._noted:
                warn(columns[position].name, note)
                self._noted.add((position, note))
        return outputs

    def class_indices(self, probabilities: np.ndarray) -> np.ndarray:
        indices = np.empty(len(probabilities), np.int32)
        self._library.check_classes(ctypes.c_size_t(len(indices)), probabilities.ctypes, indices.ctypes)
        return indices


def cell_texts(cells: Any, column: Column) -> list[bytes | None]:
    if not isinstance(cells, list) and column.input == "datetimes":  # ticks in UTC
        spelt = np.datetime_as_string(
            cells.view(f"datetime64[{column.unit}]"), timezone="UTC" if column.takes_zones else "naive"
        )
        return [text.encode() for text in spelt]
    texts = []
    for cell in cells:
        try:
            text = cell_text(cell, column.input)
            texts.append(None if text is None else text.encode())
        except (TypeError, ValueError, ArithmeticError) as error:
            raise refusal(column.name, column.input, cell, error) from error
    return texts
