"""How real and teacher-labelled rows are mixed into batches. Imports no torch."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from autogluon_fastdad.columns.targets import LabelledRows


@dataclass(frozen=True, kw_only=True)
class RowMix:
    """The default is plain shuffled epochs."""

    n_real: int = 0
    """The first rows. They stay in memory throughout."""
    real_share: float | None = None
    """Of each batch. With ``None``, real rows are drawn like any others."""
    later_rows: Iterable[LabelledRows] = ()
    """Windows that replace the other rows, one after another."""
    n_later_rows: int = 0
