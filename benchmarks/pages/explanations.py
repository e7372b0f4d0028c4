"""The table of reports/explanations.md that has records."""

from __future__ import annotations

import pandas as pd

from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import rounded

STUDENTS = {"GBM": "Trees", "MLPPLUS": "MLP+ 256-256-128"}


def growth() -> pd.DataFrame:
    found, columns = recorded("explanation_growth").set_index("columns"), {}
    for student, title in STUDENTS.items():
        own = found[found["student"] == student]
        columns[f"{title} (ms)"] = (own["explain_us"] / 1000).map(rounded)
        columns[f"{title}, as predictions"] = (own["explain_us"] / own["predict_us"]).map(rounded)
    return pd.DataFrame(columns).rename_axis("Columns")
