"""Make docs/results.md from the committed table. With ``--cache``, first refresh that table from a run."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import Template
from typing import Any

import pandas as pd
from scipy.stats import binomtest

from benchmarks.results import Results
from benchmarks.tables import HELD_OUT_TABLES, SMALLEST_TABLES, TUNING_TABLES

FIGURES = Path(__file__).parent / "figures"
TABLE, PAPER, TEMPLATE = (FIGURES / name for name in ("distillation.csv", "fakoor_2020_table_s3.csv", "page.md"))
PAGE = Path(__file__).parent.parent / "docs" / "results.md"

AUGMENTERS = ["MUNGE", "HUNGE", "SPUNGE", "CutMix", "GIB-1", "GIB-5", "GIB-10"]
WIDE = ["BASE", "KNOW", *AUGMENTERS]
SMALLEST_GAP = 0.01


def selections(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The student that stands for a run: the first returned for the default call, else the best on validation."""
    method, students = record["method"], record["students"]
    pools = {method: list(students)}
    if method == "BASE":  # once with the default's three types, and once with the wide comparison's two
        pools = {"BASE-3": list(students), "BASE": [name for name in students if not name.startswith("CatBoost")]}
    for name, pool in pools.items():
        model = pool[0] if method == "default" else max(pool, key=lambda model: students[model]["validation_score"])
        key = {"table": record["table"], "seed": record["seed"], "method": name, "model": model}
        yield {**key, **students[model], "seconds": record["seconds"]}


def markdown(frame: pd.DataFrame, corner: str, spec: str = ".4g") -> str:
    def text(cell: object) -> str:
        return "" if pd.isna(cell) else format(cell, spec) if isinstance(cell, float) else str(cell)

    rows = [[corner, *frame.columns], ["---"] * (frame.shape[1] + 1), *frame.itertuples(name=None)]
    return "\n".join("| " + " | ".join(map(text, row)) + " |" for row in rows)


def gap_closed(errors: pd.DataFrame, method: str, base: str) -> pd.Series:
    gap = errors[base] - errors["TEACHER"]
    return (errors[base] - errors[method]) / gap.where(gap >= SMALLEST_GAP * errors[base])


def papers_measure(scores: pd.DataFrame, method: str, base: str) -> float:
    means = scores.mean()
    return (means[method] - means[base]) / (means["TEACHER"] - means[base])


def sign_test(errors: pd.DataFrame, method: str, rival: str) -> str:
    wins, losses = int((errors[method] < errors[rival]).sum()), int((errors[method] > errors[rival]).sum())
    return f"{wins} to {losses} (p = {binomtest(wins, wins + losses).pvalue:.2g})" if wins + losses else ""


def default_summary(means: pd.DataFrame, tables: Sequence[str]) -> dict[str, str]:
    errors, scores, seconds, latency = (
        means[name].loc[list(tables)] for name in ("test_error", "test_score", "seconds", "latency_us")
    )
    closed, over_base = gap_closed(errors, "default", "BASE-3"), errors["default"] / errors["BASE-3"] - 1
    return {
        "Median gap closed": f"{closed.median():.2f}, on {closed.count()} tables",
        "The paper's measure": f"{papers_measure(scores, 'default', 'BASE-3'):.2f}",
        "Wins and losses against BASE": sign_test(errors, "default", "BASE-3"),
        "Wins and losses against stock": sign_test(errors, "default", "stock"),
        "Worst error against BASE": f"{over_base.max():+.1%} ({over_base.idxmax()})",
        "Median error against the teacher": f"{(errors['default'] / errors['TEACHER'] - 1).median():+.1%}",
        "Median time, over the teacher's fit": f"{(seconds['default'] / seconds['TEACHER']).median():.2f}",
        "Median batch latency, the teacher's over it": f"{(latency['TEACHER'] / latency['default']).median():.0f}",
    }


