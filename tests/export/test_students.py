"""Every student, and every setting that changes how one predicts, through every back end."""

from dataclasses import replace

import numpy as np
import onnx
import pandas as pd
import pytest

from autogluon_fastdad import export_onnx, export_wheel
from autogluon_fastdad.export.frontends import trees
from autogluon_fastdad.export.onnx.assembly import assemble
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.rows.tables import Table
from tests.export.conftest import EXPORTED
from tests.export.support import assert_back_ends_agree, library_of, notes, quick_students, source_of
from tests.support import SMALL_NET, fit, hard_table, mixed_table, with_surprises

pytestmark = pytest.mark.slow

# Compiling takes a second or two, so each student is compiled for one problem type.
COMPILED = {
    "binary": ["RF", "MLPPLUS"],
    "multiclass": ["GBM", "CAT"],
    "regression": ["AUTOINT"],
    "quantile": ["XT", "PNN"],
}


@pytest.mark.parametrize("problem_type", COMPILED)
def test_every_student_agrees_on_new_and_odd_rows(taught, problem_type):
    rows = with_surprises(hard_table(problem_type, seed=1)).assign(note=notes(500, seed=1))
    for key, name in EXPORTED.items():
        source = source_of(taught(problem_type), f"{name}_DSTL")
        assert_back_ends_agree(source, rows, in_c=key in COMPILED[problem_type])
        onnx.checker.check_model(onnx.load_from_string(assemble(source.spec)), full_check=True)


def with_zeros(table):
    return table.assign(z=table["z"].mask(table["x"] > 0.5, 0.0))


@pytest.mark.parametrize(
    ("key", "settings", "in_c"),
    [
        ("GBM", {"linear_tree": True, "num_leaves": 5}, True),
        (
            "GBM",
            {"zero_as_missing": True, "max_bin": 1000, "min_data_in_bin": 1, "min_data_in_leaf": 1, "num_leaves": 200},
            True,
        ),
        ("GBM", {"use_missing": False}, False),
        ("GBM", {"min_data_in_leaf": 1000}, True),
        ("CAT", {"nan_mode": "Max", "depth": 9}, True),
        ("CAT", {"nan_mode": "Max", "grow_policy": "Lossguide"}, False),
        ("CAT", {"grow_policy": "Depthwise"}, False),
        ("XT", {"min_samples_leaf": 1}, True),
    ],
    ids=str,
)
def test_every_setting_that_a_tree_student_accepts_is_exported(predictor_for, key, settings, in_c):
    predictor, rounds = (
        predictor_for("regression"),
        {"GBM": "num_boost_round", "CAT": "iterations", "XT": "n_estimators"},
    )
    train = with_zeros(mixed_table("regression", 900))
    student = quick_students(predictor, hyperparameters={key: {rounds[key]: 20, **settings}}, train_data=train)[0]
    source = source_of(predictor, student)
    assert_back_ends_agree(source, pd.concat([train, source.rows], ignore_index=True), in_c=in_c)


def changed(predictor, name, **objective):
    model = predictor._trainer.load_model(name)
    holder = model.model if model.library == "network" else model
    holder.objective = replace(holder.objective, **objective)
    return model


@pytest.mark.parametrize("problem_type", ["binary", "multiclass", "quantile"])
def test_network_options_calibration_and_the_objectives_link_are_exported(problem_type):
    small = {**SMALL_NET, "max_epochs": 2}
    options = {
        "MLPPLUS": [{**small, "numeric_embedding": "none", "use_skip": False}, {**small, "recipe": "paper"}],
        "PNN": {**small, "product": "inner", "use_gates": False, "n_members": 2},
        "AUTOINT": {**small, "use_residual": False, "attention_activation": None, "max_tokens": 3, "n_members": 3},
    }
    table = mixed_table(problem_type)
    predictor = fit(table, problem_type, hyperparameters=options, fit_args={"fit_weighted_ensemble": False})
    compiled = {"binary": "MLPPlus", "multiclass": "AutoInt", "quantile": "PNN"}[problem_type]
    for name in predictor.model_names():
        if problem_type == "quantile":
            model = changed(predictor, name, center=2.0, scale=1.5, asinh_unit=3.0, lowest=5.0, highest=20.0)
            model.conformalize = np.array([-3.0, 1.0, 4.0])
        else:
            model = changed(predictor, name, logit_shift=0.7 * (problem_type == "binary"))
            model.temperature_scalar = 1.7
        model.save()
        source = source_of(predictor, name)
        assert_back_ends_agree(source, source.rows, in_c=name == compiled)


