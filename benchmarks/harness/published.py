"""TabArena's published figures. ``published.csv`` has a row for each table's ``name`` and each ``method``."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

METHODS = {"autogluon": "AutoGluon 1.4 (best, 4h)", "catboost": "CAT (tuned + ensemble)"}

PLOTTED = {
    "AutoGluon, best, 4 h": METHODS["autogluon"],
    "AutoGluon, extreme, 4 h": "AutoGluon 1.5 (extreme, 4h)",
    "CatBoost, tuned and ensembled": METHODS["catboost"],
    "CatBoost": "CAT (default)",
    "LightGBM": "GBM (default)",
    "RealMLP, tuned and ensembled (GPU)": "REALMLP_GPU (tuned + ensemble)",
    "TabICLv2 (GPU)": "TABICLV2 (default)",
}


def published_errors(folder: Path, table: str) -> dict[str, float]:
    errors = pd.read_csv(folder / "published.csv").set_index(["name", "method"])["error"]
    return {title: float(errors[table, method]) for title, method in METHODS.items()}


def plotted_figures(folder: Path, table: str, n_test_rows: int) -> dict[str, dict[str, float]]:
    """A published time is that of all the test rows in one batch."""
    found = pd.read_csv(folder / "published.csv").set_index(["name", "method"]).loc[table]
    return {
        title: {"error": found.at[method, "error"], "row_seconds": found.at[method, "predict_seconds"] / n_test_rows}
        for title, method in PLOTTED.items()
    }
