"""FAST-DAD (Fakoor et al., 2020): split, fit the sampler, sample, label, train students, select."""

from __future__ import annotations

import copy

from autogluon.tabular import TabularPredictor

from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.enrolment import enrol_students
from autogluon_fastdad.distill.host import Host
from autogluon_fastdad.distill.last_fit import with_last_fit
from autogluon_fastdad.distill.latency import LatencyLimit
from autogluon_fastdad.distill.lesson import prepare_lesson, read_unlabelled
from autogluon_fastdad.distill.log import at_verbosity
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.distill.record import announce_result, measure_yardsticks, record_of
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.school import School
from autogluon_fastdad.distill.selection import rank
from autogluon_fastdad.distill.split import check_scorable, split_rows
from autogluon_fastdad.distill.synthesis import make_augmenter
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime
from autogluon_fastdad.runtime.torch_state import at_most_threads


def distill(predictor: TabularPredictor, options: DistillOptions, deadline: Deadline) -> list[str]:
    """Add students to ``predictor``, and return their names, best first."""
    run = Run(Host(predictor), options, Budget(deadline))
    with at_verbosity(run.verbosity), at_most_threads(run.n_cpus):
        try:
            return _distill(run)
        except OutOfTime as error:
            raise run.budget.too_short() from error


def _distill(run: Run) -> list[str]:
    # Everything that the caller can get wrong is checked before long work starts.
    run.host.check_writable()
    students, augmenter = enrol_students(run), make_augmenter(run)
    split = split_rows(run.host, run.options)
    check_scorable(run.host, split.validation)
    unlabelled = read_unlabelled(run, split.train)
    teacher = Teacher(run.host, run.options) if run.options.uses_teacher else None
    latency = LatencyLimit(run, split.validation.features)
    yardsticks = measure_yardsticks(run, split, teacher)

    lesson = prepare_lesson(run, split.train, unlabelled, augmenter, teacher, students)
    school = School(run, lesson, split.validation, latency)
    unfitted = {student.name: copy.deepcopy(student) for student in students}
    winner, *others = rank(run.host, school.train(students), split.validation, latency)
    graduates = [with_last_fit(school, split, winner, unfitted[winner.model.name]), *others]

    for graduate in graduates:
        graduate.model.distillation = record_of(run, split, yardsticks, lesson, graduate)
    announce_result(run, yardsticks, [graduate.standing for graduate in graduates])
    run.host.add_students([graduate.model for graduate in graduates])  # the only change to the predictor
    return [graduate.model.name for graduate in graduates]
