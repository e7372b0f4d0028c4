"""The teachers on which stated scores are checked: each way that AutoGluon validates, under several metrics."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from benchmarks.harness.tables import MAX_TEST_ROWS, Table, read_table, sampled_table
from benchmarks.harness.teachers import IN_TURN, N_FOLDS, TEACHERS, cached_fit, cached_teacher

N_TRAIN_ROWS = 2000
TREES = {"GBM": {"learning_rate": 0.1}, "CAT": {"iterations": 300, "learning_rate": 0.1}, "RF": {"n_estimators": 100}}
NO_BOOSTING: dict[str, Any] = {"XT": {}, "KNN": {}, "NN_TORCH": {}}
BAG = {"num_bag_folds": N_FOLDS, "ag_args_ensemble": IN_TURN}
REFIT = {"refit_full": True, "set_best_to_refit_full": True}
FITS: dict[str, dict[str, Any]] = {
    "holdout": {"hyperparameters": TREES},
    "bag": {"hyperparameters": TREES, **BAG},
    "refitted holdout": {"hyperparameters": TREES, **REFIT},
    "refitted bag": {"hyperparameters": TREES, **BAG, **REFIT, "save_bag_folds": False},  # as `good_quality` has it
    "groups": {"hyperparameters": TREES, **BAG},
    "time blocks": {"hyperparameters": TREES, **BAG},
    "many classes": {"hyperparameters": NO_BOOSTING, **BAG},
}
STRUCTURES = {"groups": "group_on", "time blocks": "time_on"}


@dataclass(frozen=True)
class Setup:
    table: str
    teacher: str
    metric: str | None = None
    """By default, log loss or RMSE."""
    column: str | None = field(default=None, kw_only=True)
    """Of the groups, or of time."""
    n_rows: int = field(default=N_TRAIN_ROWS, kw_only=True)

    def rows(self, data: Path) -> Table:
        if self.table == "digits":
            frame = load_digits(as_frame=True).frame.sample(frac=1, random_state=0)
            return Table(self.table, "multiclass", frame[: self.n_rows], frame[:0], frame[self.n_rows :])
        if self.column is None:
            return sampled_table(data, self.table, self.n_rows)
        # The test rows are of other groups, or of the last fifth of the time.
        frame, problem_type = read_table(data, self.table)
        values = np.sort(np.asarray(frame[self.column].unique()))
        if self.teacher == "groups":
            values = np.random.default_rng(0).permutation(values)
        is_test = frame[self.column].isin(values[len(values) * (3 if self.teacher == "groups" else 4) // 5 :])
        train, test = frame[~is_test].sample(self.n_rows, random_state=0), frame[is_test][:MAX_TEST_ROWS]
        return Table(self.table, problem_type, train, frame[:0], test)

    def fitted(self, table: Table, cache: Path) -> tuple[Path, str | None]:
        """The teacher's folder, and its name unless it is ``model_best``."""
        if self.teacher in TEACHERS:
            return cached_teacher(table, cache), TEACHERS[self.teacher]
        structure = {} if self.column is None else {"validation_structure": {STRUCTURES[self.teacher]: self.column}}
        folder = cache / "setups" / f"{self.table}-{self.teacher}-{self.metric}"
        return cached_fit(table, folder, self.metric or table.metric, **FITS[self.teacher], **structure), None


_STACKED = (
    *("adult", "jungle-chess", "kin8nm", "phoneme", "protein"),
    *("amazon", "connect-4", "nomao", "bank_marketing", "blastchar", "shrutime", "spambase", "letter"),
    *("bike_sharing", "melbourne_housing"),
)
SETUPS = (
    *(Setup(table, teacher) for table in _STACKED for teacher in TEACHERS),
    Setup("adult", "holdout", "roc_auc"),
    Setup("phoneme", "holdout", "accuracy"),
    Setup("protein", "holdout"),
    Setup("bank_marketing", "holdout", "f1"),
    Setup("spambase", "holdout", "accuracy"),
    Setup("jungle-chess", "refitted holdout", "accuracy"),
    Setup("shrutime", "refitted holdout", "roc_auc"),
    Setup("adult", "refitted bag", "f1"),
    Setup("kin8nm", "refitted bag"),
    Setup("blastchar", "refitted bag", "roc_auc"),
    Setup("connect-4", "refitted bag", "accuracy"),
    Setup("melbourne_housing", "groups", column="Suburb"),
    Setup("amazon", "groups", "roc_auc", column="ROLE_DEPTNAME"),
    Setup("bike_sharing", "groups", column="dteday"),
    Setup("melbourne_housing", "time blocks", column="Date"),
    Setup("bike_sharing", "time blocks", column="dteday"),
    Setup("digits", "many classes", n_rows=900),
    Setup("pendigits", "many classes", n_rows=1500),
    Setup("letter", "many classes", n_rows=2500),
)
MANY_CLASSES = {setup.table: setup for setup in SETUPS if setup.teacher == "many classes"}
