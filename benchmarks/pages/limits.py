"""The tables of reports/limits.md."""

from __future__ import annotations

import pandas as pd

from benchmarks.distillation.rules import LATENCY_SHARES
from benchmarks.distillation.scale import GENERATED
from benchmarks.harness.records import read_records
from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import count, percent, rounded, spread

RULES = {
    "monotone": "`monotone`",
    "columns": "`columns`",
    "size 1/10": "A tenth of the size",
    "latency 1/2": "Half of the latency",
    "latency 1/4": "A quarter of the latency",
}
STUDENTS = {"GBM": "LightGBM, 40 trees", "MLPPLUS": "MLP+, one epoch"}


def rules() -> pd.DataFrame:
    calls, rows = recorded("rules").set_index(["rule", "table"]), {}
    for rule, title in RULES.items():
        met = calls.loc[rule].dropna(subset="error")
        rows[title] = {"Tables where it can be met": count(calls.loc[rule]["error"].notna())}
        if met.empty:
            continue
        rises = (met["error"] / calls.loc["none"]["error"] - 1).dropna()
        used = met["seconds" if rule in LATENCY_SHARES else "onnx_bytes"] / met["asked"]
        rows[title] |= {
            "The student beats the plain model": count(met["error"] < met["plain_error"]),
            "Median error over the student with no rule": percent(rises.median()),
            "At worst": f"{percent(rises.max())} ({rises.idxmax()})",
            "The most of the limit that was used": rounded(used.max()),
        }
    return pd.DataFrame(rows).T.rename_axis("Rule")


def free_students() -> dict[str, str]:
    found = recorded("rules").query("rule == 'none'")
    return {"microseconds": spread(1e6 * found["seconds"]), "kilobytes": spread(found["onnx_bytes"] / 1e3)}


def monotone_audits() -> str:
    return count(recorded("rules")["holds"].dropna())


def under_a_time_limit() -> pd.DataFrame:
    calls = recorded("scale").dropna(subset="time_limit").set_index("table").loc[list(GENERATED)]
    columns = {
        "Limit (s)": calls["time_limit"].map("{:.0f}".format),
        "Seconds": calls["seconds"].map("{:.1f}".format),
        "Peak memory (GB)": calls["peak_gigabytes"].map(rounded),
        "Synthetic rows": calls["synthetic_rows"].map("{:,}".format),
        "The teacher's log loss": calls["teacher_error"].map("{:.3f}".format),
        "The student's, over that": (calls["student_error"] / calls["teacher_error"] - 1).map(percent),
    }
    return pd.DataFrame(columns).rename(index=_shape).rename_axis("Table")


def without_samples() -> str:
    [control] = (record for record in read_records("scale") if "fewest_boosted_rows" in record["key"]["set"])
    return percent(control["student_error"] / control["teacher_error"] - 1)


def streamed() -> pd.DataFrame:
    peaks = recorded("scale").pivot_table(index="student", columns="asked", values="peak_gigabytes")
    peaks = peaks.rename(index=STUDENTS, columns="Peak memory with {:,.0f} synthetic rows (GB)".format)
    return peaks.map("{:.2f}".format).rename_axis("Student")


def _shape(name: str) -> str:
    return "{n_rows:,} rows, {n_columns:,} columns, {n_classes:,} classes".format(
        **{"n_columns": 30, "n_classes": 2, **GENERATED[name]}
    )
