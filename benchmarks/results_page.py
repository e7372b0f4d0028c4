"""Make reports/results.md from the committed table. With ``--cache``, first refresh that table from a run."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from string import Template

import pandas as pd
from scipy.stats import binomtest

from benchmarks.results import FIGURES, Results
from benchmarks.tables import HELD_OUT_TABLES, TUNING_TABLES

TABLE, PAPER, TEMPLATE = (FIGURES / name for name in ("distillation.csv", "fakoor_2020_table_s3.csv", "page.md"))
PAGE = Path(__file__).parent / "reports" / "results.md"

AUGMENTERS = ["Gibbs", "GIB-1", "SPUNGE", "MUNGE", "CutMix"]
NAMES = {"BASE": "BASE", "default": "Student", "TEACHER": "Teacher"}
SMALLEST_GAP = 0.01
LARGE_TABLE_ROWS = 5000


def markdown(frame: pd.DataFrame, corner: str, spec: str = ".4g") -> str:
    def text(cell: object) -> str:
        return "" if pd.isna(cell) else format(cell, spec) if isinstance(cell, float) else str(cell)

    rows = [[corner, *frame.columns], ["---"] * (frame.shape[1] + 1), *frame.itertuples(name=None)]
    return "\n".join("| " + " | ".join(map(text, row)) + " |" for row in rows)


def gap_closed(errors: pd.DataFrame) -> pd.Series:
    gap = errors["BASE"] - errors["TEACHER"]
    return (errors["BASE"] - errors["default"]) / gap.where(gap >= SMALLEST_GAP * errors["BASE"])


def sign_test(errors: pd.DataFrame, method: str, rival: str) -> str:
    wins, losses = int((errors[method] < errors[rival]).sum()), int((errors[method] > errors[rival]).sum())
    return f"{wins} to {losses} (p = {binomtest(wins, wins + losses).pvalue:.2g})" if wins + losses else ""


def default_summary(found: pd.DataFrame, paper: pd.DataFrame, tables: Sequence[str]) -> dict[str, str]:
    errors, scores, seconds, latency = (
        found[name].loc[list(tables)] for name in ("test_error", "test_score", "seconds", "latency_us")
    )
    closed, times = gap_closed(errors), seconds["default"] / seconds["TEACHER"]
    over_teacher, over_base = (errors["default"] / errors[rival] - 1 for rival in ("TEACHER", "BASE"))
    return {
        "Median error against the teacher": f"{over_teacher.median():+.1%}",
        "Worst error against the teacher": f"{over_teacher.max():+.1%} ({over_teacher.idxmax()})",
        "Tables more than 5% over the teacher": str((over_teacher > 0.05).sum()),
        "Median gap closed": f"{closed.median():.2f}, on {closed.count()} tables",
        "Wins and losses against BASE": sign_test(errors, "default", "BASE"),
        "Worst error against BASE": f"{over_base.max():+.1%} ({over_base.idxmax()})",
        "Mean accuracy or R²: BASE, student, teacher": ", ".join(f"{scores[name].mean():.2f}" for name in NAMES),
        "The same in the paper, with its GIB-1": ", ".join(
            f"{paper.loc[list(tables), name].mean():.2f}" for name in ("BASE", "GIB-1", "TEACHER")
        ),
        "Median time, over the teacher's fit": f"{times.median():.2f}",
        "The most, where the teacher took over a minute": f"{times[seconds['TEACHER'] > 60].max():.2f}",
        "Median speed-up in a batch": f"{(latency['TEACHER'] / latency['default']).median():.0f}",
    }


def augmenter_summary(found: pd.DataFrame) -> pd.DataFrame:
    errors, distances = found["test_error"][AUGMENTERS], found["distance"][AUGMENTERS]
    ranks = errors.rank(axis="columns")
    return pd.DataFrame(
        {
            "Mean rank by error": ranks.mean().map("{:.2f}".format),
            "On held-out tables": ranks.filter(HELD_OUT_TABLES, axis="index").mean().map("{:.2f}".format),
            "Against Gibbs": {method: sign_test(errors, method, "Gibbs") for method in AUGMENTERS},
            "Mean rank by distance": distances.rank(axis="columns").mean().map("{:.2f}".format),
            "Median distance, over Gibbs's": distances.div(distances["Gibbs"], axis="index")
            .median()
            .map("{:.2f}".format),
        }
    ).loc[AUGMENTERS]


def render() -> str:
    found = pd.read_csv(TABLE).pivot(index="table", columns="method").loc[[*TUNING_TABLES, *HELD_OUT_TABLES]]
    paper, errors = pd.read_csv(PAPER, index_col="table").loc[found.index], found["test_error"]
    n_rows = found["train_rows"]["default"] + found["test_rows"]["default"]
    parts = {
        "All 18": found.index,
        "Tuning half": TUNING_TABLES,
        "Held-out half": HELD_OUT_TABLES,
        f"The {(n_rows > LARGE_TABLE_ROWS).sum()} of over 5,000 rows": found.index[n_rows > LARGE_TABLE_ROWS],
    }
    defaults = errors[list(NAMES)].rename(columns=NAMES)
    defaults.insert(0, "Test rows", found["test_rows"]["default"].map("{:,.0f}".format))
    defaults["Student's stated error"] = found["stated_error"]["default"]
    defaults["Gap closed"] = gap_closed(errors).map("{:.2f}".format, na_action="ignore")
    defaults["First model"] = found["model"]["default"].str.removesuffix("_DSTL")
    defaults["Seconds: distill, teacher"] = found["seconds"].apply("{0[default]:.0f}, {0[TEACHER]:.0f}".format, axis=1)
    scores = found["test_score"][list(NAMES)].map("{:.2f}".format)
    for ours, theirs in zip(NAMES, ("BASE", "GIB-1", "TEACHER"), strict=True):
        scores[ours] += paper[theirs].map(" ({:.2f})".format)
    return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        default_summary=markdown(
            pd.DataFrame({name: default_summary(found, paper, parts[name]) for name in parts}), ""
        ),
        default_errors=markdown(defaults, "Table"),
        default_scores=markdown(scores.rename(columns=NAMES), "Table"),
        augmenter_summary=markdown(augmenter_summary(found), "Augmenter"),
        augmenter_errors=markdown(errors[AUGMENTERS], "Table"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="the folder that benchmarks.distillation wrote to")
    if cache := parser.parse_args().cache:
        results = pd.DataFrame(Results(cache, "distillation").records()).drop(columns="stages")
        results = results[results["table"].isin([*TUNING_TABLES, *HELD_OUT_TABLES])]
        results.sort_values(["table", "method"]).to_csv(TABLE, index=False, float_format="%.6g")
    PAGE.write_text(render(), encoding="utf-8")


if __name__ == "__main__":
    main()
