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
CHOOSING_DEV_SHARE = 0.3
LARGE_TABLE_ROWS = 5000
LARGE_TEST_SHARE = 0.1
LARGE_DEV_SHARE = 0.05
MAX_TEST_ROWS = 10_000

TUNING_TABLES = ("adult", "concrete", "credit-g", "energy", "jungle-chess", "kin8nm", "phoneme", "protein", "vehicle")
"""Distillation's defaults are chosen on these tables' ``dev`` rows, and on nothing else."""

PORTFOLIO_TABLES = (*TUNING_TABLES, "bike_sharing", "blastchar", "jasmine", "nomao", "spambase")
"""The networks' defaults and their portfolio are chosen on these tables, without their test rows."""
REPORTED_TABLES = (
    *("yacht", "australian", "blood", "titanic", "qsar_bio"),
    *("wine", "seismicbumps", "shrutime", "amazon", "bank_marketing"),
)
"""The portfolio is judged on these."""
NEW_TABLES = (
    *("magic", "pol", "elevators", "house_16h", "electricity", "credit_card"),
    *("jm1", "mammography", "pendigits", "kropt", "wall_robot", "theorem_proving"),
)
"""No default may be chosen on any of their rows."""
TABARENA_TUNING_TABLES = (
    *("blood-transfusion-service-center", "credit-g", "concrete_compressive_strength", "qsar-biodeg"),
    *("seismic-bumps", "wine_quality", "Bank_Customer_Churn", "jm1"),
    *("credit_card_clients_default", "Amazon_employee_access", "bank-marketing", "physiochemical_protein"),
)
"""These may shape defaults too. The smallest come first."""
TABARENA_REPORTED_TABLES = (
    *("diabetes", "anneal", "QSAR_fish_toxicity", "maternal_health_risk", "website_phishing", "Fitness_Club"),
    *("Another-Dataset-on-used-Fiat-500", "Is-this-a-good-customer"),
    *("HR_Analytics_Job_Change_of_Data_Scientists", "Food_Delivery_Time"),
)
"""No default may be chosen on these."""
TABARENA_METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "root_mean_squared_error"}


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
    rest, test = _without_test_rows(folder, name, frame, problem_type, TEST_SHARE, seed)
    train, dev = _split(rest, DEV_SHARE, problem_type, seed)
    return Table(name, problem_type, train.iloc[:max_train_rows], dev, test, seed)


def whole_table(folder: Path, name: str) -> Table:
    """Every row but the test rows is learnt, as in the paper. A large tuning table also gives up a few dev rows."""
    frame, problem_type = read_table(folder, name)
    is_large = len(frame) > LARGE_TABLE_ROWS
    rest, test = _without_test_rows(folder, name, frame, problem_type, LARGE_TEST_SHARE if is_large else TEST_SHARE)
    if is_large and name in TUNING_TABLES:
        train, dev = _split(rest, LARGE_DEV_SHARE, problem_type)
        return Table(name, problem_type, train, dev, test)
    return Table(name, problem_type, rest, rest.iloc[:0], test)


def sampled_table(folder: Path, name: str, n_train_rows: int) -> Table:
    """A few training rows and many test rows, so that the test score itself is nearly exact."""
    frame, problem_type = read_table(folder, name)
    train, rest = _split(frame, len(frame) - n_train_rows, problem_type)
    dev, test = _split(rest, 0.7 if name in TUNING_TABLES else len(rest) - 100, problem_type)
    return Table(name, problem_type, train, dev.iloc[:MAX_TEST_ROWS], test.iloc[:MAX_TEST_ROWS])


def choosing_table(folder: Path, name: str, *, max_train_rows: int, seed: int = 0) -> Table:
    """Many dev rows, so that close candidates can be told apart. The test rows are left out altogether."""
    frame, problem_type = read_table(folder, name)
    rest, test = _without_test_rows(folder, name, frame, problem_type, TEST_SHARE)
    train, dev = _split(rest, CHOOSING_DEV_SHARE, problem_type, seed)
    return Table(name, problem_type, train.iloc[:max_train_rows], dev.iloc[:MAX_TEST_ROWS], test.iloc[:0], seed)


def _split(rows: pd.DataFrame, second: float, problem_type: str, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    classes = None if problem_type == "regression" else rows[LABEL]
    return tuple(train_test_split(rows, test_size=second, stratify=classes, random_state=seed))


def _without_test_rows(
    folder: Path, name: str, frame: pd.DataFrame, problem_type: str, share: float, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    published = folder / f"{name}.test_index.txt"
    if not published.exists():
        return _split(frame, share, problem_type, seed)
    test = frame.iloc[np.loadtxt(published, dtype=int)]
    return frame.drop(test.index), test


def tabarena_table(folder: Path, name: str) -> Table:
    """TabArena's first split. The folder's tables mark its test rows in the column ``is_test``."""
    frame, problem_type = read_table(folder, name)
    is_test = frame.pop("is_test").astype(bool)
    return Table(name, problem_type, frame[~is_test], frame[:0], frame[is_test])
