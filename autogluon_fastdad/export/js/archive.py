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
from autogluon_fastdad.export.form.spec import Spec
from autogluon_fastdad.export.js.sections import code_and_data
from autogluon_fastdad.export.metadata import GENERATOR, as_json, metadata_of
from autogluon_fastdad.rows.cells import NOTES
from autogluon_fastdad.rows.tables import LARGEST_EXACT_INTEGER

HERE = Path(__file__).parent
LINKING = ("-nostdlib", "-rtlib=none", "-Wl,--no-entry", "-Wl,--import-symbols", "-Wl,-z,stack-size=262144")
TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}
FIRST_LINE = f"// A model that {GENERATOR} exported: its data, and then fixed code."
SCRIPTS = ("runtime.js", "rows.js", "answers.js")
"""They are joined in this order, and each uses the names of those before it."""
PUBLIC_NAMES = "classes, columns, explain, metadata, predict, predictInterval, predictProba, unusual"


def package_of(spec: Spec) -> dict[str, str]:
    """All but ``package.json``. A browser loads only ES modules, and ``require`` in Node 18 only CommonJS."""
    metadata = metadata_of(spec)
    classes = metadata["classes"]
    class_type = TYPES[type(classes[0])] if classes else "never"
    # With non-ASCII characters escaped, JSON is a JavaScript literal whatever its text holds.
    model = [f"const metadata = {_literal(metadata)};", f"const NOTES = {_literal(NOTES)};"]
    if class_type == "number" and any(type(one) is int and abs(one) > LARGEST_EXACT_INTEGER for one in classes):
        class_type = "bigint"
        model.append(f"metadata.outputs = metadata.classes = [{', '.join(f'{one}n' for one in classes)}];")
    code, segments = code_and_data(_webassembly(spec))
    model.append(f"const CODE = {_literal(_base64(code))};")
    model.append(f"const DATA = {_literal([[address, _base64(data)] for address, data in segments])};")
    script = "\n".join([FIRST_LINE, '"use strict";', *model, "", *map(_fixed_text, SCRIPTS)])
    types = Template(_fixed_text("index.d.ts")).substitute(
        column_type=" | ".join(_literal(column.name) for column in spec.columns),
        class_type=class_type,
        answer_type="Class" if classes else "ByKey" if metadata["quantile_levels"] else "number",
    )
    return {
        "metadata.json": as_json(metadata).decode(),
        "index.js": f"{script}\nexport {{ {PUBLIC_NAMES} }};\n",
        "index.cjs": f"{script}\nmodule.exports = {{ {PUBLIC_NAMES} }};\n",
        "index.d.ts": types,
        "index.d.cts": types,
    }


def with_manifest(package: dict[str, str], name: str, version: str) -> dict[str, str]:
    manifest = {
        "name": name,
        "version": version,
        "description": f"A model that {GENERATOR} exported.",
        "generator": GENERATOR,
        "type": "module",
        "exports": {
            ".": {
                "require": {"types": "./index.d.cts", "default": "./index.cjs"},
                "default": {"types": "./index.d.ts", "default": "./index.js"},
            }
        },
        "main": "./index.cjs",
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


def _fixed_text(file: str) -> str:
    return (HERE / "package" / file).read_text(encoding="utf-8")


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=True)


def _webassembly(spec: Spec) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        entry = (HERE / "entry.c").read_text(encoding="utf-8")
        for file, text in {"entry.c": entry, **c_files(spec, RUNTIME_NAME)}.items():
            Path(scratch, file).write_text(text, encoding="utf-8")
        features = ["-msimd128", "-mbulk-memory"]
        return compile_and_link(Path(scratch, "entry.c"), "model.wasm", "wasm32-wasi", features, LINKING)
