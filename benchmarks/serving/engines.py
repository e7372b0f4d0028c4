"""The engines that a wheel is set beside. Each gets rows that are already encoded."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.export.onnx.assembly import assemble
from autogluon_fastdad.export.onnx.runner import ROWS_PER_RUN, import_onnxruntime
from autogluon_fastdad.export.verify import Source

MAX_COMPILED_NODES = 50_000
"""lleaves had not compiled 200,000 after five minutes."""


@dataclass(frozen=True)
class Peer:
    predict: Callable[[Any], Any]
    rows: Callable[[slice], Any]
    """Some of the batch, in the layout that the engine likes best."""
    own_timer: Callable[[], float] | None = None
    """The seconds for a row of the batch, where the engine can time itself without Python."""


def own_library(model: Any, matrix: np.ndarray) -> dict[str, Peer]:
    if model.library == "lightgbm":
        predict = partial(model.model.predict, raw_score=True, num_threads=1)
        return {"LightGBM": Peer(predict, np.ascontiguousarray(matrix).__getitem__)}
    predict = partial(model.model.predict, prediction_type="RawFormulaVal", thread_count=1)
    return {"CatBoost": Peer(predict, lambda part: np.asfortranarray(matrix[part]))}


def tree_compilers(booster: Any, matrix: np.ndarray, scratch: Path) -> dict[str, Peer]:
    if sum(2 * tree["num_leaves"] for tree in booster.dump_model()["tree_info"]) > MAX_COMPILED_NODES:
        return {}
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
    with_gcc, rows = tl2cgen.Predictor(library, nthread=1), np.ascontiguousarray(matrix, np.float64).__getitem__
    peers = {
        "lleaves": Peer(partial(with_llvm.predict, n_jobs=1), rows),
        "tl2cgen": Peer(lambda some: with_gcc.predict(tl2cgen.DMatrix(some), pred_margin=True), rows),
    }
    for peer in peers.values():
        expected = booster.predict(matrix[:100], raw_score=True).ravel()
        np.testing.assert_allclose(np.ravel(peer.predict(rows(slice(100)))), expected, atol=1e-4)
    return peers


def ydf_engine(booster: Any, matrix: np.ndarray) -> dict[str, Peer]:
    """YDF cannot read LightGBM's file, so it is given the trees, as one sum. It fills a gap, so the rows have none."""
    import ydf

    def node(found: dict[str, Any]) -> Any:
        if "leaf_value" in found:
            return ydf.tree.Leaf(ydf.tree.RegressionValue(value=found["leaf_value"], num_examples=1))
        limit = np.float32(np.clip(found["threshold"], -1e38, 1e38))
        limit = limit if float(limit) > found["threshold"] else np.nextafter(limit, np.float32(np.inf))
        at = found["split_feature"]
        condition = ydf.tree.NumericalHigherThanCondition(
            missing=bool(means[at] >= limit), score=1, attribute=positions[f"x{at}"], threshold=float(limit)
        )
        return ydf.tree.NonLeaf(
            condition=condition, pos_child=node(found["right_child"]), neg_child=node(found["left_child"])
        )

    matrix = np.nan_to_num(matrix).astype(np.float32)
    means, columns = matrix.mean(axis=0, dtype=np.float64), {f"x{at}": x.copy() for at, x in enumerate(matrix.T)}
    ydf.verbose(0)
    learner = ydf.GradientBoostedTreesLearner(label="y", task=ydf.Task.REGRESSION, num_trees=1, validation_ratio=0.0)
    model = learner.train({**columns, "y": np.zeros(len(matrix))})
    positions = {feature.name: feature.column_idx for feature in model.input_features()}
    model.remove_tree(0)
    for tree in booster.dump_model()["tree_info"]:
        model.add_tree(ydf.tree.Tree(node(tree["tree_structure"])))
    expected = booster.predict(matrix, raw_score=True).reshape(len(matrix), -1).sum(axis=1)
    np.testing.assert_allclose(model.predict(columns), expected, atol=1e-3)
    peer = Peer(
        partial(model.predict, num_threads=1),
        lambda part: {name: cells[part] for name, cells in columns.items()},
        lambda: model.benchmark(columns, 0.5, 0.1, num_threads=1).duration_per_example,
    )
    return {"YDF": peer}


def onnx_runtime(source: Source, batch: pd.DataFrame, scratch: Path) -> dict[str, Peer]:
    """On the model's own ONNX file, and on that file after ONNX Runtime's dynamic quantisation."""
    onnxruntime, packed = import_onnxruntime(), source.packed(batch)
    from onnxruntime.quantization import quantize_dynamic

    (plain := scratch / "plain.onnx").write_bytes(assemble(source.spec))
    quantize_dynamic(plain, rounded := scratch / "rounded.onnx", op_types_to_quantize=["MatMul", "Gemm"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1

    def peer(path: Path) -> Peer:
        session = onnxruntime.InferenceSession(str(path), options)
        names, output = [one.name for one in session.get_inputs()], [session.get_outputs()[-1].name]

        def rows(part: slice) -> list[dict[str, np.ndarray]]:
            starts = range(0, len(packed["numbers"][part]), ROWS_PER_RUN)
            return [{name: packed[name][part][at : at + ROWS_PER_RUN] for name in names} for at in starts]

        return Peer(lambda runs: [session.run(output, inputs) for inputs in runs], rows)

    return {"ONNX Runtime": peer(plain), "ONNX Runtime int8": peer(rounded)}
