"""A C export, compiled and called from Python, to check it or to answer a file."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from autogluon_fastdad.columns.intervals import USUAL_COVERAGE
from autogluon_fastdad.export.c.compiler import SHARED_LIBRARY, compile_c
from autogluon_fastdad.export.form.outputs import Output
from autogluon_fastdad.export.texts import MISSING_SIZE, row_texts, sizes_and_bytes
from autogluon_fastdad.rows.cells import NOTES, refusal, warn
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.values.reader import Column, Packed

PACKED_CALLER = """#include "{name}.c"

const size_t check_size = sizeof({name}_workspace);

int check_start({name}_workspace *workspace) {{
    {name}_init(workspace);
    return workspace->path;
}}

int check_run({name}_workspace *workspace, int path, size_t n_rows, const double *numbers, const {name}_string *strings,
              const int64_t *datetimes, void *const *into) {{
    workspace->path = path;
    return {name}_answer(workspace, n_rows, numbers, strings, datetimes, into);
}}
"""
TEXT_CALLER = """
int check_text({name}_workspace *workspace, int path, size_t n_rows, const {name}_string *cells, void **into,
               size_t *row, int *column, unsigned char *notes) {{
    static const size_t row_bytes[] = {{{row_bytes}}};
    int status = 0;
    workspace->path = path;
    for (*row = 0; *row < n_rows && !status; *row += !status, cells += {upper}_N_COLUMNS) {{
        status = {name}_answer_text(workspace, cells, into);
        for (size_t at = 0; at < sizeof row_bytes / sizeof *row_bytes; at++)
            if (into[at]) into[at] = (char *)into[at] + row_bytes[at];
    }}
    *column = workspace->refused_column;
    memcpy(notes, workspace->notes, sizeof workspace->notes);
    return status;
}}

#ifdef {upper}_OUTPUT_INTERVAL
void check_coverage_is({name}_workspace *workspace, double coverage) {{ workspace->coverage = coverage; }}
#endif

const char *check_message(int status) {{ return {name}_error_message(status); }}
"""


class _String(ctypes.Structure):
    _fields_ = [("data", ctypes.c_char_p), ("size", ctypes.c_size_t)]


class Library:
    """Its methods take ``path`` to choose a slower set of instructions than the CPU's fastest."""

    def __init__(
        self,
        files: dict[str, str],
        name: str,
        outputs: Sequence[Output],
        compiler: Sequence[str],
        folder: Path,
        *,
        reads_text: bool = True,
    ) -> None:
        caller = PACKED_CALLER + TEXT_CALLER if reads_text else PACKED_CALLER
        caller = caller.format(name=name, upper=name.upper(), row_bytes=", ".join(str(o.row_bytes) for o in outputs))
        for file, text in {**files, "_check.c": caller}.items():
            (folder / file).write_text(text, encoding="utf-8")
        compile_c(compiler, [*SHARED_LIBRARY, "_check.c", "-o", "check.so", "-lm"], folder)
        self._library = ctypes.CDLL(str(folder / "check.so"))
        self._outputs = {output.name: output for output in outputs}
        self._workspace = np.empty(ctypes.c_size_t.in_dll(self._library, "check_size").value // 8 + 1)
        self._noted = set[tuple[int, int]]()
        self.fastest_path: int = self._library.check_start(self._workspace.ctypes)

    def answer(self, packed: Packed, names: Sequence[str], path: int | None = None) -> list[np.ndarray]:
        """A (rows, width) array for each of these named outputs."""
        texts = [text.encode() for text in packed["strings"].ravel()]
        strings = (_String * len(texts))(*(_String(text, len(text)) for text in texts))
        numbers, datetimes = (np.ascontiguousarray(packed[name]) for name in ("numbers", "datetimes"))
        found, into = self._buffers(names, len(numbers))
        arguments = (ctypes.c_size_t(len(numbers)), numbers.ctypes, strings, datetimes.ctypes, into)
        if status := self._library.check_run(self._workspace.ctypes, path or self.fastest_path, *arguments):
            raise ValueError(f"The C export refused the rows, with status {status}")
        return found

    def answer_text(
        self,
        table: Table,
        columns: Sequence[Column],
        names: Sequence[str],
        path: int | None = None,
        coverage: float = USUAL_COVERAGE,
    ) -> list[np.ndarray]:
        """The same, through the runtime's own reader. It warns as a wheel does."""
        texts = row_texts(table, columns)
        sizes, content = sizes_and_bytes(texts)
        lengths, start = sizes.clip(min=0), np.frombuffer(content, np.uint8).ctypes.data
        addresses = np.where(sizes == MISSING_SIZE, 0, start + np.cumsum(lengths) - lengths)
        cells = np.column_stack([addresses, lengths]).astype(np.uintp).ctypes  # as the runtime's strings are laid out
        found, into = self._buffers(names, table.n_rows)
        if "interval" in names:
            self._library.check_coverage_is(self._workspace.ctypes, ctypes.c_double(coverage))
        row, at, notes = ctypes.c_size_t(), ctypes.c_int(), np.zeros(len(columns), np.uint8)
        arguments = (ctypes.c_size_t(table.n_rows), cells, into, ctypes.byref(row), ctypes.byref(at), notes.ctypes)
        if status := self._library.check_text(self._workspace.ctypes, path or self.fastest_path, *arguments):
            self._library.check_message.restype, column = ctypes.c_char_p, columns[at.value]
            if at.value < 0:
                raise ValueError(self._library.check_message(status).decode())
            cell = texts[row.value * len(columns) + at.value].as_py() or ""
            raise refusal(column.name, column.input, cell, self._library.check_message(status).decode())
        for position, note in itertools.product(range(len(columns)), NOTES):
            if notes[position] & note and (position, note) not in self._noted:
                warn(columns[position].name, note)
                self._noted.add((position, note))
        return found

    def predict_text(self, table: Table, columns: Sequence[Column]) -> np.ndarray:
        return self.answer_text(table, columns, ["values"])[0]

    def _buffers(self, names: Sequence[str], n_rows: int) -> tuple[list[np.ndarray], Any]:
        """An array for each name, and the runtime's ``into``."""
        found = {name: np.empty((n_rows, self._outputs[name].width), self._outputs[name].type) for name in names}
        addresses = [found[name].ctypes.data if name in found else None for name in self._outputs]
        return [found[name] for name in names], (ctypes.c_void_p * len(addresses))(*addresses)
