"""The files of a model's jar: its classes, its description, and a library for each kind of machine."""

from __future__ import annotations

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import Template
from typing import Any

import joblib

from autogluon_fastdad.export.archives import zipped
from autogluon_fastdad.export.c.compiler import compile_and_link
from autogluon_fastdad.export.c.data import Data
from autogluon_fastdad.export.c.source import RUNTIME_NAME, c_files
from autogluon_fastdad.export.form.spec import Spec
from autogluon_fastdad.export.jar.jdk import OLDEST_JAVA, Jdk
from autogluon_fastdad.export.jar.releases import MANIFEST
from autogluon_fastdad.export.metadata import GENERATOR, as_json, metadata_of
from autogluon_fastdad.export.wheel.targets import TARGETS, Target
from autogluon_fastdad.rows.cells import NOTES, WANTED

HERE = Path(__file__).parent
KEY_TYPES = {bool: "Boolean", int: "Long", float: "Double", str: "String"}
MOST_COMPILERS = 3
"""Each can take a gigabyte for a large model."""


def jar_of(spec: Spec, name: str, version: str, jdk: Jdk) -> bytes:
    metadata = metadata_of(spec)
    manifest = {
        "Manifest-Version": "1.0",
        "Created-By": GENERATOR,
        "Automatic-Module-Name": name,
        "Implementation-Title": name,
        "Implementation-Version": version,
    }
    package = {
        **_classes(metadata, name, jdk),
        "model.properties": _properties(metadata).encode("ascii"),
        "metadata.json": as_json(metadata),
        **{f"native/{target}/model.bin": library for target, library in _libraries(spec, name, jdk).items()},
    }
    files = {MANIFEST: "".join(f"{key}: {value}\r\n" for key, value in manifest.items()).encode()}
    return zipped(files | {f"{name}/{file}": content for file, content in package.items()})


def java_sources(metadata: dict[str, Any], name: str) -> dict[str, str]:
    """They differ between models only in the package's name and in a few types."""
    classes, has_levels = metadata["classes"], bool(metadata["quantile_levels"])
    key_type = KEY_TYPES[type(classes[0])] if classes else "Double"
    answer_type, read_answer = ("Map<Double, Double>", "readByKey") if has_levels else ("Double", "readValue")
    if classes:
        answer_type, read_answer = key_type, "readClass"
    values = {"package": name, "key_type": key_type, "answer_type": answer_type, "read_answer": read_answer}
    return {file.stem: Template(file.read_text(encoding="utf-8")).substitute(values) for file in HERE.glob("java/*.in")}


def _classes(metadata: dict[str, Any], name: str, jdk: Jdk) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        sources = {Path(scratch, file): text for file, text in sorted(java_sources(metadata, name).items())}
        for path, text in sources.items():
            path.write_text(text, encoding="utf-8")
        # Without the last option, the first joining of two strings would load much of the JDK.
        jdk.run("javac", "--release", str(OLDEST_JAVA), "-d", scratch, "-XDstringConcat=inline", *sources)
        return {file.name: file.read_bytes() for file in sorted(Path(scratch, name).glob("*.class"))}


def _properties(metadata: dict[str, Any]) -> str:
    columns = metadata["columns"]
    lists = {
        "name": [column["name"] for column in columns],
        "input": [column["input"] for column in columns],
        "zoned": [one["name"] for one in columns if one.get("takes_zones") and not one["unreadable_is_missing"]],
        "unread": metadata["unread_columns"],
        "key": metadata["classes"] or metadata["quantile_levels"] or [],
        "output": [output["name"] for output in metadata["named_outputs"]],
        "note": NOTES.values(),
        "why_no_intervals": filter(None, [metadata["why_no_intervals"]]),
        "classifies": [bool(metadata["classes"])],
        **{key: [metadata[key]] for key in ("problem_type", "max_text_bytes")},
        **{f"wanted_{packed}": [wanted] for packed, wanted in WANTED.items()},
    }
    return "".join(f"{key}.{at}={_escaped(one)}\n" for key, values in lists.items() for at, one in enumerate(values))


def _escaped(value: Any) -> str:
    """Every character is escaped, so no text can end its line."""
    digits = str(value).encode("utf-16-be", "surrogatepass").hex()
    return "".join(f"\\u{digits[at : at + 4]}" for at in range(0, len(digits), 4))


def _libraries(spec: Spec, name: str, jdk: Jdk) -> dict[str, bytes]:
    class_name = Data()
    class_name.strings("static const char *const class_name[]", [f"{name}/Native"])
    sources = {**c_files(spec, RUNTIME_NAME), "class_name.c": class_name.text() + "\n"}

    def library(target: Target) -> bytes:
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(HERE / "native", scratch, dirs_exist_ok=True, copy_function=shutil.copyfile)
            shutil.copyfile(jdk.home / "include" / "jni.h", Path(scratch, "jni.h"))
            for file, text in sources.items():
                Path(scratch, file).write_text(text, encoding="utf-8")
            linking = ["-shared", *target.link_arguments]
            return compile_and_link(Path(scratch, "entry.c"), "model.so", target.triple, ["-fPIC", "-I."], linking)

    with ThreadPoolExecutor(min(joblib.cpu_count(), MOST_COMPILERS)) as pool:
        return dict(zip(TARGETS, pool.map(library, TARGETS.values()), strict=True))
