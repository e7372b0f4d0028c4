"""FAST-DAD (Fakoor et al., 2020): extend the teacher, sample rows, label them, and train students on them."""

from __future__ import annotations

from autogluon.tabular import TabularPredictor

from autogluon_fastdad.distill.augmentation import fit_synthesizer
from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.checks import check_call
from autogluon_fastdad.distill.cross_fitting import fit_members
from autogluon_fastdad.distill.derivation import search_residuals
from autogluon_fastdad.distill.judge import Judge
from autogluon_fastdad.distill.labeller import Labeller
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.distill.outcome import Outcome, publish
from autogluon_fastdad.distill.plan import Plan, working_time
from autogluon_fastdad.distill.pool import filled_pool
from autogluon_fastdad.distill.real_rows import RealRows
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.scorer import Scorer
from autogluon_fastdad.distill.selection import best_baseline, select_students
from autogluon_fastdad.distill.split import split_rows
from autogluon_fastdad.distill.teacher import load_teacher, with_teachers_answers
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.threads import sharing_cores
from autogluon_fastdad.runtime.torch_state import at_most_threads


def distill(predictor: TabularPredictor, options: DistillOptions, deadline: Deadline) -> list[str]:
    """Add students to ``predictor``, and return their names, best first."""
    run = Run(Host(predictor), options)
    with at_verbosity(run.verbosity), at_most_threads(run.n_cpus), sharing_cores(run.n_cpus):
        steps = _with_a_teacher if options.uses_teacher else _on_true_labels
        return steps(run, working_time(run.recipe, deadline))


def _with_a_teacher(run: Run, deadline: Deadline) -> list[str]:
    split = split_rows(run.host, run.options, run.teacher_name)  # the rows that choose, and the rows that score
    call = check_call(run, split)  # all that the caller can get wrong, before any long work
    teacher = load_teacher(run, split, deadline)  # a member, already timed
    split = with_teachers_answers(run, split, teacher)
    plan = Plan.of(run, split, call.capacity, teacher.cost)  # every share and floor
    budget, scorer = Budget.of(plan, deadline), Scorer.of(run, split)
    fitter = call.fitter(split, search_residuals(run, split.choosing, budget.part(plan.search)))
    members, baselines = fit_members(fitter, split.choosing, plan, budget)
    labeller = Labeller.weighed(run, teacher, members, split, scorer, plan, budget)
    amounts = plan.synthetic_rows(budget.work_left, labeller.cost, labeller.cost_of_a_part)
    synthesizer = fit_synthesizer(run, split.rows, call.unlabelled, teacher, amounts.planned, budget.part(plan.sampler))
    with filled_pool(run, split, call, synthesizer, labeller, plan, amounts, budget) as pool:
        judge = Judge.of(run, split, scorer, labeller, pool.holdout)
        baseline = best_baseline(baselines, judge)
        students = select_students(fitter, call.students, pool, judge, plan, budget)
    return publish(Outcome(run, split, students, judge, labeller, baseline))


def _on_true_labels(run: Run, deadline: Deadline) -> list[str]:
    split = split_rows(run.host, run.options, run.teacher_name)
    call = check_call(run, split)
    plan = Plan.of(run, split, call.capacity, None)
    judge, rows = Judge(split, Scorer.of(run, split)), RealRows.of(run, split)
    budget = Budget.of(plan, deadline)
    fitter = call.fitter(split, search_residuals(run, split.choosing, budget.part(plan.search)))
    students = select_students(fitter, call.students, rows, judge, plan, budget)
    return publish(Outcome(run, split, students, judge))
