"""The model that labels rows for the students."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import one_hot
from autogluon_fastdad.host.models import STUDENT_MARK
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.runtime.checks import check_number


class Teacher:
    """Its pickle holds the models, so it labels on a machine that has no copy of the predictor's folder."""

    def __init__(self, host: Host, name: str | None, *, gives_hard_labels: bool) -> None:
        self._problem_type = host.problem_type
        self._gives_hard_labels = gives_hard_labels
        self.name = _choose(host, name)
        self.predict = host.models.loaded(self.name)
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


@dataclass(frozen=True, kw_only=True)
class Softening:
    """Hinton's distillation (KNOW in the FAST-DAD paper): what real rows teach when there are no others."""

    temperature: float = 1.5
    true_label_weight: float = 0.25

    def __post_init__(self) -> None:
        check_number("temperature", self.temperature)
        check_number("true_label_weight", self.true_label_weight, allow_zero=True, below=1)

    def targets(self, teachers: np.ndarray, truth: np.ndarray, *, classifies: bool) -> np.ndarray:
        """Both are probabilities, as a vector for two classes and a matrix for more, or else values."""
        if classifies:
            classes = np.column_stack([1 - teachers, teachers]) if teachers.ndim == 1 else teachers
            powers = (classes / classes.max(axis=1, keepdims=True)) ** (1 / self.temperature)
            softened = powers / powers.sum(axis=1, keepdims=True)
            teachers = softened[:, 1] if teachers.ndim == 1 else softened
        return (1 - self.true_label_weight) * teachers + self.true_label_weight * truth


def _choose(host: Host, name: str | None) -> str:
    models = host.models.usable()
    if name is not None:
        if name not in models:
            raise ValueError(f"teacher must be one of the models that can predict, {models}, not {name!r}")
        return name
    originals = [model for model in models if STUDENT_MARK not in model]
    if not originals:
        raise ValueError(f"This predictor has only students, {models}. To learn from one, name it with teacher=.")
    return host.models.best_of(originals)
