"""The kinds of machine that a wheel can be built for."""

from __future__ import annotations

import platform
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from autogluon_fastdad.runtime.checks import check_choice, check_installed

ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}


@dataclass(frozen=True)
class Target:
    triple: str
    platform_tag: str
    link_arguments: tuple[str, ...]
    suffix: str = ".abi3.so"


def _glibc(cpu: str) -> Target:
    # Zig would spend seconds building its own runtime library, of which nothing is used.
    return Target(f"{cpu}-linux-gnu.2.17", f"manylinux2014_{cpu}", ("-rtlib=none", "-lm"))


def _musl(cpu: str) -> Target:
    # It would spend a minute building musl, all of which Python has loaded already.
    return Target(f"{cpu}-linux-musl", f"musllinux_1_2_{cpu}", ("-rtlib=none", "-nostdlib"))


def _macos(cpu: str) -> Target:
    tag = f"macosx_11_0_{cpu.replace('aarch64', 'arm64')}"
    return Target(f"{cpu}-macos.11.0", tag, ("-rtlib=none", "-undefined", "dynamic_lookup"))


TARGETS = {
    "linux-x86_64": _glibc("x86_64"),
    "linux-aarch64": _glibc("aarch64"),
    "musl-x86_64": _musl("x86_64"),
    "musl-aarch64": _musl("aarch64"),
    "macos-arm64": _macos("aarch64"),
}


def named_target(name: str | None) -> Target:
    check_choice("target", name, (*TARGETS, None))
    return this_target() if name is None else TARGETS[name]


def this_target() -> Target:
    """Raise if no wheel can be built here, before any work is done."""
    check_installed("ziglang", needed_by="export_wheel", extra="compile")
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise RuntimeError("export_wheel needs a Python with the GIL, since a free-threaded one has no stable ABI.")
    # On Windows, platform.machine() names the processor, which can be emulating the one that this Python is for.
    machine = sysconfig.get_platform().rpartition("-")[2] if sys.platform == "win32" else platform.machine().lower()
    cpu = ARCHITECTURES.get(machine)
    if cpu and sys.platform == "linux":
        return _glibc(cpu) if platform.libc_ver()[0] == "glibc" else _musl(cpu)
    if cpu and sys.platform == "darwin":
        return _macos(cpu)
    if cpu and sys.platform == "win32":
        library = str(Path(sys.base_prefix, "libs", "python3.lib"))
        return Target(f"{cpu}-windows-gnu", f"win_{machine}", (library,), ".pyd")
    raise RuntimeError(f"export_wheel cannot build for {sys.platform} on {machine}. Use export_c.")
