"""Import a wheel's package without installing it."""

from __future__ import annotations

import importlib.util
import sys
import tempfile
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from packaging.tags import parse_tag, sys_tags

GENERATOR = "Generator: autogluon-fastdad"


def is_ours(wheel: Path) -> bool:
    try:
        with zipfile.ZipFile(wheel) as archive:
            described = [archive.read(name) for name in archive.namelist() if name.endswith(".dist-info/WHEEL")]
            return any(GENERATOR.encode() in text for text in described) and not archive.testzip()
    except (zipfile.BadZipFile, OSError):
        return False


def check_importable(wheel: Path) -> None:
    if not is_ours(wheel):  # importing runs a wheel's code
        raise ValueError(f"{wheel} is not a whole wheel from export_wheel")
    with zipfile.ZipFile(wheel) as archive:
        [described] = [archive.read(name).decode() for name in archive.namelist() if name.endswith(".dist-info/WHEEL")]
    own = {tag for line in described.splitlines() if line.startswith("Tag: ") for tag in parse_tag(line[5:])}
    if own.isdisjoint(sys_tags()):
        raise ValueError(f"{wheel} is for another kind of machine. Run this there, or on a wheel that has no target.")


@contextmanager
def imported(wheel: str | Path | IO[bytes]) -> Iterator[Any]:
    """The package gets a name of its own, so that an installed model of the same name is left alone."""
    name = f"_fastdad_{uuid.uuid4().hex}"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
        [start] = Path(folder).glob("*/__init__.py")
        spec: Any = importlib.util.spec_from_file_location(name, start)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
            yield sys.modules[name]
        finally:
            for loaded in [loaded for loaded in list(sys.modules) if loaded.partition(".")[0] == name]:
                del sys.modules[loaded]
