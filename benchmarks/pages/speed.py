"""The tables of reports/speed.md."""

from __future__ import annotations

import pandas as pd

from benchmarks.harness.records import read_records
from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import percent, rounded, spread
from benchmarks.speed.against import STUDENT_EPOCHS
from benchmarks.speed.cases import WIDTHS

WHOLE_CALLS = {
    "members": "MLP+ with four members in `fit`, for 12 epochs",
    "labelling": "The light bag labels 30,000 rows",
    "default_call": "The default call, with a limit of half the earlier one's time",
}
STUDENTS = {"network": "MLP+ of width 128", "trees": "300 trees"}


def of_case(case: str) -> pd.DataFrame:
    found = recorded("speed")
    return found[found["case"] == case].dropna(axis=1, how="all")


def speed_ups(found: pd.DataFrame, figure: str, today: str | None = None) -> pd.Series:
    return found[f"before.{figure}"] / found[f"now.{today or figure}"]


def whole_calls() -> pd.DataFrame:
    rows = {}
    for case, title in WHOLE_CALLS.items():
        found = of_case(case)
        found = found[~found["table"].str.contains("best_quality")]
        rows[title] = {"Tables": len(found), "Times as fast": spread(speed_ups(found, "seconds"))}
        if "now.error" in found:
            changes = (1 / speed_ups(found, "error") - 1).agg(["median", "min", "max"]).map(percent)
            rows[title]["Change in test error"] = "{} ({} to {})".format(*changes)
    return pd.DataFrame(rows).T


def student() -> pd.DataFrame:
    found = of_case("student").set_index("table")
    seconds, errors = (
        pd.DataFrame(
            {
                n: speed_ups(found, f"{STUDENT_EPOCHS[-1]} epochs.{figure}", f"{n} epochs.{figure}")
                for n in STUDENT_EPOCHS
            }
        )
        for figure in ("seconds", "error")
    )
    columns = {
        "Times as fast, for equal epochs": seconds[STUDENT_EPOCHS[-1]].map(rounded),
        "Change in test error": (1 / errors[STUDENT_EPOCHS[-1]] - 1).map(percent),
        "Times as fast, to no more error": seconds.where(errors >= 1)
        .max(axis=1)
        .map(rounded)
        .replace("", "Not reached"),
    }
    return pd.DataFrame(columns).rename_axis("Table")


def labelling_of_the_preset() -> str:
    found = of_case("labelling")
    return rounded(speed_ups(found[found["table"].str.contains("best_quality")], "seconds").item())


def narrow() -> pd.DataFrame:
    found = of_case("narrow")
    columns = {
        f"{title}, {precision}": {
            width: spread(speed_ups(found, f"float32 {width}.{figure}", f"{precision} {width}.{figure}"))
            for width in WIDTHS
        }
        for figure, title in (("row", "One row"), ("batch", "A batch"))
        for precision in ("float32", "int8")
    }
    return pd.DataFrame(columns).rename_axis("Width")


def more_columns() -> pd.DataFrame:
    found, parts = of_case("columns").set_index("n_columns").sort_index(), []
    for student, title in STUDENTS.items():
        columns = {
            "`explain` (ms)": (1000 * found[f"now.{student}.explain"]).map(rounded),
            "`explain`, times as fast": speed_ups(found, f"{student}.explain").map(rounded),
            "One row, times as fast": speed_ups(found, f"{student}.row").map("{:.2f}".format),
            "A batch, times as fast": speed_ups(found, f"{student}.batch").map("{:.2f}".format),
            "The wheel's growth (KB)": ((found[f"now.{student}.bytes"] - found[f"before.{student}.bytes"]) / 1000).map(
                "{:+.1f}".format
            ),
        }
        parts.append(pd.DataFrame(columns).rename(index=f"{title}, {{:,.0f}} columns".format))
    return pd.concat(parts).rename_axis("Student")


def interfaces() -> pd.DataFrame:
    columns = {record["key"]["shape"].capitalize(): record["seconds"] for record in read_records("interfaces")}
    return pd.DataFrame(columns).map(_with_a_unit).rename_axis("CPU time")


def _with_a_unit(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{rounded(scale * seconds)} {unit}"
