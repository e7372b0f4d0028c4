"""What ``against`` times. It runs as a script under either checkout, so it imports nothing else of the benchmarks.

Its arguments are a case and that case's own, and it prints the figures as JSON.
"""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import export_wheel
from autogluon_fastdad.distill import pipeline  # noqa: F401  # so that no call's time includes the imports
from autogluon_fastdad.host.predictor import Host

LABEL = "target"
SCRATCH = tempfile.TemporaryDirectory()
STUDENT_ROWS = 40_000
LABELLED_ROWS = 30_000
WIDTHS = (96, 128, 192)


def scratch() -> str:
    return tempfile.mkdtemp(dir=SCRATCH.name)


def parts(table: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = pd.read_parquet(table)
    is_test = rows.pop("is_test").astype(bool)
    return rows[~is_test], rows[is_test]


def copy_of(folder: str) -> TabularPredictor:
    return TabularPredictor.load(shutil.copytree(folder, scratch(), dirs_exist_ok=True), verbosity=0)


def error(predictor: TabularPredictor, model: str, rows: pd.DataFrame) -> float:
    metric = predictor.eval_metric
    return metric.convert_score_to_error(predictor.evaluate(rows, model=model, auxiliary_metrics=False)[metric.name])


def answers(predictor: TabularPredictor, model: str | None, rows: pd.DataFrame) -> pd.Series:
    if predictor.can_predict_proba:
        return predictor.predict_proba(rows, model=model, as_multiclass=False)
    return predictor.predict(rows, model=model)


def least_seconds(call: Callable[[], object], repeats: int = 7) -> float:
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=repeats))


def student(table: str, teacher: str, lengths: str) -> dict[str, Any]:
    """Networks of width 128 learn the same rows, each for one of the given numbers of epochs."""
    predictor, test = copy_of(teacher), parts(table)[1]
    networks = [
        {"d_layers": [128, 128, 64], "max_epochs": int(n_epochs), "ag_args": {"name_suffix": n_epochs}}
        for n_epochs in lengths.split(",")
    ]
    predictor.distill(
        augment_method="gibbs",
        extend_teacher=False,
        hyperparameters={"MLPPLUS": networks},
        augment_args={"num_augmented_samples": STUDENT_ROWS},
        num_cpus=1,
    )
    seconds, theirs = predictor.leaderboard().set_index("model")["fit_time"], answers(predictor, None, test)

    def figures(name: str) -> dict[str, float]:
        divergence = float((answers(predictor, name, test) - theirs).var() / theirs.var())
        return {"seconds": seconds[name], "error": error(predictor, name, test), "divergence": divergence}

    return {f"{n_epochs} epochs": figures(f"MLPPlus{n_epochs}_DSTL") for n_epochs in lengths.split(",")}


def members(table: str, teacher: str) -> dict[str, Any]:
    """The default network of ``fit`` has four members. Early stopping would make its time a matter of luck."""
    (train, test), known = parts(table), TabularPredictor.load(teacher, verbosity=0)
    predictor = TabularPredictor(LABEL, known.problem_type, known.eval_metric, scratch(), verbosity=0)
    predictor.fit(train[:8000], hyperparameters={"MLPPLUS": {"max_epochs": 12, "patience": 12}}, num_cpus=1)
    seconds = predictor.leaderboard().set_index("model").at["MLPPlus", "fit_time"]
    return {"seconds": seconds, "error": error(predictor, "MLPPlus", test)}


def labelling(table: str, teacher: str, n_rows: str = str(LABELLED_ROWS)) -> dict[str, Any]:
    """The whole teacher labels rows whose columns are drawn apart. Its preparation is part of the time."""
    predictor = TabularPredictor.load(teacher, verbosity=0)
    real = predictor.load_data_internal(return_y=False)[0]
    drawn = {
        name: column.sample(int(n_rows), replace=True, random_state=at).array
        for at, (name, column) in enumerate(real.items())
    }
    loaded, rows = Host(predictor).models.loaded(predictor.model_best), pd.DataFrame(drawn)
    started = time.process_time()
    total = float(np.sum(loaded.for_many_rows()(rows), dtype=np.float64))
    return {"seconds": time.process_time() - started, "total": total}


def default_call(table: str, teacher: str, time_limit: str = "") -> dict[str, Any]:
    predictor, started = copy_of(teacher), time.process_time()
    first = predictor.distill(augment_method="gibbs", num_cpus=1, time_limit=float(time_limit or 0) or None)[0]
    return {"seconds": time.process_time() - started, "error": error(predictor, first, parts(table)[1])}


def _served(predictor: TabularPredictor, model: str, rows: pd.DataFrame, precision: str) -> dict[str, float]:
    name, folder = f"{model}_{precision}".lower(), scratch()
    wheel = export_wheel(predictor, folder, model, name, precision=precision)
    ZipFile(wheel).extractall(folder)
    sys.path.insert(0, folder)
    module, batch = import_module(name), pd.concat([rows] * (1 + 10_000 // len(rows)))
    records = [{sys.intern(key): cell for key, cell in row.items()} for row in rows[:500].to_dict("records")] * 4
    return {
        "row": least_seconds(lambda: list(map(module.predict, records)), 25) / len(records),
        "batch": least_seconds(lambda: module.predict(batch), 15) / len(batch),
        "explain": least_seconds(lambda: module.explain(rows[:10]), 2) / 10,
        "bytes": wheel.stat().st_size,
    }


def _students_of(train: pd.DataFrame, students: dict[str, Any]) -> TabularPredictor:
    predictor = TabularPredictor(LABEL, path=scratch(), verbosity=0)
    predictor.fit(train, hyperparameters={"DUMMY": {}}, fit_weighted_ensemble=False, num_cpus=1)
    if "GBM" in students:
        predictor.distill(augmentation="none", teacher_preds=None, hyperparameters={"GBM": students["GBM"]}, num_cpus=1)
    if networks := {key: value for key, value in students.items() if key != "GBM"}:
        rows = {"num_augmented_samples": 1500}
        predictor.distill(augmentation="cutmix", augment_args=rows, hyperparameters=networks, num_cpus=1)
    return predictor


def _network(width: int) -> dict[str, Any]:
    return {"d_layers": [width, width, width // 2], "max_epochs": 1, "ag_args": {"name_suffix": str(width)}}


def narrow(table: str, precisions: str) -> dict[str, Any]:
    train, test = parts(table)
    predictor = _students_of(train[:2000], {"MLPPLUS": list(map(_network, WIDTHS))})
    return {
        f"{precision} {width}": _served(predictor, f"MLPPlus{width}_DSTL", test, precision)
        for precision in precisions.split(",")
        for width in WIDTHS
    }


def columns(n_columns: str) -> dict[str, Any]:
    """No two rows share a value, so no step of an explanation is saved."""
    rows = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (1000, int(n_columns)))).add_prefix("x")
    students = {"MLPPLUS": _network(128), "GBM": {"num_boost_round": 300, "early_stopping_round": 0}}
    predictor = _students_of(rows.assign(**{LABEL: rows.sum(axis=1)}), students)
    return {
        key: _served(predictor, model, rows, "float32")
        for key, model in (("network", "MLPPlus128_DSTL"), ("trees", "LightGBM_DSTL"))
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
