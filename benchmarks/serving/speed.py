"""The wheel beside its teacher and beside other engines, for one row and for a batch.

Each time is the least CPU time of a few repeats, on one thread. --peers needs tl2cgen, ydf and lleaves,
which needs llvmlite<0.45.
--threads measures two threads by the clock, and needs both cores free.
"""

from __future__ import annotations

import tempfile
import timeit
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from autogluon_fastdad import export_wheel
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.host.predictor import Host
from benchmarks.harness.command import benchmark_parser, ranges, show
from benchmarks.harness.machine import cpu_seconds
from benchmarks.harness.records import Records
from benchmarks.harness.scoring import error_of_answers
from benchmarks.serving import engines
from benchmarks.serving.students import STUDENTS, TABLES, Served

BATCH_ROWS = 10_000
SINGLE_ROWS = 500
THREADED_ROWS = 100_000
N_ROUNDS = 4
Timed = tuple[Callable[[Any], object], Sequence[Any], int]
"""A function, its inputs, and the rows in each."""


def microseconds_each(predict: Callable[[Any], object], inputs: Sequence[Any], repeats: int = 9) -> float:
    """The inputs differ, so that neither the cache nor the branch predictor has just seen a row."""
    return 1e6 * cpu_seconds(lambda: [predict(one) for one in inputs], repeats=repeats) / len(inputs)


def in_turn(calls: dict[str, Timed]) -> dict[str, float]:
    """Microseconds a row. The calls take turns, so that a change in the machine's speed meets them all."""
    rounds = [
        [microseconds_each(predict, inputs, 2) / n_rows for predict, inputs, n_rows in calls.values()]
        for _ in range(N_ROUNDS)
    ]
    return dict(zip(calls, np.min(rounds, axis=0), strict=True))


def peers_of(served: Served, name: str, scratch: Path, *, compiles: bool) -> dict[str, engines.Peer]:
    predictor, batch = served.predictor, served.rows(BATCH_ROWS)
    model = predictor._trainer.load_model(name)
    if model.library == "network":
        return engines.onnx_runtime(Source.read(Host(predictor), name, None), batch, scratch)
    matrix = model.tree_input.transform(model.preprocess(predictor.transform_features(batch)))
    peers = engines.own_library(model, matrix)
    if compiles and model.library == "lightgbm":
        peers |= engines.tree_compilers(model.model, matrix, scratch)
        peers |= engines.ydf_engine(model.model, matrix)
    return peers


def measure(served: Served, student: str, *, with_peers: bool) -> dict[str, Any]:
    predictor, name, batch, test = served.predictor, served.names[student], served.rows(BATCH_ROWS), served.table.test
    found = {"teacher_row_us": microseconds_each(predictor.predict, [served.rows(1)], 5)}
    calls: dict[str, Timed] = {}
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        for precision in ("float32", "int8") if "MLPPLUS" in STUDENTS[student] else ("float32",):
            wheel = export_wheel(predictor, scratch, name, precision=precision)
            module = stack.enter_context(imported(wheel))
            answer = module.predict if module.classes is None else module.predict_proba
            calls[f"{precision}.row_us"] = module.predict, batch[:SINGLE_ROWS].to_dict("records"), 1
            calls[f"{precision}.batch_us"] = answer, [batch], BATCH_ROWS
            found[f"{precision}.error"] = error_of_answers(answer(test), test)
            found[f"{precision}.megabytes"] = wheel.stat().st_size / 1e6
            calls.setdefault("float32.arrow_us", (answer, [pa.Table.from_pandas(batch)], BATCH_ROWS))
        for key, peer in peers_of(served, name, Path(scratch), compiles=with_peers).items():
            calls[f"peer {key}.row_us"] = peer.predict, [peer.rows(slice(at, at + 1)) for at in range(20)], 1
            calls[f"peer {key}.batch_us"] = peer.predict, [peer.rows(slice(None))], BATCH_ROWS
            found |= {f"peer {key} engine.batch_us": 1e6 * peer.own_timer()} if peer.own_timer else {}
        return found | in_turn(calls)


def two_threads(served: Served, student: str) -> dict[str, float]:
    frame, found = served.rows(THREADED_ROWS), {}
    with tempfile.TemporaryDirectory() as scratch:
        wheel = export_wheel(served.predictor, scratch, served.names[student])
        with imported(wheel) as module:
            answer = module.predict if module.classes is None else module.predict_proba
            for form, rows in {"pandas": frame, "Arrow": pa.Table.from_pandas(frame)}.items():
                seconds = [[timeit.timeit(partial(answer, rows, n), number=1) for n in (1, 2)] for _ in range(9)]
                found[form] = np.divide(*np.min(seconds, axis=0))
    return found


def with_ratios(frame: pd.DataFrame) -> pd.DataFrame:
    """Each ratio is from one student's own run. ONNX Runtime's int8 is set beside ours, and not beside float32."""

    def least(pattern: str) -> pd.Series:
        return frame.filter(regex=pattern).min(axis=1)

    row, batch = frame["float32.row_us"], frame["float32.batch_us"]
    return frame[["table", "student"]].assign(
        row_us=row,
        batch_us=batch,
        times_teacher=frame["teacher_row_us"] / row,
        times_peer_row=least(r"^peer.*[^8]\.row_us") / row,
        times_peer_batch=least(r"^peer.*[^8]\.batch_us") / batch,
        from_arrow=least(r"^peer.*[^8]\.batch_us") / frame["float32.arrow_us"],
        int8_row=row / least(r"^int8\.row_us"),
        int8_batch=batch / least(r"^int8\.batch_us"),
        int8_times_peer=least(r"^peer.*\.batch_us") / least(r"^int8\.batch_us"),
        int8_error_percent=100 * (least(r"^int8\.error") / frame["float32.error"] - 1),
    )


def main() -> None:
    parser = benchmark_parser(__doc__, TABLES)
    parser.add_argument("--students", nargs="*", default=list(STUDENTS), choices=list(STUDENTS))
    parser.add_argument("--peers", action="store_true", help="also give each LightGBM student to three tree engines")
    parser.add_argument("--threads", action="store_true", help="measure only the gain from a second thread")
    arguments = parser.parse_args()
    records = Records("serving_threads" if arguments.threads else "serving_speed", arguments)
    run = two_threads if arguments.threads else partial(measure, with_peers=arguments.peers)
    with threadpool_limits(1):
        for name in arguments.tables:
            served = Served.cached(name, arguments)
            for student in arguments.students:
                records.measure(partial(run, served, student), table=name, student=student, with_peers=arguments.peers)
    ratios = records.frame() if arguments.threads else with_ratios(records.frame())
    show("Every student", ratios)
    show("Over the tables", ranges(ratios, "student"))


if __name__ == "__main__":
    main()