LOG_LINK = {"loss": "poisson", "center": 0.1, "scale": 0.8, "highest": np.inf}
LINKS = {
    "regression": {**LOG_LINK, "shifts": (0.3,), "lowest": -np.inf},
    # The shifts make the quantiles cross, and the lower bound is reached.
    "quantile": {**LOG_LINK, "shifts": (0.9, -0.2, 0.1), "lowest": 0.5},
}


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize(
    ("problem_type", "compiled"), [("regression", ["GBM", "RF"]), ("quantile", ["CAT", "MLPPLUS"])]
)
def test_a_log_link_and_shifts_of_the_raw_outputs_are_exported(taught, problem_type, compiled):
    predictor = taught(problem_type).clone("clone", return_clone=True)
    rows = hard_table(problem_type, seed=1).assign(note=notes(500, seed=1))[:100]
    for key, name in EXPORTED.items():
        changed(predictor, f"{name}_DSTL", **LINKS[problem_type]).save()
        source = source_of(predictor, f"{name}_DSTL")
        expected, columns = source.expected(rows), source.spec.columns
        assert 0 < expected.min() < expected.max() < 100
        assert_back_ends_agree(source, rows, in_c=key in compiled)
        if key == compiled[0]:
            sums = library_of(source).explain_text(Table(rows, columns), columns).sum(axis=1)
            np.testing.assert_allclose(sums, expected[:, expected.shape[1] // 2], rtol=1e-4)


@pytest.mark.filterwarnings("ignore:Column")
def test_a_network_in_int8_keeps_its_log_link_and_its_shift():
    table, options = mixed_table("regression"), {"d_layers": [32, 16], "max_epochs": 2}
    predictor = fit(table, "regression", hyperparameters={"MLPPLUS": options})
    changed(predictor, "MLPPlus", **LINKS["regression"]).save()
    with imported(export_wheel(predictor, "dist", "MLPPlus", precision="int8")) as model:
        np.testing.assert_allclose(model.predict(table), predictor.predict(table, model="MLPPlus"), rtol=0.05)


def test_a_forest_keeps_its_own_threshold_and_large_numbers_their_last_digit():
    table = mixed_table().assign(day=lambda rows: 20_240_100 + (3 * rows["x"]).round().astype(int)).drop(columns="x")
    predictor = fit(table)
    student = quick_students(predictor, ["RF"])[0]
    changed(predictor, student, logit_shift=-1.2).save()
    source = source_of(predictor, student)
    assert any(column.offset for column in source.spec.model.columns)
    assert_back_ends_agree(source, table)


def test_a_network_of_levels_alone_with_many_classes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"few": rng.choice(list("abc"), 600), "many": rng.integers(50, size=600).astype(str)})
    table["y"] = table["many"].astype(int) % 12
    predictor = fit(table, "multiclass", hyperparameters={"MLPPLUS": {**SMALL_NET, "max_epochs": 2}})
    assert_back_ends_agree(source_of(predictor, "MLPPlus"), table)


def test_a_forest_that_is_too_large_is_refused_with_its_size(taught, monkeypatch):
    monkeypatch.setattr(trees, "MAX_TREE_CELLS", 100)
    forest = taught("binary")._trainer.load_model("ExtraTrees_DSTL").model
    n_nodes = sum(tree.tree_.node_count for tree in forest.estimators_)
    with pytest.raises(ValueError, match=f"ExtraTrees_DSTL: its trees have {n_nodes:,} nodes.*fewer trees"):
        export_onnx(taught("binary"), "model.onnx", model="ExtraTrees_DSTL")
