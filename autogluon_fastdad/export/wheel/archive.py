"""The files of a model's package, and the wheel that holds them."""

from __future__ import annotations

import base64
import hashlib
import tempfile
from pathlib import Path
from string import Template

from autogluon_fastdad import rows
from autogluon_fastdad.export.archives import zipped
from autogluon_fastdad.export.form.spec import Spec
from autogluon_fastdad.export.metadata import as_json, metadata_of
from autogluon_fastdad.export.wheel.extension import build_extension
from autogluon_fastdad.export.wheel.targets import Target

TEMPLATES = Path(__file__).parent / "package"
COPIED_FROM_ROWS = ("__init__.py", "cells.py", "explanations.py", "tables.py")
PYTHON_TAG = "cp310-abi3"


def package_of(spec: Spec, target: Target) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        extension, metadata = build_extension(spec, target, Path(scratch)), metadata_of(spec)
    extension_file = f"_native_{hashlib.sha256(extension).hexdigest()[:12]}{target.suffix}"
    classes = metadata["classes"]
    class_type = type(classes[0]).__name__ if classes else "Any"
    answer_type = class_type if classes else "dict[float, float]" if metadata["quantile_levels"] else "float"
    texts = {file.stem: file.read_text(encoding="utf-8") for file in sorted(TEMPLATES.glob("*.in"))}
    texts["__init__.pyi"] = Template(texts["__init__.pyi"]).substitute(class_type=class_type, answer_type=answer_type)
    for file in COPIED_FROM_ROWS:
        texts[f"_rows/{file}"] = Path(rows.__file__).with_name(file).read_text(encoding="utf-8")
    names, inputs = ([getattr(column, key) for column in spec.columns] for key in ("name", "input"))
    row_bytes = {output.name: output.row_bytes for output in spec.outputs}
    # ascii() escapes whatever a name holds.
    texts["names.txt"] = ascii((extension_file, names, inputs, classes, tuple(metadata["outputs"]), row_bytes)) + "\n"
    texts["py.typed"] = ""
    files = {file: text.encode() for file, text in texts.items()}
    return {**files, "metadata.json": as_json(metadata), extension_file: extension}


def digest_of(package: dict[str, bytes]) -> str:
    return hashlib.sha256(b"".join(package.values())).hexdigest()[:12]


def wheel_of(package: dict[str, bytes], name: str, version: str, platform_tag: str) -> tuple[str, bytes]:
    """The wheel's file name and content."""
    tag = f"{PYTHON_TAG}-{platform_tag}"
    stem = f"{'_'.join(filter(None, name.lower().split('_')))}-{version}"
    files = {f"{name}/{file}": content for file, content in package.items()}
    files[f"{stem}.dist-info/METADATA"] = (
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        "Summary: A model that autogluon-fastdad exported.\nRequires-Python: >=3.10\n"
    ).encode()
    files[f"{stem}.dist-info/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: autogluon-fastdad\nRoot-Is-Purelib: false\nTag: {tag}\n"
    ).encode()
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{file},sha256={_digest(content)},{len(content)}\n" for file, content in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    return f"{stem}-{tag}.whl", zipped(files)


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
