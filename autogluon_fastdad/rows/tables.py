"""Many rows in any usual form, as columns; and their answers, in the form that the rows had."""

from __future__ import annotations

import sys

from .cells import is_many

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

NOT_A_TIME = -(2**63)
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
LARGEST_EXACT_INTEGER = 2**53


def is_one_row(rows: Any, names: Sequence[str]) -> bool:
    """A mapping is one row, unless all that the model reads in it are columns."""
    if type(rows) is not dict and not _is_mapping(rows):
        return False
    if names[0] in rows and not is_many(rows[names[0]]):
        return True
    return not all(map(is_many, pick(rows, names)))


def pick(source: Any, names: Sequence[str]) -> list[Any]:
    """The named cells of a row, or the named columns of a table. A name that is not text counts as its text."""
    if type(source) is dict:
        try:
            return [source[name] for name in names]
        except KeyError:
            pass
    keys = _keys(source)
    by_text = {str(key): key for key in keys}
    if missing := [name for name in names if name not in by_text]:
        raise ValueError(f"The model needs the missing columns {missing}")
    if len(by_text) < len(keys):
        texts = [str(key) for key in keys]
        if repeated := [name for name in names if texts.count(name) > 1]:
            raise ValueError(f"The columns {repeated} are there more than once")
    return [source[by_text[name]] for name in names]


class Table:
    """Many rows.

    Attributes
    ----------
    cells : list
        For each column, a list of raw values, or where its type allows a NumPy array of packed ones. It is
        whatever ``in_place`` makes of a column and its position, unless that is ``None``.
    """

    def __init__(self, rows: Any, columns: Sequence[Any], in_place: Callable[[Any, int], Any] | None = None) -> None:
        names, self._rows = [column.name for column in columns], rows
        self._is_by_row = isinstance(rows, (list, tuple))
        if self._is_by_row:
            if not all(type(row) is dict or _is_mapping(row) for row in rows):
                raise TypeError("Each of a list of rows must be a dict")
            given = list(zip(*(pick(row, names) for row in rows), strict=True)) or [()] * len(names)
        else:
            given = pick(rows, names)
        if not all(map(is_many, given)):
            raise TypeError(f"One row must be a dict, not a {type(rows).__name__}")
        self._has_arrays = any(hasattr(values, "__array__") for values in given) and _has_numpy()
        _check_one_index(names, given)
        self.cells = []
        for position, (values, column) in enumerate(zip(given, columns, strict=True)):
            if (ndim := getattr(values, "ndim", 1)) != 1:
                raise ValueError(f"Column {column.name!r} must have one dimension, not {ndim}")
            found = None if in_place is None else in_place(values, position)
            self.cells.append(self._cells(values, column) if found is None else found)
        self.n_rows = len(self.cells[0])
        for name, cells in zip(names, self.cells, strict=True):
            if len(cells) != self.n_rows:
                raise ValueError(f"Column {name!r} has {len(cells)} values, but {names[0]!r} has {self.n_rows}")

    def labels(self, indices: Any, classes: list[Any], name: str) -> Any:
        """``indices`` are int32."""
        if not self._has_arrays:
            return [classes[index] for index in memoryview(indices).cast("i")]
        import numpy as np

        known = np.array(classes, dtype=object if isinstance(classes[0], str) else None)
        return self._vector(known[np.frombuffer(indices, np.int32)], name)

    def values(self, floats: Any, keys: list[Any] | None, name: str, code: str = "f") -> Any:
        """``floats`` are of the type ``code``: one for each row, or one for each row and key."""
        if not self._has_arrays:
            flat = memoryview(floats).cast(code).tolist()  # type: ignore[call-overload]
            if keys is None:
                return flat
            if self._is_by_row:
                return [
                    dict(zip(keys, flat[at : at + len(keys)], strict=True)) for at in range(0, len(flat), len(keys))
                ]
            return {key: flat[position :: len(keys)] for position, key in enumerate(keys)}
        import numpy as np

        found = np.frombuffer(floats, code)
        if keys is None:
            return self._vector(found, name)
        matrix = found.reshape(self.n_rows, len(keys))
        if pandas := self._pandas():
            return pandas.DataFrame(matrix, index=self._rows.index, columns=keys)
        return dict(zip(keys, matrix.T, strict=True))

    def _vector(self, values: Any, name: str) -> Any:
        pandas = self._pandas()
        return pandas.Series(values, index=self._rows.index, name=name) if pandas else values

    def _pandas(self) -> Any:
        pandas = sys.modules.get("pandas")
        return pandas if pandas is not None and isinstance(self._rows, pandas.DataFrame) else None

    def _cells(self, values: Any, column: Any) -> Any:
        if self._has_arrays and hasattr(values, "__array__"):
            return _array_cells(values, column)
        return values.to_pylist() if hasattr(values, "to_pylist") else list(values)


