"""Read an npm package's tarball without running it."""

from __future__ import annotations

import json
import tarfile
import zlib
from pathlib import Path
from typing import Any

from autogluon_fastdad.export import older
from autogluon_fastdad.export.metadata import GENERATOR


def files_in(tarball: Path) -> dict[str, bytes] | None:
    """The files by name, or ``None`` if this is not a whole package from ``export_js``."""
    try:
        with tarfile.open(tarball) as archive:
            files = {Path(one.name).name: file.read() for one in archive if (file := archive.extractfile(one))}
        return files if json.loads(files["package.json"])["generator"] == GENERATOR else None
    except (tarfile.TarError, zlib.error, OSError, EOFError, KeyError, TypeError, ValueError):
        return None


def description_in(files: dict[str, bytes]) -> dict[str, Any]:
    return json.loads(files["metadata.json"]) if "metadata.json" in files else older.description_in_package(files)
