"""Fit the unit costs in ``export/cost.py`` to wheels and ONNX files of many shapes, and check the present ones."""

from __future__ import annotations

import io
import tempfile
import time
import timeit
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from scipy.optimize import nnls

from autogluon_fastdad.columns.targets import LabelledRows, one_hot
from autogluon_fastdad.export import cost
from autogluon_fastdad.export.frontends.intervals import read_intervals
from autogluon_fastdad.export.frontends.models import describe
from autogluon_fastdad.export.frontends.training import training_summary
from autogluon_fastdad.export.onnx.assembly import assemble
from autogluon_fastdad.export.wheel.archive import package_of, wheel_of
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.export.wheel.targets import this_target
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.students.catalog import STUDENTS
from autogluon_fastdad.students.interface import Dataset, FitSettings
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.tables import LABEL, read_table

TABLES = ("adult", "protein", "jungle-chess", "spambase", "bike_sharing", "titanic")
N_ROWS = 4000
SHAPES: list[tuple[str, dict[str, Any]]] = [
    *(
        ("GBM", {"num_boost_round": n, "num_leaves": leaves, "min_data_in_leaf": 2})
        for n, leaves in [(5, 4), (120, 8), (60, 127), (400, 31), (500, 127)]
    ),
    *(("CAT", {"iterations": n, "depth": depth}) for n, depth in [(20, 3), (200, 5), (400, 8)]),
    *(("MLPPLUS", {"d_layers": [d, d, d // 2], "max_epochs": 1}) for d in (8, 32, 64, 128, 256, 512)),
    ("PNN", {"d_layers": [32, 32], "max_epochs": 1}),
    ("AUTOINT", {"d_layers": [32, 32], "max_epochs": 1}),
]
UNIT_COSTS = {"seconds": cost.SECONDS, "onnx_bytes": cost.ONNX_BYTES, "wheel_bytes": cost.WHEEL_BYTES}


def one_row_seconds(module: Any, rows: pd.DataFrame) -> float:
    """The mean over different rows, so that no one path stays in the cache, and the least of several passes."""
    predict, records = module.predict, rows.to_dict("records")
    passes = timeit.repeat(lambda: [predict(row) for row in records], time.process_time, number=3, repeat=7)
    return min(passes) / (3 * len(records))


def measure(host: Host, raw: pd.DataFrame, key: str, shape: dict[str, Any]) -> dict[str, Any]:
    rows, _ = host.rows.stored()
    if host.problem_type == "multiclass":
        rows = LabelledRows(rows.features, one_hot(rows.labels, host.n_outputs))
    [student] = host.models.templates({STUDENTS[key]: shape}, None)
    student.learn(
        Dataset(rows, 0, rows, rows), FitSettings(n_classes=host.n_classes, feature_metadata=host.feature_metadata)
    )
    summary, intervals = training_summary(host, None, None), read_intervals(host.problem_type, None)
    spec, target = describe(host, student, host.raw_columns(), summary, {}, intervals), this_target()
    _, wheel = wheel_of(package_of(spec, target), "student", "0", target.platform_tag)
    with imported(io.BytesIO(wheel)) as module:
        seconds = one_row_seconds(module, raw.head(300))
    return {
        "parts": cost.count_parts(spec),
        "seconds": seconds,
        "onnx_bytes": len(assemble(spec)),
        "wheel_bytes": len(wheel),
    }


def estimated(parts: pd.DataFrame, unit_costs: dict[str, float]) -> pd.Series:
    return parts @ pd.Series(unit_costs).reindex(parts.columns, fill_value=0)


def main() -> None:
    arguments = benchmark_parser(__doc__, TABLES).parse_args()
    warnings.filterwarnings("ignore", "Column")
    records = Records("export_costs", arguments)
    found = []
    for offset, name in enumerate(arguments.tables):
        raw, problem_type = read_table(arguments.data, name)
        raw = raw.sample(min(N_ROWS, len(raw)), random_state=0)
        with tempfile.TemporaryDirectory() as folder:
            predictor = TabularPredictor(LABEL, problem_type=problem_type, path=folder, verbosity=0)
            host = Host(predictor.fit(raw, hyperparameters={"GBM": {"num_boost_round": 1}}, num_cpus=1))
            for key, shape in SHAPES[offset % 2 :: 2]:
                run = partial(measure, host, raw, key, shape)
                found.append(records.measure(run, table=name, student=key, shape=shape))
    frame = pd.DataFrame(found)
    parts = pd.DataFrame(frame["parts"].tolist()).fillna(0)
    parts = parts.loc[:, parts.any()]  # a part that no model has cannot be fitted
    for name, present in UNIT_COSTS.items():
        relative = parts.div(frame[name], axis="index")
        fitted = nnls(relative / relative.max(), np.ones(len(frame)))[0] / relative.max()
        print(name, {part: float(f"{value:.2g}") for part, value in fitted.items() if value > 0})
        ratios = {"present": estimated(relative, present), "fitted": relative @ fitted}
        show(f"Estimated over measured {name}", pd.DataFrame(ratios).quantile([0, 0.1, 0.5, 0.9, 1]))


if __name__ == "__main__":
    main()
