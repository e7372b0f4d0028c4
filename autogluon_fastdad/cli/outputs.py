"""Checking where a command will write, before it does any work."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from autogluon_fastdad.files.source import PARQUET_SUFFIXES, STANDARD_STREAM

MODEL_SUFFIXES = (".pkl", ".c", ".h", ".json", ".txt", ".pt", ".ubj")
"""Inside a model's folder, these belong to the model. Earlier outputs there may be written again."""
EXPORT_SUFFIXES = (".whl", ".onnx", ".tgz", ".jar")


def check_output(
    path: Path | None, inputs: Iterable[Path | None], *, may_be_stream: bool = False, is_export: bool = False
) -> None:
    if path is None or (str(path) == STANDARD_STREAM and may_be_stream):
        return
    if str(path) == STANDARD_STREAM or (path.exists() and not path.is_file()):
        raise ValueError(f"The output must be an ordinary file, not {path}")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"Cannot write {path}, since {path.parent} is not a folder that may be written to")
    suffixes = MODEL_SUFFIXES if is_export else (*MODEL_SUFFIXES, *EXPORT_SUFFIXES)
    if path.exists() and any(_is_part_of(path, given, suffixes) for given in inputs if given is not None):
        raise ValueError(f"The output {path} is one of the inputs. Give another name.")


def _is_part_of(output: Path, given: Path, suffixes: tuple[str, ...]) -> bool:
    if str(given) == STANDARD_STREAM:
        return sys.stdin is sys.__stdin__ and os.path.samestat(os.fstat(0), output.stat())
    if given.is_dir():
        return output.resolve().is_relative_to(given.resolve()) and output.suffix in (
            *suffixes,
            *PARQUET_SUFFIXES * _holds_rows(given),
        )
    siblings = [given.with_suffix(suffix) for suffix in (".h", ".json")] if given.suffix in (".c", ".onnx") else []
    return any(file.exists() and file.samefile(output) for file in (given, *siblings))


def _holds_rows(folder: Path) -> bool:
    return not any(file.suffix in (*MODEL_SUFFIXES, *EXPORT_SUFFIXES) for file in folder.iterdir())
