"""Models compared with each other and with a constant, on labelled rows that the user gives."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.evaluation.bootstrap import Bootstrap, Estimate
from autogluon_fastdad.evaluation.comparison import Comparison, Z, gain_kept
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.recipe import default_recipe

COLUMNS = ["model", "role", "score", "score_low", "score_high", "gap", "gap_low", "gap_high", "gain_kept"]


class PairedScores:
    """The predictions are kept by name in the report, and by role in the audit. ``"constant"`` is added to them."""

    def __init__(
        self, host: Host, rows: LabelledRows, groups: np.ndarray | None, predictions: dict[str, np.ndarray]
    ) -> None:
        bootstrap = Bootstrap(host.metric, rows, groups, host.n_outputs)
        self.estimates: dict[str, Estimate] = {name: bootstrap.score(found) for name, found in predictions.items()}
        self.comparison = Comparison.of(bootstrap, self.estimates.get("teacher"), default_recipe())
        self.estimates.setdefault("constant", self.comparison.constant)

    def verdict(self, student: str, teacher: str, plain: str | None) -> str:
        plains = None if plain in (student, teacher) else self.estimates.get(plain or "")
        return replace(self.comparison, teacher=self.estimates[teacher]).verdict(self.estimates[student], plains)

    def loss_to(self, role: str) -> str:
        """The student's, in words. Where labels are mostly noise, a share of the error would sound harmless."""
        own, other = self.estimates["student"], self.estimates[role]
        kept = gain_kept(own.score, other.score, self.comparison.constant.score)
        if self.comparison.unit(other) < self.comparison.error(other) and not np.isnan(kept):
            return f"{max(kept, 0):.0%} of its gain over a constant"
        return f"{self.comparison.excess(own, other):.1%} more error"

    def table(self, models: dict[str, str]) -> pd.DataFrame:
        """``models`` maps roles to names."""
        rows = []
        for role, name in models.items():
            own = self.estimates[role]
            gap = own - self.estimates["teacher"]
            gaps = gap.score + Z * gap.standard_error * np.array([-1, 1])
            interval, kept = self.comparison.interval(own), self.comparison.gain_kept(own)
            rows.append((name, role, own.score, *interval, gap.score, *gaps, kept))
        return pd.DataFrame(rows, columns=COLUMNS)
