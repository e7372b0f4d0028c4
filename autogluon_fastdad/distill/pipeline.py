"""FAST-DAD (Fakoor et al., 2020): split, extend the teacher, fit the sampler, label its rows, and train students."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.augment.beyond import Ranges
from autogluon_fastdad.columns.targets import Unlabelled
from autogluon_fastdad.distill.amounts import Amounts
from autogluon_fastdad.distill.augmentation import check_augmenter, fit_synthesizer, read_unlabelled
from autogluon_fastdad.distill.confirmation import confirmed
from autogluon_fastdad.distill.fit import Fit, Fitter
from autogluon_fastdad.distill.halving import Budget, best_first
from autogluon_fastdad.distill.judge import Judge, Labeller
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.distill.outcome import Outcome, log_start
from autogluon_fastdad.distill.plain import extend_teacher, fit_plain_models
from autogluon_fastdad.distill.pool import Pool, RealRows
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.selection import ranked, rule_costs, train_students, with_measured_size
from autogluon_fastdad.distill.serving_limits import make_limits, served_seconds
from autogluon_fastdad.distill.split import Split, split_rows
from autogluon_fastdad.distill.stream import RowStream
from autogluon_fastdad.distill.students import check_students, make_students
from autogluon_fastdad.distill.targets import choose_link, class_weights, explained_share
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.engines.catalog import open_engine
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.publishing import check_writable
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.runtime.threads import sharing_cores
from autogluon_fastdad.runtime.torch_state import at_most_threads
from autogluon_fastdad.students.interface import Student

SHARE_BEFORE_SAVING = 0.97
"""Of a time limit."""


def distill(predictor: TabularPredictor, options: DistillOptions, deadline: Deadline) -> list[str]:
    """Add students to ``predictor``, and return their names, best first."""
    run = Run(Host(predictor), options)
    with at_verbosity(run.verbosity), at_most_threads(run.n_cpus), sharing_cores(run.n_cpus):
        # Everything that the caller can get wrong is checked before long work starts.
        check_writable(predictor)
        students, split = make_students(run), split_rows(run.host, options, run.teacher_name)
        unlabelled = read_unlabelled(run, split.rows)
        check_augmenter(run, split.rows.features)
        amounts = Amounts.of(run, split, len(unlabelled or ()), students)
        fitter = Fitter(run, run.fit_settings, make_limits(run, split, students))
        check_students(run, students, RealRows(run, split, 0).dataset, fitter.limits)

        log_start(run.teacher_name if options.uses_teacher else None, split)
        deadline = deadline.share(SHARE_BEFORE_SAVING)
        if options.uses_teacher:
            return _with_teacher(fitter, students, split, unlabelled, amounts, deadline).publish()
        logger.info("Students learn the true labels of the real rows, with no teacher.")
        judge, budget = Judge(run, split), amounts.budget(run, None, deadline)
        own = budget.part(1 / (1 + len(options.rules)))
        fits = train_students(fitter, students, RealRows(run, split, 0), judge, own)
        fits = ranked(fits, partial(served_seconds, run))
        return Outcome(judge, split, fits, rule_costs(fits[0], budget)).publish()


def _with_teacher(
    fitter: Fitter,
    students: Sequence[Student],
    split: Split,
    unlabelled: Unlabelled | None,
    amounts: Amounts,
    deadline: Deadline,
) -> Outcome:
    run, options = fitter.run, fitter.run.options
    teacher = Teacher(run, Ranges.of(split.rows.features))
    split = teacher.measure(split, deadline)
    given = split
    if run.host.classifies and not run.host.metric.is_weighted and run.host.models.has_class_weights(teacher.name):
        assert split.reference.teachers is not None
        split = split.with_class_weights(class_weights(split.reference.rows, split.reference.teachers))
    judge, budget = Judge(run, split), amounts.budget(run, teacher, deadline)
    fitter = fitter.with_settings(link=choose_link(run.host, split.reference))
    logger.info("Fitting plain models, which have no teacher ...")
    first_fold, reported = _plain_models(fitter, teacher, judge, amounts, budget)

    # A student cannot match a plain model that leads the blend on less work than that took.
    work_of = {fit.model.name: fit.work_done for fit in first_fold}
    taken = sum(teacher.weights.get(name, 0) * work for name, work in work_of.items())
    budget = budget.part(1, at_least=RECIPE.growth * taken)
    sampling = budget.part(RECIPE.sampler_share)
    teacher.turns = amounts.turns(run, teacher, budget)
    amounts = amounts.within(run, teacher, budget)
    synthesizer = fit_synthesizer(run, split.rows, unlabelled, amounts.planned, sampling)
    with open_engine(options.engine, n_cpus=run.n_cpus) as engine:
        stream = RowStream(teacher, synthesizer, split.rows.features, engine, run.stopwatch)
        pool = Pool(run, split, stream, amounts, _label_weight(run, judge))
        pool.start(unlabelled, budget.deadline.share(RECIPE.labelling_share))
        budget.spend(min(amounts.planned * amounts.labelling_work, RECIPE.labelling_share * budget.work_left))
        logger.info(f"Labelled the first {len(pool.dataset.rows):,} rows. Training {len(students)} students ...")
        if pool.fresh is not None:
            with run.stopwatch.stage("score"):
                few, one_fold = slice(RECIPE.fresh_row_bounds[0]), None
                if split.is_cross_validated and pool.teachers_for_fresh is not None:
                    one_fold = teacher.label_with_one_fold(pool.fresh.features.iloc[few], pool.teachers_for_fresh[few])
                judge.use_fresh_rows(pool.fresh, pool.teachers_for_fresh, one_fold)
                if pool.answered is not None and stream.repeat_share <= 0.5:
                    judge.use_duplicates(pool.answered)
        plain = _scored(reported, judge)
        confirms = pool.fresh is not None and split.is_cross_validated and RECIPE.confirming_share > 0
        own = budget.part(1 / (1 + len(options.rules)) if budget.is_timed else 1)  # a rule's cost takes another fit
        fits = train_students(fitter, students, pool, judge, own.part(1 - confirms * RECIPE.confirming_share))
        if confirms:
            plain_members = [fit.model.predict_proba for fit in first_fold]
            fits = confirmed(best_first(fits), judge, pool, teacher, plain_members, own)
        fits = ranked(fits, partial(served_seconds, run))
        return Outcome(judge, given, fits, rule_costs(fits[0], budget), teacher, plain, pool)


def _label_weight(run: Run, judge: Judge) -> float:
    if not (run.options.extend_teacher and run.host.metric.rewards_the_mean):
        return 0.0
    if run.options.teacher_preds == "hard" and run.host.classifies:
        return 1.0
    assert judge.labeller is not None
    return explained_share(judge.split.reference.rows.take(judge.labeller.positions), judge.labeller.cross_fitted)


def _plain_models(
    fitter: Fitter, teacher: Teacher, judge: Judge, amounts: Amounts, budget: Budget
) -> tuple[list[Fit], list[Fit]]:
    """Blend them into the teacher. Return the first fold's, and those that the report may set beside the students."""
    run, split = fitter.run, judge.split.own_folds or judge.split
    enough = min(len(split.rows), RECIPE.large_table_rows * 5) * RECIPE.plain_epochs * amounts.learning_work
    budget = budget.part(RECIPE.plain_share, at_least=enough)
    has_bags = run.options.extend_teacher or run.options.rules
    first = budget.part(RECIPE.first_fold_share if has_bags else 1, at_least=enough)
    first_fold = fit_plain_models(fitter, split, first, amounts.learning_work)
    reported = [fit for fit in first_fold if run.has_default_students or fit.model.has_rounds] or first_fold
    if run.options.rules:
        reported = fit_plain_models(
            fitter, split, budget.part(RECIPE.first_fold_share, at_least=enough), amounts.learning_work, for_report=True
        )
    if run.options.extend_teacher and first_fold and (labeller := extend_teacher(run, split, first_fold, budget)):
        if split is not judge.split:  # these rows have chosen nothing
            teachers = judge.split.reference.teachers
            assert teachers is not None
            found = labeller.blend(judge.split.validation.features, teachers)
            labeller = Labeller(labeller.blend, np.arange(len(found)), found, found)
        if judge.join(labeller):
            teacher.blend = labeller.blend
            shares = ", ".join(f"{name} {weight:.0%}" for name, weight in teacher.weights.items())
            logger.info(f"Students learn from a blend: {shares}.")
    return first_fold, reported


def _scored(fits: Sequence[Fit], judge: Judge) -> Fit | None:
    """The best of them, by the comparison that the students get."""
    with judge.run.stopwatch.stage("score"):
        fits = [
            replace(fit, candidate=replace(fit.candidate, judge=judge), score=judge.score(fit.model, is_student=False))
            for fit in fits
        ]
    return with_measured_size(best_first(fits)[0], None) if fits else None
