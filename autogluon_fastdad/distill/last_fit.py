"""A last fit of the winning student, with the validation rows that only ranking needed."""

from __future__ import annotations

from dataclasses import replace

from autogluon.core.models import AbstractModel

from autogluon_fastdad.distill.lesson import with_more_real_rows
from autogluon_fastdad.distill.school import School
from autogluon_fastdad.distill.selection import Graduate
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.trees import TreeStudent

TIME_MARGIN = 1.5


def with_last_fit(school: School, split: Split, winner: Graduate, unfitted: AbstractModel) -> Graduate:
    """The new model keeps the winner's validation score, since it can no longer be scored on those rows.

    Trees gain from this and networks do not. A holdout or ``tuning_data`` is the user's, and stays unseen.
    """
    run, first = school.run, winner.model
    has_rows_to_add = split.source == "training rows" and run.host.problem_type != "quantile"
    can_do_without_them = isinstance(first, TreeStudent) and school.lesson.held_back is not None
    has_room = not school.latency.is_set and run.budget.has_left(TIME_MARGIN * first.fit_time)
    if not (has_rows_to_add and can_do_without_them and has_room):
        return winner
    logger.info(f"{first.name} came first. Training it again, with the validation rows too ...")
    lesson = with_more_real_rows(school.lesson, split.validation)
    try:
        with run.stopwatch.stage("last fit"):
            replace(school, lesson=lesson).fit(unfitted, lesson.rows, time_limit=run.budget.for_student(1).time_limit)
    except Exception as error:
        logger.warning(f"\tKeeping the first fit, since this one failed: {error!r}")
        return winner
    unfitted.fit_time, unfitted.predict_time = first.fit_time + run.stopwatch.seconds["last fit"], first.predict_time
    unfitted.val_score = first.val_score
    unfitted.record_predict_info(X=split.validation.features)
    return replace(winner, model=unfitted, saw_validation=True)
