"""Progress bars that appear only where the caller asked for them, on long stages, in a terminal or a notebook."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

SECONDS_BEFORE_A_BAR_SHOWS = 2.0

_visible = ContextVar("progress_bars_visible", default=False)


@contextmanager
def showing_progress(visible: bool) -> Iterator[None]:
    token = _visible.set(visible)
    try:
        yield
    finally:
        _visible.reset(token)


def progress_bar(description: str, *, total: int | None, unit: str) -> tqdm:
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        disable=not (_visible.get() and (sys.stderr.isatty() or "ipykernel" in sys.modules)),
        delay=SECONDS_BEFORE_A_BAR_SHOWS,
        mininterval=0.5,
        leave=False,
    )
