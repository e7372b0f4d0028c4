"""FAST-DAD (Fakoor et al., 2020): split, fit the sampler, sample, label, train students, select."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from autogluon.tabular import TabularPredictor

from autogluon_fastdad.augment.protocol import Augmenter
from autogluon_fastdad.columns.targets import Unlabelled
from autogluon_fastdad.distill.augmentation import fit_synthesizer, make_augmenter
from autogluon_fastdad.distill.budget import Budget, RowPlan
from autogluon_fastdad.distill.dataset import GrowingDataset, read_unlabelled, real_dataset
from autogluon_fastdad.distill.fit import Fitter
from autogluon_fastdad.distill.limits import make_limits
from autogluon_fastdad.distill.log import Outcome, log_start
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.score import Scorer
from autogluon_fastdad.distill.select import plain_wins, rank
from autogluon_fastdad.distill.sizing import plan_rows
from autogluon_fastdad.distill.split import Split, check_scorable, split_rows
from autogluon_fastdad.distill.stream import RowStream
from autogluon_fastdad.distill.students import check_students, make_plain_models, make_students
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.distill.train import Trainer
from autogluon_fastdad.engines.catalog import open_engine
from autogluon_fastdad.evaluation.measure import Latency
from autogluon_fastdad.evaluation.shift import profile_of
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.publishing import check_writable, publishing
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.torch_state import at_most_threads


def distill(predictor: TabularPredictor, options: DistillOptions, deadline: Deadline) -> list[str]:
    """Add students to ``predictor``, and return their names, best first."""
    run = Run(Host(predictor), options, Budget(deadline))
    with at_verbosity(run.verbosity), at_most_threads(run.n_cpus):
        return _distill(run)


def _distill(run: Run) -> list[str]:
    host = run.host
    # Everything that the caller can get wrong is checked before long work starts.
    check_writable(host.predictor)
    students, split = make_students(run), split_rows(host, run.options, run.teacher_name)
    check_scorable(host, split.validation)
    unlabelled, real = read_unlabelled(run, split.train), real_dataset(run, split)
    plan = plan_rows(run, split, unlabelled, students)
    augmenter, limits = make_augmenter(run), make_limits(run, split.validation.features, students)
    check_students(run, students, real, limits)
    teacher, scorer, teachers_latency = _measure_teacher(run, split)

    trainer = Trainer(Fitter(run, replace(run.fit_settings, asinh_unit=scorer.asinh_unit()), scorer, limits))
    plain_trials = [] if teacher is None else trainer.train_plain(make_plain_models(run, real), real)
    with _open_stream(run, split, unlabelled, augmenter, teacher, plan) as stream:
        dataset = GrowingDataset(run, split, stream, unlabelled, plan)
        with run.stopwatch.stage("score"):
            scorer.use_fresh_rows(dataset.fresh, teacher)
        plain = trainer.best_plain(plain_trials)
        run.budget.reserve(run.stopwatch.seconds["score"])  # the students take about as long to score
        ranked = rank(scorer.estimator, trainer.train_students(students, dataset), limits)
    rule_costs = trainer.rule_costs(ranked[0], dataset.current)

    returned, others = ranked, [] if plain is None else [plain]
    if plain is not None and plain_wins(scorer.estimator, plain, ranked[0], limits) and run.has_default_students:
        returned, others = [plain, *ranked], []
    teachers_result = None if teacher is None else (teacher.name, scorer.score_teacher(teachers_latency))
    profile = profile_of(split.train.features, host.watched_features())
    outcome = Outcome(
        run, split, scorer.estimator, teachers_result, plain, ranked, dataset.current.n_synthetic, profile, rule_costs
    )
    with publishing(host.predictor, [candidate.model for candidate in (*returned, *others)]):
        for candidate in (*returned, *others):
            candidate.model.distillation = outcome.record(candidate)
    outcome.log()
    return [candidate.model.name for candidate in returned]


def _measure_teacher(run: Run, split: Split) -> tuple[Teacher | None, Scorer, Latency]:
    if run.teacher_name is None or not run.options.uses_teacher:
        log_start(None, split)
        return None, Scorer(run, split, None), Latency(0, 0)
    log_start(run.teacher_name, split)
    teacher = Teacher(run.host, run.teacher_name, is_local=run.options.engine == "local")
    predictions, latency = teacher.measure(split.validation.features, run.budget.deadline)
    with run.stopwatch.stage("score"):
        return teacher, Scorer(run, split, predictions), latency


@contextmanager
def _open_stream(
    run: Run,
    split: Split,
    unlabelled: Unlabelled | None,
    augmenter: Augmenter | None,
    teacher: Teacher | None,
    plan: RowPlan,
) -> Iterator[RowStream | None]:
    if teacher is None:
        yield None
        return
    real, synthesizer = split.train if split.out_of_fold is None else split.all_rows, None
    if augmenter is not None and plan.planned:
        seeds = Unlabelled(real.features, real.weights)
        synthesizer = fit_synthesizer(
            run, augmenter, Unlabelled.join([seeds, unlabelled]) if unlabelled else seeds, plan.planned
        )
    with open_engine(run.options.engine, n_cpus=run.n_cpus) as engine:
        yield RowStream(teacher, synthesizer, real.features, engine, run.stopwatch, run.options.engine == "local")
