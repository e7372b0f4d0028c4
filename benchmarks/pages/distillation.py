"""The tables of reports/distillation.md."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

import pandas as pd

from benchmarks.distillation.paper import PAPER
from benchmarks.distillation.trust import first_models
from benchmarks.harness.noisy_tables import NOISY_TABLES
from benchmarks.harness.records import read_records
from benchmarks.harness.setups import MANY_CLASSES
from benchmarks.harness.tables import TABARENA_TUNING_TABLES
from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import count, percent, rounded

TRUE_LABELS = '{"least_label_weight": 1}'
"""It changes nothing where a student imitates."""
CONTROLS = {
    '{"log_link_skewness": 1000000000.0}': "No log link",
    TRUE_LABELS: "Real rows keep their true labels",
}

ALTERNATIVES = {
    "gibbs": "The default call",
    "spunge": "SPUNGE in place of Gibbs",
    "cutmix": "CutMix in place of Gibbs",
    "none": "No synthetic rows",
    "AutoGluon": "AutoGluon's own `distill`",
}


def calls(name: str = "first_students", tables: Collection[str] | None = None, **key: Any) -> pd.DataFrame:
    """A row for each call, with the figures of its first student. By default they are the default calls."""
    key, rows = {"extend_teacher": True, "set": "{}", **key}, []
    for record in read_records(name):
        models, own_key = record["models"], {**record["key"], "set": json.dumps(record["key"]["set"])}
        if any(own_key.get(part) != value for part, value in key.items()):
            continue
        teacher, first = next(one for one in models.values() if one["role"] == "teacher"), models[record["first"]]
        stated = {part: record["optimum"] - first[f"score_{part}"] for part in ("val", "low", "high")}
        rows.append(
            {
                **own_key,
                **first,
                "cpu_seconds": record["cpu_seconds"],
                "teachers_error": teacher["test_error"],
                "is_covered": stated["high"] <= first["test_error"] <= stated["low"],
                "stated_gap": stated["val"] / (record["optimum"] - teacher["score_val"]) - 1,
                "true_gap": first["test_error"] / teacher["test_error"] - 1,
            }
        )
    found = pd.DataFrame(rows)
    return found if tables is None else found[found["table"].isin(tables)]


def by_table(found: pd.DataFrame) -> pd.DataFrame:
    """The mean of the seeds."""
    return found.groupby("table", sort=False).mean(numeric_only=True).rename_axis("Table")


def beside_the_paper() -> pd.DataFrame:
    found = _scores_beside_the_paper()
    cells = found.map("{:.2f}".format).assign(**{"Test rows": _paper_calls()["n_test_rows"].map("{:,}".format)})
    return cells.rename_axis("Table")


def against_the_paper() -> dict[str, str]:
    """The number of tables on which our student scores at least as high as each of the others."""
    found = _scores_beside_the_paper().round(2)
    return {title: count(found["Our student"] >= scores) for title, scores in found.items()}


def _paper_calls() -> pd.DataFrame:
    return recorded("distillation_paper").set_index("table")


def _scores_beside_the_paper() -> pd.DataFrame:
    ours = 100 * _paper_calls()[["student", "teacher"]].set_axis(["Our student", "Our teacher"], axis=1)
    return ours.join(pd.DataFrame(PAPER, index=["BASE", "GIB-1", "TEACHER"]).T)


def alternatives() -> pd.DataFrame:
    found = recorded("alternatives").eval("gap = test_error / teachers_error - 1")
    errors, seconds, gaps = (
        found.pivot_table(index="table", columns="method", values=name) for name in ("test_error", "cpu_seconds", "gap")
    )
    rows = {}
    for method, title in ALTERNATIVES.items():
        rows[title] = {"Median error over the teacher's": percent(gaps[method].median())}
        if method != "gibbs":
            rises = errors[method] / errors["gibbs"] - 1
            rows[title] |= {
                "Over the default call's": percent(rises.median()),
                "Its range": f"{percent(rises.min())} to {percent(rises.max())}",
                "Tables where the default call is better": count(rises > 0),
                "Median time over the default call's": rounded((seconds[method] / seconds["gibbs"]).median()),
            }
    return pd.DataFrame(rows).T


def noisy_tables() -> pd.DataFrame:
    default, imitating = (calls(tables=NOISY_TABLES, extend_teacher=extends) for extends in (True, False))
    worst = imitating.assign(off=(imitating["total"] - 1).abs()).groupby("table", sort=False)
    columns = {
        "Gain kept": default.groupby("table", sort=False)["gain_kept"].median().map("{:.0%}".format),
        "Imitating: least R²": worst["r2"].min().map("{:.3f}".format),
        "Total is off by at most": worst["off"].max().map("{:.1%}".format),
        "Most answers over 25% off": worst["share_far"].max().map("{:.1%}".format),
    }
    return pd.DataFrame(columns).rename_axis("Table")


def noisy_controls() -> pd.DataFrame:
    rows = {}
    for changes, title in {"{}": "The default", **CONTROLS}.items():
        default = calls(tables=NOISY_TABLES, set=changes)
        imitating = calls(tables=NOISY_TABLES, set=changes, extend_teacher=changes == TRUE_LABELS)
        rows[title] = {
            "Median gain kept": f"{default['gain_kept'].median():.1%}",
            "Least gain kept": f"{default['gain_kept'].min():.1%}",
            "Median R²": f"{default['r2'].median():.3f}",
            "Imitating: mean share of answers over 25% off": (
                None if changes == TRUE_LABELS else f"{imitating['share_far'].mean():.1%}"
            ),
            "Calls with an answer of 0 or less": f"{(default['least_answer'] <= 0).sum()} of {len(default)}",
        }
    return pd.DataFrame(rows).T


def trusted_calls() -> pd.DataFrame:
    return first_models(read_records("trust"), "test_error")


def stated_scores() -> pd.DataFrame:
    found = trusted_calls()
    kinds = found.index.get_level_values("teacher").str.replace(r"refitted .*", "refitted", regex=True).str.capitalize()
    return pd.DataFrame(
        {
            title: {
                "Median test error against the teacher": percent(own["gap"].median()),
                "The 90% interval covers the test error": count(own["is_covered"]),
                "Median width of the interval": f"{own['width'].median():.0%}",
                "Median distance of the stated error from the test error": (
                    f"{(own['stated'] / own['error'] - 1).abs().median():.1%}"
                ),
                "The same for the gap to the teacher": f"{own['gap_off'].median():.1%}",
                "Mean error over the call's best model": f"{own['over_best'].mean():.1%}",
                "Verdicts that the test rows contradict": count(own["is_contradicted"]),
            }
            for title, own in [*found.groupby(kinds, sort=False), ("All", found)]
        }
    )


def coverage_of_first_students() -> str:
    return count(calls(tables=[*TABARENA_TUNING_TABLES, *NOISY_TABLES])["is_covered"])


def many_classes() -> pd.DataFrame:
    found = by_table(calls(tables=MANY_CLASSES))
    return found[["stated_gap", "true_gap"]].map(percent).set_axis(["Stated gap", "True gap"], axis=1)


def gate() -> pd.DataFrame:
    found, columns = recorded("gate"), {}
    for title, own in found.groupby(
        found["table"].isin(NOISY_TABLES).map({True: "Noisy tables", False: "Tuning tables"})
    ):
        is_behind = own["failures"].map(lambda failures: any("behind its teacher" in one for one in failures))
        columns[title] = {
            "Ordinary rows": count(own["failures"].map(bool)),
            "Ordinary rows, for a student that the labels show to be behind its teacher": count(is_behind),
            "Ordinary rows with no labels": count(own["failures_without_labels"].map(bool)),
            "Labels that are spoilt until the error has doubled": count(own["doubled_fails"].dropna()),
            "A successor of two stumps, beside its predecessor": count(own["successor_fails"]),
            "A constant": count(own["constant_fails"]),
        }
    return pd.DataFrame(columns).rename_axis("Audits that fail")
