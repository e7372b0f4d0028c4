"""The tables and the plot of reports/tabarena.md."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd

from autogluon_fastdad.evaluation.figures import finish, new_figure
from benchmarks.harness.published import PLOTTED
from benchmarks.harness.records import read_records
from benchmarks.harness.tables import TABARENA_REPORTED_TABLES, TABARENA_TUNING_TABLES
from benchmarks.pages.distillation import by_table, calls
from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import count, percent, rounded

USES = {"Tuning": list(TABARENA_TUNING_TABLES), "Reporting": list(TABARENA_REPORTED_TABLES)}
YARDSTICK, CATBOOST = "AutoGluon, best, 4 h", "CatBoost, tuned and ensembled"
OWN, OWN_TEACHER, AFTER_A_BAG, BAG = "No teacher, 300 s", "Its teacher", "After the light bag", "The light bag"
FAR_BEHIND = 0.05
NO_NEIGHBOURS, LONG = {"fewest_rows_for_neighbours": 10**9}, {"least_work": 10**7}
CONTROLS: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "No neighbours": ("member_controls", {}, NO_NEIGHBOURS),
    "No neighbours, and more work in their place": ("member_controls", {}, NO_NEIGHBOURS | {"teacher_time_share": 0.8}),
    "No neighbours, in calls of about half a minute": ("member_controls", LONG, LONG | NO_NEIGHBOURS),
    "No derived columns, on the tables that have some": ("member_controls", {}, {"fewest_searched_rows": 10**9}),
    "No kernel ridge, with no teacher and 15 seconds": ("from_tables_controls", {}, {"most_kernel_rows": 0}),
}
"""Each has its records, and the changes to the recipe of the default and of the control."""


def peers() -> pd.DataFrame:
    return recorded("from_tables_peers").set_index("table")


def with_no_teacher() -> pd.DataFrame:
    return by_table(recorded("from_tables_published"))


def excesses() -> pd.DataFrame:
    own, after_a_bag = with_no_teacher(), by_table(calls())
    errors = {
        OWN: own["test_error"],
        OWN_TEACHER: own["teachers_error"],
        AFTER_A_BAG: after_a_bag["test_error"],
        BAG: after_a_bag["teachers_error"],
        CATBOOST: peers()[f"{CATBOOST}.error"],
    }
    return pd.DataFrame(errors).div(peers()[f"{YARDSTICK}.error"], axis=0) - 1


def excesses_by_seed() -> dict[str, pd.DataFrame]:
    """Each frame has a row for each table, and a column for each seed."""
    return {
        title: runs.pivot_table("test_error", "table", "seed").div(peers()[f"{YARDSTICK}.error"], axis=0) - 1
        for title, runs in {OWN: recorded("from_tables_published"), AFTER_A_BAG: calls()}.items()
    }


def of_each_table(use: str) -> pd.DataFrame:
    found = excesses().loc[USES[use]]
    found.loc["**Median**"] = found.median()
    cells = found.map(percent)
    for title, by_seed in excesses_by_seed().items():
        own = by_seed.loc[USES[use]].dropna(axis="columns")
        own.loc["**Median**"] = own.median()
        if own.shape[1] > 1:
            cells[title] += " (" + own.min(axis=1).map(percent) + " to " + own.max(axis=1).map(percent) + ")"
    return cells.rename_axis("Table")


def summary() -> pd.DataFrame:
    columns, times = {}, recorded("first_students").groupby("table")[["cpu_seconds", "teacher_seconds"]].mean()
    for use, tables in USES.items():
        found, own = excesses().loc[tables], with_no_teacher().loc[tables]
        shares = (times["cpu_seconds"] / times["teacher_seconds"])[tables]
        columns[use] = {
            "No teacher: the median excess": percent(found[OWN].median()),
            "No teacher: tables below the tuned and ensembled CatBoost": count(found[OWN] < found[CATBOOST]),
            "No teacher: tables over 5% behind": count(found[OWN] > FAR_BEHIND),
            "No teacher: the median seconds that were used": rounded(own["seconds"].median()),
            "No teacher: the most seconds that were used": rounded(own["seconds"].max()),
            "No teacher: the wheel's median µs for one row": rounded(1e6 * own["row_seconds"].median()),
            "After the light bag: the median excess": percent(found[AFTER_A_BAG].median()),
            "After the light bag: the median time over the bag's fit time": rounded(shares.median()),
            "After the light bag: tables that take longer than its fit": count(shares > 1),
        }
    return pd.DataFrame(columns)


def n_seeds(use: str) -> int:
    return recorded("from_tables_published").groupby("table").size()[USES[use]].min()


def controls() -> pd.DataFrame:
    rows = {}
    for title, (name, default, changed) in CONTROLS.items():
        runs = _runs(name)
        paired = runs[runs["set"] == changed].merge(
            runs[runs["set"] == default], on=["table", "seed"], suffixes=("", "_with")
        )
        means = by_table(paired)
        changes = means["test_error"] / means["test_error_with"] - 1
        rows[title] = {
            "Tables where the control has more error": count(changes > 0),
            "Its mean error": percent(changes.mean()),
            "Its range": f"{percent(changes.min())} to {percent(changes.max())}",
            "Its time": f"{(means['cpu_seconds'] / means['cpu_seconds_with']).median():.2f}",
        }
    return pd.DataFrame(rows).T.rename_axis("Control")


def _runs(name: str) -> pd.DataFrame:
    """The first student's error in each call, whether an estimator or ``distill`` made it."""
    return pd.DataFrame(
        {
            **record["key"],
            "cpu_seconds": record["cpu_seconds"],
            "test_error": (record["models"][record["first"]] if "models" in record else record)["test_error"],
        }
        for record in read_records(name)
    )


