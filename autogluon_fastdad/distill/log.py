"""An account of one distillation: in the log, and as plain data that each student keeps for the report."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from autogluon_fastdad.distill.limits import UNITS
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.score import Scored
from autogluon_fastdad.distill.select import Candidate
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.evaluation.estimate import Estimator
from autogluon_fastdad.evaluation.rules import in_words
from autogluon_fastdad.evaluation.shift import Profile
from autogluon_fastdad.evaluation.verdict import verdict
from autogluon_fastdad.runtime.log import logger

SOURCES = {"tuning_data": "tuning_data", "holdout": "the predictor's holdout", "training rows": "the training rows"}


def log_start(teacher: str | None, split: Split) -> None:
    subject = "Fitting students" if teacher is None else f"Distilling {teacher}"
    logger.info(
        f"{subject}: split into {len(split.train):,} training rows "
        f"and {len(split.validation):,} validation rows from {SOURCES[split.source]}."
    )


@dataclass(frozen=True)
class Outcome:
    run: Run
    split: Split
    estimator: Estimator
    teacher: tuple[str, Scored] | None
    plain: Candidate | None
    students: Sequence[Candidate]
    n_synthetic_rows: int
    profile: Profile
    rule_costs: dict[str, float]
    """For the first student."""

    def record(self, candidate: Candidate) -> dict[str, Any]:
        """It holds no rows, so it outlives ``save_space`` and leaks none into a deployment clone."""
        measurements = {
            name: {
                "score_val": scored.estimate.score,
                "score_low": scored.estimate.low,
                "score_high": scored.estimate.high,
                "score_method": scored.estimate.method,
                "agreement": scored.agreement,
                "flags_kept": scored.flags_kept,
                "verdict": self._verdict(scored) if role == "student" else None,
                "latency_one_row": scored.latency.one_row,
                "latency_batch": scored.latency.batch,
                "scoring_rows": self.split.fingerprint,
            }
            for role, name, scored in self._models()
            if role != "student" or name == candidate.model.name
        }
        return {
            "teacher": None if self.teacher is None else self.teacher[0],
            "undistilled": None if self.plain is None else self.plain.model.name,
            "measurements": measurements,
            "teacher_saw_validation": self.teacher is not None and self.split.teacher_saw_validation,
            "student_saw_validation": candidate.scored.estimate.predictions is None,
            "validation_source": self.split.source,
            "n_synthetic_rows": 0 if candidate is self.plain else self.n_synthetic_rows,
            "stage_seconds": dict(self.run.stopwatch.seconds),
            "profile": self.profile,
            "rules": self._rules(candidate),
            "classes": candidate.scored.classes,
        }

    def log(self) -> None:
        stages = ", ".join(f"{stage} {seconds:.1f}s" for stage, seconds in self.run.stopwatch.seconds.items())
        logger.info(f"Time by stage: {stages}.")
        logger.info(
            f"Expected {self.run.host.metric.name} on new rows (higher is better), and latency of the model alone:"
        )
        table = pd.DataFrame(
            {
                "role": role,
                "model": name,
                "score": f"{scored.estimate.score:.4g}",
                "90% interval": f"{scored.estimate.low:.4g} to {scored.estimate.high:.4g}",
                "scored on": scored.estimate.method,
                "latency, one row (ms)": f"{scored.latency.one_row * 1e3:.2f}",
                "batch (ms a row)": f"{scored.latency.batch * 1e3:.4f}",
            }
            for role, name, scored in self._models()
        )
        logger.info(table.to_string(index=False))
        for rule in self._rules(self.students[0]):
            logger.info(f"{in_words(rule)}.")
        if self.teacher is not None:
            logger.info(f"Verdict on {self.students[0].model.name}: {self._verdict(self.students[0].scored)}.")
            if self.split.is_flattering:
                logger.warning(
                    "The teacher may have learnt the validation rows, so the scores can be too good. "
                    "Pass new rows as tuning_data."
                )

    def _rules(self, candidate: Candidate) -> list[dict[str, Any]]:
        rules = []
        for name, asked in self.run.options.rules.items():
            holds, evidence = True, "by construction"
            if name in candidate.costs:
                holds, evidence = candidate.costs[name] <= asked, f"about {candidate.costs[name]:.3g} {UNITS[name][1]}"
            cost = self.rule_costs.get(name, math.nan) if candidate is self.students[0] else math.nan
            rules.append({"rule": name, "asked": asked, "holds": bool(holds), "evidence": evidence, "cost": cost})
        return rules

    def _models(self) -> list[tuple[str, str, Scored]]:
        return [
            *([("teacher", *self.teacher)] if self.teacher else []),
            *(("student", student.model.name, student.scored) for student in self.students),
            *([("undistilled", self.plain.model.name, self.plain.scored)] if self.plain else []),
        ]

    def _verdict(self, scored: Scored) -> str | None:
        if self.teacher is None:
            return None
        plain = None if self.plain is None else self.plain.scored.estimate
        return verdict(self.estimator, scored.estimate, plain, is_flattered=self.split.is_flattering)
