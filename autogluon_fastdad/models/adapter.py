"""What AutoGluon needs of a model, for any of our networks."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from autogluon.common.space import Categorical
from autogluon.core.metrics import Scorer
from autogluon.core.utils.exceptions import TimeLimitExceeded
from autogluon.tabular.models.abstract.abstract_torch_model import AbstractTorchModel

from autogluon_fastdad.columns.targets import Objective
from autogluon_fastdad.models.curves import LearningCurves
from autogluon_fastdad.models.supervised import SupervisedModel
from autogluon_fastdad.nets.memory import TableShape, peak_bytes
from autogluon_fastdad.nets.options import ONE_MEMBER, NetworkOptions, Recipe
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime

FIRST_FORMAT_WITH_MEMBERS = 3
FIRST_FORMAT_WITH_MIXED_PRECISION = 5


class NetworkModel(SupervisedModel, AbstractTorchModel):
    options_class: ClassVar[type[NetworkOptions]]
    default_recipe: ClassVar[Recipe] = ONE_MEMBER

    library = "network"
    default_resources_physical_cores_only = True
    default_num_gpus = 1

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # AutoGluon builds every model before it fits any, so a bad option stops `fit` at once.
        self._options(self._user_params)
        for name, space in self._user_params.items():
            for value in space.data if isinstance(space, Categorical) else ():
                self._options({**self._user_params, name: value})

    def __setstate__(self, state: dict[str, Any]) -> None:
        """AutoGluon builds a refit from the caller's options alone, so an older model must spell out its defaults."""
        super().__setstate__(state)
        is_affected = self.default_recipe is not ONE_MEMBER and self._user_params.get("recipe") != "paper"
        if state["format_version"] < FIRST_FORMAT_WITH_MEMBERS and is_affected:
            earlier = {**asdict(self.options_class()), **ONE_MEMBER.get(self.problem_type, {})}
            changed = {name: earlier[name] for name in self.default_recipe[self.problem_type]}
            self._user_params: dict[str, Any] = {**changed, **self._user_params}
        if state["format_version"] < FIRST_FORMAT_WITH_MIXED_PRECISION and is_affected:
            self._user_params = {"precision": "float32", **self._user_params}

    @classmethod
    def _options(cls, params: dict[str, Any], problem_type: str | None = None) -> NetworkOptions:
        defaults = cls.default_recipe.get(problem_type, {})
        return cls.options_class.from_params(cls._fixed(params), owner=cls.ag_key, defaults=defaults)

    def _set_default_params(self) -> None:
        recipe = self._fixed(self._user_params).get("recipe", "default")
        for name, value in asdict(self._options({"recipe": recipe}, self.problem_type)).items():
            self._set_default_param_value(name, value)

    def _fit(
        self,
        X: pd.DataFrame,
        y: pd.Series,
        time_limit: float | None = None,
        sample_weight: np.ndarray | None = None,
        num_cpus: int = 1,
        num_gpus: float = 0,
        **kwargs: Any,
    ) -> None:
        deadline, rows = Deadline(time_limit), self._labelled(X, y, sample_weight, is_train=True).with_some_weight()
        holdout = None
        if kwargs.get("X_val") is not None:
            holdout = self._holdout(kwargs["X_val"], kwargs["y_val"], kwargs.get("sample_weight_val"))
        curves = self._learning_curves(X, y, **kwargs)
        estimator = self._estimator(self._get_model_params(), self._objective(rows), max(int(num_cpus), 1), num_gpus)
        try:
            estimator.fit(rows, holdout, deadline=deadline, seed=self._seed, description=self.name, after_epoch=curves)
        except OutOfTime as error:
            raise TimeLimitExceeded from error
        self.model, self.params_trained["max_epochs"] = estimator, estimator.best_epoch
        if curves is not None:
            self.save_learning_curves(metrics=curves.metric_names, curves=curves.scores)

    def _estimator(self, params: dict[str, Any], objective: Objective, n_threads: int, n_gpus: float) -> Any:
        from autogluon_fastdad.nets.estimator import NetworkEstimator  # only now, since it imports torch

        device = self._resolve_fit_device(n_gpus)
        return NetworkEstimator(self._options(params), objective, n_threads=n_threads, device=device)

    def _learning_curves(self, X: pd.DataFrame, y: pd.Series, **kwargs: Any) -> LearningCurves | None:
        settings = self._get_ag_params()
        if not settings.get("generate_curves"):
            return None
        parts = {
            "train": (X, y),
            **{name: (kwargs.get(f"X_{name}"), kwargs.get(f"y_{name}")) for name in ("val", "test")},
        }
        return LearningCurves(
            self,
            {name: self._labelled(*part) for name, part in parts.items() if part[0] is not None},
            metrics=settings.get("curve_metrics") or [self.eval_metric],
            as_error=settings.get("use_error_for_curve_metrics", False),
        )

    def _predict_proba(self, X: pd.DataFrame, **kwargs: Any) -> np.ndarray:
        return self.model.predict(self.preprocess(X, **kwargs))

    @classmethod
    def _estimate_memory_usage_static(
        cls,
        *,
        X: pd.DataFrame,
        hyperparameters: dict[str, Any] | None = None,
        num_classes: int | None = 1,
        **kwargs: Any,
    ) -> int:
        known = asdict(cls.options_class())
        options = cls._options({name: value for name, value in (hyperparameters or {}).items() if name in known})
        return peak_bytes(TableShape.of(X, n_outputs=num_classes or 1), options)

    def get_device(self) -> str:
        return self.model.device

    def _set_device(self, device: str) -> None:
        self.model.move_to(device)

    def _get_default_stopping_metric(self) -> Scorer:
        return self.eval_metric

    def _ag_params(self) -> set[str]:
        return {"generate_curves", "curve_metrics", "use_error_for_curve_metrics"}

    @classmethod
    def _class_tags(cls) -> dict[str, Any]:
        return {"supports_learning_curves": True}

    def _more_tags(self) -> dict[str, Any]:
        return {"can_refit_full": True}
