"""The model that labels rows for the students."""

from __future__ import annotations

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import one_hot
from autogluon_fastdad.distill.host import STUDENT_MARK, Host
from autogluon_fastdad.distill.options import DistillOptions


class Teacher:
    """Its pickle holds the models, so it labels on a machine that has no copy of the predictor's folder."""

    def __init__(self, host: Host, options: DistillOptions) -> None:
        self._problem_type = host.problem_type
        self._gives_hard_labels = options.teacher_preds == "hard"
        self.name = _choose(host, options.teacher)
        self.predict = host.loaded(self.name)
        self._predict_many = self.predict.for_many_rows()

    def label(self, features: pd.DataFrame) -> np.ndarray:
        """Probabilities, which are 0 or 1 for hard labels; or values; or sorted quantiles."""
        predictions = self._predict_many(features)
        if not np.isfinite(predictions).all():
            raise ValueError(f"The teacher {self.name} predicts values that are not finite. Choose another teacher.")
        if self._problem_type == "binary":
            return (predictions > 0.5).astype(np.float32) if self._gives_hard_labels else predictions.clip(0, 1)
        if self._problem_type == "multiclass" and self._gives_hard_labels:
            return one_hot(predictions.argmax(axis=1), predictions.shape[1])
        return predictions


def _choose(host: Host, name: str | None) -> str:
    models = host.usable_models()
    if name is not None:
        if name not in models:
            raise ValueError(f"teacher must be one of the models that can predict, {models}, not {name!r}")
        return name
    originals = [model for model in models if STUDENT_MARK not in model]
    if not originals:
        raise ValueError(f"This predictor has only students, {models}. To learn from one, name it with teacher=.")
    return host.best_of(originals)
