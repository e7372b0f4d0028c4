"""An npm package's name and version."""

from __future__ import annotations

import json
import re
import tarfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from autogluon_fastdad.export.metadata import GENERATOR

NUMBER = "(0|[1-9][0-9]{0,14})"
VERSION = re.compile(rf"{NUMBER}\.{NUMBER}\.{NUMBER}(-[0-9A-Za-z.-]+)?")
NODE_MODULES = (
    "assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain "
    "events fs http http2 https inspector module net node_modules os path perf_hooks process punycode querystring "
    "readline repl stream string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib"
)


def check_package_name(name: object) -> None:
    part = "[a-z0-9][a-z0-9._-]{0,63}"
    if not isinstance(name, str) or not re.fullmatch(f"(@{part}/)?{part}", name):
        raise ValueError(f'name must be one that npm takes, such as "pricing" or "@shop/pricing", not {name!r}')
    if name in NODE_MODULES.split():
        raise ValueError(f"name must be free to import, but Node already uses {name!r}")


def check_version(version: object) -> None:
    if version is not None and not (isinstance(version, str) and VERSION.fullmatch(version)):
        raise ValueError(f'version must be text that npm takes, such as "2.1.0" or "2026.11.3", not {version!r}')


def tarball_path(folder: Path, name: str, version: str) -> Path:
    return folder / f"{name.lstrip('@').replace('/', '-')}-{version}.tgz"


def earlier_tarballs(folder: Path, name: str) -> dict[Path, tuple[int, ...]]:
    """Ours, of this name."""
    found = {}
    for path in folder.glob(tarball_path(folder, name, "*").name):
        with suppress(tarfile.TarError, OSError, EOFError, KeyError, ValueError), tarfile.open(path) as archive:
            manifest = json.load(archive.extractfile("package/package.json"))  # type: ignore[arg-type]
            if (manifest["name"], manifest["generator"]) == (name, GENERATOR):
                found[path] = tuple(map(int, manifest["version"].partition("-")[0].split(".")))
    return found


def next_version(time: datetime, earlier: list[tuple[int, ...]]) -> str:
    """The year, the day and the millisecond of the distillation, or one more than the highest in the folder."""
    milliseconds = ((time.hour * 60 + time.minute) * 60 + time.second) * 1000 + time.microsecond // 1000
    own = (time.year, 100 * time.month + time.day, milliseconds)
    return ".".join(map(str, max([own, *((major, minor, patch + 1) for major, minor, patch in earlier)])))
