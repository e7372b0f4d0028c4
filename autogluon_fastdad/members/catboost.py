"""CatBoost with its own handling of categories, which also crosses them. No student can have that."""

from __future__ import annotations

from typing import Any

import catboost
import numpy as np
import pandas as pd

from autogluon_fastdad.columns.derived import Arithmetic, DerivedColumn
from autogluon_fastdad.columns.features import FeatureLayout
from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.columns.tree_input import MAX_ONE_HOT_CODES
from autogluon_fastdad.students.catboost import CatBoostStudent, fit_until
from autogluon_fastdad.students.interface import FitSettings, Job, Student
from autogluon_fastdad.students.work import boosting_round_work

COLUMNS_OF_A_LARGE_CATEGORY = 6
"""Its target statistics and their crosses cost as much as this many numbers."""
MOST_CROSSED_COLUMNS = 3
LOSSES = {"binary": "Logloss", "multiclass": "MultiClass", "squared": "RMSE"}


class CatBoostMember(Student):
    ag_name = "CatBoost"

    def _can_read(self, column: DerivedColumn, settings: FitSettings) -> bool:
        return isinstance(column, Arithmetic) and super()._can_read(column, settings)

    def _learn(self, job: Job) -> None:
        self.objective, self.layout, recipe = job.objective, FeatureLayout.fit(job.rows.features), job.settings.recipe
        n_large = sum(n_codes > MAX_ONE_HOT_CODES for n_codes in self.layout.n_codes)
        n_columns = job.rows.features.shape[1] + (COLUMNS_OF_A_LARGE_CATEGORY - 1) * n_large
        n_rows = len(job.rows) + CatBoostStudent.overhead_rows
        round_work = boosting_round_work(n_rows, n_columns, self.objective.n_outputs)
        n_rounds = int(max(job.settings.work / round_work, recipe.fewest_rounds))
        longer_steps = np.clip((recipe.usual_rounds / n_rounds) ** 0.5, 1, recipe.longest_step_factor)
        params = {
            "loss_function": LOSSES[self.objective.loss],
            "iterations": n_rounds,
            "learning_rate": float(recipe.real_row_learning_rate * longer_steps),
            "early_stopping_rounds": recipe.patience_rounds,
            "one_hot_max_size": MAX_ONE_HOT_CODES,
            "max_ctr_complexity": MOST_CROSSED_COLUMNS,
            "random_seed": self._seed,
            "thread_count": job.n_threads,
            "allow_writing_files": False,
            "allow_const_label": True,
            "logging_level": "Silent",
        }
        if job.settings.needs_fine_bins:
            params[CatBoostStudent.bins_key] = recipe.fine_bins
        if self.objective.loss == "multiclass":
            params["classes_count"] = self.objective.n_outputs  # a fold may lack a rare class
        self.model = catboost.CatBoost(params)
        training, held_out = self._labelled_pool(job.rows), self._labelled_pool(job.holdout.rows)
        fit_until(job.deadline, self.name, self.model, training, held_out)
        self.work_done = round_work * min(self.model.tree_count_ + recipe.patience_rounds, n_rounds)

    def _predict_proba(self, X: pd.DataFrame, **kwargs: Any) -> np.ndarray:
        raw = self.model.predict(self._pool(self.preprocess(X, **kwargs)), "RawFormulaVal", thread_count=1)
        return self.objective.predictions(raw.reshape(len(X), -1))

    def _labelled_pool(self, rows: LabelledRows) -> catboost.Pool:
        targets = self.objective.targets(rows.labels)
        labels = targets.argmax(axis=1) if self.objective.loss == "multiclass" else targets[:, 0]
        return self._pool(rows.features, label=labels, weight=rows.weights)

    def _pool(self, features: pd.DataFrame, **labels: Any) -> catboost.Pool:
        numbers, codes = pd.DataFrame(self.layout.numbers(features)), pd.DataFrame(self.layout.codes(features))
        columns = pd.concat([codes, numbers], axis=1, ignore_index=True)
        return catboost.Pool(columns, cat_features=list(range(codes.shape[1])), thread_count=1, **labels)
