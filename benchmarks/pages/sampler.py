"""The tables and the picture of reports/sampler.md."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from autogluon_fastdad.evaluation.figures import finish, new_figure
from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import rounded

PANELS = {"detection_auc": "Detection AUC (0.5 is best)", "fidelity": "Fidelity (0 is best)", "mmd": "MMD (0 is best)"}


def speeds() -> pd.DataFrame:
    found = recorded("sampler_speed").set_index("table")
    columns = {
        "Columns": found["columns"],
        "Fit (s)": found["fit_seconds"].map(rounded),
        "Rows a second": found["rows_per_second"].map(rounded),
        'Times `"attention"`': found["ratio"].map(rounded),
        "Machine (GFLOP/s)": found["machine_gflops"].map(rounded),
        "Share of that reached": found["share_of_matmul_rate"].map("{:.0%}".format),
    }
    return pd.DataFrame(columns).rename_axis("Table")


def by_rounds() -> pd.DataFrame:
    records = recorded("sampler_quality").to_dict("records")
    return pd.json_normalize(records, "by_rounds", ["table", "copies_among_real_test_rows"])


def after_one_round() -> pd.DataFrame:
    return by_rounds().query("rounds == 1").set_index("table")


def quality() -> pd.DataFrame:
    found = after_one_round()
    columns = {
        "Detection AUC": found["detection_auc"].map("{:.2f}".format),
        "Sampled rows that copy a training row": found["copies"].map("{:.1%}".format),
        "Held-out real rows that do": found["copies_among_real_test_rows"].map("{:.1%}".format),
    }
    return pd.DataFrame(columns).rename_axis("Table")


def finding_rules() -> pd.DataFrame:
    found = recorded("sampler_rules")
    columns = {
        "Rows": found["rows"].map("{:,}".format),
        "Columns": found["columns"].map("{:,}".format),
        "Encoding with rules (s)": found["encoding_seconds"].map(rounded),
        "As a multiple of encoding without": found["ratio_to_encoding_without_rules"].map(rounded),
    }
    return pd.DataFrame(columns).set_index("Rows")


def draw(folder: Path) -> None:
    found, figure = by_rounds(), new_figure(10, 3.4)
    for axes, (measure, title) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        by_table = found.pivot(index="rounds", columns="table", values=measure)
        lines = axes.plot(by_table, marker="o", markersize=3, linewidth=1)
        lines += axes.plot(by_table.median(axis="columns"), color="black", linewidth=2.5)
        axes.set(title=title, xlabel="Rounds", xticks=by_table.index)
    figure.legend(lines, [*by_table.columns, "median"], loc="outside right center", frameon=False)
    finish(figure, folder / "rounds.png")
