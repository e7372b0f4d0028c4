"""A call's time beside a busy process, and how well it keeps a time limit. The first needs all cores free."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from autogluon_fastdad.distill import pipeline  # noqa: F401  # so that no call's time includes the imports
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.setups import N_TRAIN_ROWS
from benchmarks.harness.tables import sampled_table
from benchmarks.harness.teachers import cached_teacher, working_copy

TIME_LIMITS = (5, 20)


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def timed_call(folder: Path, *, is_busy: bool = False, **arguments: Any) -> dict[str, float]:
    with working_copy(folder) as predictor, busy_process() if is_busy else nullcontext():
        started = time.perf_counter()
        predictor.distill(augment_method="gibbs", **arguments)
        return {"seconds": time.perf_counter() - started}


def main() -> None:
    parser = benchmark_parser(__doc__, ("phoneme", "adult", "letter", "melbourne_housing"))
    parser.add_argument("part", choices=["busy", "limits"])
    arguments = parser.parse_args()
    records = Records(f"timing_{arguments.part}", arguments)
    for name in arguments.tables:
        call = partial(timed_call, cached_teacher(sampled_table(arguments.data, name, N_TRAIN_ROWS), arguments.cache))
        for setting in (False, True) if arguments.part == "busy" else TIME_LIMITS:
            run = (
                partial(call, is_busy=setting)
                if arguments.part == "busy"
                else partial(call, time_limit=setting, num_cpus=1)
            )
            records.measure(run, table=name, setting=setting)
    show("Seconds", records.frame().pivot(index="table", columns="setting", values="seconds"))


if __name__ == "__main__":
    main()
