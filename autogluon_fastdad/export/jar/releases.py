"""A jar's name and version, and what an existing one says of itself."""

from __future__ import annotations

import json
import re
import zipfile
import zlib
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from pathlib import Path
from typing import Any

from autogluon_fastdad.export.form.spec import Spec
from autogluon_fastdad.export.metadata import GENERATOR
from autogluon_fastdad.export.replacing import check_predecessor

MANIFEST = "META-INF/MANIFEST.MF"
VERSION = re.compile(r"[0-9]{1,15}(\.[0-9]{1,15}){0,3}(-[0-9A-Za-z][0-9A-Za-z.-]{0,39})?")


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    metadata: dict[str, Any]


def check_version(version: object) -> None:
    if version is not None and not (isinstance(version, str) and VERSION.fullmatch(version)):
        raise ValueError(f'version must be text such as "2.1", "2026.11.3" or "2.1.0-SNAPSHOT", not {version!r}')


def jar_path(folder: Path, name: str, version: str) -> Path:
    return folder / f"{name}-{version}.jar"


def release_in(path: Path) -> Release | None:
    """There is none unless this is a whole jar from ``export_jar``."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = BytesHeaderParser().parsebytes(archive.read(MANIFEST))
            name, version = manifest["Implementation-Title"], manifest["Implementation-Version"]
            if manifest["Created-By"] != GENERATOR or not name.isidentifier():
                return None
            return Release(name, version, json.loads(archive.read(f"{name}/metadata.json")))
    except (zipfile.BadZipFile, zlib.error, OSError, KeyError, ValueError):
        return None


def earlier_jars(folder: Path, name: str, spec: Spec) -> dict[Path, str]:
    """This model's releases, with their versions. A copy that someone has renamed is not one."""
    found = {}
    for path in folder.glob(jar_path(folder, name, "*").name):
        if (release := release_in(path)) and path == jar_path(folder, release.name, release.version):
            check_predecessor(path, release.metadata, spec)
            found[path] = release.version
    return found
