"""The default call on the tables of FAST-DAD's Table S3 (Fakoor et al., 2020), under the paper's metrics. One core."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from autogluon_fastdad.distill import pipeline  # noqa: F401  # so that no call's time includes the imports
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.tables import Table, whole_table
from benchmarks.harness.teachers import LIGHT_BAG, cached_fit, fit_seconds, working_copy

# Percent accuracy or R² of the selected model in the paper's columns BASE, GIB-1 and TEACHER.
PAPER = {
    "concrete": (92.20, 92.39, 92.82),
    "energy": (99.86, 99.93, 99.93),
    "kin8nm": (93.36, 93.96, 93.99),
    "protein": (68.34, 69.96, 74.33),
    "wine": (56.44, 59.27, 60.74),
    "yacht": (99.24, 99.94, 99.87),
    "amazon": (94.84, 94.90, 94.96),
    "australian": (86.95, 88.40, 86.95),
    "adult": (87.06, 86.36, 87.59),
    "blood": (73.33, 76.00, 76.00),
    "credit-g": (71.00, 80.00, 79.00),
    "jasmine": (82.94, 82.27, 82.60),
    "nomao": (97.30, 96.77, 98.20),
    "phoneme": (89.46, 91.49, 92.42),
    "connect-4": (84.87, 86.19, 86.04),
    "jungle-chess": (87.59, 93.37, 99.55),
    "mfeat-factors": (98.00, 98.50, 98.00),
    "vehicle": (83.52, 88.23, 85.88),
}


def measure(table: Table, cache: Path, seed: int) -> dict[str, Any]:
    metric = "r2" if table.problem_type == "regression" else "accuracy"
    folder = cached_fit(table, cache / "paper" / table.name, metric, **LIGHT_BAG)
    with working_copy(folder) as predictor:
        started = time.process_time()
        first = predictor.distill(augment_method="gibbs", random_state=seed, num_cpus=1)[0]
        seconds = {"cpu_seconds": time.process_time() - started, "teacher_seconds": fit_seconds(folder)}
        models = {"student": first, "teacher": predictor.model_best}
        scores = {role: predictor.evaluate(table.test, model=name)[metric] for role, name in models.items()}
    return {"first": first, "metric": metric, "n_test_rows": len(table.test), **scores, **seconds}


def main() -> None:
    parser = benchmark_parser(__doc__, list(PAPER))
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    arguments = parser.parse_args()
    records = Records("distillation_paper", arguments)
    with threadpool_limits(1):
        for name in arguments.tables:
            table = whole_table(arguments.data, name)
            for seed in arguments.seeds:
                records.measure(partial(measure, table, arguments.cache, seed), table=name, seed=seed)
    show("Test accuracy or R²", records.frame())


if __name__ == "__main__":
    main()
