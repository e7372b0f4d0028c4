"""What the scores say of a student, in plain words."""

from __future__ import annotations

from autogluon_fastdad.evaluation.estimate import Estimate, Estimator, Z
from autogluon_fastdad.recipe import RECIPE

MATCHES = "matches the teacher"
BEHIND = "better than a plain model but behind the teacher"
NO_BETTER = "no better than a plain model"
TOO_FEW_ROWS = "too few rows to tell"


def is_clearly_better(estimator: Estimator, first: Estimate, second: Estimate) -> bool:
    lead, error = estimator.lead(first, second)
    return lead > max(Z * error, RECIPE.match_tolerance * estimator.metric.error(second.score))


def verdict(estimator: Estimator, student: Estimate, plain: Estimate | None, *, is_flattered: bool) -> str:
    """``is_flattered`` says that the teacher may have learnt the rows, so that they tell little."""
    if plain is not None and is_clearly_better(estimator, plain, student):
        return NO_BETTER
    if is_flattered or estimator.teacher is None or student.n_rows < RECIPE.min_scoring_rows:
        return TOO_FEW_ROWS
    error, margin = estimator.error_scale, Z * student.gap_error
    if student.gap >= -RECIPE.match_tolerance * error:
        return MATCHES if student.gap - margin >= -RECIPE.match_worst_case * error else TOO_FEW_ROWS
    if plain is None:
        return TOO_FEW_ROWS
    lead, lead_error = estimator.lead(student, plain)
    if lead > Z * lead_error:
        return BEHIND if student.gap + margin < 0 else TOO_FEW_ROWS
    return NO_BETTER if lead + Z * lead_error < RECIPE.plain_worst_case * error else TOO_FEW_ROWS