def strategy_summary(means: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    errors, scores = means["test_error"], means["test_score"]
    ranks = errors[methods].rank(axis="columns")
    return pd.DataFrame(
        {
            "Mean rank": ranks.mean().map("{:.2f}".format),
            "On held-out tables": ranks.filter(HELD_OUT_TABLES, axis="index").mean().map("{:.2f}".format),
            "By accuracy or R²": scores[methods].rank(axis="columns", ascending=False).mean().map("{:.2f}".format),
            "Median gap closed": {method: f"{gap_closed(errors, method, 'BASE').median():.2f}" for method in methods},
            "Against BASE": {method: sign_test(errors, method, "BASE") for method in methods},
            "Against GIB-1": {method: sign_test(errors, method, "GIB-1") for method in methods},
            "Median µs a row": means["latency_us"][methods].median().map("{:.0f}".format),
            "Median seconds": means["seconds"][methods].median().map("{:.0f}".format),
        }
    ).loc[methods]


def by_table(results: pd.DataFrame) -> pd.DataFrame:
    """Means over seeds, with a column for each measurement and method."""
    means = results.drop(columns=["seed", "model"]).groupby(["table", "method"]).mean().unstack()
    return means.filter([*TUNING_TABLES, *HELD_OUT_TABLES], axis="index")


def render() -> str:
    results, paper = pd.read_csv(TABLE), pd.read_csv(PAPER, index_col="table")
    means = by_table(results)
    errors, seconds, latency = means["test_error"], means["seconds"], means["latency_us"]
    halves = {"All 18": means.index, "Tuning half": TUNING_TABLES, "Held-out half": HELD_OUT_TABLES}
    defaults = errors[["BASE-3", "stock", "default", "TEACHER"]].set_axis(
        ["BASE", "Stock", "Default", "Teacher"], axis="columns"
    )
    defaults["Gap closed"] = gap_closed(errors, "default", "BASE-3").map("{:.2f}".format, na_action="ignore")
    for title, figures in (("Seconds", seconds), ("µs a row", latency)):
        defaults[f"{title}: default, teacher"] = figures.apply("{0[default]:.0f}, {0[TEACHER]:.0f}".format, axis=1)

    scores, paper = (frame.loc[means.index] for frame in (means["test_score"], paper))
    papers_gap = papers_measure(paper, "GIB-1", "BASE")
    scores, paper = (pd.concat([frame, frame.mean().to_frame("**Mean**").T]) for frame in (scores, paper))
    beside = scores[[*WIDE, "stock", "default", "TEACHER"]].map("{:.2f}".format)
    for method in beside.columns.intersection(paper.columns):
        beside[method] += paper[method].map(" ({:.2f})".format)

    small = by_table(results[results["table"].isin(SMALLEST_TABLES) & (results["seed"] == 0)])
    slow = ["BASE", "CutMix", "GIB-1", "GAN", "attention"]
    slow_scores = small["test_score"][slow].map("{:.2f}".format)
    slow_scores["GAN"] += paper["GAN"].loc[small.index].map(" ({:.2f})".format)
    return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        default_summary=markdown(pd.DataFrame({half: default_summary(means, halves[half]) for half in halves}), ""),
        default_errors=markdown(defaults, "Table"),
        papers_gap=f"{papers_gap:.2f}",
        strategy_summary=markdown(strategy_summary(means, WIDE), "Strategy"),
        strategy_errors=markdown(errors[[*WIDE, "TEACHER"]], "Table"),
        strategy_scores=markdown(beside, "Table"),
        slow_summary=markdown(strategy_summary(small, slow).drop(columns="On held-out tables"), "Strategy"),
        slow_errors=markdown(small["test_error"][slow], "Table"),
        slow_scores=markdown(slow_scores, "Table"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="the folder that benchmarks.distillation wrote to")
    if cache := parser.parse_args().cache:
        results = pd.DataFrame(row for record in Results(cache, "distillation").records() for row in selections(record))
        results = results[results["table"].isin([*TUNING_TABLES, *HELD_OUT_TABLES])]
        results.sort_values(["table", "seed", "method"]).to_csv(TABLE, index=False, float_format="%.6g")
    PAGE.write_text(render(), encoding="utf-8")


if __name__ == "__main__":
    main()
