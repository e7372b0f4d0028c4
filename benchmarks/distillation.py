"""How much of the gap between a plain model and its teacher does a student close, and how quickly?"""

from __future__ import annotations

import shutil
import time
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.results import Results, benchmark_parser, show
from benchmarks.scoring import error_of
from benchmarks.tables import Table, split_table
from benchmarks.teachers import cached_teacher, distilled_folder, fit_seconds, working_copy

TABLES = ("adult", "phoneme", "vehicle", "jungle-chess", "concrete", "kin8nm", "protein")
STOCK_TIME_LIMIT = 180
STOCK_STUDENTS = ("GBM", "CAT", "NN_TORCH", "RF")
METHODS: dict[str, dict[str, Any]] = {
    "plain": {"augmentation": "none", "teacher_preds": None, "num_cpus": 1},
    "gibbs": {"augmentation": "gibbs", "num_cpus": 1},
    # AutoGluon's default students, held to one core like ours.
    "stock": {"hyperparameters": {key: {"ag.num_cpus": 1} for key in STOCK_STUDENTS}, "time_limit": STOCK_TIME_LIMIT},
    # The limit gives this network 60 seconds to fit. It binds no other stage.
    "attention": {"augmentation": "gibbs", "augment_args": {"network": "attention"}, "time_limit": 500, "num_cpus": 1},
}
DEFAULT_METHODS = ("plain", "gibbs", "stock")
SMALLEST_GAP = 0.01


def errors(predictor: Any, model: str, table: Table) -> dict[str, float]:
    return {"dev": error_of(predictor, model, table.dev), "test": error_of(predictor, model, table.test)}


def run_teacher(table: Table, folder: Path) -> dict[str, Any]:
    with working_copy(folder) as predictor:
        return {**errors(predictor, predictor.model_best, table), "seconds": fit_seconds(folder)}


def run_method(table: Table, folder: Path, method: str) -> dict[str, Any]:
    with working_copy(folder) as predictor:
        started = time.perf_counter()
        students = predictor.distill(**METHODS[method], verbosity=0)
        seconds = time.perf_counter() - started
        record = getattr(predictor._trainer.load_model(students[0]), "distillation", None)
        if method in ("plain", "stock"):  # the best on validation, with no regard to speed
            scores = predictor.leaderboard().set_index("model")["score_val"]
            students = sorted(students, key=lambda name: -scores[name])
        by_student = {name: errors(predictor, name, table) for name in students}
        if method == "gibbs":  # the serving benchmark goes on from here
            shutil.rmtree(distilled_folder(folder), ignore_errors=True)
            shutil.copytree(predictor.path, distilled_folder(folder))
    return {
        **by_student[students[0]],
        "best_test_in_hindsight": min(found["test"] for found in by_student.values()),
        "selected": students[0],
        "seconds": seconds,
        "stages": record["stage_seconds"] if record else {},
        "students": by_student,
    }


def summarize(results: pd.DataFrame, part: str) -> None:
    table = results.pivot(index="table", columns="method", values=part)
    if not {"teacher", *DEFAULT_METHODS} <= set(table.columns):
        show(f"Error on {part} rows", table)
        return
    gap = table["plain"] - table["teacher"]
    gap = gap.where(gap >= SMALLEST_GAP * table["plain"])
    closed = table.filter(["gibbs", "attention"]).rsub(table["plain"], axis="index").div(gap, axis="index")
    ours = results[results["method"] == "gibbs"].set_index("table")
    show(f"Error on {part} rows", table.join(closed.add_prefix("gap closed, ")).assign(selected=ours["selected"]))
    print(f"Median share of the gap closed: {closed['gibbs'].median():.2f}")
    if "attention" in closed:
        print(f"On the tables where both networks ran: {closed.dropna().median().round(2).to_dict()}")
    stock = results[results["method"] == "stock"].set_index("table")
    print(f"Ahead of stock's best on validation on {(table['gibbs'] < table['stock']).sum()} of {len(table)} tables")
    if part == "test":
        print(f"Ahead of all stock's students on {table['gibbs'].lt(stock['best_test_in_hindsight']).sum()}")

    stages = ours.filter(like="stages.").rename(columns=lambda name: name.removeprefix("stages."))
    seconds = results.pivot(index="table", columns="method", values="seconds")
    stages = stages.assign(total=seconds["gibbs"], teacher_fit=seconds["teacher"])
    show("Seconds", stages.assign(sampler_share=(stages["fit sampler"] + stages["sample"]) / stages["total"]))


def main() -> None:
    parser = benchmark_parser(__doc__, TABLES)
    parser.add_argument("--methods", nargs="*", default=list(DEFAULT_METHODS), choices=METHODS)
    parser.add_argument("--report", default="test", choices=("dev", "test"), help="tune on dev, never on test")
    arguments = parser.parse_args()
    results = Results(arguments.cache, "distillation")
    with threadpool_limits(1):
        for name in arguments.tables:
            table = split_table(arguments.data, name)
            folder = cached_teacher(table, arguments.cache)
            results.measure(partial(run_teacher, table, folder), table=name, method="teacher")
            for method in arguments.methods:
                results.measure(partial(run_method, table, folder, method), table=name, method=method)
    summarize(results.frame(), arguments.report)


if __name__ == "__main__":
    main()
