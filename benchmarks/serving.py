"""The wheel beside the teachers, the ONNX loader, each student's own library and two tree compilers. One thread.

Every time is the least CPU time of a few repeats. The compilers are timed only with --peers, which needs lleaves and
tl2cgen to be installed.
"""

from __future__ import annotations

import logging
import subprocess
import sys
import tempfile
import time
import warnings
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

from autogluon_fastdad import export_onnx, export_wheel, load_onnx
from autogluon_fastdad.export.verify import Source, disagreements
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.host.predictor import Host
from benchmarks.machine import cpu_seconds, matmul_flops
from benchmarks.results import Results, benchmark_parser, show
from benchmarks.serving_students import STUDENTS, cached_students
from benchmarks.tables import LABEL, sampled_table
from benchmarks.teachers import TEACHERS

TABLES = (
    "adult",
    "bank_marketing",
    "bike_sharing",
    "jungle-chess",
    "melbourne_housing",
    "phoneme",
    "protein",
    "spambase",
)
N_TRAIN_ROWS = 2000
BATCH_ROWS = 10_000
SINGLE_ROWS = 500


def microseconds_each(predict: Callable[[Any], object], inputs: Sequence[Any], repeats: int = 5) -> float:
    """The inputs differ, so that neither the cache nor the branch predictor has just seen a row."""
    return 1e6 * cpu_seconds(lambda: [predict(one) for one in inputs], repeats=repeats) / len(inputs)


def microseconds_a_row(call: Callable[[], object], repeats: int = 5) -> float:
    return 1e6 * cpu_seconds(call, repeats=repeats) / BATCH_ROWS


def import_milliseconds(module: str, folder: str) -> float:
    code = f"import time; start = time.process_time(); import {module}; print(time.process_time() - start)"
    return 1e3 * min(float(subprocess.check_output([sys.executable, "-c", code], cwd=folder)) for _ in range(4))


def library_figures(model: Any, features: pd.DataFrame) -> dict[str, float]:
    """A library is given rows that are already encoded, in the layout that it likes best."""
    if model.library == "network":
        import torch

        layers = [layer for layer in model.model.network.modules() if isinstance(layer, torch.nn.Linear)]
        return {"flops_a_row": 2.0 * sum(layer.weight.numel() for layer in layers), "machine_flops": matmul_flops()}
    matrix = model.tree_input.transform(features)
    if model.library == "lightgbm":
        call = partial(model.model.predict, np.ascontiguousarray(matrix), raw_score=True, num_threads=1)
        return {"n_trees": model.model.num_trees(), "library_batch_us": microseconds_a_row(call, 2)}
    call = partial(model.model.predict, np.asfortranarray(matrix), "RawFormulaVal", thread_count=1)
    return {"n_trees": model.model.tree_count_, "library_batch_us": microseconds_a_row(call)}


def peer_figures(booster: Any, matrix: np.ndarray, scratch: Path) -> dict[str, float]:
    """Each is called through its own Python interface, on encoded rows, and gives raw scores."""
    import lleaves
    import tl2cgen
    import treelite

    # Neither knows the student's own loss, which plays no part in a raw score.
    n_outputs = booster.num_model_per_iteration()
    objective = "regression" if n_outputs == 1 else f"multiclass num_class:{n_outputs}"
    lines = [line for line in booster.model_to_string().splitlines() if not line.startswith("objective=")]
    lines.insert(lines.index("tree") + 2, f"objective={objective}")
    (path := scratch / "model.txt").write_text("\n".join(lines) + "\n")
    with_llvm = lleaves.Model(str(path))
    with_llvm.compile(raw_score=True)
    trees, library = treelite.frontend.load_lightgbm_model(str(path)), str(scratch / "model.so")
    tl2cgen.export_lib(trees, "gcc", library, params={"quantize": 1, "parallel_comp": 8}, nthread=1)
    with_gcc = tl2cgen.Predictor(library, nthread=1)
    calls: dict[str, Callable[[np.ndarray], Any]] = {
        "lleaves": partial(with_llvm.predict, n_jobs=1),
        "tl2cgen": lambda rows: with_gcc.predict(tl2cgen.DMatrix(rows), pred_margin=True),
    }
    matrix, figures = np.ascontiguousarray(matrix, dtype=np.float64), {}
    expected = booster.predict(matrix[:100], raw_score=True).ravel()
    for name, call in calls.items():
        np.testing.assert_allclose(np.ravel(call(matrix[:100])), expected, atol=1e-4)
        figures[f"{name}_row_us"] = microseconds_each(call, [matrix[at : at + 1] for at in range(SINGLE_ROWS)])
        figures[f"{name}_batch_us"] = microseconds_a_row(partial(call, matrix), 3)
    return figures


