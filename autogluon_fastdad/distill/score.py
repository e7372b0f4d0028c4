"""A trained model's honest score."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.calibration import match_coverage, match_flags
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.evaluation.estimate import Estimate, Estimator, Reference
from autogluon_fastdad.evaluation.measure import Latency, predict_and_time
from autogluon_fastdad.evaluation.simulation import simulate_labels
from autogluon_fastdad.host.thresholds import summarize_classes
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.students.interface import Student


@dataclass(frozen=True)
class Scored:
    estimate: Estimate
    latency: Latency
    agreement: float | None
    flags_kept: float
    classes: list[dict[str, object]] | None = None
    """What ``calibrate_decision_threshold`` needs."""


class Scorer:
    def __init__(self, run: Run, split: Split, teachers: np.ndarray | None) -> None:
        """``teachers`` are the teacher's predictions for the validation rows, which it may have learnt."""
        self._run, self._split, self._metric, self._teachers = run, split, run.host.metric, teachers
        unseen = teachers if split.validation_out_of_fold is None else split.validation_out_of_fold
        validation = Reference(split.validation, unseen, split.groups)
        self.estimator = Estimator(
            self._metric,
            validation,
            split.score_method,
            split.out_of_fold,
            validation_is_out_of_fold=split.validation_out_of_fold is not None,
        )
        self._real = split.out_of_fold or validation
        # A gap that a rule forces is lost signal, however small.
        self._noise_share = 0.0 if run.options.monotone or run.options.columns else RECIPE.teacher_noise_share
        self._fresh: LabelledRows | None = None
        self._simulated: Reference | None = None

    def use_fresh_rows(self, fresh: LabelledRows | None, teacher: Teacher | None) -> None:
        if fresh is None or teacher is None:
            return
        real = (
            self._real if self._metric.is_weighted else replace(self._real, rows=replace(self._real.rows, weights=None))
        )
        self._fresh, self._simulated = fresh, simulate_labels(fresh, real, classifies=self._run.host.classifies)
        if self._split.out_of_fold is not None:
            one_fold = teacher.label_with_one_fold(fresh.features.iloc[: RECIPE.fresh_row_bounds[0]])
            if one_fold is not None:
                self.estimator.find_bagging_gain(self._simulated, one_fold)

    def score_teacher(self, latency: Latency) -> Scored:
        assert self.estimator.teacher is not None
        assert self._teachers is not None
        return Scored(self.estimator.teacher, latency, 1.0, self._metric.flags_kept(self._teachers, self._teachers))

    def asinh_unit(self) -> float:
        """Above 0 if the metric forgives relative errors more than absolute ones of the same standardised size."""
        rows, teachers = self._real.rows, self._real.teachers
        if self._metric.rewards_the_mean or teachers is None or not teachers.any():
            return 0.0
        values = teachers.astype(np.float64)
        unit = float(np.quantile(np.abs(values[values != 0]), 0.05))
        compressed, scores = np.arcsinh(values / unit), np.zeros(2)
        for sign in (-1, 1):
            change = sign * RECIPE.typical_student_error
            changed = (values + change * values.std(), unit * np.sinh(compressed + change * compressed.std()))
            scores += [self._metric.score(rows, found.clip(values.min(), values.max())) for found in changed]
        return unit if scores[1] - scores[0] > 0.02 * self._metric.error(scores[1]) else 0.0

    def calibrate(self, student: Student) -> None:
        """Give a student the teacher's coverage, or its share of flags, on the fresh rows."""
        if self._run.host.problem_type == "quantile" and self._fresh is not None and self._simulated is not None:
            match_coverage(student, self._fresh, self._simulated)
        match_flags(student, self._fresh, self._metric, has_hard_labels=self._run.options.teacher_preds == "hard")

    def excess(self, student: Student) -> float:
        """How much more error than the teacher a student has, as a share. It decides whether to train on."""
        if self._fresh is None or self._simulated is None or self._simulated.teachers is None:
            validation = self._split.validation
            return math.log(
                self._metric.error(self._metric.score(validation, student.predict_proba(validation.features))) + 1e-12
            )
        predictions = student.predict_proba(self._fresh.features)[self._simulated.groups]
        own, teachers = (self._metric.score(self._simulated.rows, p) for p in (predictions, self._simulated.teachers))
        return (teachers - own) / self.estimator.error_scale

    @property
    def knows_excess(self) -> bool:
        """Without fresh rows, ``excess`` is known only up to a constant."""
        return self._fresh is not None

    def score(self, student: Student, *, is_plain: bool = False) -> Scored:
        rows, teachers = self._split.validation, self._teachers
        if self._fresh is not None and self._simulated is not None and self._split.out_of_fold and not is_plain:
            predictions, latency = predict_and_time(student.predict_proba, self._fresh.features)
            estimate, teachers = (
                self.estimator.on_simulated(self._simulated, predictions, self._noise_share),
                self._fresh.labels,
            )
            rows, paired = self._simulated.rows, predictions[self._simulated.groups]
        else:
            predictions, latency = predict_and_time(student.predict_proba, rows.features)
            estimate, paired = self.estimator.on_validation(predictions), predictions
            if self._fresh is not None and self._simulated is not None and self._split.out_of_fold:
                on_fresh_rows = student.predict_proba(self._fresh.features)
                estimate = self.estimator.with_synthetic_gap(estimate, self._simulated, on_fresh_rows)
        if not np.isfinite(estimate.score):
            raise FloatingPointError(f"its validation score is {estimate.score}")
        student.val_score, student.predict_time = estimate.score, latency.batch * len(self._split.validation)
        student.record_predict_info(X=self._split.validation.features)
        weighed = rows if self._metric.is_weighted else replace(rows, weights=None)
        classes = summarize_classes(weighed, paired) if self._run.host.problem_type == "binary" else None
        if teachers is None:
            return Scored(estimate, latency, None, math.nan, classes)
        agreement = self._metric.agreement(predictions, teachers)
        return Scored(estimate, latency, agreement, self._metric.flags_kept(predictions, teachers), classes)
