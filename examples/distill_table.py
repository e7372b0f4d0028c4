"""Fit an ensemble, distill it, and put teacher, plain model and student side by side on test rows.

With no file it uses the UCI table of handwritten digits (Alpaydin and Kaynak), which comes with scikit-learn.
"""

from __future__ import annotations

import argparse
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from autogluon.core.utils import infer_problem_type
from autogluon.tabular import TabularPredictor
from sklearn.datasets import load_digits

from autogluon_fastdad import distill_report, export_wheel
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.files.options import CsvOptions, add_table_arguments
from autogluon_fastdad.files.reader import read_table
from autogluon_fastdad.runtime.checks import check_number
from autogluon_fastdad.runtime.files import checked_folder

ROLES = {"teacher": "teacher", "undistilled": "plain model", "student": "student"}
TEACHERS_SHARE = 0.4
TRAINING_SHARE = 0.5


def fit_teacher(train: pd.DataFrame, label: str, folder: Path, time_limit: float) -> TabularPredictor:
    problem_type = infer_problem_type(train[label], silent=True)
    metric = "root_mean_squared_error" if problem_type == "regression" else "log_loss"
    return TabularPredictor(label, problem_type=problem_type, eval_metric=metric, path=str(folder), verbosity=0).fit(
        train,
        hyperparameters={"KNN": {}, "GBM": {"extra_trees": True}, "XT": {}, "MLPPLUS": {}},
        num_bag_folds=5,
        num_stack_levels=1,
        time_limit=time_limit,
        dynamic_stacking=False,  # these two, so that Ray is never started
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )


def microseconds(call: Callable[[], object], number: int = 1) -> float:
    return 1e6 * min(timeit.repeat(call, number=number, repeat=5)) / number


def measure(predictor: TabularPredictor, model: str, test: pd.DataFrame, wheel: Path | None) -> dict[str, Any]:
    errors = predictor.evaluate(test, model=model, auxiliary_metrics=True)
    found = {"log loss" if "log_loss" in errors else "RMSE": f"{-errors[predictor.eval_metric.name]:.4g}"}
    if "accuracy" in errors:
        found["wrong"] = f"{1 - errors['accuracy']:.1%}"
    row = test.drop(columns=predictor.label).iloc[:1]
    found["one row, AutoGluon"] = f"{microseconds(partial(predictor.predict, row, model=model)):,.0f} us"
    found["one row, wheel"] = "-"
    if wheel is not None:
        with imported(wheel) as served:  # in place of `pip install` and `import`
            found["one row, wheel"] = f"{microseconds(partial(served.predict, row.to_dict('records')[0]), 1000):.1f} us"
    return found


def parse_arguments() -> tuple[argparse.Namespace, pd.DataFrame, str]:
    parser = argparse.ArgumentParser(description=__doc__)
    add_table_arguments(parser)
    parser.add_argument("--time-limit", type=float, default=150, help="seconds for all the fitting")
    parser.add_argument("--wheel-folder", type=Path, help="where to keep the student's wheel")
    parser.add_argument("--seed", type=int, default=0, help="splits the rows")
    arguments = parser.parse_args()
    try:
        check_number("--time-limit", arguments.time_limit)
        checked_folder(arguments.wheel_folder or ".")
        if arguments.file is None:
            return arguments, load_digits(as_frame=True).frame, "target"
        return arguments, *read_table(arguments.file, arguments.label, CsvOptions.from_arguments(arguments))
    except (ValueError, OSError) as error:
        parser.exit(2, f"{error}\n")


def main() -> None:
    arguments, table, label = parse_arguments()
    table = table.sample(frac=1, random_state=arguments.seed)
    n_train = round(TRAINING_SHARE * len(table))
    train, test = table.iloc[:n_train], table.iloc[n_train:]

    with tempfile.TemporaryDirectory() as scratch:
        print(f"Fitting an ensemble to {len(train):,} rows ...", flush=True)
        predictor = fit_teacher(train, label, Path(scratch, "predictor"), TEACHERS_SHARE * arguments.time_limit)
        if predictor.problem_type != "regression":  # a class that training never saw has no probability to score
            test = test[test[label].isin(predictor.class_labels)]
        time_limit = (1 - TEACHERS_SHARE) * arguments.time_limit
        predictor.distill(augment_method="gibbs", time_limit=time_limit, verbosity=2)
        report = distill_report(predictor).drop_duplicates("role").set_index("role")["model"]
        models = {shown: report[role] for role, shown in ROLES.items() if role in report}

        print("Compiling the single models to wheels, which need no other package ...", flush=True)
        folders = {"plain model": Path(scratch, "plain"), "student": arguments.wheel_folder or Path(scratch)}
        wheels = {role: export_wheel(predictor, folders[role], models[role]) for role in folders if role in models}
        predictor.persist(list(models.values()))
        rows = {role: measure(predictor, model, test, wheels.get(role)) for role, model in models.items()}
        print(f"\nOn {len(test):,} test rows:\n{pd.DataFrame(rows).T.to_string()}")


if __name__ == "__main__":
    main()
