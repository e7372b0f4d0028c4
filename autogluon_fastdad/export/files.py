"""Writing an export, so that no reader finds half a file."""

from __future__ import annotations

import uuid
from pathlib import Path


def write_whole(contents: dict[Path, bytes]) -> None:
    """If a write fails, as on a full disk, every old file stays as it was."""
    partial = {path: path.with_name(f".{path.name}.{uuid.uuid4().hex}") for path in contents}
    try:
        for path, content in contents.items():
            partial[path].write_bytes(content)
        for path in contents:
            partial[path].replace(path)
    finally:
        for path in partial.values():
            path.unlink(missing_ok=True)


def checked_folder(folder: str | Path) -> Path:
    folder = Path(folder)
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise ValueError(f"folder must be a folder, but {str(existing)!r} is a file")
    return folder
