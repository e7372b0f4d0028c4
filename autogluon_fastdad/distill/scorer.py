"""Scores on a call's real scoring rows. All share their resamples, so their differences are paired."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from autogluon_fastdad.distill.plan import affordable_resamples
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.evaluation.bootstrap import Bootstrap, Estimate, Reference
from autogluon_fastdad.evaluation.comparison import Comparison
from autogluon_fastdad.host.scoring import Metric
from autogluon_fastdad.runtime.deadline import Deadline


@dataclass(frozen=True)
class Scorer:
    reference: Reference
    bootstrap: Bootstrap
    comparison: Comparison

    @classmethod
    def of(cls, run: Run, split: Split) -> Scorer:
        reference, n_resamples, timer = split.reference, run.recipe.n_resamples, Deadline()
        if run.options.time_limit is not None and reference.teachers is not None:
            run.host.metric.score(reference.rows, reference.teachers)
            n_resamples = affordable_resamples(run.recipe, run.options.time_limit, timer.elapsed)
        return cls.on(run, run.host.metric, reference, n_resamples)

    @classmethod
    def on(cls, run: Run, metric: Metric, reference: Reference, n_resamples: int) -> Scorer:
        bootstrap = Bootstrap(metric, reference.rows, reference.groups, run.host.n_outputs, n_resamples)
        teacher = None if reference.teachers is None else bootstrap.score(reference.teachers)
        return cls(reference, bootstrap, Comparison.of(bootstrap, teacher, run.recipe))

    @property
    def teacher(self) -> Estimate:
        assert self.comparison.teacher is not None
        return self.comparison.teacher

    def of_a_blend(self, predictions: np.ndarray, positions: np.ndarray) -> Estimate | None:
        """Its score on all the rows, from these ones. There is none if it is clearly worse than the teacher."""
        assert self.reference.teachers is not None
        own, theirs = (
            self.bootstrap.score(found, positions) for found in (predictions, self.reference.teachers[positions])
        )
        if self.comparison.gain(own, theirs).at_most < 0:
            return None
        # The teacher's score on all the rows shows how hard these were. A far better blend errs on other rows.
        share_of_error = np.nan_to_num(self.comparison.error(own) / self.comparison.error(theirs), nan=1)
        return own + (self.teacher - theirs) * min(share_of_error, 1)
