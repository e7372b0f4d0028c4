"""The plain models, which have no teacher: fitted on the teacher's folds, and blended with it where that helps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from autogluon_fastdad.distill.blend import Blend, blended, cross_fitted, weights_of
from autogluon_fastdad.distill.fit import Candidate, Fit, Fitter
from autogluon_fastdad.distill.halving import Budget, halve
from autogluon_fastdad.distill.judge import Labeller, Score
from autogluon_fastdad.distill.pool import RealRows
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.students import make_plain_models
from autogluon_fastdad.evaluation.bootstrap import Bootstrap
from autogluon_fastdad.evaluation.comparison import Comparison
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.students.interface import Student

FEW_RESAMPLES = 8
ENOUGH_ROWS_TO_WEIGH = 2000
"""A model that gets no weight on this many rows is not fitted to further folds."""


class _LossJudge:
    """Scores a plain model on the first fold, by the loss that the blend is chosen by."""

    def __init__(self, run: Run, split: Split) -> None:
        assert split.reference.teachers is not None
        held_out, groups, self._rows = split.folds[0].held_out, split.reference.groups, split.validation
        groups = None if groups is None or len(np.unique(groups[held_out])) == 1 else groups[held_out]
        self._bootstrap = Bootstrap(run.host.loss, self._rows, groups, run.host.n_outputs, FEW_RESAMPLES)
        self.comparison = Comparison(run.host.loss, len(held_out))
        self.teacher = self._bootstrap.score(split.reference.teachers[held_out])

    def score(self, model: Student) -> Score:
        return Score(self._bootstrap.score(model.predict_proba(self._rows.features)))


def fit_plain_models(fitter: Fitter, split: Split, budget: Budget, *, for_report: bool = False) -> list[Fit]:
    """On the first fold. Only those that the report may show obey the call's rules."""
    run, rows = fitter.run, RealRows(fitter.run, split, 0)
    fitter = replace(fitter if for_report else fitter.without(*run.options.rules), failures=[])
    is_large, judge = len(split.rows) >= RECIPE.large_table_rows, _LossJudge(run, split)
    models = make_plain_models(run, len(split.rows), is_large=is_large, for_report=for_report)
    candidates = [Candidate(fitter.with_settings(is_sized=is_large), model, rows, judge) for model in models]
    return halve(candidates, budget, n_finalists=len(candidates), min_rungs=1 + is_large)


@dataclass
class _Bag:
    first: Fit
    models: list[Student]
    unseen: list[np.ndarray]


def extend_teacher(run: Run, split: Split, first_fold: Sequence[Fit], budget: Budget) -> Labeller | None:
    """Fit as many further folds as the budget pays for. ``None`` if the blend is no better than the teacher."""
    reference, loss = split.reference, run.host.loss
    assert reference.teachers is not None
    bags = [_Bag(fit, [fit.model], [fit.model.predict_proba(split.validation.features)]) for fit in first_fold]
    for n_folds in range(1, len(split.folds) + 1):
        positions = np.concatenate([fold.held_out for fold in split.folds[:n_folds]])
        rows, teachers = reference.rows.without_features().take(positions), reference.teachers[positions]
        if len(rows) >= ENOUGH_ROWS_TO_WEIGH:
            weights = weights_of(loss, rows, [teachers, *(np.concatenate(bag.unseen) for bag in bags)], budget.deadline)
            bags = [bag for bag, weight in zip(bags, weights[1:], strict=True) if weight]
        if not bags or n_folds == len(split.folds) or not _add_fold(run, split, n_folds, bags, budget):
            break
    if not bags:
        return None

    predictions = [teachers, *(np.concatenate(bag.unseen) for bag in bags)]
    weights = weights_of(loss, rows, predictions, budget.deadline)
    unseen = cross_fitted(
        loss, rows, predictions, None if reference.groups is None else reference.groups[positions], budget.deadline
    )
    if weights[0] == 1 or loss.score(rows, unseen) <= loss.score(rows, teachers):
        return None
    members = [
        (bag.first.model.name, float(weight), tuple(model.predict_proba for model in bag.models))
        for bag, weight in zip(bags, weights[1:], strict=True)
        if weight
    ]
    return Labeller(Blend(float(weights[0]), tuple(members)), positions, blended(weights, predictions), unseen)


def _add_fold(run: Run, split: Split, position: int, bags: list[_Bag], budget: Budget) -> bool:
    """To every bag or to none, since the blend needs all their predictions for the same rows."""
    work, seconds = (sum(getattr(bag.first, cost) for bag in bags) for cost in ("work_done", "seconds"))
    if seconds > budget.deadline.remaining if budget.is_timed else work > budget.work_left:
        return False
    rows = RealRows(run, split, position)
    fits = [replace(bag.first.candidate, rows=rows, judge=None).fit(bag.first.work, budget.deadline) for bag in bags]
    budget.spend(sum(fit.work_done for fit in fits if fit))
    if not all(fits):
        return False
    for bag, fit in zip(bags, filter(None, fits), strict=True):
        bag.models.append(fit.model)
        bag.unseen.append(fit.model.predict_proba(rows.dataset.validation.features))
    return True
