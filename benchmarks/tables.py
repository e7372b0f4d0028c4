"""Benchmark tables: reading a folder of them, and splitting each the same way every time."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

LABEL = "target"
TEST_SHARE = 0.2
DEV_SHARE = 0.15

TUNING_TABLES = ("adult", "concrete", "credit-g", "energy", "jungle-chess", "kin8nm", "phoneme", "protein", "vehicle")
"""Distillation's defaults are chosen on these tables' ``dev`` rows, and on nothing else."""
HELD_OUT_TABLES = ("amazon", "australian", "blood", "connect-4", "jasmine", "mfeat-factors", "nomao", "wine", "yacht")
SMALLEST_TABLES = ("yacht", "australian", "blood", "energy", "vehicle", "credit-g")


@dataclass(frozen=True)
class Table:
    """One table in three parts. No model is fitted to ``dev`` or ``test``.

    Defaults are chosen on ``dev``; ``test`` is only reported.
    """

    name: str
    problem_type: str
    train: pd.DataFrame
    dev: pd.DataFrame
    test: pd.DataFrame
    seed: int = 0

    @property
    def metric(self) -> str:
        return "root_mean_squared_error" if self.problem_type == "regression" else "log_loss"


def read_table(folder: Path, name: str) -> tuple[pd.DataFrame, str]:
    """Return all rows of a table and its problem type, as ``manifest.csv`` gives it."""
    manifest = pd.read_csv(folder / "manifest.csv", index_col="name")
    if name not in manifest.index:
        raise ValueError(f"{folder / 'manifest.csv'} lists no table {name!r}")
    return pd.read_parquet(folder / f"{name}.parquet"), str(manifest.loc[name, "problem_type"])


def split_table(folder: Path, name: str, *, max_train_rows: int = 10_000, seed: int = 0) -> Table:
    """Split a table, using its published test rows where the folder has them."""
    frame, problem_type = read_table(folder, name)

    def split(rows: pd.DataFrame, share: float) -> list[pd.DataFrame]:
        classes = None if problem_type == "regression" else rows[LABEL]
        return train_test_split(rows, test_size=share, stratify=classes, random_state=seed)

    published = folder / f"{name}.test_index.txt"
    if published.exists():
        test = frame.iloc[np.loadtxt(published, dtype=int)]
        rest = frame.drop(test.index)
    else:
        rest, test = split(frame, TEST_SHARE)
    train, dev = split(rest, DEV_SHARE)
    return Table(name, problem_type, train.iloc[:max_train_rows], dev, test, seed)
