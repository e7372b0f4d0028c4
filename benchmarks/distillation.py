"""The default call, BASE and the augmenters, against two-level stacks on 18 of the FAST-DAD paper's tables. One core.

``python -m benchmarks.results_page --cache CACHE`` then makes the committed table and its page.
"""

from __future__ import annotations

import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

from autogluon_fastdad.distill import pipeline  # noqa: F401  # so that no call's time includes the imports
from benchmarks.machine import cpu_seconds
from benchmarks.results import Results, benchmark_parser
from benchmarks.scoring import error_of, papers_score
from benchmarks.tables import HELD_OUT_TABLES, TUNING_TABLES, Table, sampled_table, whole_table
from benchmarks.teachers import TEACHERS, cached_teacher, fit_seconds, least_work, working_copy

LATENCY_ROWS = 1000
SAMPLE_ROWS = 2000
"""Augmenters are compared where rows are few: a table of over twice as many is cut to these."""
EQUAL_ROWS = {"size_factor": 10}
AUGMENTERS: dict[str, dict[str, Any]] = {
    "Gibbs": {"augmentation": "gibbs"},
    "GIB-1": {"augmentation": "gibbs", "rounds": 1},
    "SPUNGE": {"augmentation": "spunge"},
    "MUNGE": {"augmentation": "munge"},
    "CutMix": {"augmentation": "cutmix"},
}
ON_REQUEST: dict[str, dict[str, Any]] = {
    "KNOW": {"augmentation": "none"},
    "HUNGE": {"augmentation": "munge", "teacher_preds": "hard"},
    "GIB-5": {"augmentation": "gibbs", "rounds": 5},
    "GIB-10": {"augmentation": "gibbs", "rounds": 10},
    "GAN": {"augmentation": "ctgan"},
}
ON_WHOLE_TABLES = ("TEACHER", "default", "BASE")


def arguments_of(method: str) -> dict[str, Any]:
    if method == "default":
        return {"augment_method": "gibbs"}
    if method == "BASE":  # the whole of a default call's work goes to these fits
        return {"augmentation": "none", "teacher_preds": None}
    same = {"augment_args": EQUAL_ROWS, "hyperparameters": {"MLPPLUS": {}}, "extend_teacher": False}
    return {**(AUGMENTERS | ON_REQUEST)[method], **same}


def distance_from_teacher(predictor: TabularPredictor, model: str, table: Table) -> float:
    """On the test rows: the root mean squared difference of values or probabilities."""
    predict = predictor.predict_proba if predictor.can_predict_proba else predictor.predict
    own, teachers = (predict(table.test, model=name).to_numpy() for name in (model, TEACHERS["stacked"]))
    return float(np.sqrt(np.mean((own - teachers) ** 2)))


def run_method(table: Table, folder: Path, method: str) -> dict[str, Any]:
    """The figures of the first model that ``distill`` returns."""
    with working_copy(folder) as predictor, nullcontext() if method in ON_WHOLE_TABLES else least_work():
        model, seconds, record = TEACHERS["stacked"], fit_seconds(folder), {}
        if method != "TEACHER":
            started = time.perf_counter()
            model = predictor.distill(**arguments_of(method), teacher=model, num_cpus=1)[0]
            seconds = time.perf_counter() - started
            record = predictor._trainer.load_model(model).distillation
        predictor.persist([model], max_memory=None)
        batch = table.test.sample(LATENCY_ROWS, replace=True, random_state=0)
        return {
            "model": model,
            "train_rows": len(table.train),
            "test_rows": len(table.test),
            "synthetic_rows": record.get("n_synthetic_rows"),
            "stated_error": -record["measurements"][model]["score_val"] if record else None,
            "test_error": error_of(predictor, model, table.test),
            "test_score": papers_score(predictor, model, table.test),
            "distance": None if method in ON_WHOLE_TABLES else distance_from_teacher(predictor, model, table),
            "latency_us": 1e6 * cpu_seconds(partial(predictor.predict, batch, model=model)) / LATENCY_ROWS,
            "seconds": seconds,
            "stages": record.get("stage_seconds"),
        }


def main() -> None:
    parser = benchmark_parser(__doc__, (*TUNING_TABLES, *HELD_OUT_TABLES))
    methods = [*ON_WHOLE_TABLES, *AUGMENTERS]
    parser.add_argument("--methods", nargs="*", default=methods, choices=[*methods, *ON_REQUEST])
    arguments = parser.parse_args()
    results = Results(arguments.cache, "distillation")
    with threadpool_limits(1):
        for name in arguments.tables:
            whole = whole_table(arguments.data, name)
            small = sampled_table(arguments.data, name, SAMPLE_ROWS) if len(whole.train) > 2 * SAMPLE_ROWS else whole
            for method in arguments.methods:
                table = whole if method in ON_WHOLE_TABLES else small
                folder = cached_teacher(table, arguments.cache)
                results.measure(partial(run_method, table, folder, method), table=name, method=method)


if __name__ == "__main__":
    main()
