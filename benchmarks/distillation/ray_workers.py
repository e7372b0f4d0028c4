"""Sampling and labelling on one and two one-core Ray workers, and what that projects to on a cluster.

It starts Ray, which contacts cloud metadata addresses unless told otherwise: see docs/scale.md.
Run it with both cores free.
"""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from ray import cloudpickle

from autogluon_fastdad.distill.augmentation import fit_synthesizer
from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.checks import check_call
from autogluon_fastdad.distill.labeller import Labeller
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.distill.plan import Plan
from autogluon_fastdad.distill.run import Run, Stopwatch
from autogluon_fastdad.distill.scorer import Scorer
from autogluon_fastdad.distill.split import split_rows
from autogluon_fastdad.distill.stream import RowStream, label_chunk
from autogluon_fastdad.distill.teacher import CHUNK_ROWS, load_teacher, with_teachers_answers
from autogluon_fastdad.engines.catalog import open_engine
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.runtime.deadline import Deadline
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.tables import choosing_table
from benchmarks.harness.teachers import cached_preset, working_copy

N_ROWS = 8 * CHUNK_ROWS
PROJECTED_ROWS = 1_000_000
CORES_PER_NODE = 8


def measure(folder: Path) -> dict[str, Any]:
    with working_copy(folder) as predictor:
        run = Run(Host(predictor), DistillOptions(num_gpus=0, engine="ray"))
        split = split_rows(run.host, run.options, run.teacher_name)
        whole = load_teacher(run, split, Deadline())
        split = with_teachers_answers(run, split, whole)
        plan, rows = Plan.of(run, split, check_call(run, split).capacity, whole.cost), split.rows
        budget = Budget(run.recipe.least_work, Deadline(), plan.pace)
        teacher = Labeller.weighed(run, whole, [], split, Scorer.of(run, split), plan, budget)
    source = fit_synthesizer(run, rows, None, whole, N_ROWS, budget)
    assert source is not None
    found = {"sent_megabytes": len(cloudpickle.dumps((teacher, source))) / 1e6}
    for n_workers in (1, 2):
        started, stopwatch = time.perf_counter(), Stopwatch()
        with open_engine("ray", n_cpus=n_workers) as engine:
            # Each worker imports the libraries and unpacks the teacher on its first chunk.
            list(engine.map(label_chunk, (teacher, source), [rows.features.iloc[:4]] * 8, Deadline()))
            warm = time.perf_counter()
            stream = RowStream(replace(run, stopwatch=stopwatch), plan, teacher, source, rows.features, engine)
            sampled = stream.sample(N_ROWS, Deadline())
            assert sampled is not None
            stream.label(sampled, Deadline())
            found[f"seconds_on_{n_workers}"] = time.perf_counter() - warm
        found[f"start_seconds_on_{n_workers}"] = warm - started
        found[f"busy_seconds_on_{n_workers}"] = sum(stopwatch.seconds.values())
    return found


def projected_seconds(found: pd.Series, n_nodes: int) -> float:
    """Start-up, then waves of chunks at the slower measured pace, plus each chunk's overhead as if none overlapped."""
    n_chunks, n_measured = -(-PROJECTED_ROWS // CHUNK_ROWS), N_ROWS / CHUNK_ROWS
    n_waves = -(-n_chunks // (n_nodes * CORES_PER_NODE))
    overhead = (found["seconds_on_1"] - found["busy_seconds_on_1"]) / n_measured
    return found["start_seconds_on_2"] + n_waves * found["busy_seconds_on_2"] / n_measured + n_chunks * overhead


def main() -> None:
    arguments = benchmark_parser(__doc__, ["adult"]).parse_args()
    records = Records("ray_workers", arguments)
    for name in arguments.tables:
        table = choosing_table(arguments.data, name, max_train_rows=20_000)
        records.measure(partial(measure, cached_preset(table, "best_quality", arguments.cache)), table=name)
    frame = records.frame().set_index("table").filter(regex="seconds|megabytes")
    frame["speedup"] = frame["seconds_on_1"] / frame["seconds_on_2"]
    for n_nodes in (1, 10, 100):
        frame[f"projected_seconds_on_{n_nodes}_nodes"] = frame.apply(projected_seconds, axis="columns", n_nodes=n_nodes)
    show(f"{N_ROWS:,} rows measured, and {PROJECTED_ROWS:,} projected", frame.T)


if __name__ == "__main__":
    main()