def run_student(predictor: TabularPredictor, student: str, test: pd.DataFrame, *, with_peers: bool) -> dict[str, Any]:
    batch = test.iloc[np.arange(BATCH_ROWS) % len(test)].reset_index(drop=True)
    rows, frames = batch.iloc[:SINGLE_ROWS].to_dict("records"), [test.iloc[[at]] for at in range(2)]
    model = predictor._trainer.load_model(student)
    features = model.preprocess(predictor.transform_features(batch))
    with tempfile.TemporaryDirectory() as scratch:
        loaded = load_onnx(export_onnx(predictor, Path(scratch, "model.onnx"), model=student))
        started = time.perf_counter()
        wheel = export_wheel(predictor, scratch, model=student)
        figures = {"export_seconds": time.perf_counter() - started, "wheel_megabytes": wheel.stat().st_size / 1e6}
        if with_peers and model.library == "lightgbm":
            figures |= peer_figures(model.model, model.tree_input.transform(features), Path(scratch))
        with imported(wheel) as module:
            found = (module.predict_proba if predictor.can_predict_proba else module.predict)(test)
            differences = disagreements(predictor, found, Source.read(Host(predictor), student, None).expected(test))
            figures |= {
                "largest_difference": float(differences.max()),
                "row_us": microseconds_each(module.predict, rows, 15),
                "onnx_row_us": microseconds_each(loaded.predict, rows, 3),
                "batch_us": microseconds_a_row(partial(module.predict, batch)),
                **library_figures(model, features),
            }
        for kind, teacher in TEACHERS.items():
            figures[f"{kind}_row_us"] = microseconds_each(partial(predictor.predict, model=teacher), frames[:1], 2)
        if model.library == "lightgbm":
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(scratch)
            figures |= {f"import_{name}_ms": import_milliseconds(name, scratch) for name in ("student", "numpy")}
    return figures


def with_ratios(frame: pd.DataFrame) -> pd.DataFrame:
    """Each ratio is from one student's own run."""

    def of(*names: str) -> pd.Series:
        return frame.reindex(columns=list(names)).min(axis=1)

    return frame[["table", "student", "row_us", "batch_us", "largest_difference"]].assign(
        **{f"times_{name}": of(f"{name}_row_us") / of("row_us") for name in (*TEACHERS, "onnx")},
        times_peer_row=of("lleaves_row_us", "tl2cgen_row_us") / of("row_us"),
        times_peer_batch=of("lleaves_batch_us", "tl2cgen_batch_us") / of("batch_us"),
        times_library=of("library_batch_us") / of("batch_us"),
        matrix_share=1e6 * of("flops_a_row") / of("batch_us") / of("machine_flops"),
        import_share=of("import_student_ms") / of("import_numpy_ms"),
    )


def main() -> None:
    parser = benchmark_parser(__doc__, TABLES)
    parser.add_argument("--teachers", type=Path, help="another cache, which holds the teachers")
    parser.add_argument("--students", nargs="*", default=list(STUDENTS), choices=list(STUDENTS))
    parser.add_argument("--peers", action="store_true", help="also compile each LightGBM student with the two peers")
    arguments = parser.parse_args()
    logging.getLogger("autogluon").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    results = Results(arguments.cache, "serving")
    with threadpool_limits(1):
        for name in arguments.tables:
            table = sampled_table(arguments.data, name, N_TRAIN_ROWS)
            folder, students = cached_students(table, arguments.teachers or arguments.cache, arguments.cache)
            predictor, test = TabularPredictor.load(str(folder), verbosity=0), table.test.drop(columns=LABEL)
            predictor.persist("all", max_memory=None)
            for student in arguments.students:
                work = partial(run_student, predictor, students[student], test, with_peers=arguments.peers)
                results.measure(work, table=name, student=student)
    ratios = with_ratios(results.frame())
    show("Every student", ratios)
    show("Over the tables", ratios.drop(columns="table").groupby("student").agg(["min", "median", "max"]).T)


if __name__ == "__main__":
    main()
