"""How closely a student follows a frozen scikit-learn model, and how much sooner it answers one row."""

from __future__ import annotations

import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    StackingClassifier,
    StackingRegressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_limits

from autogluon_fastdad import DistilledClassifier, DistilledRegressor, export_wheel
from autogluon_fastdad.export.wheel.loading import imported
from benchmarks.harness.command import benchmark_parser
from benchmarks.harness.records import Records
from benchmarks.harness.tables import LABEL, Table, tabarena_table

TABLES = (
    "Another-Dataset-on-used-Fiat-500",
    "Food_Delivery_Time",
    "HR_Analytics_Job_Change_of_Data_Scientists",
    "website_phishing",
)
MAX_TRAIN_ROWS = 5000
"""An SVM's fit grows with the square of the rows."""


def glm(table: Table) -> Any:
    return TweedieRegressor(power=1.5, alpha=1e-3, max_iter=1000) if is_regression(table) else logistic()


def svm(table: Table) -> Any:
    return SVR(C=table.train[LABEL].std()) if is_regression(table) else SVC()


def stack(table: Table) -> Any:
    if is_regression(table):
        forest, boosted = RandomForestRegressor(min_samples_leaf=3), HistGradientBoostingRegressor()
        return StackingRegressor([("forest", forest), ("boosted", boosted), ("linear", Ridge())])
    forest, boosted = RandomForestClassifier(min_samples_leaf=3), HistGradientBoostingClassifier()
    return StackingClassifier([("forest", forest), ("boosted", boosted), ("linear", logistic())])


TEACHERS: dict[str, Callable[[Table], Any]] = {"GLM": glm, "SVM": svm, "stack": stack}


def logistic() -> LogisticRegression:
    return LogisticRegression(max_iter=1000)


def is_regression(table: Table) -> bool:
    return table.problem_type == "regression"


def with_preprocessing(model: Any) -> Pipeline:
    numbers = make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")
    pipeline = make_pipeline(make_column_transformer(numbers, levels), model)
    return pipeline.set_params(**{name: 0 for name in pipeline.get_params() if name.endswith("random_state")})


def seconds(call: Callable[[], object], number: int) -> float:
    return min(timeit.repeat(call, number=number, repeat=5)) / number


def measure(table: Table, teacher: str, seed: int) -> dict[str, Any]:
    train = table.train.sample(min(len(table.train), MAX_TRAIN_ROWS), random_state=0)
    X, y, test = train.drop(columns=LABEL), train[LABEL], table.test.drop(columns=LABEL)
    fitted = with_preprocessing(TEACHERS[teacher](table)).fit(X, y)
    distilled = DistilledRegressor if is_regression(table) else DistilledClassifier
    started = time.process_time()
    student = distilled(teacher=FrozenEstimator(fitted), random_state=seed).fit(X, y)
    found = {"cpu_seconds": time.process_time() - started, "student": student.predictor_.model_best}
    agreement = (r2_score if is_regression(table) else accuracy_score)(fitted.predict(test), student.predict(test))
    with tempfile.TemporaryDirectory() as folder, imported(export_wheel(student, folder)) as wheel:
        one_row = {
            "teacher": seconds(partial(fitted.predict, test[:1]), 5),
            "estimator": seconds(partial(student.predict, test[:1]), 5),
            "wheel": seconds(partial(wheel.predict, test[:1].to_dict("records")[0]), 2000),
        }
    return {**found, "problem_type": table.problem_type, "agreement": float(np.round(agreement, 6)), "seconds": one_row}


def main() -> None:
    parser = benchmark_parser(__doc__, TABLES)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    arguments = parser.parse_args()
    records = Records("imitation", arguments)
    with threadpool_limits(1):
        for seed, name, teacher in product(arguments.seeds, arguments.tables, TEACHERS):
            table = tabarena_table(arguments.data, name)
            records.measure(partial(measure, table, teacher, seed), table=name, teacher=teacher, seed=seed)


if __name__ == "__main__":
    main()
