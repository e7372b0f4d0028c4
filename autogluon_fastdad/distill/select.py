"""The order in which students are returned."""

from __future__ import annotations

from dataclasses import dataclass

from autogluon_fastdad.distill.limits import Limits
from autogluon_fastdad.distill.score import Scored
from autogluon_fastdad.evaluation.estimate import Estimator
from autogluon_fastdad.evaluation.verdict import is_clearly_better
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Student


@dataclass(frozen=True)
class Candidate:
    model: Student
    scored: Scored
    costs: dict[str, float]
    """For each limit, in its units."""
    n_bytes: int


def rank(estimator: Estimator, candidates: list[Candidate], limits: Limits) -> list[Candidate]:
    """By score. Under a limit, those that meet it come first; without one, a tie for first goes to the smaller."""
    ranked = sorted(candidates, key=lambda one: (not limits.allows(one.costs), -one.scored.estimate.score))
    best = ranked[0]
    if limits:
        limits.check_reachable({candidate.model.name: candidate.costs for candidate in ranked})
        if too_large := [candidate.model.name for candidate in ranked if not limits.allows(candidate.costs)]:
            logger.warning(f"{too_large} could not be made to meet the limits, and come last.")
        return ranked

    for rival in ranked[1:]:
        if rival.n_bytes * RECIPE.clearly_smaller > best.n_bytes:
            continue
        lead, error = estimator.lead(best.scored.estimate, rival.scored.estimate)
        if best.scored.estimate.predictions is None:
            # Synthetic rows order two students with next to no noise, but miss what a network gains from true labels.
            error = rival.scored.estimate.gap_error if best.model.has_rounds and not rival.model.has_rounds else 0
        size = estimator.metric.error(best.scored.estimate.score)
        if lead <= max(
            min(RECIPE.tie_in_standard_errors * error, RECIPE.match_tolerance * size), RECIPE.tie_share * size
        ):
            logger.info(f"{rival.model.name} ties with {best.model.name} and is smaller, so it comes first.")
            return [rival, *(candidate for candidate in ranked if candidate is not rival)]
    return ranked


def plain_wins(estimator: Estimator, plain: Candidate, first: Candidate, limits: Limits) -> bool:
    """Warn if the plain model is clearly better than the first student."""
    own, students = plain.scored.estimate, first.scored.estimate
    if not (limits.allows(plain.costs) and is_clearly_better(estimator, own, students)):
        return False
    logger.warning(
        f"The plain model {plain.model.name}, which has no teacher, is clearly better than the first student: its "
        f"{estimator.metric.name} is {own.score:.4g}, and that of {first.model.name} is {students.score:.4g}. "
        "Serve the plain model. If the rows differ from those that the teacher learnt, fit the teacher again."
    )
    return True
