"""What AutoGluon needs of a model, for any of our networks."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from autogluon.core.metrics import Scorer
from autogluon.core.utils.exceptions import TimeLimitExceeded
from autogluon.tabular.models.abstract.abstract_torch_model import AbstractTorchModel

from autogluon_fastdad.models.supervised import SupervisedModel
from autogluon_fastdad.nets.options import NetworkOptions
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime


class NetworkModel(SupervisedModel, AbstractTorchModel):
    options_class: ClassVar[type[NetworkOptions]]

    default_resources_physical_cores_only = True
    default_num_gpus = 1

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # AutoGluon builds every model before it fits any, so a bad option stops `fit` at once.
        self._options(self._user_params)

    def _options(self, params: dict[str, Any]) -> NetworkOptions:
        return self.options_class.from_params(self._fixed(params), owner=self.ag_key)

    def _fit_params(self, X: pd.DataFrame, **kwargs: Any) -> dict[str, Any]:
        """The hyperparameters that differ from the options' own defaults."""
        return self._user_params

    def _set_default_params(self) -> None:
        for name, value in asdict(self.options_class()).items():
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
        deadline = Deadline(time_limit)
        from autogluon_fastdad.nets.estimator import NetworkEstimator

        rows = self._labelled(X, y, sample_weight, is_train=True)
        estimator = NetworkEstimator(
            self._options(self._fit_params(X, **kwargs)),
            self._objective(rows),
            n_threads=max(int(num_cpus), 1),
            device=self._resolve_fit_device(num_gpus),
        )
        try:
            self.model = estimator.fit(
                rows, self._holdout(**kwargs), deadline=deadline, seed=self._seed, description=self.name
            )
        except OutOfTime as error:
            raise TimeLimitExceeded from error
        self.params_trained["max_epochs"] = estimator.best_epoch

    def _predict_proba(self, X: pd.DataFrame, **kwargs: Any) -> np.ndarray:
        return self.model.predict(self.preprocess(X, **kwargs))

    def get_device(self) -> str:
        return self.model.device

    def _set_device(self, device: str) -> None:
        self.model.move_to(device)

    def _get_default_stopping_metric(self) -> Scorer:
        return self.eval_metric

    def _more_tags(self) -> dict[str, Any]:
        return {"can_refit_full": True}
