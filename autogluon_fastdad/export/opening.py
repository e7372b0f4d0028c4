"""Any export's file, opened as something that answers rows."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from autogluon_fastdad.columns.intervals import USUAL_COVERAGE
from autogluon_fastdad.export import older
from autogluon_fastdad.export.c.compiler import required_compiler
from autogluon_fastdad.export.c.library import Library
from autogluon_fastdad.export.expected import columns_of_export
from autogluon_fastdad.export.frames import frame_of, outputs_from_frames
from autogluon_fastdad.export.jar.jdk import opened_jar, required_jdk
from autogluon_fastdad.export.jar.releases import release_in
from autogluon_fastdad.export.js.loading import description_in, files_in
from autogluon_fastdad.export.js.node import OLDEST_NODE, find_node, outputs_in_node
from autogluon_fastdad.export.metadata import columns_of, outputs_of
from autogluon_fastdad.export.onnx.runner import load_onnx
from autogluon_fastdad.export.wheel.loading import check_importable, imported
from autogluon_fastdad.files.expected import Expected
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.values.reader import Reader

NEEDS_THE_RUNTIME = "Export the model again, as a wheel, C, an npm package or a jar."


@dataclass(frozen=True)
class Export:
    """Its functions take a frame, or a chunk of a file."""

    path: Path
    metadata: dict[str, Any]
    output_names: Sequence[str]
    """It can give these named outputs."""
    outputs: Callable[[Any, Sequence[str]], list[np.ndarray]]
    """It takes rows and some of those names, and gives a (rows, width) array for each name."""
    module: Any = None
    """A wheel has one."""

    @property
    def columns(self) -> list[Expected]:
        columns = columns_of_export(columns_of(self.metadata))
        return columns if self.module is None else older.wheel_columns(columns, self.metadata)

    def answer(self, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        """The values, and the position of each row's class."""
        values, classes = self.outputs(rows, ["values", "class"])
        return values, classes[:, 0]

    @property
    def explain(self) -> Callable[[Any], np.ndarray] | None:
        """It gives each row's base, and then a contribution for each column. An ONNX file has none."""
        if "explanation" not in self.output_names:
            return None
        return lambda rows: self.outputs(rows, ["explanation"])[0]

    @property
    def why_no_intervals(self) -> str | None:
        if reason := self.metadata.get("why_no_intervals"):
            return reason
        return None if "interval" in self.output_names else f"{self.path} has no intervals. {NEEDS_THE_RUNTIME}"


@contextmanager
def _wheel(path: Path, n_threads: int, coverage: float) -> Iterator[Export]:
    check_importable(path)
    with imported(path) as module:
        model, known = older.wheel_model(module), {one.name: one for one in outputs_of(module.metadata)}

        def outputs(rows: Any, names: Sequence[str]) -> list[np.ndarray]:
            found = zip(names, model.named_outputs(rows, names, n_threads, coverage), strict=True)
            return [np.frombuffer(cells, known[name].type).reshape(-1, known[name].width) for name, cells in found]

        yield Export(path, module.metadata, list(known), outputs, module)


@contextmanager
def _onnx(path: Path, n_threads: int, coverage: float) -> Iterator[Export]:
    model = load_onnx(path)
    yield Export(path, model.metadata, ["values", "class"], partial(outputs_from_frames, model))


@contextmanager
def _c(path: Path, n_threads: int, coverage: float) -> Iterator[Export]:
    compiler, metadata = required_compiler("A C export"), json.loads(path.with_suffix(".json").read_bytes())
    columns, known, reader = columns_of(metadata), outputs_of(metadata), Reader(columns_of(metadata))
    files = {file.name: file.read_text(encoding="utf-8") for file in (path, path.with_suffix(".h"))}
    files[path.name] = older.c_source(files[path.name], path.stem, metadata)
    reads_text = older.c_reads_text(metadata)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        library = Library(files, path.stem, known, compiler, Path(scratch), reads_text=reads_text)

        def outputs(rows: Any, names: Sequence[str]) -> list[np.ndarray]:
            table = Table(frame_of(rows), columns)
            if reads_text:
                return library.answer_text(table, columns, names, coverage=coverage)
            return library.answer(reader.pack(table), names)

        yield Export(path, metadata, [one.name for one in known], outputs)


@contextmanager
def _npm_package(path: Path, n_threads: int, coverage: float) -> Iterator[Export]:
    if (node := find_node()) is None:
        raise ValueError(f"Opening {path} needs Node {OLDEST_NODE} or later")
    if (files := files_in(path)) is None:  # opening it runs its code
        raise ValueError(f"{path} is not a whole package from export_js")
    metadata = description_in(files)
    columns, known = columns_of(metadata), {one.name: one for one in outputs_of(metadata)}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for file, content in files.items():
            Path(scratch, file).write_bytes(content)

        def outputs(rows: Any, names: Sequence[str]) -> list[np.ndarray]:
            return outputs_in_node(
                node, Path(scratch), columns, frame_of(rows), [known[name] for name in names], coverage
            )

        yield Export(path, metadata, list(known), outputs)


@contextmanager
def _jar(path: Path, n_threads: int, coverage: float) -> Iterator[Export]:
    jdk = required_jdk(f"Opening {path}")
    if (release := release_in(path)) is None:  # opening it runs its code
        raise ValueError(f"{path} is not a whole jar from export_jar")
    columns, known = columns_of(release.metadata), {one.name: one for one in outputs_of(release.metadata)}
    with opened_jar(jdk, path, release.name, columns, coverage) as ask:

        def outputs(rows: Any, names: Sequence[str]) -> list[np.ndarray]:
            return ask(frame_of(rows), [known[name] for name in names])

        yield Export(path, release.metadata, list(known), outputs)


OPENERS: dict[str, Callable[[Path, int, float], AbstractContextManager[Export]]] = {
    ".whl": _wheel,
    ".onnx": _onnx,
    ".c": _c,
    ".tgz": _npm_package,
    ".jar": _jar,
}


def opened_export(path: Path, n_threads: int = 1, coverage: float = USUAL_COVERAGE) -> AbstractContextManager[Export]:
    """``path`` can also be a folder that holds one. Only a wheel uses more than one thread.

    Its intervals have this coverage.
    """
    if path.is_dir():
        if len(found := [file for file in path.iterdir() if file.suffix.lower() in OPENERS]) != 1:
            raise ValueError(f"{path} must hold one export, but it has {len(found)}")
        [path] = found
    if (opener := OPENERS.get(path.suffix.lower())) is None:
        *others, last = OPENERS
        raise ValueError(f"An export's name must end in {', '.join(others)} or {last}, but this is {path}")
    return opener(path, n_threads, coverage)
