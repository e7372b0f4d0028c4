"""A student, its teacher and its plain model, compared on labelled rows that the user gives."""

from __future__ import annotations

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.evaluation.bootstrap import Bootstrap, Estimate
from autogluon_fastdad.evaluation.comparison import Comparison, Z
from autogluon_fastdad.host.predictor import Host


class PairedScores:
    def __init__(
        self, host: Host, rows: LabelledRows, groups: np.ndarray | None, predictions: dict[str, np.ndarray]
    ) -> None:
        bootstrap = Bootstrap(host.metric, rows, groups, host.n_outputs)
        self.estimates: dict[str, Estimate] = {name: bootstrap.score(found) for name, found in predictions.items()}
        self.comparison = Comparison(host.metric, len(rows))

    def verdict(self, student: str, teacher: str, plain: str | None) -> str:
        plains = None if plain in (student, teacher) else self.estimates.get(plain or "")
        return self.comparison.verdict(self.estimates[student], self.estimates[teacher], plains)

    def table(self, models: dict[str, str]) -> pd.DataFrame:
        """For estimates that are kept by role. ``models`` maps roles to names."""
        rows, teacher = [], self.estimates["teacher"]
        for role, name in models.items():
            own, gap = self.estimates[role], self.estimates[role] - teacher
            margin = Z * gap.standard_error
            rows.append(
                (
                    name,
                    role,
                    own.score,
                    *self.comparison.interval(own, teacher),
                    gap.score,
                    gap.score - margin,
                    gap.score + margin,
                )
            )
        return pd.DataFrame(
            rows, columns=["model", "role", "score", "score_low", "score_high", "gap", "gap_low", "gap_high"]
        )
