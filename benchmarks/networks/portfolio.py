"""Choose the portfolio: add, one at a time, the network that most lowers the default ensemble's error on dev rows."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.tables import PORTFOLIO_TABLES, choosing_table
from benchmarks.networks.predictions import TablePredictions

MAX_TRAIN_ROWS = {"nomao": 6000}
USUAL_MAX_TRAIN_ROWS = 10_000
SMALLEST_GAIN = 0.002

LINEAR = {"numeric_embedding": "linear"}
ANNEALED = {"schedule": "cosine", "learning_rate": 0.01, "ghost_size": 256, "average_weights": False}
SOAP = {"optimizer": "soap", "ghost_size": 256, "dropout": 0.125}


def epochs(n: int) -> dict[str, Any]:
    return {**ANNEALED, "max_epochs": n, "patience": n}


CANDIDATES: dict[str, tuple[str, dict[str, Any]]] = {
    "default": ("MLPPLUS", {}),
    "linear": ("MLPPLUS", LINEAR),
    "annealed": ("MLPPLUS", {**epochs(60), "n_members": 1, "dropout": 0.0, "gate_init": "open"}),
    "annealed linear": ("MLPPLUS", {**epochs(50), **LINEAR, "dropout": 0.0625}),
    "annealed few bins": ("MLPPLUS", {**epochs(30), "n_bins": 12, "dropout": 0.125, "weight_decay": 0.2}),
    "unembedded": (
        "MLPPLUS",
        {"numeric_embedding": "none", "d_layers": [256, 256], "dropout": 0.125, "ghost_size": 256},
    ),
    "one member": ("MLPPLUS", {"n_members": 1, "optimizer": "adamw", "dropout": 0.25, "learning_rate": 0.004}),
    "PNN": ("PNN", {}),
    "PNN linear": ("PNN", {**SOAP, **LINEAR}),
    "AutoInt": ("AUTOINT", {}),
}


def measure(predictions: Callable[[], TablePredictions], networks: list[str]) -> dict[str, float]:
    """The ensemble's error and the last network's time are each given over that of the default models."""
    table = predictions()
    default = list(table.default.values())
    added = [table.network(*CANDIDATES[name]) for name in networks]
    return {
        "error_ratio": float(table.dev_error([*default, *added]) / table.dev_error(default)),
        "time_ratio": float(added[-1].seconds / sum(model.seconds for model in default)),
    }


def main() -> None:
    parser = benchmark_parser(__doc__, PORTFOLIO_TABLES)
    parser.add_argument("--candidates", nargs="*", default=list(CANDIDATES), choices=CANDIDATES)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The y_prob values do not sum to one")  # by float32's rounding
    records, tables = Records("portfolio", arguments), {}
    for name in arguments.tables:
        table = choosing_table(arguments.data, name, max_train_rows=MAX_TRAIN_ROWS.get(name, USUAL_MAX_TRAIN_ROWS))
        tables[name] = cache(partial(TablePredictions, table, arguments.cache))

    def on_each_table(networks: list[str]) -> pd.DataFrame:
        found = [
            records.measure(partial(measure, predictions, networks), table=name, networks=networks)
            for name, predictions in tables.items()
        ]
        return pd.DataFrame(found, index=list(tables))

    chosen: list[str] = []
    best = 1.0
    while left := [name for name in arguments.candidates if name not in chosen]:
        found = {name: on_each_table([*chosen, name]) for name in left}
        ratios = pd.DataFrame({name: found[name]["error_ratio"] for name in left}).T
        ratios.insert(0, "geometric mean", np.exp(np.log(ratios).mean(axis=1)))
        seconds = [found[name]["time_ratio"].median() for name in left]
        show(f"Error over the default ensemble's, with {chosen} and one more", ratios.assign(time=seconds))
        if ratios["geometric mean"].min() > best - SMALLEST_GAIN:
            break
        best = ratios["geometric mean"].min()
        chosen.append(ratios["geometric mean"].idxmin())
    print(f"\nChosen, in order: {chosen}")


if __name__ == "__main__":
    main()
