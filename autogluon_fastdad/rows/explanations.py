"""A runtime's Shapley values under the user's names, and in the form that the rows had."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .tables import Table


def of_one_row(found: Any, names: Sequence[str], unread: Sequence[str]) -> Any:
    """``found`` has the bytes of doubles: the base, and then one for each of ``names``."""
    base, *values = memoryview(found).cast("d")
    pairs = sorted(zip(names, values, strict=True), key=lambda pair: -abs(pair[1]))
    return __getattr__("Explanation")(base, {**dict(pairs), **dict.fromkeys(unread, 0.0)})


def of_many_rows(found: Any, table: Table, names: Sequence[str], unread: Sequence[str]) -> Any:
    cells, width, zeros = memoryview(found), 8 * (1 + len(names)), bytes(8 * len(unread))
    bases, values = bytearray(), bytearray()
    for start in range(0, len(cells), width):
        bases += cells[start : start + 8]
        values += cells[start + 8 : start + width]
        values += zeros
    keys = [*names, *unread]
    return __getattr__("Explanation")(table.values(bases, None, "base", "d"), table.values(values, keys, "", "d"))


def __getattr__(name: str) -> Any:
    """The class is made on first use, since ``collections`` takes as long to import as a whole wheel."""
    if name != "Explanation":
        raise AttributeError(name)
    if name not in globals():
        from collections import namedtuple

        globals()[name] = namedtuple("Explanation", ["base", "values"], module=__name__)
    return globals()[name]
