"""A model's data as C declarations. Only numbers and escaped bytes are ever written, so no user's text becomes code."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

C_TYPES = {"float32": "float", "float64": "double", "uint8": "unsigned char", "int32": "int32_t", "uint32": "uint32_t"}
CELLS_PER_LINE = 16
CELLS_PER_CHUNK = 65_536
SMALLEST_WEIGHT = 1e-37
"""Smaller floats are written as 0, since some CPUs multiply them very slowly."""


class Name(str):
    """Of one of the runtime's constants."""


class Data:
    """Constants and arrays, and how much scratch memory the code that reads them needs."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self.files: dict[str, str | None] = {}
        """Which file of the runtime stands for a name that another one includes."""
        self.scratch: Counter[str] = Counter()

    def text(self) -> str:
        return "\n".join(self._parts)

    def define(self, **constants: float) -> None:
        self._parts += [f"#define {name} ({literal(value)})" for name, value in constants.items()]

    @contextmanager
    def only_if(self, condition: str) -> Iterator[None]:
        self._parts.append(f"#if {condition}")
        yield
        self._parts.append("#endif")

    def needs(self, **sizes: int) -> None:
        self.scratch |= Counter(sizes)

    def array(self, name: str, values: Any, dtype: type) -> None:
        """C has no empty arrays, so an empty one gets a 0."""
        array: np.ndarray = np.asarray(values, dtype=dtype).ravel()
        array = array if array.size else np.zeros(1, dtype)
        self._declare(f"MODEL_DATA static const {C_TYPES[array.dtype.name]} {name}[]", _lines(array, _cells))

    def structs(self, name: str, c_type: str, rows: Sequence[dict[str, Any]]) -> None:
        """Fields go by name, so a mismatch with the runtime does not compile. One that is left out is 0."""
        if rows:
            self._declare(f"static const {c_type} {name}[]", map(literal, rows))
        else:  # a declaration with no value is all zeros, whatever the struct's fields
            self._parts.append(f"static const {c_type} {name}[1];")

    def many_structs(self, name: str, c_type: str, **columns: np.ndarray) -> None:
        """Of whole numbers. A macro names the fields once."""
        macro = c_type[0].upper() + str(len(self._parts))
        named = ",".join(f".{field}={field}_" for field in columns)
        self._parts.append(f"#define {macro}({','.join(f'{field}_' for field in columns)}) {{{named}}}")
        rows = np.column_stack(list(columns.values()))
        lines = _lines(rows, lambda some: [f"{macro}({','.join(map(str, row))})" for row in some.tolist()])
        self._declare(f"MODEL_DATA static const {c_type} {name}[]", lines or ["{0}"])

    def strings(self, declaration: str, texts: Iterable[str]) -> None:
        self._declare(declaration, [*map(string_literal, texts), "NULL"])

    def _declare(self, declaration: str, lines: Iterable[str]) -> None:
        body = ",\n".join(lines)
        self._parts.append(f"{declaration} = {{\n{body}\n}};")


class Pool:
    """One long array, made of parts that each start on a multiple of ``alignment``."""

    def __init__(self, dtype: type, alignment: int = 1) -> None:
        self._parts: list[np.ndarray] = [np.zeros(0, dtype)]
        self._dtype, self._alignment, self._size = dtype, alignment, 0

    def add(self, values: Any) -> int:
        flat: np.ndarray = np.asarray(values, dtype=self._dtype).ravel()
        self._parts.append(np.pad(flat, (0, -len(flat) % self._alignment)))
        self._size += len(self._parts[-1])
        return self._size - len(self._parts[-1])

    def write(self, data: Data, name: str) -> None:
        data.array(name, np.concatenate(self._parts), self._dtype)


def padded_for_search(rising: np.ndarray, filler: Any) -> tuple[np.ndarray, int]:
    """2 * half - 1 values, for a binary search that halves its step from ``half`` to 1."""
    half = 2 ** len(rising).bit_length() // 2
    return np.pad(rising, (0, max(2 * half - 1, 0) - len(rising)), constant_values=filler), half


def literal(value: Any) -> str:
    if isinstance(value, Name):
        return value
    if isinstance(value, dict):
        return "{" + (",".join(f".{field}={literal(one)}" for field, one in value.items()) or "0") + "}"
    if isinstance(value, np.float32):
        return _cells(np.array([value]))[0]
    if isinstance(value, (float, np.floating)):
        return repr(float(value)) if math.isfinite(value) else _not_finite(value)
    whole = int(value)
    return f"{whole}u" if whole >= 2**63 else str(whole)


def string_literal(text: str) -> str:
    escaped = re.sub(rb"[^A-Za-z0-9_ .-]", lambda match: b"\\%03o" % match[0][0], text.encode(errors="replace"))
    return f'"{escaped.decode()}"'


def _not_finite(value: Any) -> str:
    return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"


def _lines(array: np.ndarray, cells_of: Callable[[np.ndarray], list[str]]) -> list[str]:
    lines = []
    for start in range(0, len(array), CELLS_PER_CHUNK):
        cells = cells_of(array[start : start + CELLS_PER_CHUNK])
        lines += [",".join(cells[at : at + CELLS_PER_LINE]) for at in range(0, len(cells), CELLS_PER_LINE)]
    return lines


def _cells(array: np.ndarray) -> list[str]:
    if array.dtype == np.float32:
        return [
            "0" if abs(value) < SMALLEST_WEIGHT else f"{value:.8e}f" if math.isfinite(value) else _not_finite(value)
            for value in array.tolist()
        ]
    return list(map(literal if array.dtype.kind == "f" else str, array.tolist()))
