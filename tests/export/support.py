"""Every back end behind one call: from raw rows to probabilities, or else predictions."""

import tempfile
from pathlib import Path

import numpy as np

from autogluon_fastdad.export.c.compiler import ZIG, any_compiler
from autogluon_fastdad.export.c.library import Library
from autogluon_fastdad.export.c.source import c_files
from autogluon_fastdad.export.onnx.assembly import assemble
from autogluon_fastdad.export.onnx.runner import OnnxPredictor
from autogluon_fastdad.export.verify import Source, disagreements, expected_outputs
from autogluon_fastdad.host.predictor import Host
from tests.support import distill

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
COMPILER = any_compiler() or ZIG
WORDS = ["late", "Broken", "the", "ΟΔΟΣ", "box!", "was", "größe", "12", "İyi", "a"]


def quick_students(predictor, students=("GBM",), **arguments):
    return distill(predictor, students, augmentation="none", augment_args=None, **arguments)


def notes(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS, size)) for size in rng.integers(3, 12, n_rows)]


def source_of(predictor, model):
    return Source.read(Host(predictor), model, None)


def library_of(source):
    with tempfile.TemporaryDirectory() as folder:
        return Library(c_files(source.spec, "model"), "model", [*COMPILER, *STRICT], Path(folder))


def onnx_of(source):
    exported = OnnxPredictor(assemble(source.spec))
    return exported.predict_proba if source.predictor.can_predict_proba else exported.predict


def assert_back_ends_agree(source, rows, *, in_c=True):
    """The reference, ONNX, and the C on every path that this CPU has, for a batch and for a few rows."""
    expected = expected_outputs(source.predictor, source.spec.name, rows)
    found = {"reference": source.reference(rows), "onnx": np.asarray(onnx_of(source)(rows))}
    if in_c:
        library = library_of(source)
        for path in range(1, library.fastest_path + 1):
            parts = [library.predict(source.packed(part), path) for part in (rows[:1], rows[1:4], rows[4:])]
            found[f"C path {path}"] = np.concatenate(parts)
    worst = {name: disagreements(source.predictor, values, expected).max() for name, values in found.items()}
    assert max(worst.values()) < 2e-5, (source.spec.name, worst)
