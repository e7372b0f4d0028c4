"""The files of a model's npm package, and the tarball that holds them."""

from __future__ import annotations

import base64
import gzip
import io
import json
import tarfile
import tempfile
from pathlib import Path
from string import Template
from typing import Any

from autogluon_fastdad.export.c.compiler import compile_and_link
from autogluon_fastdad.export.c.source import RUNTIME_NAME, c_files
from autogluon_fastdad.export.metadata import GENERATOR, metadata_of
from autogluon_fastdad.export.spec import Spec
from autogluon_fastdad.rows.cells import NOTES
from autogluon_fastdad.rows.tables import LARGEST_EXACT_INTEGER

HERE = Path(__file__).parent
LINKING = ("-nostdlib", "-rtlib=none", "-Wl,--no-entry", "-Wl,--import-symbols", "-Wl,-z,stack-size=262144")
TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


def package_of(spec: Spec) -> dict[str, str]:
    """All but ``package.json``."""
    metadata = metadata_of(spec)
    classes = metadata["classes"]
    class_type = TYPES[type(classes[0])] if classes else "never"
    # With non-ASCII characters escaped, JSON is a JavaScript literal whatever its text holds.
    model = [f"export const metadata = {_literal(metadata)};", f"export const notes = {_literal(NOTES)};"]
    if class_type == "number" and any(type(one) is int and abs(one) > LARGEST_EXACT_INTEGER for one in classes):
        class_type = "bigint"
        model.append(f"metadata.outputs = metadata.classes = [{', '.join(f'{one}n' for one in classes)}];")
    model.append(f'export const binary = "{base64.b64encode(_webassembly(spec)).decode()}";')
    files = {file.name: file.read_text(encoding="utf-8") for file in sorted((HERE / "package").iterdir())}
    files["index.d.ts"] = Template(files["index.d.ts"]).substitute(
        column_type=" | ".join(_literal(column.name) for column in spec.columns),
        class_type=class_type,
        answer_type="Class" if classes else "ByKey" if metadata["quantile_levels"] else "number",
    )
    return {**files, "model.js": "\n".join(model) + "\n"}


def with_manifest(package: dict[str, str], name: str, version: str) -> dict[str, str]:
    manifest = {
        "name": name,
        "version": version,
        "description": f"A model that {GENERATOR} exported.",
        "generator": GENERATOR,
        "type": "module",
        "exports": {".": {"types": "./index.d.ts", "default": "./index.js"}},
        "types": "./index.d.ts",
        "engines": {"node": ">=18"},
    }
    return {"package.json": json.dumps(manifest, indent=2) + "\n", **package}


def tarball_of(files: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for file, text in files.items():
            entry = tarfile.TarInfo(f"package/{file}")
            entry.size = len(content := text.encode())
            archive.addfile(entry, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), 6, mtime=0)


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=True)


def _webassembly(spec: Spec) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        entry = (HERE / "entry.c").read_text(encoding="utf-8")
        for file, text in {"entry.c": entry, **c_files(spec, RUNTIME_NAME)}.items():
            Path(scratch, file).write_text(text, encoding="utf-8")
        features = ["-msimd128", "-mbulk-memory"]
        return compile_and_link(Path(scratch, "entry.c"), "model.wasm", "wasm32-wasi", features, LINKING)
