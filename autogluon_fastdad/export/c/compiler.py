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


def required_compiler(needed_by: str) -> Sequence[str]:
    if (compiler := any_compiler()) is None:
        raise ImportError(
            f'{needed_by} needs a C compiler. In the project\'s folder, pip install ".[compile]" brings one.'
        )
    return compiler


def compile_c(compiler: Sequence[str], arguments: Sequence[str], folder: Path) -> None:
    result = subprocess.run([*compiler, *arguments], cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise RuntimeError(f"{' '.join(compiler)} could not compile the export:\n{result.stderr[-2000:]}")


def compile_and_link(source: Path, output: str, triple: str, compiling: Sequence[str], linking: Sequence[str]) -> bytes:
    """With Zig, in two steps, so that the link may leave out the C library whose headers the source needs."""
    zig, options = (
        [*ZIG, "-target", triple, "-O2", "-fno-sanitize=undefined"],
        ["-std=c99", "-fvisibility=hidden", "-g0"],
    )
    compile_c(zig, [*options, "-fno-stack-protector", *compiling, "-c", source.name, "-o", "model.o"], source.parent)
    compile_c(zig, ["-s", "model.o", "-o", output, *linking], source.parent)
    return source.with_name(output).read_bytes()
