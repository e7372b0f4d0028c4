"""Real rows settle a large gap: a smaller student learns from models that never saw a fold, and is scored on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.distill.blend import blended, weights_of
from autogluon_fastdad.distill.calibration import calibrate
from autogluon_fastdad.distill.fit import Fit
from autogluon_fastdad.distill.halving import Budget
from autogluon_fastdad.distill.judge import Judge
from autogluon_fastdad.distill.pool import Pool
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.evaluation.bootstrap import Reference
from autogluon_fastdad.evaluation.comparison import RealGap
from autogluon_fastdad.evaluation.simulation import FreshRows
from autogluon_fastdad.host.folds import Predict, Validation
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.log import logger


@dataclass(frozen=True)
class _FoldTeacher:
    members: Sequence[Predict]
    weights: np.ndarray

    def __call__(self, features: pd.DataFrame) -> np.ndarray:
        used = np.flatnonzero(self.weights).tolist()
        return blended(self.weights[used], [self.members[position](features) for position in used]).astype(np.float32)


def confirmed(
    fits: Sequence[Fit], judge: Judge, pool: Pool, whole: Teacher, plain: Sequence[Predict], budget: Budget
) -> list[Fit]:
    """``fits`` come best first, and ``plain`` never saw the first fold.

    The first finalist whose gap is large is checked. Those after it move as it does, so that they stay behind it.
    """
    scores, n_finalists = [fit.score for fit in fits if fit.score], 1 if judge.run.has_default_students else len(fits)
    at = next((at for at in range(n_finalists) if judge.is_large(scores[at].synthetic_gap)), None)
    if at is None or judge.fresh is None or budget.deadline.passed:
        return list(fits)
    run, split, host = judge.run, judge.split, judge.run.host
    members, number = list(plain), split.folds[0].number
    if not whole.has_costly_calls:
        members += [whole.label] if number is None else Validation(host.predictor, whole.name).members(number)
    if not members:
        return list(fits)
    logger.info(f"Checking {fits[at].model.name} on {len(split.validation):,} real rows ...")
    with run.stopwatch.stage("confirm"):
        held_out, validation = split.folds[0].held_out, split.validation
        predictions = [member(validation.features) for member in members]
        teacher = _FoldTeacher(members, weights_of(host.loss, validation, predictions, budget.deadline))
        teachers, features = blended(teacher.weights, predictions), judge.fresh.rows.features
        real = Reference(validation if host.metric.is_weighted else replace(validation, weights=None), teachers)
        labelled = LabelledRows(features, teacher(features), judge.fresh.rows.weights)
        fresh = FreshRows.of(labelled, real, host.metric, classifies=host.classifies)
        rows = pool.of_the_first_fold(teacher, labelled)
    small = replace(fits[at].candidate, rows=rows, judge=None).fit(
        min(budget.work_left, fits[at].work), budget.deadline
    )
    if small is None:
        return list(fits)
    with run.stopwatch.stage("confirm"):
        calibrate(run, small.model, fresh, None)
        own, theirs = (
            judge.bootstrap.score(found, held_out)
            for found in (small.model.predict_proba(validation.features), teachers)
        )
        gap = RealGap(own - theirs, fresh.gap(small.model.predict_proba(features)), RECIPE.fold_relevance)
    checked = judge.expected(scores[at].synthetic_gap, gap)
    moved = checked.score - scores[at].estimate.score
    others = [replace(score.estimate, score=score.estimate.score + moved) for score in scores[at + 1 :]]
    settled = [replace(score, estimate=found) for score, found in zip(scores[at:], [checked, *others], strict=True)]
    return [*fits[:at], *(replace(fit, score=score) for fit, score in zip(fits[at:], settled, strict=True))]
