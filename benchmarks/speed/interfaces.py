"""The CPU time of every interface, on generated tables of several shapes that no default was tuned to."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from threadpoolctl import threadpool_limits

import autogluon_fastdad as library
from autogluon_fastdad.export.wheel.loading import imported
from benchmarks.harness.records import Records, add_record_arguments
from benchmarks.harness.serving import as_dicts

SHAPES = {
    "small": {"n_rows": 1000, "n_numbers": 6, "n_levels": 5, "n_classes": 2},
    "large": {"n_rows": 100_000, "n_numbers": 26, "n_levels": 20, "n_classes": 2},
    "many classes and levels": {"n_rows": 10_000, "n_numbers": 6, "n_levels": 3000, "n_classes": 100},
    "many columns": {"n_rows": 3000, "n_numbers": 500, "n_levels": 5, "n_classes": 2},
}
N_CATEGORIES = 4
TIME_LIMIT = 15
N_ASKED_ROWS = 10_000


def generated(n_rows: int, n_numbers: int, n_levels: int, n_classes: int, seed: int) -> pd.DataFrame:
    generator = np.random.default_rng(seed)
    rows = pd.DataFrame(generator.normal(size=(n_rows, n_numbers)).round(4)).add_prefix("x")
    codes = generator.integers(n_levels, size=(N_CATEGORIES, n_rows))
    levels = pd.DataFrame({f"c{at}": np.char.add("level ", own.astype(str)) for at, own in enumerate(codes)})
    signal = rows["x0"] + np.sin(2 * rows["x1"]) + codes[0] % 2 + generator.normal(0, 0.3, n_rows)
    return pd.concat([rows, levels], axis=1).assign(y=pd.qcut(signal, n_classes, labels=False))


def measure(shape: dict[str, int]) -> dict[str, Any]:
    train, new = generated(**shape, seed=0), generated(**shape | {"n_rows": N_ASKED_ROWS}, seed=1)
    seconds: dict[str, float] = {}

    def timed(name: str, call: Callable[[], Any], n_calls: int = 1) -> Any:
        """A compiler's time counts too."""
        started, found = sum(os.times()[:4]), call()
        seconds[name] = (sum(os.times()[:4]) - started) / n_calls
        return found

    def each(name: str, answer: Callable[[Any], Any], rows: list[Any]) -> None:
        answer(rows[0])
        timed(name, lambda: list(map(answer, rows)), len(rows))

    with tempfile.TemporaryDirectory() as scratch:
        folder, (X, y) = Path(scratch), (train.drop(columns="y"), train["y"])
        network = TabularPredictor(
            "y", "multiclass" if shape["n_classes"] > 2 else "binary", path=f"{folder}/fit", verbosity=0
        )
        timed(
            "fit, an epoch of MLP+",
            lambda: network.fit(train, hyperparameters={"MLPPLUS": {"max_epochs": 1}}, num_cpus=1),
        )
        timed(
            f"distill, for {TIME_LIMIT} s",
            lambda: network.distill(augment_method="gibbs", time_limit=TIME_LIMIT, num_cpus=1),
        )
        model = library.DistilledClassifier(time_limit=TIME_LIMIT, path=folder / "estimator")
        timed(f"An estimator's fit, for {TIME_LIMIT} s", lambda: model.fit(X, y))
        each("An estimator, one row", model.predict, [new[at : at + 1].drop(columns="y") for at in range(30)])
        timed("An estimator, a batch", lambda: model.predict(new.drop(columns="y")))
        timed("distill_report", lambda: library.distill_report(model, new))
        timed("audit", lambda: library.audit(model, new))
        paths = {
            form: timed(f"export_{form}", partial(getattr(library, f"export_{form}"), model, folder / place))
            for form, place in {"wheel": "dist", "c": "c", "js": "npm", "onnx": "model.onnx", "jar": "lib"}.items()
        }
        with imported(paths["wheel"]) as module:
            each("The wheel, one row", module.predict, as_dicts(new) * 100)
            each("The wheel, a batch", module.predict, [new] * 10)
        graph = library.load_onnx(paths["onnx"])
        each("ONNX, one row", graph.predict, as_dicts(new) * 4)
        each("ONNX, a batch", graph.predict, [new] * 2)
        new.to_csv(folder / "rows.csv", index=False)
        for form in ("wheel", "c", "js", "jar"):
            command = [Path(sys.executable).with_name("fastdad"), "predict", paths[form], folder / "rows.csv"]
            timed(f"fastdad predict, {form}", partial(subprocess.run, command, capture_output=True, check=True))
        return {"first": model.predictor_.model_best, "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__ + " Give it one core, as with taskset.")
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=list(SHAPES))
    add_record_arguments(parser)
    arguments = parser.parse_args()
    records = Records("interfaces", arguments)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for name in arguments.shapes:
            records.measure(partial(measure, SHAPES[name]), shape=name)


if __name__ == "__main__":
    main()
