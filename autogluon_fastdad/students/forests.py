"""The random-forest and extra-trees students. They regress on the teacher's probabilities."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import logit
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from autogluon_fastdad.columns.targets import Link
from autogluon_fastdad.nets.memory import TableShape
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.checks import check_count, check_keys
from autogluon_fastdad.runtime.progress import progress_bar
from autogluon_fastdad.students.trees import TreeJob, TreeStudent

SMALLEST_PROBABILITY = 1e-6
NODE_BYTES = 64


class ForestStudent(TreeStudent):
    forest_class: ClassVar[type]
    library = "scikit-learn"
    rounds_name = "n_estimators"
    rounds_key = "n_estimators"
    boosts = False
    enough_rounds = 8  # an average of small trees stays coarse, however many there are
    monotone_key = "monotonic_cst"

    def _real_row_defaults(self, recipe: Recipe) -> dict[str, Any]:
        return {"n_estimators": 300, "max_features": 0.5, "max_leaf_nodes": 15_000}

    def _synthetic_row_defaults(self, n_rows: int, recipe: Recipe) -> dict[str, Any]:
        return {"n_estimators": 60, "min_samples_leaf": 2}

    def _smaller_trees(self, params: dict[str, Any], share: float, n_rows: int) -> dict[str, Any]:
        return {"max_leaf_nodes": max(round(min(params["max_leaf_nodes"], n_rows / 2) * share), 4)}

    def _canonical(self, params: dict[str, Any]) -> dict[str, Any]:
        check_keys(f"The {self.ag_name} student", params, set(self.forest_class().get_params()) - {"warm_start"})
        check_count("n_estimators", params.get("n_estimators", 1))
        # AutoGluon's presets name these. On probabilities, squared error is the Gini criterion.
        if params.get("criterion") in ("gini", "entropy", "log_loss"):
            del params["criterion"]
        return params

    def _link(self, default: Link) -> Link:
        """A forest answers a mean of its labels, which keeps their total and their sign without a log link."""
        return replace(default, is_log=False)

    def training_bytes(self, table: TableShape, recipe: Recipe) -> int:
        params = {
            **self._real_row_defaults(recipe),
            **self._synthetic_row_defaults(table.n_rows, recipe),
            **self._chosen_params(),
        }
        n_nodes = params["n_estimators"] * 2 * min(params["max_leaf_nodes"] or table.n_rows, table.n_rows)
        return super().training_bytes(table, recipe) + n_nodes * (NODE_BYTES + 8 * table.n_outputs)

    def _grow(self, job: TreeJob) -> Any:
        params = {"random_state": self._seed, "n_jobs": job.n_threads, **job.params}
        n_trees = 0 if job.previous is None else job.previous.n_estimators
        n_wanted = n_trees + params.pop("n_estimators")
        forest = self.forest_class(warm_start=True) if job.previous is None else job.previous
        forest.set_params(**params)
        targets = job.targets[:, 0] if self.objective.n_outputs == 1 else job.targets
        with progress_bar(self.name, total=n_wanted, unit="trees") as bar:
            while n_trees < n_wanted and not job.is_out_of_time(n_trees):
                n_new = min(job.n_threads, n_wanted - n_trees)
                n_trees += n_new
                forest.set_params(n_estimators=n_trees).fit(job.matrix, targets, sample_weight=job.weights)
                bar.update(n_new)
        self.params_trained[self.rounds_name] = n_trees
        return forest.set_params(n_jobs=1)  # starting threads costs more than a small batch does

    def _keep_rounds(self, n_rounds: int) -> Any:
        del self.model.estimators_[n_rounds:]
        return self.model.set_params(n_estimators=n_rounds)

    def _predict_matrix(self, matrix: np.ndarray) -> np.ndarray:
        means = self.model.predict(matrix).reshape(len(matrix), -1)
        if not self.objective.classifies:
            return self.objective.predictions(means)
        means = means.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        return self.objective.predictions(logit(means) if self.objective.loss == "binary" else np.log(means))


class RandomForestStudent(ForestStudent):
    ag_name = "RandomForest"
    forest_class = RandomForestRegressor


class ExtraTreesStudent(ForestStudent):
    ag_name = "ExtraTrees"
    forest_class = ExtraTreesRegressor
