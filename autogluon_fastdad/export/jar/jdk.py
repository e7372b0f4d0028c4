"""Finding a JDK, and running a jar under it."""

from __future__ import annotations

import os
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from autogluon_fastdad.export.c.library import cell_texts
from autogluon_fastdad.export.form.outputs import Output
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.values.reader import Column

OLDEST_JAVA = 11
REFUSED = 3
"""The driver exits with this when the model refuses a row."""


@dataclass(frozen=True)
class Jdk:
    home: Path

    def run(self, tool: str, *arguments: str | Path, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        result = subprocess.run([self.home / "bin" / tool, *arguments], input=given, capture_output=True)
        if result.returncode == REFUSED and result.stdout:
            raise ValueError(result.stdout.decode())
        if result.returncode:
            raise RuntimeError(f"{tool} failed on the export:\n{result.stderr.decode(errors='replace')[-2000:]}")
        return result


def find_jdk() -> Jdk | None:
    """The one of ``JAVA_HOME``, or else of the ``java`` on the path. A runtime alone lacks the compiler and jni.h."""
    homes = [Path(os.environ["JAVA_HOME"], "bin")] if os.environ.get("JAVA_HOME") else []
    for java in filter(None, (shutil.which("java", path=folder) for folder in (*homes, None))):
        settings = subprocess.run(
            [java, "-XshowSettings:properties", "-version"], capture_output=True, text=True
        ).stderr
        found = dict(re.findall(r"java\.(home|specification\.version) = (.*)", settings))
        home, version = Path(found.get("home", "")), float(found.get("specification.version", 0))
        if version >= OLDEST_JAVA and (home / "include" / "jni.h").exists() and (home / "bin" / "javac").exists():
            return Jdk(home)
    return None


def required_jdk(needed_by: str) -> Jdk:
    if (jdk := find_jdk()) is None:
        raise ImportError(
            f"{needed_by} needs JDK {OLDEST_JAVA} or later, and there is none on the path or in JAVA_HOME. "
            "On Debian, apt install default-jdk-headless brings one."
        )
    return jdk


def outputs_in_java(
    jdk: Jdk, jar: Path, package: str, columns: list[Column], rows: Any, outputs: Sequence[Output], coverage: float
) -> list[np.ndarray]:
    """Each named output, through the jar's public methods."""
    table = Table(rows, columns)
    cells = (cell for row in zip(*map(cell_texts, table.cells, columns), strict=True) for cell in row)
    given = b"".join(struct.pack(">i", -1 if cell is None else len(cell)) + (cell or b"") for cell in cells)
    source = Template(Path(__file__).with_name("Driver.java.in").read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as scratch:
        driver, answers = Path(scratch, "Driver.java"), Path(scratch, "answers")
        driver.write_text(source.substitute(package=package, refused=REFUSED), encoding="utf-8")
        copy = shutil.copy(jar, Path(scratch, "model.jar"))  # a class path would split a name that has a colon
        arguments = (str(driver), str(answers), repr(float(coverage)), *(one.name for one in outputs))
        jdk.run("java", "-cp", copy, *arguments, given=struct.pack(">i", table.n_rows) + given)
        found = np.fromfile(answers, ">f8")
    parts = np.split(found, np.cumsum([table.n_rows * one.width for one in outputs])[:-1])
    return [part.astype(one.type).reshape(-1, one.width) for part, one in zip(parts, outputs, strict=True)]
