"""The CatBoost student."""

from __future__ import annotations

import inspect
import math
from typing import Any

import catboost
import numpy as np
from catboost.core import _process_synonyms
from scipy.special import log_expit
from tqdm import tqdm

from autogluon_fastdad.columns.targets import Link
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.checks import check_choice, check_keys
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.progress import progress_bar
from autogluon_fastdad.students.trees import TreeJob, TreeStudent

LOG_LINK_LOSSES = ("Poisson", "Tweedie")
BOUNDED_LOG_LOSS = "Tweedie:variance_power=1.2"
"""It is near the Poisson deviance, but no Newton step of it is over 5."""
SET_BY_THE_STUDENT = ("self", "eval_metric", "cat_features", "task_type", "callbacks")


class CatBoostStudent(TreeStudent):
    """Boosts on cross-entropy against the teacher's probabilities, on squared error, or with a log link.

    With several classes each gets a binary cross-entropy, in one model, and the results are normalised.
    That loss is proper, and unlike CatBoost's softmax it takes soft labels without a row per class.
    """

    ag_name = "CatBoost"
    library = "catboost"
    rounds_name = "iterations"
    rounds_key = "iterations"
    bins_key = "border_count"
    overhead_rows = 30_000

    def _real_row_defaults(self, recipe: Recipe) -> dict[str, Any]:
        return {
            "learning_rate": recipe.real_row_learning_rate,
            "iterations": 10_000,
            "early_stopping_rounds": recipe.patience_rounds,
        }

    def _synthetic_row_defaults(self, n_rows: int, recipe: Recipe) -> dict[str, Any]:
        has_one_output = self.objective.n_outputs == 1
        return {
            "learning_rate": recipe.catboost_learning_rates[0 if has_one_output else 1],
            "iterations": 800 if has_one_output else 500,
            "depth": 8 if has_one_output and n_rows >= recipe.rows_for_deep_trees else 6,
            "rsm": self._feature_share(recipe),
            "bootstrap_type": "No",
            "random_strength": 0,
            # A Poisson step can overshoot without end, and CatBoost shortens it only over its usual ten iterations.
            "leaf_estimation_iterations": 10 if self.asks_for_log_link else 1,
        }

    def _smaller_trees(self, params: dict[str, Any], share: float, n_rows: int) -> dict[str, Any]:
        return {"depth": max(params.get("depth", 6) + round(math.log2(share)), 2)}

    def why_not_monotone(self) -> str | None:
        is_symmetric = self._chosen_params().get("grow_policy", "SymmetricTree") == "SymmetricTree"
        return None if is_symmetric else "CatBoost guarantees that only for symmetric trees"

    def _canonical(self, params: dict[str, Any]) -> dict[str, Any]:
        valid = set(inspect.signature(catboost.CatBoostRegressor.__init__).parameters) - set(SET_BY_THE_STUDENT)
        check_keys("The CAT student", params, valid)
        _process_synonyms(params)
        if "loss_function" in params:
            check_choice("The CAT student's loss_function", _loss_name(params), ("RMSE", *LOG_LINK_LOSSES))
        return params

    def _link(self, default: Link) -> Link:
        return self._link_of_loss(_loss_name(self._chosen_params()), LOG_LINK_LOSSES, default)

    def _grow(self, job: TreeJob) -> catboost.CatBoost:
        loss = BOUNDED_LOG_LOSS if self.objective.has_log_link else "RMSE"
        loss = "CrossEntropy" if self.objective.classifies else loss
        params = {"random_seed": self._seed, "thread_count": job.n_threads, "allow_writing_files": False, **job.params}
        params["allow_const_label"] = True  # a class that no row has is a constant target
        params.setdefault("loss_function", loss if self.objective.n_outputs == 1 else f"Multi{loss}")
        if self.monotone_key in params:
            # CatBoost would shrink earlier trees, and then they could not be dropped or added to.
            params.setdefault("model_shrink_rate", 0)
        if "od_wait" in params:
            del params["early_stopping_rounds"]
        if {"subsample", "bagging_temperature"} & set(params) and params.get("bootstrap_type") == "No":
            del params["bootstrap_type"]
        if not {"verbose", "silent", "logging_level"} & set(params):
            params["logging_level"] = "Silent"

        held = job.holdout.rows
        training = self._pool(job.matrix, job.targets, job.weights)
        held_out = self._pool(job.holdout_matrix, self.objective.targets(held.labels), held.weights)
        model = catboost.CatBoost(params)
        n_trees = fit_until(job.deadline, self.name, model, training, held_out, job.previous)
        if n_trees is not None:
            job.is_out_of_time(n_trees)
        self.params_trained[self.rounds_name] = model.tree_count_
        return model

    def _keep_rounds(self, n_rounds: int) -> catboost.CatBoost:
        self.model.shrink(n_rounds)
        return self.model

    def _pool(self, matrix: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> catboost.Pool:
        label = targets[:, 0] if self.objective.n_outputs == 1 else targets
        return catboost.Pool(np.asfortranarray(matrix), label, weight=weights, thread_count=self.n_threads)

    def _predict_matrix(self, matrix: np.ndarray) -> np.ndarray:
        raw = self.model.predict(matrix, "RawFormulaVal", thread_count=self.n_threads or -1).reshape(len(matrix), -1)
        return self.objective.predictions(log_expit(raw) if self.objective.loss == "multiclass" else raw)


def _loss_name(params: dict[str, Any]) -> str | None:
    """CatBoost writes a loss's own settings after a colon."""
    return str(params["loss_function"]).partition(":")[0] if "loss_function" in params else None


def fit_until(
    deadline: Deadline,
    name: str,
    model: catboost.CatBoost,
    training: catboost.Pool,
    held_out: catboost.Pool,
    previous: catboost.CatBoost | None = None,
) -> int | None:
    """If the deadline cuts it short, return the number of trees that it had grown."""
    with progress_bar(name, total=model.get_param("iterations"), unit="rounds") as bar:
        watcher = _Watcher(deadline, bar)
        try:
            model.fit(training, eval_set=held_out, callbacks=[watcher], init_model=previous)
        except catboost.CatBoostError as error:
            # CatBoost wraps whatever is raised while it calls back, and Ctrl-C can land there.
            if "KeyboardInterrupt" in str(error):
                raise KeyboardInterrupt from error
            raise
    return watcher.n_trees if watcher.was_cut_short else None


class _Watcher:
    def __init__(self, deadline: Deadline, bar: tqdm) -> None:
        self._deadline, self._bar = deadline, bar
        self.n_trees = 0
        self.was_cut_short = False

    def after_iteration(self, info: Any) -> bool:
        self._bar.update()
        self.n_trees, self.was_cut_short = info.iteration, self._deadline.passed
        return not self.was_cut_short
