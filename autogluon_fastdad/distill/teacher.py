"""The model that labels rows for the students, and what a call to it costs."""

from __future__ import annotations

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.copies import distinct_rows
from autogluon_fastdad.evaluation.measure import Latency, one_row_seconds
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.checks import check_number
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime

PROBE_SHARE = 0.25
"""Of the time that is left, the most that one call may risk before the teacher's cost is known."""
CALL_NOISE_FACTOR = 2


class Teacher:
    """Its pickle holds the models, so it labels on a machine that has no copy of the predictor's folder."""

    def __init__(self, host: Host, name: str, *, is_local: bool = True) -> None:
        n_cells = len(host.feature_metadata.get_features()) + host.n_outputs
        within_memory = int(np.clip(RECIPE.cells_per_call // n_cells, RECIPE.chunk_rows, RECIPE.local_chunk_rows))
        self._usual_rows_per_call = within_memory if is_local else RECIPE.chunk_rows
        self.name, self._is_binary = name, host.problem_type == "binary"
        self._predict = host.models.loaded(name) if is_local else host.models.loaded(name).on_cpu()
        self._predict_many = self._predict.for_many_rows()
        self._timings: list[tuple[int, float]] = []

    def label(self, features: pd.DataFrame) -> np.ndarray:
        """Probabilities, values or quantiles."""
        predictions = self._predict_many(features)
        if not np.isfinite(predictions).all():
            raise ValueError(f"The teacher {self.name} predicts values that are not finite. Choose another teacher.")
        return predictions.clip(0, 1) if self._is_binary else predictions

    def label_with_one_fold(self, features: pd.DataFrame) -> np.ndarray | None:
        one_fold = None if self.has_costly_calls else self._predict_many.with_one_fold()
        first_rows, codes = distinct_rows(features)
        return None if one_fold is None else one_fold(features.iloc[first_rows])[codes]

    def measure(self, features: pd.DataFrame, deadline: Deadline) -> tuple[np.ndarray, Latency]:
        """Predict for these rows, and learn the teacher's cost. Raise early if the time limit cannot cover it."""
        self._timings.append((1, one_row_seconds(self._predict, features)))
        while True:
            n_timed, seconds = self._timings[-1]
            n_rows = len(features)
            if n_timed > 1 or 2 * seconds > deadline.remaining:
                self._check_affordable(n_rows, deadline)
            is_known = n_timed > 1 and (self.has_costly_calls or seconds > 2 * CALL_NOISE_FACTOR * self.call_seconds)
            if deadline.time_limit is not None and not is_known:
                growth = PROBE_SHARE * deadline.remaining / max(seconds, 1e-9)  # at worst, cost follows the rows
                n_rows = min(int(n_timed * max(growth, 2 if n_timed == 1 else 8)), n_rows)
            started = time.perf_counter()
            predictions = self.label(features.iloc[:n_rows])
            self._timings.append((n_rows, time.perf_counter() - started))
            if n_rows == len(features):
                self._check_affordable(0, deadline)
                return predictions, Latency(self._timings[0][1], self._timings[-1][1] / n_rows)

    @property
    def call_seconds(self) -> float:
        return min((seconds for _, seconds in self._timings), default=0.0)

    @property
    def row_seconds(self) -> float:
        return self._row_seconds(self.call_seconds)

    @property
    def has_costly_calls(self) -> bool:
        """As TabPFN and TabICL have, which read their training rows again at every call."""
        return self.call_seconds > RECIPE.costly_call_seconds and self.call_seconds > 100 * self._least_row_seconds

    @property
    def rows_per_call(self) -> int:
        return RECIPE.costly_chunk_rows if self.has_costly_calls else self._usual_rows_per_call

    def rows_within(self, seconds: float) -> float:
        return max(seconds - self.call_seconds, 0) / (self.row_seconds + self.call_seconds / self.rows_per_call)

    @property
    def _least_row_seconds(self) -> float:
        """What a row surely costs, since the noise of a call's fixed cost can swamp a few rows."""
        return self._row_seconds(CALL_NOISE_FACTOR * self.call_seconds)

    def _row_seconds(self, call_seconds: float) -> float:
        n_rows, seconds = max(self._timings, default=(1, 0.0))
        return max((seconds - call_seconds) / max(n_rows - 1, 1), 1e-9)

    def _check_affordable(self, n_validation_rows: int, deadline: Deadline) -> None:
        n_calls, n_rows = 1 + bool(n_validation_rows), n_validation_rows + RECIPE.min_labelled_rows
        needed = n_calls * self.call_seconds + n_rows * self._least_row_seconds
        if needed > RECIPE.max_teacher_share * deadline.remaining:
            raise OutOfTime(
                f"time_limit={deadline.seconds:g} is too short for the teacher {self.name}, which costs about "
                f"{self.call_seconds:.2g} seconds a call and {self.row_seconds:.2g} seconds a row. Allow at least "
                f"{2 * (deadline.elapsed + needed):.0f} seconds, or choose a faster teacher."
            )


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
