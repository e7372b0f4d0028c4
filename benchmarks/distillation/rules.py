"""Students under a deployment's rules, beside plain models under the same rules. One core."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from threadpoolctl import threadpool_limits

from autogluon_fastdad import audit, export_onnx, export_wheel
from autogluon_fastdad.distill import selection
from autogluon_fastdad.export import cost
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.host.predictor import Host
from benchmarks.harness.command import benchmark_parser
from benchmarks.harness.records import Records
from benchmarks.harness.scoring import error_of
from benchmarks.harness.tables import LABEL, Table, sampled_table
from benchmarks.harness.teachers import TEACHERS, cached_teacher, least_work, working_copy
from benchmarks.serving.export_costs import one_row_seconds

N_TRAIN_ROWS = 2000
MONOTONE = {
    "adult": {"education-num": 1, "hours-per-week": 1},
    "bank_marketing": {"duration": 1, "campaign": -1},
    "blastchar": {"tenure": -1, "MonthlyCharges": 1},
    "shrutime": {"CreditScore": -1, "IsActiveMember": -1},
    "melbourne_housing": {"Rooms": 1, "Distance": -1},
    "bike_sharing": {"hum": -1, "windspeed": -1},
}
"""Directions that common sense gives."""
LATENCY_SHARES = {"latency 1/2": 0.5, "latency 1/4": 0.25}
"""They are shares of the estimate for the student with no rule, since a limit binds that estimate."""
SIZE_SHARE = 0.1


def measure(table: Table, folder: Path, rule: dict[str, Any]) -> dict[str, Any]:
    """Every call has the least work. The fits that only measure a rule's cost are skipped."""
    no_controls = mock.patch.object(selection, "rule_costs", return_value={})
    asked = rule.get("latency_limit", rule.get("size_limit"))
    with working_copy(folder) as predictor, least_work(), no_controls, tempfile.TemporaryDirectory() as scratch:
        try:
            returned = predictor.distill(augment_method="gibbs", teacher=TEACHERS["stacked"], num_cpus=1, **rule)
        except ValueError as error:
            if "No student can meet" not in str(error):
                raise
            return {"asked": asked, "refusal": str(error)}
        student = returned[0]
        record = predictor._trainer.load_model(student).distillation
        found = {
            "asked": asked,
            "model": student,
            "error": error_of(predictor, student, table.test),
            "stated_error": -record["measurements"][student]["score_val"],
            "plain_error": error_of(predictor, record["undistilled"], table.test),
        }
        if "monotone" in rule:
            return {
                **found,
                "holds": bool(audit(predictor, table.test[:500].drop(columns=LABEL), student).rules["holds"].all()),
            }
        if "columns" in rule:
            return found
        wheel, onnx = (
            export_wheel(predictor, scratch, student),
            export_onnx(predictor, Path(scratch, "student.onnx"), student),
        )
        with imported(wheel) as module:
            seconds = one_row_seconds(module, table.test.head(300))
        return {
            **found,
            "seconds": seconds,
            "estimate": cost.one_row_seconds(Source.read(Host(predictor), student, None).spec),
            "onnx_bytes": onnx.stat().st_size,
            "wheel_bytes": wheel.stat().st_size,
        }


def main() -> None:
    arguments = benchmark_parser(__doc__, list(MONOTONE)).parse_args()
    records = Records("rules", arguments)
    with threadpool_limits(1):
        for name in arguments.tables:
            table = sampled_table(arguments.data, name, N_TRAIN_ROWS)
            run = partial(measure, table, cached_teacher(table, arguments.cache))
            free = records.measure(partial(run, {}), table=name, rule="none")
            rules: dict[str, dict[str, Any]] = {
                "monotone": {"monotone": MONOTONE[name]},
                "columns": {"columns": list(table.train.columns.drop(LABEL)[::2])},
                **{title: {"latency_limit": share * free["estimate"]} for title, share in LATENCY_SHARES.items()},
                "size 1/10": {"size_limit": SIZE_SHARE * free["onnx_bytes"]},
            }
            for title, rule in rules.items():
                records.measure(partial(run, rule), table=name, rule=title)


if __name__ == "__main__":
    main()
