"""The LightGBM student."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from lightgbm.basic import _LIB, _ConfigAliases, _safe_call
from scipy.special import logit, softmax

from autogluon_fastdad.columns.holdout import Evaluation
from autogluon_fastdad.columns.targets import Link
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.checks import check_choice, check_count, check_keys
from autogluon_fastdad.runtime.progress import progress_bar
from autogluon_fastdad.students.trees import TreeJob, TreeStudent

ROUNDS_PER_CHECK = 10
MOST_ROUNDS_WITHOUT_A_SPLIT = 100
LOG_LINK_OBJECTIVES = ("poisson", "tweedie")
SQUARED_ERROR_OBJECTIVES = ("regression", "l2")
LONGEST_LOG_STEP = 2.0
"""A Newton step overshoots under a log link, where a leaf's labels are many times its answers."""
SET_BY_THE_STUDENT = (
    "num_class",
    "metric",
    "categorical_feature",
    "is_unbalance",
    "scale_pos_weight",
    "reg_sqrt",
)

Derivatives = Callable[[np.ndarray, lightgbm.Dataset], tuple[np.ndarray, np.ndarray]]


class LightGBMStudent(TreeStudent):
    """Boosts on cross-entropy against the teacher's probabilities, on squared error, or with a log link."""

    ag_name = "LightGBM"
    library = "lightgbm"
    rounds_name = "num_boost_round"
    rounds_key = "num_iterations"
    bins_key = "max_bin"

    @property
    def gains(self) -> pd.Series:
        """How far the splits on each feature lowered the loss."""
        found = pd.Series(self.model.feature_importance("gain"), self.tree_input.column_names)
        return found.groupby(level=0).sum()

    def _real_row_defaults(self, recipe: Recipe) -> dict[str, Any]:
        return {
            "learning_rate": recipe.real_row_learning_rate,
            "num_iterations": 10_000,
            "early_stopping_round": recipe.patience_rounds,
        }

    def _synthetic_row_defaults(self, n_rows: int, recipe: Recipe) -> dict[str, Any]:
        return {
            "learning_rate": recipe.lightgbm_learning_rate,
            "num_iterations": int(np.clip(recipe.max_trees // self.objective.n_outputs, 100, 1000)),
            "num_leaves": int(np.clip(n_rows // recipe.rows_per_leaf, 31, 255)),
            "min_data_in_leaf": 10,
            "feature_fraction": min(self._feature_share(recipe), 0.8),
            "lambda_l2": 1.0,
        }

    def _smaller_trees(self, params: dict[str, Any], share: float, n_rows: int) -> dict[str, Any]:
        return {"num_leaves": max(round(params.get("num_leaves", 31) * share), 4)}

    def why_not_monotone(self) -> str | None:
        chosen = self._chosen_params()
        return next((f"{name} can break it" for name in ("linear_tree", "zero_as_missing") if chosen.get(name)), None)

    def _canonical(self, params: dict[str, Any]) -> dict[str, Any]:
        # LightGBM would skip an unknown name, and prefer our default to the user's alias of it.
        aliases = _ConfigAliases._get_all_param_aliases()  # noqa: SLF001
        main_name = {alias: name for name, names in aliases.items() for alias in names}
        canonical = {main_name.get(name, name): value for name, value in params.items()}
        check_keys("The GBM student", canonical, set(aliases) - set(SET_BY_THE_STUDENT))
        check_choice("The GBM student's boosting", canonical.get("boosting", "gbdt"), ("gbdt", "goss"))
        if "objective" in canonical:
            objectives = (*SQUARED_ERROR_OBJECTIVES, *LOG_LINK_OBJECTIVES)
            check_choice("The GBM student's objective", canonical["objective"], objectives)
        check_count("num_boost_round", canonical.get("num_iterations", 1))
        return canonical

    def _link(self, default: Link) -> Link:
        return self._link_of_loss(self._chosen_params().get("objective"), LOG_LINK_OBJECTIVES, default)

    def _grow(self, job: TreeJob) -> lightgbm.Booster:
        params = {"verbosity": -1, "seed": self._seed, "num_threads": job.n_threads, **job.params}
        params.update(deterministic=True, force_col_wise=not params.get("force_row_wise"), metric="None")
        max_rounds = params.pop("num_iterations")
        patience = params.pop("early_stopping_round") or max_rounds
        derivatives = self._derivatives(job) if self.objective.n_outputs > 1 else None
        if self.objective.has_log_link:
            params = {"objective": "poisson", "max_delta_step": LONGEST_LOG_STEP, **params}
        elif derivatives is None:
            params["objective"] = "cross_entropy" if self.objective.classifies else "l2"
        else:
            params.update(objective="none", num_class=self.objective.n_outputs)

        if job.previous is None:
            self.base_output = self._base_output(job)
        start, held_out = (self._start(job.previous, matrix) for matrix in (job.matrix, job.holdout_matrix))
        label = job.targets[:, 0] if derivatives is None else np.zeros(len(job.matrix))
        # Without the pre-filter, a table too small to split gives a constant student and not an error.
        dataset = lightgbm.Dataset(
            job.matrix,
            label,
            weight=job.weights if derivatives is None else None,
            init_score=start[:, 0] if derivatives is None else start,
            params={**params, "feature_pre_filter": False},
        )
        booster = lightgbm.Booster({**params, "feature_pre_filter": False}, dataset)

        best, best_round, n_rounds, n_without_split = Evaluation(-math.inf, -math.inf), 0, 0, 0
        with progress_bar(self.name, total=max_rounds, unit="rounds") as bar:
            is_done = False
            while not is_done:
                checked = n_rounds
                while not is_done and n_rounds < checked + ROUNDS_PER_CHECK:
                    # After a round with no split, another sample of the columns or rows may still have one.
                    n_without_split = n_without_split + 1 if booster.update(fobj=derivatives) else 0
                    n_rounds = booster.current_iteration()
                    is_done = (
                        n_without_split >= MOST_ROUNDS_WITHOUT_A_SPLIT
                        or n_rounds >= max_rounds
                        or job.is_out_of_time(n_rounds)
                    )
                if n_rounds > checked:
                    held_out += self._raw(booster, job.holdout_matrix, start_iteration=checked)
                evaluation = job.holdout.evaluate(held_out, self.objective)
                if evaluation > best:
                    best, best_round = evaluation, n_rounds
                is_done = is_done or n_rounds - best_round >= patience
                bar.update(n_rounds - checked)
        grown = _first_rounds(booster, best_round)
        if job.previous is not None:  # this puts the earlier trees first
            _safe_call(_LIB.LGBM_BoosterMerge(grown._handle, job.previous._handle))  # noqa: SLF001
            grown = _first_rounds(grown, -1)
        self.params_trained[self.rounds_name] = grown.current_iteration()
        return grown

    def _start(self, previous: lightgbm.Booster | None, matrix: np.ndarray) -> np.ndarray:
        start = np.tile(self.base_output, (len(matrix), 1))
        return start if previous is None else start + self._raw(previous, matrix)

    def _keep_rounds(self, n_rounds: int) -> lightgbm.Booster:
        return _first_rounds(self.model, n_rounds)

    def _base_output(self, job: TreeJob) -> np.ndarray:
        mean = np.average(job.targets.astype(np.float64), axis=0, weights=job.weights)
        if not self.objective.classifies:
            return np.log(mean.clip(min=1e-6)) if self.objective.has_log_link else mean
        mean = mean.clip(1e-6, 1 - 1e-6)
        return logit(mean) if self.objective.loss == "binary" else np.log(mean)

    def _derivatives(self, job: TreeJob) -> Derivatives:
        """LightGBM's own objectives with several outputs take only hard classes."""
        # LightGBM keeps each output's rows together, so work in that layout.
        targets = np.ascontiguousarray(job.targets.T)
        weights = np.ones(len(job.matrix), np.float32) if job.weights is None else job.weights.astype(np.float32)
        n_outputs = self.objective.n_outputs

        def derivatives(raw: np.ndarray, _: lightgbm.Dataset) -> tuple[np.ndarray, np.ndarray]:
            outputs = raw.T.astype(np.float32)
            if not self.objective.classifies:
                return ((outputs - targets) * weights).T, np.tile(weights, (n_outputs, 1)).T
            probabilities = softmax(outputs, axis=0)
            curvature = probabilities * (1 - probabilities) * (n_outputs / (n_outputs - 1)) + 1e-9
            return ((probabilities - targets) * weights).T, (curvature * weights).T

        return derivatives

    def _raw(self, booster: lightgbm.Booster, matrix: np.ndarray, **rounds: Any) -> np.ndarray:
        raw = booster.predict(matrix, raw_score=True, num_threads=self.n_threads, **rounds)
        return np.asarray(raw).reshape(len(matrix), -1)

    def _predict_matrix(self, matrix: np.ndarray) -> np.ndarray:
        return self.objective.predictions(self.base_output + self._raw(self.model, matrix))


def _first_rounds(booster: lightgbm.Booster, n_rounds: int) -> lightgbm.Booster:
    return lightgbm.Booster(model_str=booster.model_to_string(num_iteration=n_rounds))