def planted() -> pd.DataFrame:
    found = recorded("planted_students").groupby(["planted", "n_rows"], sort=False).mean(numeric_only=True)
    changes = {
        "Error over the control's": found["searching.test_error"] / found["control.test_error"] - 1,
        "Error over that of a student that was handed the column": (
            found["searching.test_error"] / found["handed.test_error"] - 1
        ),
    }
    titles = [f"{kind}, {n_rows:,} rows" for kind, n_rows in found.index]
    return pd.DataFrame(changes).map(percent, na_action="ignore").set_axis(titles).rename_axis("Planted")


def runs_that_derive_nothing() -> str:
    found = recorded("planted_searches").query("planted == 'nothing'")
    return count(found["derived_columns"].map(len) == 0)


def searches() -> pd.DataFrame:
    found = recorded("planted_searches").query("planted == 'ratio'")
    is_found = found["derived_columns"].map({"amount 1 / amount 2", "amount 2 / amount 1"}.intersection).map(bool)
    columns = {
        "Runs that find the ratio": is_found.groupby(found["n_numbers"]).agg(count),
        "CPU seconds": found.groupby("n_numbers")["cpu_seconds"].median().map(rounded),
    }
    return pd.DataFrame(columns).rename_axis("Columns of numbers")


def gain_of_fine_bins() -> str:
    errors = {bool(record["key"]["set"]): record["test_error"] for record in read_records("from_tables_whole")}
    return percent(errors[False] / errors[True] - 1)


def draw(folder: Path) -> None:
    published, own, figure = peers(), with_no_teacher(), new_figure(9, 5)
    points = {title: (published[f"{title}.row_seconds"], published[f"{title}.error"]) for title in PLOTTED}
    axes = figure.subplots()
    for title, (seconds, errors) in (points | {"Our student, 300 s": (own["row_seconds"], own["test_error"])}).items():
        x, y = 1e6 * seconds.median(), 100 * (errors / published[f"{YARDSTICK}.error"] - 1).median()
        axes.scatter(x, y, s=70 if title in PLOTTED else 220, marker="o" if title in PLOTTED else "*", label=title)
    axes.axhline(0, color="black", linewidth=0.5, zorder=0)
    axes.set(xscale="log", xlabel="Time for one row (µs)", ylabel="Test error over that of AutoGluon, best, 4 h (%)")
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    finish(figure, folder / "tabarena.png")
