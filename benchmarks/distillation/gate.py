"""How often the gate fails: ordinary rows, a doubled error, a clearly worse successor, and a constant.

It audits the first students that ``benchmarks.distillation.first_students`` has left in the cache.
"""

from __future__ import annotations

import warnings
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

from autogluon_fastdad import audit, distill_report
from benchmarks.distillation.first_students import error_of, kept_folder, table_and_teacher
from benchmarks.harness.command import benchmark_parser
from benchmarks.harness.noisy_tables import NOISY_TABLES
from benchmarks.harness.records import Records
from benchmarks.harness.tables import LABEL, TABARENA_TUNING_TABLES
from benchmarks.harness.teachers import least_work, working_copy

N_AUDITED_ROWS = 3000
POOR_STUDENTS = {
    "GBM": [
        {"num_boost_round": 2, "num_leaves": 2, "learning_rate": 0.2, "ag_args": {"name_suffix": "Weak"}},
        {"num_boost_round": 1, "min_data_in_leaf": 10**7, "ag_args": {"name_suffix": "Constant"}},
    ]
}


def with_doubled_error(predictor: TabularPredictor, model: str, rows: pd.DataFrame) -> pd.DataFrame | None:
    """Values get noise, and ever more classes are swapped between rows. A metric with a ceiling may never get there."""
    others, draws = rows[LABEL].sample(frac=1, random_state=0).to_numpy(), np.linspace(0, 1, len(rows))
    wanted = 2 * error_of(predictor, model, rows)
    if predictor.problem_type == "regression":
        return rows.assign(**{LABEL: rows[LABEL] + np.random.default_rng(0).normal(0, wanted * 0.75**0.5, len(rows))})
    for share in np.geomspace(0.01, 1, 30):
        later = rows.assign(**{LABEL: rows[LABEL].mask(draws <= share, others)})
        if error_of(predictor, model, later) >= wanted:
            return later
    return None


def measure(name: str, seed: int, data: Path, cache: Path, distilled: Path) -> dict[str, Any]:
    test = table_and_teacher(name, "light", seed, data, cache)[0].test
    rows = test.sample(min(len(test), N_AUDITED_ROWS), random_state=seed)
    with working_copy(distilled) as predictor:
        ordinary = audit(predictor, rows)
        student, later = ordinary.model, with_doubled_error(predictor, ordinary.model, rows)
        found = {
            "failures": ordinary.failures,
            "fidelity": ordinary.fidelity,
            "n_wild_labels": len(ordinary.wild_labels),
            "failures_without_labels": audit(predictor, rows.drop(columns=LABEL)).failures,
            "doubled_fails": None if later is None else not audit(predictor, later).passed,
        }
        with least_work():
            few_rows = {"num_augmented_samples": 3000}
            predictor.distill(
                augment_method="gibbs", hyperparameters=POOR_STUDENTS, augment_args=few_rows, extend_teacher=False
            )
        successor = audit(predictor, rows, "LightGBMWeak_DSTL", against=student)
        constant = audit(predictor, rows, "LightGBMConstant_DSTL")
        stated = distill_report(predictor).set_index("model").at[constant.model, "verdict"]
        assert successor.scores is not None
        return found | {
            "successor_gain_kept": successor.scores.set_index("role").at["student", "gain_kept"],
            "successor_fails": not successor.passed,
            "constant_fails": not constant.passed,
            "constant_verdicts": [stated, constant.verdict],
        }


def main() -> None:
    parser = benchmark_parser(__doc__, [*TABARENA_TUNING_TABLES, *NOISY_TABLES])
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Column")
    records = Records("gate", arguments)
    with threadpool_limits(1):
        for seed, name in product(arguments.seeds, arguments.tables):
            distilled = kept_folder(arguments.cache, "first_students", name, seed)
            records.measure(
                partial(measure, name, seed, arguments.data, arguments.cache, distilled), table=name, seed=seed
            )


if __name__ == "__main__":
    main()
