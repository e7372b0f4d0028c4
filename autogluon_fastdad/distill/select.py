"""The order in which students are returned."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.latency import LatencyLimit
from autogluon_fastdad.evaluation.measure import Measurement
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Student

N_RESAMPLES = 40
MAX_RESAMPLED_ROWS = 5000


@dataclass(frozen=True)
class Candidate:
    model: Student
    measured: Measurement
    seconds_per_row: float
    """In a batch of the same size for every student."""
    saw_validation: bool = False


def rank(host: Host, candidates: list[Candidate], validation: LabelledRows, limit: LatencyLimit) -> list[Candidate]:
    """By score. Under a limit, those that meet it come first; without one, a tie for first goes to the faster."""
    ranked = sorted(
        candidates, key=lambda candidate: (not limit.allows(candidate.seconds_per_row), -candidate.measured.score)
    )
    best = ranked[0]
    if not limit.allows(best.seconds_per_row):
        fastest = min(ranked, key=lambda candidate: candidate.seconds_per_row)
        raise limit.out_of_reach(fastest.model.name, fastest.seconds_per_row)
    if limit.is_set:
        if too_slow := [candidate.model.name for candidate in ranked if not limit.allows(candidate.seconds_per_row)]:
            logger.warning(f"{too_slow} could not be made to meet infer_limit, and come last.")
        return ranked

    for rival in ranked[1:]:
        is_faster = rival.seconds_per_row * RECIPE.clearly_faster <= best.seconds_per_row
        if is_faster and is_tie(host, validation, best.measured, rival.measured):
            logger.info(
                f"{rival.model.name} ties with {best.model.name} within noise and is faster, so it comes first."
            )
            return [rival, *(candidate for candidate in ranked if candidate is not rival)]
    return ranked


def is_tie(host: Host, validation: LabelledRows, best: Measurement, rival: Measurement) -> bool:
    """Compare the gap in score with its standard error under a paired bootstrap of the validation rows."""
    generator, n_drawn, gaps = np.random.default_rng(0), min(len(validation), MAX_RESAMPLED_ROWS), []
    without_features = LabelledRows(validation.features[[]], validation.labels, validation.weights)
    for _ in range(N_RESAMPLES):
        drawn = generator.integers(len(validation), size=n_drawn)
        rows = without_features.take(drawn)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                gaps.append(
                    host.metric.score(rows, best.predictions[drawn]) - host.metric.score(rows, rival.predictions[drawn])
                )
        except ValueError:  # this draw lacks a class that the metric needs
            continue
    finite = [gap for gap in gaps if np.isfinite(gap)] or [0.0]
    standard_error = np.std(finite) * np.sqrt(n_drawn / len(validation))
    return bool(best.score - rival.score <= RECIPE.tie_in_standard_errors * standard_error)
