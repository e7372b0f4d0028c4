"""How near the stated scores come to test scores, and whether the right model comes first. One core."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from autogluon_fastdad import distill_report
from benchmarks.results import Results, benchmark_parser, show
from benchmarks.scoring import error_of
from benchmarks.tables import TUNING_TABLES, Table, sampled_table
from benchmarks.teachers import TEACHERS, cached_teacher, working_copy

N_TRAIN_ROWS = 2000
TABLES = (
    *("adult", "jungle-chess", "kin8nm", "phoneme", "protein"),
    *("amazon", "connect-4", "nomao", "bank_marketing", "blastchar", "shrutime", "spambase", "letter"),
    *("bike_sharing", "melbourne_housing"),
)


def measure(table: Table, folder: Path, teacher: str) -> dict[str, Any]:
    with working_copy(folder) as predictor:
        started = time.perf_counter()
        returned = predictor.distill(augment_method="gibbs", teacher=teacher, num_cpus=1)
        seconds = time.perf_counter() - started
        report = distill_report(predictor).set_index("model")
        models = report[["role", "score_val", "score_low", "score_high", "verdict"]].to_dict("index")
        for name, found in models.items():
            found["test_error"] = error_of(predictor, name, table.test)
            if table.name in TUNING_TABLES:
                found["dev_error"] = error_of(predictor, name, table.dev)
        stages = predictor._trainer.load_model(returned[0]).distillation["stage_seconds"]
    return {"first": returned[0], "models": models, "seconds": seconds, "stages": stages}


def by_model(records: list[dict[str, Any]], error: str) -> pd.DataFrame:
    frame = pd.DataFrame(
        {"table": record["table"], "teacher": record["teacher"], "is_first": name == record["first"], **found}
        for record in records
        for name, found in record["models"].items()
        if error in found
    )
    frame["error"] = frame[error]
    frame["off"] = -frame["score_val"] / frame["error"] - 1
    frame["is_covered"] = (-frame["error"]).between(frame["score_low"], frame["score_high"])
    frame["width"] = (frame["score_high"] - frame["score_low"]) / -frame["score_val"]
    return frame.set_index(["table", "teacher"])


def summary(records: list[dict[str, Any]], error: str) -> dict[str, float]:
    frame = by_model(records, error)
    teachers, students, plain = (frame[frame["role"] == role] for role in ("teacher", "student", "undistilled"))
    first = frame[frame["is_first"]]
    over_best = first["error"] / frame[frame["role"] != "teacher"].groupby(level=[0, 1])["error"].min() - 1
    over_best_student = first["error"] / students.groupby(level=[0, 1])["error"].min() - 1
    further_off = students["off"].abs().groupby(level=[0, 1]).max() - teachers["off"].abs()
    scoring = pd.Series([record["stages"]["score"] / record["seconds"] for record in records])
    return {
        "calls": len(first),
        "students: median distance of the stated error": students["off"].abs().median(),
        "first: median distance": first["off"].abs().median(),
        "teachers: median distance": teachers["off"].abs().median(),
        "students: most further off than the teacher": further_off.max(),
        "first: most further off than the teacher": (first["off"].abs() - teachers["off"].abs()).max(),
        "students: covered by the interval": students["is_covered"].mean(),
        "first: covered by the interval": first["is_covered"].mean(),
        "students: median width of the interval": students["width"].median(),
        "first: median width of the interval": first["width"].median(),
        "first: mean error over the best student's": over_best_student.mean(),
        "first: mean error over the best, plain model included": over_best.mean(),
        "first: most error over the plain model's": (first["error"] / plain["error"] - 1).max(),
        "scoring: median share of the time": scoring.median(),
        "scoring: greatest share of the time": scoring.max(),
    }


def main() -> None:
    parser = benchmark_parser(__doc__, TABLES)
    parser.add_argument("--rows", choices=["test", "dev"], default="test", help="dev is for choosing defaults")
    parser.add_argument("--teachers", nargs="*", default=list(TEACHERS), choices=list(TEACHERS))
    arguments = parser.parse_args()
    results = Results(arguments.cache, "trust")
    with threadpool_limits(1):
        for name in arguments.tables:
            table = sampled_table(arguments.data, name, N_TRAIN_ROWS)
            folder = cached_teacher(table, arguments.cache)
            for kind in arguments.teachers:
                results.measure(partial(measure, table, folder, TEACHERS[kind]), table=name, teacher=kind)
    records, error = results.records(), f"{arguments.rows}_error"
    show("Each model", by_model(records, error)[["role", "is_first", "error", "off", "is_covered", "width", "verdict"]])
    kinds = {kind: [record for record in records if record["teacher"] == kind] for kind in arguments.teachers}
    show("Summary", pd.DataFrame({kind: summary(some, error) for kind, some in {**kinds, "all": records}.items()}))


if __name__ == "__main__":
    main()
