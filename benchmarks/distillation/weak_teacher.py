"""The default call with a bag of extra trees for teacher, beside a network that is trained long with none. One core."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from autogluon_fastdad.models.portfolio import PORTFOLIO
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.scoring import error_of
from benchmarks.harness.setups import BAG
from benchmarks.harness.tables import Table, whole_table
from benchmarks.harness.teachers import cached_fit, fit_seconds, working_copy

ANNEALED = {name: value for name, value in PORTFOLIO[-1][1].items() if not name.startswith("ag")}


def measure(table: Table, cache: Path, method: str) -> dict[str, Any]:
    models = {"MLPPLUS": ANNEALED} if method == "network" else {"XT": {}}
    folder = cache / "weak" / f"{table.name}-{next(iter(models))}"
    cached_fit(table, folder, table.metric, hyperparameters=models, **({} if method == "network" else BAG))
    with working_copy(folder) as predictor:
        model, seconds = predictor.model_best, fit_seconds(folder)
        if method == "student":
            started = time.perf_counter()
            model = predictor.distill(augment_method="gibbs", num_cpus=1)[0]
            seconds = time.perf_counter() - started
        errors = {f"{part}_error": error_of(predictor, model, getattr(table, part)) for part in ("dev", "test")}
        return {"model": model, "seconds": seconds, **errors}


def main() -> None:
    arguments = benchmark_parser(__doc__, ["jungle-chess"]).parse_args()
    records = Records("weak_teacher", arguments)
    with threadpool_limits(1):
        for name in arguments.tables:
            for method in ("teacher", "network", "student"):
                run = partial(measure, whole_table(arguments.data, name), arguments.cache, method)
                records.measure(run, table=name, method=method)
    show("Log loss", records.frame())


if __name__ == "__main__":
    main()
