"""How often two models give the same answer, and in which direction they differ."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from scipy.stats import beta

from autogluon_fastdad.evaluation.comparison import Z
from autogluon_fastdad.host.predictor import Host

N_RESAMPLES = 400
MAX_RESAMPLED_ROWS = 50_000
CHANGED_SHARE_OF_SPREAD = 0.25
WAYS = (("higher", 1), ("lower", -1))


def lower_bound(disagreement: np.ndarray, *, classifies: bool) -> float:
    """One-sided, at 95%: Clopper and Pearson's exact bound for classes, and the bootstrap-t for values."""
    n_rows, mean = len(disagreement), disagreement.mean()
    if classifies:
        n_different = disagreement.sum()
        return float(beta.ppf(0.05, n_rows - n_different, n_different + 1)) if n_different < n_rows else 0.0
    if not disagreement.std() > 0:
        return float(1 - mean)
    # Squared differences are very skewed, and a plain normal bound would be too kind.
    generator, n_drawn = np.random.default_rng(0), min(n_rows, MAX_RESAMPLED_ROWS)
    resamples = (generator.choice(disagreement, n_drawn) for _ in range(N_RESAMPLES))
    ratios = [(drawn.mean() - mean) * math.sqrt(n_drawn) / drawn.std() for drawn in resamples if drawn.std() > 0]
    return float(1 - mean + min(np.quantile(ratios, 0.05), -Z) * disagreement.std() / math.sqrt(n_rows))


def changed_decisions(host: Host, students: np.ndarray, others: dict[str, np.ndarray]) -> pd.DataFrame:
    """For each other role, how many rows make each change when the student takes over."""
    found = []
    for role, before in others.items():
        if host.classifies:
            names = {code: label for label, code in host.predictor.class_labels_internal_map.items()}
            pairs = pd.DataFrame({"old": host.metric.answers(before), "new": host.metric.answers(students)})
            counts = pairs[pairs["old"] != pairs["new"]].value_counts()
            found += [(role, f"from {names[old]} to {names[new]}", n) for (old, new), n in counts.items()]
        else:
            rises = (students - before).reshape(len(before), -1).mean(axis=1)
            step = float(f"{CHANGED_SHARE_OF_SPREAD * before.std(axis=0).mean():.2g}")  # a round figure reads better
            found += [(role, f"{way} by over {step:g}", (sign * rises > step).sum()) for way, sign in WAYS]
    return pd.DataFrame(found, columns=["against", "change", "n_rows"])
