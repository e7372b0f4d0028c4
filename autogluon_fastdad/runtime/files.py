"""Writing files, so that no reader finds half of one."""

from __future__ import annotations

import os
import re
import stat
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

REPLACE_TRIES, REPLACE_PAUSE_SECONDS = 30, 0.1
MAX_ENDING_BYTES = 200
"""A file system allows a name 255 bytes."""


def replace_file(new: Path, old: Path) -> None:
    """Windows refuses while the old file is open, so a reader gets a moment to finish."""
    for n_left in reversed(range(REPLACE_TRIES)):
        try:
            new.replace(old)
            return
        except PermissionError as error:
            if not n_left:
                raise PermissionError(f"Cannot replace {old}. Close it in any program that has it open.") from error
            time.sleep(REPLACE_PAUSE_SECONDS)


def can_end_a_name(text: str) -> bool:
    """Whether this system takes a folder whose name ends so."""
    refused = r'[/\\\x00-\x1f<>:"|?*]|[. ]$' if sys.platform == "win32" else r"[/\\\x00]"
    return not re.search(refused, text) and len(os.fsencode(text)) <= MAX_ENDING_BYTES


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which then takes the place of ``path``. If writing fails, the old file stays as it was."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} must be an ordinary file, to be written whole or not at all")
    path = path.resolve()  # a link is kept, and its target is replaced
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        if path.exists():  # a private file stays private, even while it is written
            partial.touch(0o600)
        yield partial
        if path.exists():
            partial.chmod(stat.S_IMODE(path.stat().st_mode))
        replace_file(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(contents: dict[Path, bytes]) -> None:
    """No file is replaced until all are written."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(replacing(path)).write_bytes(content)


def checked_folder(folder: str | Path) -> Path:
    folder = Path(folder)
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise ValueError(f"folder must be a folder, but {str(existing)!r} is a file")
    return folder


def check_new_folder(folder: Path) -> None:
    """AutoGluon would write a predictor over whatever its folder holds."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"The predictor needs a new or empty folder, and {folder} is not one. Give another.")
