"""The tables and the plot of reports/results.md, from the records of ``benchmarks.distillation.presets``."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from autogluon_fastdad.evaluation.figures import finish, new_figure
from benchmarks.harness.tables import NEW_TABLES
from benchmarks.harness.teachers import PRESET_SECONDS
from benchmarks.pages.making import recorded

BEST = "best_quality"
ALTERNATIVES = {
    "AutoGluon's distill": "AutoGluon's `distill`",
    "refit_full": "`refit_full` of the best single model",
    "no teacher": "The student with no teacher",
}
PLOTTED = [
    (BEST, "teacher", "row_us", "best_quality", "s", "#000000"),
    ("good_quality", "teacher", "row_us", "good_quality", "s", "#777777"),
    ("medium_quality", "teacher", "row_us", "medium_quality", "s", "#BBBBBB"),
    (BEST, "refit_full", "row_us", "refit_full of the best single model", "^", "#CC79A7"),
    (BEST, "AutoGluon's distill", "row_us", "AutoGluon's distill", "v", "#E69F00"),
    (BEST, "no teacher", "wheel_us", "Ours with no teacher, as a wheel", "D", "#009E73"),
    (BEST, "student", "row_us", "Our student, through AutoGluon", "o", "#56B4E9"),
    (BEST, "student", "wheel_us", "Our student, as a wheel", "o", "#0072B2"),
]


def by_preset() -> dict[str, pd.DataFrame]:
    """For each preset, a row for each table."""
    frame = recorded("presets").set_index("table")
    return {name: frame[frame["preset"] == name].loc[list(NEW_TABLES)] for name in reversed(PRESET_SECONDS)}


def over(found: pd.DataFrame, rival: str) -> pd.Series:
    return found["student.error"] / found[f"{rival}.error"] - 1


def comparison(gaps: pd.Series) -> dict[str, str]:
    return {
        "Median": f"{gaps.median():+.1%}",
        "Lower on": f"{(gaps < 0).sum()} of {len(gaps)}",
        "Best": f"{gaps.min():+.1%} ({gaps.idxmin()})",
        "Worst": f"{gaps.max():+.1%} ({gaps.idxmax()})",
    }


def cost_cells(found: pd.DataFrame) -> dict[str, str]:
    shares, speedups = found["student.seconds"] / found["teacher.seconds"], found["teacher.row_us"]
    return {
        "The teacher's fit (s)": f"{found['teacher.seconds'].median():.0f}",
        "Distilling, over that": f"{shares.median():.2f} ({shares.min():.2f} to {shares.max():.2f})",
        "The highest peak memory (GB)": f"{found['student.gigabytes'].max():.1f}",
        "One row: the teacher (ms)": f"{found['teacher.row_us'].median() / 1000:.0f}",
        "One row: the student, through AutoGluon (ms)": f"{found['student.row_us'].median() / 1000:.1f}",
        "One row: its wheel (µs)": f"{found['student.wheel_us'].median():.1f}",
        "The teacher over the wheel": f"{round((speedups / found['student.wheel_us']).median(), -3):,.0f}",
        "The same with int8 networks": f"{round((speedups / found['student.int8_us']).median(), -3):,.0f}",
    }


def by_table() -> pd.DataFrame:
    columns = {}
    for preset, found in by_preset().items():
        columns[f"`{preset}`"] = found["teacher.error"].map("{:.4g}".format)
        columns[f"Student of `{preset}`"] = over(found, "teacher").map("{:+.1%}".format)
    return pd.DataFrame(columns).rename_axis(None)


def beside_alternatives() -> pd.DataFrame:
    found = by_preset()[BEST]

    def cells(method: str) -> pd.Series:
        gaps, seconds = found[f"{method}.error"] / found["teacher.error"] - 1, found[f"{method}.seconds"]
        return gaps.map("{:+.1%}".format) + seconds.map(" ({:.0f} s)".format)

    first = found["student.model"].str.removesuffix("_DSTL") + found["student.wheel_us"].map(", {:.1f} µs".format)
    others = {title: cells(method) for method, title in ALTERNATIVES.items()}
    return pd.DataFrame({"The first student": first, "Ours": cells("student"), **others}).rename_axis(None)


def errors() -> pd.DataFrame:
    figures = by_preset()
    rivals = {f"Its teacher, `{preset}`": over(found, "teacher") for preset, found in figures.items()}
    rivals |= {title: over(figures[BEST], method) for method, title in ALTERNATIVES.items()}
    return pd.DataFrame({name: comparison(gaps) for name, gaps in rivals.items()}).T


def costs() -> pd.DataFrame:
    return pd.DataFrame({f"`{preset}`": cost_cells(found) for preset, found in by_preset().items()})


def draw(folder: Path) -> None:
    figures, figure = by_preset(), new_figure(9, 5)
    axes, reference = figure.subplots(), figures[BEST]["teacher.error"]
    for preset, method, latency, title, marker, colour in PLOTTED:
        x, y = figures[preset][f"{method}.{latency}"], 100 * (figures[preset][f"{method}.error"] / reference - 1)
        axes.scatter(x, y, s=12, marker=marker, color=colour, alpha=0.5, linewidths=0)
        axes.scatter(x.median(), y.median(), s=110, marker=marker, color=colour, edgecolors="white", label=title)
    axes.axhline(0, color="black", linewidth=0.5, zorder=0)
    axes.set_yscale("symlog", linthresh=5)
    axes.set_yticks([-50, -20, -5, 0, 5, 20, 50, 200], labels=["-50", "-20", "-5", "0", "5", "20", "50", "200"])
    axes.set(xscale="log", xlabel="Time for one row (µs)", ylabel="Test error over best_quality's (%)")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    finish(figure, folder / "results.png")
