"""One Python value as the text of a cell, and what to say of a cell that cannot be read or is not as in training."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

UNSEEN, FILLED, FAR = 1, 2, 4
"""What may be noted of a column, as the bits of the C runtime."""
NOTES = {
    UNSEEN: "has a value that training did not have. It counts as unknown, unless the column had only two values.",
    FILLED: "has a missing value, and had none in training. It counts as the column's median or commonest level.",
    FAR: "has a value far outside the range of training. The answer for such a row may be far off.",
}
WANTED = {"numbers": "numbers", "datetimes": "dates", "strings": "single values"}
MAX_DIGITS = 400


def cell_text(value: Any, packed_input: str) -> str | None:
    """``None`` if the value is missing. Raise ``TypeError`` or ``ValueError`` if it cannot be a cell."""
    if hasattr(value, "as_py"):  # Arrow's scalars
        value = value.as_py()
    if isinstance(value, str):
        return str.__str__(value)
    if value is None or type(value).__name__ == "NAType":
        return None
    if is_many(value) or isinstance(value, (set, dict)):
        raise TypeError("it is not a single value")
    if value != value:
        return None
    kind = getattr(getattr(value, "dtype", None), "kind", "O")
    if kind == "M":
        in_seconds = value.astype("datetime64[s]")
        return str(in_seconds if in_seconds == value else value)
    is_number = kind in "biuf" or (kind == "O" and hasattr(value, "__float__") and not isinstance(value, complex))
    if is_number and packed_input == "datetimes":
        raise TypeError("a bare number has no unit")
    if is_number and packed_input == "numbers" and not isinstance(value, int):
        return repr(float(value))
    return level_text(value)


def level_text(value: Any) -> str:
    """Equal numbers get the same text, whatever their types."""
    if isinstance(value, bytes):
        return value.decode()
    is_float = isinstance(value, float) or getattr(getattr(value, "dtype", None), "kind", "") == "f"
    if not (is_float or type(value).__name__ == "Decimal"):
        return str(value)
    from decimal import Decimal

    exact = Decimal(str(value))
    if not exact.is_finite() or abs(exact.adjusted()) > MAX_DIGITS:
        return str(value)
    text = format(exact, "f")
    return "0" if not exact else text.rstrip("0").rstrip(".") if "." in text else text


def is_many(value: Any) -> bool:
    """Whether this is a column of values, and not one value."""
    is_single = isinstance(value, (str, bytes, set, dict)) or getattr(value, "ndim", None) == 0
    return hasattr(value, "__len__") and not is_single


def refusal(column: str, packed_input: str, value: Any, reason: object) -> ValueError:
    if is_many(value):
        shown = f"a {type(value).__name__}"
    else:
        shown = "a huge integer" if isinstance(value, int) and value.bit_length() > 1024 else repr(value)
    shown = shown if len(shown) <= 60 else f"{shown[:57]}..."
    return ValueError(f"Column {column!r} must hold {WANTED[packed_input]}, not {shown}: {reason}")


def warn(column: str, note: int) -> None:
    import warnings

    warnings.warn(f"Column {column!r} {NOTES[note]}", stacklevel=2)