def _is_mapping(value: Any) -> bool:
    from collections.abc import Mapping

    return isinstance(value, Mapping)


def _has_numpy() -> bool:
    from importlib.util import find_spec

    return "numpy" in sys.modules or find_spec("numpy") is not None


def _check_one_index(names: Sequence[str], columns: Sequence[Any]) -> None:
    """pandas would pair such columns by their indexes, and a model pairs them by position."""
    pairs = zip(names, columns, strict=True)
    indexes = [(name, values.index) for name, values in pairs if hasattr(getattr(values, "index", None), "equals")]
    for name, index in indexes[1:]:
        if index is not indexes[0][1] and not index.equals(indexes[0][1]):
            raise ValueError(f"Column {name!r} has another index than {indexes[0][0]!r}. Join them in a frame.")


def _keys(source: Any) -> list[Any]:
    for attribute in ("column_names", "columns"):  # Arrow; pandas and polars
        if hasattr(type(source), attribute):
            return list(getattr(source, attribute))
    if hasattr(source, "keys"):
        return list(source.keys())
    if names := getattr(getattr(source, "dtype", None), "names", None):
        return list(names)
    raise TypeError(f"rows must be a dict, a list of dicts, or a table of named columns, not {type(source).__name__}")


def _array_cells(values: Any, column: Any) -> Any:
    import numpy as np

    if isinstance(values, np.ma.MaskedArray):
        return [
            None if hidden else value for value, hidden in zip(values.data, np.ma.getmaskarray(values), strict=True)
        ]
    is_arrow = hasattr(type(values), "to_pylist")  # a Series is slow to say that it lacks an attribute
    if is_arrow and hasattr(values.type, "index_type"):  # Arrow can lose the gaps of an encoded column
        if "view" in str(values.type.value_type):  # which it cannot decode
            return values.to_pylist()
        values = values.cast(values.type.value_type)
    is_polars = not is_arrow and hasattr(type(values), "is_null")
    if is_polars and not (values.dtype.is_numeric() or values.dtype.is_temporal()):
        return values.to_list()  # polars would pad every text to the longest
    dtype: Any = values.type if is_arrow else getattr(values, "dtype", None)
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    if str(dtype) == "category" and getattr(dtype.categories, "tz", None) is not None:
        return list(values)
    has_zone = bool(getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None))
    found = np.asarray(values, dtype=f"datetime64[{dtype.unit}]" if hasattr(dtype, "tz") else None)
    kind = found.dtype.kind
    if column.input == "numbers" and kind in "biuf":
        return found.astype(np.float64, copy=False)
    if kind == "M":
        if column.input == "datetimes" and (column.takes_zones if has_zone else column.zone is None):
            ticks = _ticks(found, column.unit)
            if ticks is not None:
                return ticks
        if not has_zone:
            return list(found)
    if kind in "OUb" or (kind in "iu" and isinstance(values, np.ndarray)):
        return found.tolist()
    # NumPy would have lost a zone, or turned integers with gaps into floats.
    return values.to_pylist() if is_arrow else list(values)


def _ticks(times: Any, unit: str) -> Any:
    """``None`` if a time might not fit in the unit, since NumPy's cast would wrap it around."""
    import numpy as np

    if times.dtype == f"datetime64[{unit}]":
        return times.view(np.int64)
    seconds = times.astype("datetime64[s]").view(np.int64)
    present = seconds[seconds != NOT_A_TIME]
    if len(present) and np.abs(present).max() >= (2**63 - 1) // TICKS_PER_SECOND[unit]:
        return None
    return times.astype(f"datetime64[{unit}]").view(np.int64)
