"""The table and the plot of reports/results.md, from the records of ``benchmarks.distillation.presets``."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from autogluon_fastdad.evaluation.figures import finish, new_figure
from benchmarks.harness.tables import NEW_TABLES
from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import percent, rounded

PLOTTED = [
    ("teacher", "row_us", "best_quality", "s", "#000000"),
    ("student", "row_us", "Our student, through AutoGluon", "o", "#56B4E9"),
    ("student", "wheel_us", "Our student, as a wheel", "o", "#0072B2"),
]


def calls() -> pd.DataFrame:
    found = recorded("presets").query("preset == 'best_quality'").set_index("table")
    return found.loc[[name for name in NEW_TABLES if name in found.index]]


def excesses() -> pd.Series:
    return calls()["student.error"] / calls()["teacher.error"] - 1


def summary() -> str:
    found = excesses()
    return (
        f"The student's test error is a median {percent(found.median())} from its teacher's. It is lower on "
        f"{(found < 0).sum()} of the {len(found)} tables, and at worst {percent(found.max())}, on {found.idxmax()}."
    )


def by_table() -> pd.DataFrame:
    found = calls()
    figures = pd.DataFrame(
        {
            "The call's time over the teacher's": found["student.seconds"] / found["teacher.seconds"],
            "Peak memory (GB)": found["student.gigabytes"],
            "One row: the teacher (ms)": found["teacher.row_us"] / 1000,
            "The student through AutoGluon (ms)": found["student.row_us"] / 1000,
            "Its wheel (µs)": found["student.wheel_us"],
        }
    )
    errors = {
        "The teacher's error": found["teacher.error"].map(lambda error: rounded(error, 4)),
        "The student's, over that": excesses().map(percent),
        "The student": found["student.model"].str.removesuffix("_DSTL"),
    }
    cells = pd.DataFrame(errors).join(figures.map(rounded))
    cells.loc["**Median**"] = {
        "The student's, over that": percent(excesses().median()),
        **figures.median().map(rounded),
    }
    return cells.rename_axis("Table")


def draw(folder: Path) -> None:
    found, figure = calls(), new_figure(9, 5)
    axes = figure.subplots()
    for method, latency, title, marker, colour in PLOTTED:
        x, y = found[f"{method}.{latency}"], 100 * (found[f"{method}.error"] / found["teacher.error"] - 1)
        axes.scatter(x, y, s=12, marker=marker, color=colour, alpha=0.5, linewidths=0)
        axes.scatter(x.median(), y.median(), s=110, marker=marker, color=colour, edgecolors="white", label=title)
    axes.axhline(0, color="black", linewidth=0.5, zorder=0)
    axes.set_yscale("symlog", linthresh=5)
    axes.set_yticks([-50, -20, -5, 0, 5, 20, 50], labels=["-50", "-20", "-5", "0", "5", "20", "50"])
    axes.set(xscale="log", xlabel="Time for one row (µs)", ylabel="Test error over best_quality's (%)")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    finish(figure, folder / "results.png")
