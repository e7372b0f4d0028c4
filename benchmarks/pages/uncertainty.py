"""The tables of reports/uncertainty.md."""

from __future__ import annotations

import pandas as pd

from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import rounded

STUDENTS = {"LightGBM_DSTL": "trees", "MLPPlus_DSTL": "network"}


def intervals() -> pd.DataFrame:
    found = recorded("uncertainty").set_index("table")
    columns = {
        "Test rows": found["n_test_rows"].map("{:,}".format),
        "Covered": found["covered"].map("{:.1%}".format),
        "Covered in the worst third": found["thirds"].map(min).map("{:.1%}".format),
        "Width over LightGBM's": (found["width"] / found["quantile_width"]).map("{:.2f}".format),
        "Ordinary rows called unusual": found["ordinary_share"].map("{:.2%}".format),
        "Wrong units that are named": found["named_share"].map("{:.1%}".format),
    }
    return pd.DataFrame(columns).rename_axis("Table")


def jar() -> pd.DataFrame:
    found = recorded("jar")
    columns = {
        "Difference": found["largest_difference"].map("{:.0e}".format),
        "C (µs)": (1e6 * found["c_seconds"]).map(rounded),
        "The jar (µs)": (1e6 * found["java_seconds"]).map(rounded),
        "The jar over C": (found["java_seconds"] / found["c_seconds"]).map(rounded),
    }
    return pd.DataFrame(columns).set_axis(found["table"] + ", " + found["student"].map(STUDENTS)).rename_axis("Student")


def stress() -> str:
    found = recorded("jar").query("n_calls > 0").iloc[0]
    return (
        f"Eight threads then made {found['n_calls']:,} calls, of which {found['n_wrong']:.0f} were wrong. With a "
        f"fixed heap, the process went from {found['kilobytes_before']:,.0f} KB to {found['kilobytes_after']:,.0f}."
    )
