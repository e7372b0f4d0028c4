"""Compile a model's Python extension with Zig, for this kind of machine and every Python from 3.10 on."""

from __future__ import annotations

import platform
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from autogluon_fastdad.export.c.compiler import SHARED_LIBRARY, ZIG, compile_c
from autogluon_fastdad.export.c.data import Data
from autogluon_fastdad.export.c.source import RUNTIME_NAME, c_files
from autogluon_fastdad.export.rows.dates import TICKS_PER_SECOND
from autogluon_fastdad.export.rows.values import Column
from autogluon_fastdad.export.spec import Spec, ValueAnswers
from autogluon_fastdad.runtime.checks import check_installed

SOURCES = ("native.c", "time_text.c")
ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}
NUMBER, STRING, ONLY_IN_PYTHON, UTC_TIME, LOCAL_TIME = range(5)


@dataclass(frozen=True)
class Target:
    triple: str
    platform_tag: str
    file_name: str = "_native.abi3.so"
    link_arguments: tuple[str, ...] = ()


def this_target() -> Target:
    """Raise if no wheel can be built here, before any work is done."""
    check_installed("ziglang", needed_by="export_wheel", extra="compile")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise RuntimeError("export_wheel needs Python's C headers. On Debian and Ubuntu, install python3-dev.")
    cpu = ARCHITECTURES.get(platform.machine().lower())
    if cpu and sys.platform == "linux":
        if platform.libc_ver()[0] == "glibc":
            # Zig would spend seconds building its own runtime library, of which nothing is used.
            return Target(f"{cpu}-linux-gnu.2.17", f"manylinux2014_{cpu}", link_arguments=("-rtlib=none", "-lm"))
        return Target(f"{cpu}-linux-musl", f"musllinux_1_2_{cpu}")
    if cpu and sys.platform == "darwin":
        tag = f"macosx_11_0_{platform.machine()}"
        return Target(f"{cpu}-macos.11.0", tag, link_arguments=("-undefined", "dynamic_lookup"))
    if cpu and sys.platform == "win32":
        library = str(Path(sys.base_prefix, "libs", "python3.lib"))
        return Target(f"{cpu}-windows-gnu", f"win_{platform.machine().lower()}", "_native.pyd", (library,))
    raise RuntimeError(f"export_wheel cannot build for {sys.platform} on {platform.machine()}. Use export_c.")


def write_sources(spec: Spec, folder: Path) -> None:
    columns = Data()
    columns.structs("readings", "column_reading", [(_reading(c), TICKS_PER_SECOND[c.unit]) for c in spec.columns])
    columns.define(HAS_KEYS=not isinstance(spec.answers, ValueAnswers) or bool(spec.answers.quantile_levels))
    sources = {file: Path(__file__).with_name(file).read_text(encoding="utf-8") for file in SOURCES}
    for file, text in {**sources, **c_files(spec, RUNTIME_NAME), "columns.c": columns.text() + "\n"}.items():
        (folder / file).write_text(text, encoding="utf-8")


def build_extension(spec: Spec, target: Target, folder: Path) -> bytes:
    write_sources(spec, folder)
    # Debian keeps part of Python's headers beside the system's, which Zig does not search.
    includes = ["-I", sysconfig.get_path("include"), "-idirafter", "/usr/include"]
    options = [
        "-target",
        target.triple,
        "-fvisibility=hidden",
        "-fno-sanitize=undefined",
        "-s",
        *SHARED_LIBRARY,
        *includes,
    ]
    compile_c(ZIG, [*options, "native.c", "-o", target.file_name, *target.link_arguments], folder)
    return (folder / target.file_name).read_bytes()


def _reading(column: Column) -> int:
    if column.input == "numbers":
        return NUMBER
    if column.input == "strings":
        return ONLY_IN_PYTHON if column.non_text_levels else STRING
    return ONLY_IN_PYTHON if column.kind == "category" else UTC_TIME if column.zone is None else LOCAL_TIME
