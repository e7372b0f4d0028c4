"""An npm package's name and version."""

from __future__ import annotations

import json
import re
from pathlib import Path

from autogluon_fastdad.export.form.spec import Spec
from autogluon_fastdad.export.js.loading import description_in, files_in
from autogluon_fastdad.export.replacing import check_predecessor

NUMBER = "(0|[1-9][0-9]{0,14})"
PRE_RELEASE_PART = rf"({NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
VERSION = re.compile(rf"{NUMBER}\.{NUMBER}\.{NUMBER}(-{PRE_RELEASE_PART}(\.{PRE_RELEASE_PART})*)?")
MAX_VERSION_LENGTH = 100
"""The tarball's name holds the version beside a name of up to 129 characters, and may have 255."""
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
    if version is None:
        return
    if not (isinstance(version, str) and len(version) <= MAX_VERSION_LENGTH and VERSION.fullmatch(version)):
        raise ValueError(f'version must be text that npm takes, such as "2.1.0" or "2026.11.3", not {version!r}')


def tarball_path(folder: Path, name: str, version: str) -> Path:
    return folder / f"{name.lstrip('@').replace('/', '-')}-{version}.tgz"


def earlier_tarballs(folder: Path, name: str, spec: Spec) -> dict[Path, str]:
    """This model's releases, with their versions. A copy that someone has renamed is not one."""
    found = {}
    for path in folder.glob(tarball_path(folder, name, "*").name):
        if (files := files_in(path)) is None:
            continue
        manifest = json.loads(files["package.json"])
        if manifest["name"] == name and path == tarball_path(folder, name, manifest["version"]):
            check_predecessor(path, description_in(files), spec)
            found[path] = manifest["version"]
    return found
