"""The table of reports/explanations.md."""

from __future__ import annotations

import pandas as pd

from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import spread


def by_student() -> pd.DataFrame:
    columns = {}
    for student, own in recorded("explanations").groupby("student", sort=False):
        beside_lightgbm = (own["pred_contrib_us"] / own["explain_us"]).dropna()
        columns[student] = {
            "R² against the student's true values": spread(own["own.r2"], 3),
            "Of the top three columns, found (%)": spread(100 * own["own.top_three"]),
            "R² against the teacher's values": spread(own["teacher.r2"]),
            "Of the teacher's top three, found (%)": spread(100 * own["teacher.top_three"]),
            "Largest error of the sum, over the mean answer": f"{own['sum_error'].max():.0e}",
            "Microseconds for one row": spread(own["explain_us"]),
            "As a number of one-row predictions": spread(own["explain_us"] / own["predict_us"]),
            "Times as fast as `shap`'s permutation explainer on the teacher": spread(
                own["shap_us"] / own["explain_us"]
            ),
            "Times as fast as LightGBM's `pred_contrib`": spread(beside_lightgbm) if len(beside_lightgbm) else None,
        }
    return pd.DataFrame(columns)
