"""The gate: the reasons for which an audit fails, each as one sentence. A lack of evidence is one of them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm

from autogluon_fastdad.evaluation.bootstrap import Estimate
from autogluon_fastdad.evaluation.comparison import RelativeGain, Z
from autogluon_fastdad.evaluation.paired import PairedScores
from autogluon_fastdad.host.record import Measurement
from autogluon_fastdad.recipe import Recipe

DISAGREEMENT_FACTOR = 2
DISAGREEMENT_SLACK = 0.02
"""The stated agreement is from a few hundred rows, which can all agree."""
STATED_SCORE_WIDENING = float(norm.ppf(0.99)) / Z
"""At the interval's own confidence, this one check would hold back a sound student in one audit of twenty."""
MAX_NAMED = 5


@dataclass(frozen=True)
class Evidence:
    """All that the gate judges. The dicts are by role."""

    recipe: Recipe
    names: dict[str, str]
    metric: str
    scores: PairedScores | None
    """It is ``None`` if no label can be scored."""
    stated: dict[str, Any] | None
    n_rows_behind_a_value: int | None
    """The training rows behind the stated score, where the labels are values."""
    has_beaten_the_teacher: bool
    """As its distillation found."""
    stated_agreement: float | None
    disagreement: np.ndarray
    """With the teacher, for each row."""
    fidelity: dict[str, float]
    moved: list[str]
    """The columns that the student reads, and that have moved since training."""
    moved_where_labelled: list[str]

    def gain_over(self, role: str) -> RelativeGain | None:
        if self.scores is None or role not in self.scores.estimates:
            return None
        return self.scores.comparison.gain(self.scores.estimates["student"], self.scores.estimates[role])

    def labels_rule_out_a_loss_to(self, role: str) -> bool:
        gain = self.gain_over(role)
        if self.scores is None or gain is None or not self.scores.comparison.can_tell:
            return False
        return gain.at_least >= -self.recipe.match_worst_case

    @property
    def labels_show_it_is_good(self) -> bool:
        over_a_constant = self.gain_over("constant")
        return (
            over_a_constant is not None and over_a_constant.at_least > 0 and self.labels_rule_out_a_loss_to("teacher")
        )

    def follows(self, role: str) -> bool:
        return self.fidelity[role] >= self.recipe.least_fidelity


def failures(evidence: Evidence) -> list[str]:
    """Labels that show a good student outweigh a moved input, and a fall in its agreement with the teacher."""
    by_labels = [*_below_the_stated_score(evidence), *_behind_a_rival(evidence)]
    is_shown_good = evidence.labels_show_it_is_good and not by_labels
    found = [*by_labels, *([] if is_shown_good else _by_agreement(evidence))]
    if moved := [name for name in evidence.moved if not (is_shown_good and name in evidence.moved_where_labelled)]:
        found.append(f"No labels show that the model still holds, and these inputs have moved: {some_of(moved)}.")
    return found or list(_for_lack_of_evidence(evidence))


def _below_the_stated_score(evidence: Evidence) -> Iterator[str]:
    if evidence.scores is None or (stated := evidence.stated) is None:
        return
    own, stated_margin = evidence.scores.estimates["student"], stated["value"] - stated["low"]
    if evidence.n_rows_behind_a_value:
        # Rows that missed a long tail state too narrow an interval, which rows that have some of it then show.
        as_on_those_rows = math.sqrt(evidence.scores.comparison.n_rows / evidence.n_rows_behind_a_value)
        stated_margin = max(stated_margin, Z * own.standard_error * as_on_those_rows)
    # The stated score and this one are from different rows, so their errors add in squares.
    if own.score < stated["value"] - STATED_SCORE_WIDENING * math.hypot(stated_margin, Z * own.standard_error):
        yield (
            f"The score is outside the stated interval: {evidence.metric} is {own.score:.4g} on these rows, and "
            f"{stated['low']:.4g} to {stated['high']:.4g} was stated."
        )


def _behind_a_rival(evidence: Evidence) -> Iterator[str]:
    if (scores := evidence.scores) is None:
        return
    for role in ("teacher", "predecessor"):
        if (gain := evidence.gain_over(role)) is not None and gain.at_most < -evidence.recipe.match_tolerance:
            yield f"The student is clearly behind its {role}, {evidence.names[role]}, with {scores.loss_to(role)}."
    gain = evidence.gain_over("constant")
    if gain is not None and scores.comparison.can_tell and gain.at_most < -evidence.recipe.match_worst_case:
        yield "The student is clearly worse than a constant on these labels."


def _by_agreement(evidence: Evidence) -> Iterator[str]:
    disagreement, stated = evidence.disagreement, evidence.stated_agreement
    at_least = disagreement.mean() - Z * disagreement.std() / math.sqrt(len(disagreement))
    if stated is not None and at_least > DISAGREEMENT_FACTOR * (1 - stated) + DISAGREEMENT_SLACK:
        now = max(1 - disagreement.mean(), 0)
        yield f"Agreement with the teacher has fallen to {now:.1%}, from a stated {stated:.1%}."


def _for_lack_of_evidence(evidence: Evidence) -> Iterator[str]:
    """A student that was shown to beat its teacher need not follow it, as long as nothing has changed since."""
    if not (evidence.labels_show_it_is_good or evidence.follows("teacher") or evidence.has_beaten_the_teacher):
        fidelity = evidence.fidelity["teacher"]
        how = "the teacher gives all these rows one answer"
        if not math.isnan(fidelity):
            how = f"it follows only {max(fidelity, 0):.0%} of the variation of the teacher's answers"
        yield f"Nothing shows that the student is good: no labels do, and {how}."
    gain = evidence.gain_over("predecessor")
    if evidence.scores is None or gain is None or not evidence.scores.comparison.can_tell:
        return
    if gain.share < -evidence.recipe.match_worst_case and not evidence.follows("predecessor"):
        yield (
            f"The student seems far behind its predecessor, {evidence.names['predecessor']}, with "
            f"{evidence.scores.loss_to('predecessor')}, and there are too few labels to rule that out."
        )


def is_too_good(own: Estimate, stated: Measurement) -> bool:
    """A teacher scores clearly above its stated interval on rows that it has learnt."""
    margin = math.hypot(np.nan_to_num(stated.score_high - stated.score_val), Z * own.standard_error)
    return own.score > stated.score_val + margin


def by_rules(rules: pd.DataFrame) -> Iterator[str]:
    for rule in rules[~rules["holds"].astype(bool)].itertuples():
        yield f"The rule {rule.rule}={rule.asked} does not hold ({rule.evidence})."


def some_of(names: list[str]) -> str:
    return ", ".join(names[:MAX_NAMED]) + (f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else "")
