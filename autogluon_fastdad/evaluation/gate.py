"""The reasons for which an audit fails, each as one sentence."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.evaluation.bootstrap import Estimate
from autogluon_fastdad.evaluation.comparison import Z
from autogluon_fastdad.evaluation.paired import PairedScores
from autogluon_fastdad.host.record import Measurement
from autogluon_fastdad.recipe import RECIPE

DISAGREEMENT_FACTOR = 2
DISAGREEMENT_SLACK = 0.02
"""The stated agreement is from a few hundred rows, which can all agree."""
MAX_NAMED = 5


def by_labels(paired: PairedScores, stated: dict[str, Any] | None, metric: str, names: dict[str, str]) -> Iterator[str]:
    """``paired`` has an estimate for each role, and ``names`` a name."""
    own = paired.estimates["student"]
    if stated is not None:
        # The stated score and this one are from different rows, so their errors add in squares.
        margin = math.hypot(stated["value"] - stated["low"], Z * own.standard_error)
        if own.score < stated["value"] - margin:
            yield (
                f"The score is outside the stated interval: {metric} is {own.score:.4g} on these rows, and "
                f"{stated['low']:.4g} to {stated['high']:.4g} was stated."
            )
    for role in ("teacher", "predecessor"):
        lead = paired.comparison.lead(own, paired.estimates[role]) if role in names else None
        if lead is not None and lead.at_most < -RECIPE.match_tolerance:
            yield f"The student is clearly behind its {role}, {names[role]}, with {-lead.share:.1%} more error."


def is_too_good(own: Estimate, stated: Measurement) -> bool:
    """A teacher scores clearly above its stated interval on rows that it has learnt."""
    margin = math.hypot(np.nan_to_num(stated.score_high - stated.score_val), Z * own.standard_error)
    return own.score > stated.score_val + margin


def without_labels(disagreement: np.ndarray, stated: float | None, moved: list[str]) -> Iterator[str]:
    at_least = disagreement.mean() - Z * disagreement.std() / math.sqrt(len(disagreement))
    if stated is not None and at_least > DISAGREEMENT_FACTOR * (1 - stated) + DISAGREEMENT_SLACK:
        yield f"Agreement with the teacher has fallen to {1 - disagreement.mean():.1%}, from a stated {stated:.1%}."
    if moved:
        yield f"There are no labels to show that the model still holds, and these inputs have moved: {some_of(moved)}."


def by_rules(rules: pd.DataFrame) -> Iterator[str]:
    for rule in rules[~rules["holds"].astype(bool)].itertuples():
        yield f"The rule {rule.rule}={rule.asked} does not hold ({rule.evidence})."


def some_of(names: list[str]) -> str:
    return ", ".join(names[:MAX_NAMED]) + (f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else "")
