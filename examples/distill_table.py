"""Fit a bagged ensemble, distill it, and compare teacher, undistilled model and student on test rows.

It ends by compiling the student to a wheel, which answers one row.

With no file it uses the Wisconsin breast cancer table (Wolberg, Street and Mangasarian), which comes
with scikit-learn.
"""

from __future__ import annotations

import argparse
import importlib
import shutil
import sys
import tempfile
import timeit
from pathlib import Path

import pandas as pd
from autogluon.core.utils import infer_problem_type
from autogluon.tabular import TabularPredictor
from sklearn.datasets import load_breast_cancer
from table_file import add_file_arguments, read_table

from autogluon_fastdad import distill_report, export_onnx, export_wheel

ROLES = ("teacher", "undistilled", "student")


def fit_teacher(train: pd.DataFrame, label: str, folder: str, time_limit: float) -> TabularPredictor:
    problem_type = infer_problem_type(train[label], silent=True)
    metric = "root_mean_squared_error" if problem_type == "regression" else "log_loss"
    return TabularPredictor(label, problem_type=problem_type, eval_metric=metric, path=folder, verbosity=0).fit(
        train,
        hyperparameters={"MLPPLUS": {}, "GBM": {}, "CAT": {}},
        num_bag_folds=5,
        time_limit=time_limit,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},  # so that Ray is never started
    )


def compare(predictor: TabularPredictor, models: dict[str, str], test: pd.DataFrame) -> pd.DataFrame:
    predictor.persist(list(models.values()))
    metric = predictor.eval_metric.name

    def milliseconds(model: str, rows: pd.DataFrame) -> float:
        return 1e3 * min(timeit.repeat(lambda: predictor.predict(rows, model=model), number=1, repeat=5)) / len(rows)

    return pd.DataFrame(
        {
            "role": role,
            "model": model,
            f"test {metric}": -predictor.evaluate(test, model=model, auxiliary_metrics=False)[metric],
            "latency, one row (ms)": milliseconds(model, test.iloc[:1]),
            "latency, batch (ms a row)": milliseconds(model, test.iloc[:2000]),
        }
        for role, model in models.items()
    )


def serve(predictor: TabularPredictor, student: str, test: pd.DataFrame, wheel_folder: Path, scratch: Path) -> None:
    wheel = export_wheel(predictor, wheel_folder, model=student)
    print(f"\nCompiled {student} to a wheel of {wheel.stat().st_size / 1e6:.2f} MB, which needs no other package.")
    shutil.unpack_archive(wheel, scratch / "installed", "zip")  # as `pip install` would
    sys.path.insert(0, str(scratch / "installed"))
    served = importlib.import_module("student")
    frame, row = test.iloc[:1], test.iloc[:1].to_dict("records")[0]
    seconds = min(timeit.repeat(lambda: served.predict(row), number=1000, repeat=5)) / 1000
    speedup = min(timeit.repeat(lambda: predictor.predict(frame), number=1, repeat=5)) / seconds
    print(f"For the first test row, whose label is {row[predictor.label]!r}, it answers {served.predict(row)!r}.")
    print(f"That takes {seconds * 1e6:.1f} microseconds, {speedup:,.0f} times faster than the teacher.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_file_arguments(parser)
    parser.add_argument("--time-limit", type=float, default=120, help="seconds for all the fitting")
    parser.add_argument("--export", type=Path, help="also write the student to this ONNX file")
    parser.add_argument("--wheel-folder", type=Path, help="where to keep the student's wheel")
    arguments = parser.parse_args()
    if arguments.export and not arguments.export.parent.is_dir():
        parser.error(f"--export: there is no folder {arguments.export.parent}")
    if arguments.file is None:
        table, label = load_breast_cancer(as_frame=True).frame, "target"
    else:
        try:
            table, label = read_table(arguments), arguments.label
        except ValueError as error:
            parser.exit(2, f"{error}\n")
    test = table.sample(frac=0.25, random_state=0)
    train = table.drop(test.index)

    with tempfile.TemporaryDirectory() as folder:
        print(f"Fitting a bagged ensemble to {len(train):,} rows ...", flush=True)
        predictor = fit_teacher(train, label, folder, 0.4 * arguments.time_limit)
        if predictor.problem_type != "regression":  # a class that training never saw has no probability to score
            test = test[test[label].isin(predictor.class_labels)]
        students = predictor.distill(augment_method="gibbs", time_limit=0.6 * arguments.time_limit, verbosity=2)
        report = distill_report(predictor)
        models = {
            role: report.loc[report["role"] == role, "model"].iloc[0] for role in ROLES if role in set(report["role"])
        }
        print(f"\nOn {len(test):,} test rows, through predictor.predict (lower is better):")
        print(compare(predictor, models, test).to_string(index=False, float_format="{:.4g}".format))
        if arguments.export:
            export_onnx(predictor, arguments.export, model=students[0])
        serve(predictor, students[0], test, arguments.wheel_folder or Path(folder), Path(folder))


if __name__ == "__main__":
    main()
