"""Every strategy of the FAST-DAD paper's Table S3, and our default call, on 18 of its tables. One core.

``python -m benchmarks.results_page --cache CACHE`` then makes the committed table and its page.
"""

from __future__ import annotations

import shutil
import time
from functools import partial
from pathlib import Path
from typing import Any

from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

from benchmarks.machine import cpu_seconds
from benchmarks.results import Results, benchmark_parser
from benchmarks.scoring import error_of, papers_score
from benchmarks.tables import HELD_OUT_TABLES, SMALLEST_TABLES, TUNING_TABLES, Table, read_table, split_table
from benchmarks.teachers import cached_teacher, distilled_folder, fit_seconds, working_copy

ROWS_FOR_ONE_SEED = 2000
LATENCY_ROWS = 1000
STOCK_STUDENTS = ("GBM", "CAT", "NN_TORCH", "RF")
MAX_STOCK_SECONDS = 90

EQUAL_ROWS = {"size_factor": 10, "max_size": 20_000}
AUGMENTERS: dict[str, dict[str, Any]] = {
    "MUNGE": {"augmentation": "munge"},
    "HUNGE": {"augmentation": "munge", "teacher_preds": "hard"},
    "SPUNGE": {"augmentation": "spunge"},
    "CutMix": {"augmentation": "cutmix"},
    "GIB-1": {"augmentation": "gibbs"},
    "GIB-5": {"augmentation": "gibbs", "rounds": 5},
    "GIB-10": {"augmentation": "gibbs", "rounds": 10},
    "GAN": {"augmentation": "ctgan"},
    # The limit gives this network 40 seconds to fit. It binds no other stage.
    "attention": {"augmentation": "gibbs", "augment_args": {"network": "attention"}, "time_limit": 333},
}
SLOW_AUGMENTERS = ("GAN", "attention")
METHODS = ("TEACHER", "BASE", "default", "stock", "KNOW", *AUGMENTERS)


def arguments_of(method: str, seed: int, stock_seconds: float) -> dict[str, Any]:
    if method == "stock":  # AutoGluon's default students, held to one core like ours
        return {"hyperparameters": {key: {"ag.num_cpus": 1} for key in STOCK_STUDENTS}, "time_limit": stock_seconds}
    ours = {"num_cpus": 1, "random_state": seed}
    if method == "default":
        return {**ours, "augment_method": "gibbs"}
    if method == "BASE":
        return {**ours, "augmentation": "none", "teacher_preds": None}
    if method == "KNOW":
        return {**ours, "augmentation": "none", "hyperparameters": {"GBM": {}, "MLPPLUS": {}}}
    chosen = AUGMENTERS[method]
    return {
        **ours,
        **chosen,
        "augment_args": {**EQUAL_ROWS, **chosen.get("augment_args", {})},
        "hyperparameters": {"GBM": {}, "MLPPLUS": {"max_epochs": 15}},
    }


def measurements(predictor: TabularPredictor, model: str, table: Table) -> dict[str, float]:
    predictor.persist([model], max_memory=None)
    batch = table.test.sample(LATENCY_ROWS, replace=True, random_state=0)
    return {
        "validation_score": float(predictor._trainer.get_model_attribute(model, "val_score")),
        "dev_error": error_of(predictor, model, table.dev),
        "test_error": error_of(predictor, model, table.test),
        "test_score": papers_score(predictor, model, table.test),
        "latency_us": 1e6 * cpu_seconds(partial(predictor.predict, batch, model=model)) / LATENCY_ROWS,
    }


def run_method(
    table: Table, folder: Path, method: str, stock_seconds: float = MAX_STOCK_SECONDS, *, keeps_students: bool = False
) -> dict[str, Any]:
    """Students are listed in the order that ``distill`` returned them."""
    with working_copy(folder) as predictor:
        if method == "TEACHER":
            models, seconds = [predictor.model_best], fit_seconds(folder)
        else:
            started = time.perf_counter()
            models = predictor.distill(**arguments_of(method, table.seed, stock_seconds), verbosity=0)
            seconds = time.perf_counter() - started
        if keeps_students:
            shutil.rmtree(distilled_folder(folder), ignore_errors=True)
            shutil.copytree(predictor.path, distilled_folder(folder))
        record = getattr(predictor._trainer.load_model(models[0]), "distillation", {}) if models else {}
        students = {model: measurements(predictor, model, table) for model in models}
    return {"seconds": seconds, "stages": record.get("stage_seconds", {}), "students": students}


def run_split(table: Table, methods: list[str], cache: Path) -> None:
    results, folder = Results(cache, "distillation"), cached_teacher(table, cache)
    key = {"table": table.name, "seed": table.seed}
    for method in methods:
        if method in SLOW_AUGMENTERS and (table.name not in SMALLEST_TABLES or table.seed > 0):
            continue
        ours = [record["seconds"] for record in results.find(**key, method="default")]
        work = partial(run_method, table, folder, method, min([*ours, MAX_STOCK_SECONDS]))
        results.measure(work, **key, method=method)


def main() -> None:
    parser = benchmark_parser(__doc__, (*TUNING_TABLES, *HELD_OUT_TABLES))
    parser.add_argument("--methods", nargs="*", default=list(METHODS), choices=METHODS)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name in arguments.tables:
            for seed in range(3 if len(read_table(arguments.data, name)[0]) < ROWS_FOR_ONE_SEED else 1):
                run_split(split_table(arguments.data, name, seed=seed), arguments.methods, arguments.cache)


if __name__ == "__main__":
    main()
