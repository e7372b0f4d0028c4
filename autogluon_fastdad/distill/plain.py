"""The plain models, which have no teacher: fitted on the teacher's folds, and blended with it where that helps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from autogluon_fastdad.distill.blend import Bag, Blend, blended, cross_fitted, weights_of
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
from autogluon_fastdad.students.work import STEP_WORK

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
        self.teacher = self._bootstrap.score(split.reference.teachers[held_out])
        self.comparison = Comparison.of(self._bootstrap, self.teacher)

    def score(self, model: Student, *, is_student: bool) -> Score:
        return Score(self._bootstrap.score(model.predict_proba(self._rows.features)))


def fit_plain_models(
    fitter: Fitter, split: Split, budget: Budget, row_work: float, *, for_report: bool = False
) -> list[Fit]:
    """On the first fold. Only those that the report may show obey the call's rules."""
    run, rows = fitter.run, RealRows(fitter.run, split, 0)
    fitter = replace(fitter if for_report else fitter.without(*run.options.rules), failures=[])
    judge, n_rows = _LossJudge(run, split), len(split.rows)
    # With dropout, a longer schedule is stopped early while its rate is still high, which leaves a poor network.
    n_passes = max(RECIPE.plain_epochs * n_rows, RECIPE.least_plain_passes)
    most_work = n_passes * (row_work + STEP_WORK / np.clip(n_rows // 4, 2, 256))
    candidates = [
        Candidate(fitter.with_settings(is_sized=is_sized), model, rows, judge, is_student=False)
        if is_sized or model.has_rounds
        else Candidate(fitter.with_settings(is_sized=False), model, rows, judge, most_work, is_student=False)
        for model, is_sized in make_plain_models(run, n_rows, for_report=for_report)
    ]
    return halve(candidates, budget, n_finalists=len(candidates), min_rungs=1 + (n_rows >= RECIPE.large_table_rows))


@dataclass
class _Folds:
    first: Fit
    models: list[Student]
    unseen: list[np.ndarray]


def extend_teacher(run: Run, split: Split, first_fold: Sequence[Fit], budget: Budget) -> Labeller | None:
    """Fit as many further folds as the budget pays for. ``None`` if the blend is no better than the teacher."""
    reference, loss = split.reference, run.host.loss
    assert reference.teachers is not None
    bags = [_Folds(fit, [fit.model], [fit.model.predict_proba(split.validation.features)]) for fit in first_fold]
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
    for n_members in range(1, RECIPE.holdout_members if len(split.folds) == 1 else 0):
        if not _add_member(run, split, n_members, bags, budget):
            break

    predictions = [teachers, *(np.concatenate(bag.unseen) for bag in bags)]
    weights = weights_of(loss, rows, predictions, budget.deadline)
    unseen = cross_fitted(
        loss, rows, predictions, None if reference.groups is None else reference.groups[positions], budget.deadline
    )
    if weights[0] == 1 or loss.score(rows, unseen) <= loss.score(rows, teachers):
        return None
    members = [
        Bag(
            bag.first.model.name,
            float(weight),
            tuple(model.predict_proba for model in bag.models),
            bag.first.model.has_rounds,
        )
        for bag, weight in zip(bags, weights[1:], strict=True)
        if weight
    ]
    return Labeller(Blend(float(weights[0]), tuple(members)), positions, blended(weights, predictions), unseen)


def _add_fold(run: Run, split: Split, position: int, bags: list[_Folds], budget: Budget) -> bool:
    """To every bag or to none, since the blend needs all their predictions for the same rows."""
    found = _fitted_again(bags, RealRows(run, split, position), 0, budget)
    for bag, predictions in zip(bags, found, strict=False):
        bag.unseen.append(predictions)
    return bool(found)


def _add_member(run: Run, split: Split, n_members: int, bags: list[_Folds], budget: Budget) -> bool:
    """A holdout has no further folds, but networks of other seeds differ as much."""
    networks = [bag for bag in bags if not bag.first.model.has_rounds]
    found = _fitted_again(networks, RealRows(run, split, 0), n_members, budget)
    for bag, predictions in zip(networks, found, strict=False):
        bag.unseen[0] = (n_members * bag.unseen[0] + predictions) / (n_members + 1)
    return bool(found)


def _fitted_again(bags: list[_Folds], rows: RealRows, seed_offset: int, budget: Budget) -> list[np.ndarray]:
    """Add a model to each bag, and return its held-out predictions. Empty if the budget does not pay for all."""
    work, seconds = (sum(getattr(bag.first, cost) for bag in bags) for cost in ("work_done", "seconds"))
    if seconds > budget.deadline.remaining if budget.is_timed else work > budget.work_left:
        return []
    fits = []
    for first in (bag.first for bag in bags):
        fitter = first.candidate.fitter.with_settings(seed=(first.candidate.fitter.settings.seed + seed_offset) % 2**31)
        fits.append(replace(first.candidate, fitter=fitter, rows=rows, judge=None).fit(first.work, budget.deadline))
    budget.spend(sum(fit.work_done for fit in fits if fit))
    if not all(fits):
        return []
    for bag, fit in zip(bags, filter(None, fits), strict=True):
        bag.models.append(fit.model)
    return [bag.models[-1].predict_proba(rows.dataset.validation.features) for bag in bags]
