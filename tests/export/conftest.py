import functools
from types import SimpleNamespace

import pytest

from autogluon_fastdad import export_onnx, export_wheel
from tests.export.every_column import MODEL, fitted
from tests.export.support import library_of, notes, quick_students, source_of
from tests.support import QUICK_STUDENTS, fit, hard_table

EXPORTED = {"GBM": "LightGBM", "CAT": "CatBoost", "RF": "RandomForest", "XT": "ExtraTrees", "MLPPLUS": "MLPPlus"}
EXPORTED |= {"PNN": "PNN", "AUTOINT": "AutoInt"}


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """A predictor of ``hard_table`` and a column of free text, with every student that can be exported."""

    @functools.cache
    def of(problem_type):
        table = hard_table(problem_type).assign(note=notes(500))
        teacher = {"GBM": {"num_boost_round": 20}}
        predictor = fit(table, problem_type, path=tmp_path_factory.mktemp(problem_type), hyperparameters=teacher)
        settings = {key: dict(QUICK_STUDENTS[key]) for key in EXPORTED}
        for key in ("MLPPLUS", "PNN", "AUTOINT"):
            settings[key].update(max_epochs=2, d_layers=[40, 7])
        quick_students(predictor, hyperparameters=settings)
        return predictor

    return of


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """The network of ``every_column``: its source, its wheel's file, its ONNX file, and its C."""
    folder = tmp_path_factory.mktemp("every_column")
    predictor = fitted(folder / "predictor")
    source = source_of(predictor, MODEL)
    wheel, graph = export_wheel(predictor, folder, MODEL), export_onnx(predictor, folder / "model.onnx", MODEL)
    return SimpleNamespace(source=source, predictor=predictor, wheel=wheel, onnx=graph, library=library_of(source))
