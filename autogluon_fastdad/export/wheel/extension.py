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
from autogluon_fastdad.export.spec import Spec, ValueAnswers
from autogluon_fastdad.runtime.checks import check_installed

ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}


@dataclass(frozen=True)
class Target:
    triple: str
    platform_tag: str
    suffix: str = ".abi3.so"
    link_arguments: tuple[str, ...] = ()


def this_target() -> Target:
    """Raise if no wheel can be built here, before any work is done."""
    check_installed("ziglang", needed_by="export_wheel", extra="compile")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise RuntimeError("export_wheel needs Python's C headers. On Debian and Ubuntu, install python3-dev.")
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise RuntimeError("export_wheel needs a Python with the GIL, since a free-threaded one has no stable ABI.")
    # On Windows, platform.machine() names the processor, which can be emulating the one that this Python is for.
    machine = sysconfig.get_platform().rpartition("-")[2] if sys.platform == "win32" else platform.machine().lower()
    cpu = ARCHITECTURES.get(machine)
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
        return Target(f"{cpu}-windows-gnu", f"win_{machine}", ".pyd", (library,))
    raise RuntimeError(f"export_wheel cannot build for {sys.platform} on {machine}. Use export_c.")


def write_sources(spec: Spec, folder: Path) -> None:
    kind = Data()
    kind.define(HAS_KEYS=not isinstance(spec.answers, ValueAnswers) or bool(spec.answers.quantile_levels))
    native = Path(__file__).with_name("native.c").read_text(encoding="utf-8")
    for file, text in {"native.c": native, **c_files(spec, RUNTIME_NAME), "answer_kind.c": kind.text() + "\n"}.items():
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
    compile_c(ZIG, [*options, "native.c", "-o", f"_native{target.suffix}", *target.link_arguments], folder)
    return (folder / f"_native{target.suffix}").read_bytes()
