"""Finding a JDK, and running a jar under it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from autogluon_fastdad.export.form.outputs import Output
from autogluon_fastdad.export.texts import row_texts, sizes_and_bytes
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.values.reader import Column

OLDEST_JAVA = 11
REFUSED = 3
"""The driver exits with this when the model refuses a row."""
AskJar = Callable[[Any, Sequence[Output]], list[np.ndarray]]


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


@contextmanager
def opened_jar(jdk: Jdk, jar: Path, package: str, columns: list[Column], coverage: float) -> Iterator[AskJar]:
    """It gives each named output through the jar's public methods. The driver is compiled once for all the calls."""
    source = Template(Path(__file__).with_name("Driver.java.in").read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as scratch:
        driver, answers = Path(scratch, "Driver.java"), Path(scratch, "answers")
        driver.write_text(source.substitute(package=package, refused=REFUSED), encoding="utf-8")
        copy = shutil.copy(jar, Path(scratch, "model.jar"))  # a class path would split a name that has a colon
        jdk.run("javac", "-proc:none", "-cp", copy, driver)
        command = ("-cp", f"{copy}{os.pathsep}{scratch}", "Driver", str(answers), repr(float(coverage)))

        def ask(rows: Any, outputs: Sequence[Output]) -> list[np.ndarray]:
            table = Table(rows, columns)
            sizes, content = sizes_and_bytes(row_texts(table, columns))
            given = np.append(table.n_rows, sizes).astype(">i4").tobytes() + content
            jdk.run("java", *command, *(one.name for one in outputs), given=given)
            ends = np.cumsum([table.n_rows * one.width for one in outputs])
            parts = zip(np.split(np.fromfile(answers, ">f8"), ends[:-1]), outputs, strict=True)
            return [part.astype(one.type).reshape(-1, one.width) for part, one in parts]

        yield ask
