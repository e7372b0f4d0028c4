"""Compile a model's Python extension with Zig, for every Python from 3.10 on."""

from __future__ import annotations

from pathlib import Path

from autogluon_fastdad.export.c.compiler import compile_and_link
from autogluon_fastdad.export.c.data import Data
from autogluon_fastdad.export.c.source import RUNTIME_NAME, c_files
from autogluon_fastdad.export.form.spec import Spec, ValueAnswers
from autogluon_fastdad.export.wheel.targets import Target

NATIVE = Path(__file__).parent / "native"


def write_sources(spec: Spec, folder: Path) -> None:
    kind = Data()
    kind.define(HAS_KEYS=not isinstance(spec.answers, ValueAnswers) or bool(spec.answers.quantile_levels))
    native = {file.name: file.read_text(encoding="utf-8") for file in NATIVE.iterdir()}
    for file, text in {**native, **c_files(spec, RUNTIME_NAME), "answer_kind.c": kind.text() + "\n"}.items():
        (folder / file).write_text(text, encoding="utf-8")


def build_extension(spec: Spec, target: Target, folder: Path) -> bytes:
    write_sources(spec, folder)
    linking = ["-shared", *target.link_arguments]
    return compile_and_link(folder / "module.c", f"_native{target.suffix}", target.triple, ["-fPIC"], linking)
