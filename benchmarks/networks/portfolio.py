"""Choose the portfolio: add, one at a time, the network that most lowers the default ensemble's error on dev rows."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness.command import benchmark_parser, show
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


def main() -> None:
    parser = benchmark_parser(__doc__, PORTFOLIO_TABLES)
    parser.add_argument("--candidates", nargs="*", default=list(CANDIDATES), choices=CANDIDATES)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The y_prob values do not sum to one")  # by float32's rounding
    tables = []
    for name in arguments.tables:
        table = choosing_table(arguments.data, name, max_train_rows=MAX_TRAIN_ROWS.get(name, USUAL_MAX_TRAIN_ROWS))
        tables.append(TablePredictions(table, arguments.cache))

    def errors(chosen: list[str]) -> np.ndarray:
        return np.array(
            [t.dev_error([*t.default.values(), *(t.network(*CANDIDATES[name]) for name in chosen)]) for t in tables]
        )

    default, default_seconds = errors([]), np.array([sum(m.seconds for m in t.default.values()) for t in tables])
    chosen: list[str] = []
    best = 1.0
    while left := [name for name in arguments.candidates if name not in chosen]:
        ratios = pd.DataFrame({name: errors([*chosen, name]) / default for name in left}, arguments.tables).T
        ratios.insert(0, "geometric mean", np.exp(np.log(ratios).mean(axis=1)))
        seconds = [np.median([t.network(*CANDIDATES[name]).seconds for t in tables] / default_seconds) for name in left]
        show(f"Error over the default ensemble's, with {chosen} and one more", ratios.assign(time=seconds))
        if ratios["geometric mean"].min() > best - SMALLEST_GAIN:
            break
        best = ratios["geometric mean"].min()
        chosen.append(ratios["geometric mean"].idxmin())
    print(f"\nChosen, in order: {chosen}")


if __name__ == "__main__":
    main()
