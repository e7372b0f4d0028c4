"""Running a C compiler."""

from __future__ import annotations

import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

ZIG = (sys.executable, "-m", "ziglang", "cc")
SHARED_LIBRARY = ("-std=c99", "-O2", "-shared", "-fPIC")


def any_compiler() -> Sequence[str] | None:
    """The machine's own comes first, since it is the likeliest to compile the export in the end."""
    for name in ("cc", "gcc", "clang") if sys.platform == "linux" else ():
        if path := shutil.which(name):
            return (path,)
    return ZIG if find_spec("ziglang") else None


def compile_c(compiler: Sequence[str], arguments: Sequence[str], folder: Path) -> None:
    result = subprocess.run([*compiler, *arguments], cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise RuntimeError(f"{' '.join(compiler)} could not compile the export:\n{result.stderr[-2000:]}")
