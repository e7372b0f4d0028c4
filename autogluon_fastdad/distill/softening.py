"""What real rows teach when there are no others."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from autogluon_fastdad.runtime.checks import check_number


@dataclass(frozen=True, kw_only=True)
class Softening:
    """Hinton's distillation (KNOW in the FAST-DAD paper)."""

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
