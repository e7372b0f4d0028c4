"""The tables of reports/estimators.md."""

from __future__ import annotations

import pandas as pd

from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import percent, rounded


def beside_the_preset() -> pd.DataFrame:
    calls = recorded("from_tables_preset")
    found = calls.groupby("table", sort=False).mean(numeric_only=True)
    figures = pd.DataFrame(
        {
            "Seconds": found["preset.seconds"],
            "Error over that of the preset's student": found["own.test_error"] / found["preset.test_error"] - 1,
            "Share of the limit that was used": found["own.seconds"] / found["preset.seconds"],
        }
    )
    figures.loc["**Median**"] = figures.median()
    return figures.transform(dict(zip(figures, (rounded, percent, "{:.2f}".format), strict=True))).rename_axis("Table")


def most_of_a_limit() -> str:
    calls = recorded("from_tables_preset")
    return f"{(calls['own.seconds'] / calls['preset.seconds']).max():.2f}"


def growth() -> pd.DataFrame:
    found = recorded("from_tables_growth").set_index("n_rows").sort_index()
    columns = {
        "Seconds": found["seconds"].map(rounded),
        "Peak memory (GB)": found["peak_gigabytes"].map(rounded),
        "1 - ROC AUC": found["test_error"].map("{:.3f}".format),
    }
    return pd.DataFrame(columns).rename(index="{:,}".format).rename_axis("Rows")


def agreement() -> pd.DataFrame:
    found = recorded("imitation").pivot_table("agreement", "table", "teacher", sort=False)
    found.loc["**Median**"] = found.median()
    return found.map("{:.3f}".format).rename_axis("Table")


def speed_ups() -> pd.DataFrame:
    found = recorded("imitation")
    figures = {
        "The teacher's milliseconds for one row": found["seconds.teacher"] * 1000,
        "Times as fast: the estimator": found["seconds.teacher"] / found["seconds.estimator"],
        "Times as fast: its wheel": found["seconds.teacher"] / found["seconds.wheel"],
        "CPU seconds to fit the student": found["cpu_seconds"],
    }
    return pd.DataFrame(figures).groupby(found["teacher"], sort=False).median().T.map(rounded)
