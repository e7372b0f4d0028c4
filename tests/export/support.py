"""Every back end behind one call: from raw rows to probabilities, or else predictions."""

import ctypes
import dataclasses
import itertools
import re
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pytest

from autogluon_fastdad.export.c.compiler import ZIG, any_compiler
from autogluon_fastdad.export.c.library import Library, _String
from autogluon_fastdad.export.c.source import c_files
from autogluon_fastdad.export.form import reference
from autogluon_fastdad.export.jar.jdk import find_jdk
from autogluon_fastdad.export.onnx.assembly import assemble
from autogluon_fastdad.export.onnx.runner import OnnxPredictor
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.values.reader import Reader
from tests.support import distill

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
COMPILER = any_compiler() or ZIG
WORDS = ["late", "Broken", "the", "ΟΔΟΣ", "box!", "was", "größe", "12", "İyi", "a"]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def with_a_jdk():
    return find_jdk() or pytest.skip("no JDK is installed")


def quick_students(predictor, students=("GBM",), **arguments):
    return distill(predictor, students, augmentation="none", augment_args=None, **arguments)


def notes(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS, size)) for size in rng.integers(3, 12, n_rows)]


def source_of(predictor, model):
    return Source.read(Host(predictor), model, None)


class OpenLibrary(Library):
    def predict(self, packed, path=None):
        return self.answer(packed, ["values"], path)[0]

    def explain_text(self, table, columns, path=None):
        return self.answer_text(table, columns, ["explanation"], path)[0]

    def forget_notes(self):
        self._library.check_start(self._workspace.ctypes)
        self._noted.clear()

    def read_cell(self, position, column, text):
        """The reason for a refusal, and the packed value."""
        number, ticks, cell = ctypes.c_double(), ctypes.c_int64(), _String(text.encode(), len(text.encode()))
        status = self._library.model_read_cell(position, cell, ctypes.byref(number), ctypes.byref(ticks))
        self._library.check_message.restype = ctypes.c_char_p
        reason = self._library.check_message(status).decode() if status else ""
        return reason, (number if column.input == "numbers" else ticks).value


def library_of(source):
    with tempfile.TemporaryDirectory() as folder:
        return OpenLibrary(
            c_files(source.spec, "model"), "model", source.spec.outputs, [*COMPILER, *STRICT], Path(folder)
        )


def onnx_of(source):
    exported = OnnxPredictor(assemble(source.spec))
    return exported.predict_proba if source.predictor.can_predict_proba else exported.predict


def packed_for_c(source, rows):
    """The C finds a rare level's digest by itself."""
    columns = [dataclasses.replace(column, rare_levels=()) for column in source.spec.columns]
    return Reader(columns, is_silent=True).pack(Table(rows, columns))


def assert_back_ends_agree(source, rows, *, in_c=True):
    """The reference, ONNX, and the C on every path that this CPU has, for a batch and for a few rows."""
    expected = source.expected(rows)
    found = {"reference": source.reference(rows), "onnx": np.asarray(onnx_of(source)(rows))}
    if in_c:
        library = library_of(source)
        for path in range(1, library.fastest_path + 1):
            parts = [library.predict(packed_for_c(source, part), path) for part in (rows[:1], rows[1:4], rows[4:])]
            found[f"C path {path}"] = np.concatenate(parts)
        found["C, from text"] = library.predict_text(Table(rows, source.spec.columns), source.spec.columns)
    worst = {name: source.differences(values, expected).max() for name, values in found.items()}
    assert max(worst.values()) < 2e-5, (source.spec.name, worst)


def assert_readers_agree(source, library, texts):
    """Each text in each column of an otherwise empty row: the same refusal, packed value, warnings and answer."""
    columns, rows = source.spec.columns, []
    for text, (position, column) in itertools.product(texts, enumerate(columns)):
        status, packed = library.read_cell(position, column, text)
        if status:
            with pytest.raises(ValueError, match=re.escape(status)):
                column.read(text)
            continue
        expected, _ = column.read(text)
        if column.kind in ("number", "datetime"):
            np.testing.assert_equal(packed + 0, expected, err_msg=f"{column.name} {text!r}")
        else:
            rows.append({other.name: None for other in columns} | {column.name: text})
    said = []
    for answer in (library.predict_text, lambda table, _: reference.predict(source.spec, Reader(columns).pack(table))):
        library.forget_notes()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            said.append((answer(Table(rows, columns), columns), {str(warning.message) for warning in caught}))
    assert said[0][1] == said[1][1], texts
    np.testing.assert_allclose(said[0][0], said[1][0].reshape(len(rows), -1), atol=1e-5, err_msg=repr(texts))
