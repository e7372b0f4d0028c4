"""TabArena's published figures. ``published.csv`` has a row for each table's ``name`` and each ``method``."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

METHODS = {"autogluon": "AutoGluon 1.4 (best, 4h)", "catboost": "CAT (tuned + ensemble)"}


def published_errors(folder: Path, table: str) -> dict[str, float]:
    errors = pd.read_csv(folder / "published.csv").set_index(["name", "method"])["error"]
    return {title: float(errors[table, method]) for title, method in METHODS.items()}
