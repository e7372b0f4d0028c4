"""The errors from which a model's prediction intervals are made."""

from __future__ import annotations

import math

import numpy as np

from autogluon_fastdad.columns.intervals import FEWEST_ROWS, Intervals, limits_of
from autogluon_fastdad.columns.privacy import common_ends, shown_bounds
from autogluon_fastdad.distill.fit import Fit
from autogluon_fastdad.distill.judge import Judge
from autogluon_fastdad.distill.run import Run

MOST_ROWS = 20_000


def intervals_of(run: Run, fit: Fit, judge: Judge) -> Intervals | None:
    """There are none without enough rows that are new both to the model and to its teacher."""
    split, is_of_a_teacher = judge.split, judge.labeller is not None and fit.candidate.role == "student"
    if run.host.problem_type != "regression" or (is_of_a_teacher and (split.is_leaked or not judge.states_scores)):
        return None
    if judge.scores_on_real_rows(fit.candidate.role):
        positions, predictions = split.folds[0].held_out, fit.model.predict_proba(split.validation.features)
    else:
        positions, predictions = _as_out_of_fold(run, fit, judge)
    if len(positions) < FEWEST_ROWS:
        return None
    some, reference = np.random.default_rng(0).permutation(len(positions))[:MOST_ROWS], split.reference
    labels, objective = split.every_row.labels, fit.model.objective
    return Intervals.fit(
        predictions[some],
        reference.rows.labels[positions[some]],
        None if reference.groups is None else reference.groups[positions[some]],
        shown_bounds(objective.lowest, objective.highest, common_ends(labels)),
        limits_of(labels),
    )


def _as_out_of_fold(run: Run, fit: Fit, judge: Judge) -> tuple[np.ndarray, np.ndarray]:
    """A student of a bag has learnt every row. The labeller's predictions stand in, each moved by one of its gaps.

    A gap is taken from the synthetic holdout, where the labeller's answer has the same rank.
    """
    assert judge.labeller is not None
    assert judge.holdout is not None
    unseen, synthetic = judge.labeller.unseen, judge.holdout.rows
    gaps = (fit.model.predict_proba(synthetic.features) - synthetic.labels)[np.argsort(synthetic.labels)]
    ranks = np.argsort(np.argsort(unseen.cross_fitted)) * len(gaps) // len(unseen.positions)
    return unseen.positions, unseen.cross_fitted + math.sqrt(run.recipe.synthetic_gap_share) * gaps[ranks]
