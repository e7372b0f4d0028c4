"""Save the current format's fixtures: ``python -m tests.saved.make``. Those of a released format are never remade."""

import json
import pickle
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from autogluon_fastdad import DistilledRegressor, GibbsSampler, export_onnx, export_wheel, recipe
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.runtime.saved import FORMAT_VERSION
from tests.distill.test_derived_columns import accounts
from tests.gibbs.tables import table_with_rules
from tests.support import distill, fit, hard_table, outputs, skewed_prices

TINY_NET = {"d_layers": [6], "d_embedding": 2, "n_bins": 4, "max_epochs": 8}
NETWORKS = {
    "MLPPLUS": TINY_NET,
    "PNN": {**TINY_NET, "d_product": 2},
    "AUTOINT": {**TINY_NET, "d_attention": 2, "max_tokens": 3},
}
FOREST = {"n_estimators": 2, "max_leaf_nodes": 8}
STUDENTS = {
    **NETWORKS,
    "GBM": {"num_boost_round": 5},
    "CAT": {"iterations": 5, "depth": 2},
    "RF": FOREST,
    "XT": FOREST,
    "NN_TORCH": {"num_epochs": 4, "hidden_size": 4, "num_layers": 1},
}
COLUMNS = ["x", "count", "flag", "colour", "town", "gappy", "when", "y"]


def served_under(metric, path):
    """Students with a compressed scale, a range, a threshold of their own, centred numbers and a rule."""
    table = skewed_prices(300).assign(day=lambda rows: 20240101 + np.arange(len(rows)) % 28)
    if metric == "f1":
        table["y"] = table["y"] > 20
    teacher = {"GBM": {"num_boost_round": 20}}
    predictor = fit(
        table, "binary" if metric == "f1" else "regression", path=path, eval_metric=metric, hyperparameters=teacher
    )
    distill(
        predictor,
        hyperparameters={key: STUDENTS[key] for key in ("GBM", "MLPPLUS")},
        n_synthetic=200,
        columns=["a", "day"],
    )
    predictor.save_space()
    (path / "metadata.json").unlink()
    rows = table.iloc[:8].assign(a=np.linspace(-9, 9, 8))
    return {
        "rows": rows.to_dict("list"),
        "models": {name: outputs(predictor, rows, name).tolist() for name in predictor.model_names()},
    }


def with_derived_columns(path):
    """Students that read a ratio and a cross, and that have intervals."""
    table = accounts(1500)
    predictor = fit(table, "regression", path=path, hyperparameters={"GBM": {"num_boost_round": 20}})
    distill(predictor, hyperparameters={key: STUDENTS[key] for key in ("GBM", "MLPPLUS")}, n_synthetic=200)
    predictor.save_space()
    (path / "metadata.json").unlink()
    with imported(export_wheel(predictor, path.parent / "derived_wheel", data=table[:8])) as module:
        intervals = np.array(module.predict_interval(table[:8])).tolist()
    shutil.rmtree(path.parent / "derived_wheel")
    return {
        "rows": table[:8].to_dict("list"),
        "models": {name: outputs(predictor, table[:8], name).tolist() for name in predictor.model_names()},
        "intervals": intervals,
    }


def _without_the_constant(predictor, teacher):
    predictor.delete_models(models_to_delete=["Dummy_BAG_L1"])
    predictor.set_model_best(teacher, save_trainer=True)


def estimators():
    """One for each kind of teacher that we save ourselves, with its answers for some rows."""
    table = hard_table("regression")[COLUMNS].iloc[:100]
    X, y, students = table.drop(columns="y"), table["y"], {"GBM": STUDENTS["GBM"]}
    own = make_pipeline(make_column_transformer(("passthrough", ["x"]), (OneHotEncoder(), ["colour"])), Ridge())
    teachers = [None, own, FrozenEstimator(clone(own).fit(X, y))]
    keeping_every_member = mock.patch("autogluon_fastdad.estimators.teachers.keep_only", _without_the_constant)
    with mock.patch.object(recipe, "DEFAULT", recipe.Recipe(least_work=5000, member_trees=2)), keeping_every_member:
        models = [DistilledRegressor(teacher=teacher, hyperparameters=students).fit(X, y) for teacher in teachers]
    for model in models:
        Path(model.predictor_.path, "metadata.json").unlink()
    answers = [{name: outputs(one.predictor_, X, name) for name in one.predictor_.model_names()} for one in models]
    return table, list(zip(models, answers, strict=True))


def main():
    target = Path(__file__).parent / f"format_{FORMAT_VERSION}"
    if target.with_suffix(".zip").exists():
        raise SystemExit(f"{target.name}.zip exists. A changed format needs a new FORMAT_VERSION.")
    table = hard_table("multiclass")[COLUMNS].iloc[:100]
    rows = hard_table("multiclass", seed=1)[COLUMNS].iloc[:8]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        predictor = fit(table, "multiclass", path=folder / "predictor", hyperparameters=NETWORKS)
        distill(predictor, hyperparameters=STUDENTS, n_synthetic=200)
        (folder / "predictor" / "metadata.json").unlink()  # it lists this machine's packages
        export_onnx(predictor, folder / "student.onnx", model="MLPPlus_DSTL")
        samplers = [
            GibbsSampler(name).fit(table[["gappy", "colour"]], time_limit=3) for name in ("pooled", "attention")
        ]
        (folder / "samplers.pkl").write_bytes(pickle.dumps(samplers))
        ruled = GibbsSampler().fit(table_with_rules(200))
        (folder / "ruled_sampler.pkl").write_bytes(pickle.dumps(ruled))
        (folder / "estimators.pkl").write_bytes(pickle.dumps(estimators()))
        rows.to_csv(folder / "rows.csv", index=False)
        expected = {
            "models": {model: outputs(predictor, rows, model).tolist() for model in predictor.model_names()},
            "samples": [json.loads(sampler.sample(20).to_json()) for sampler in samplers],
            "ruled_samples": ruled.sample(20).astype(str).to_dict("list"),
            "served": {
                name: served_under(metric, folder / name) for name, metric in [("prices", "mape"), ("flags", "f1")]
            },
            "derived": with_derived_columns(folder / "derived"),
        }
        (folder / "expected.json").write_text(json.dumps(expected))
        shutil.make_archive(str(target), "zip", folder)


if __name__ == "__main__":
    main()
