"""The tables of reports/serving.md."""

from __future__ import annotations

import pandas as pd

from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import percent, rounded, spread
from benchmarks.serving.export_costs import UNIT_COSTS, estimated
from benchmarks.serving.raw_values import FORMS
from benchmarks.serving.speed import with_ratios

TARGETS = {
    "node": "The npm package, under Node 20",
    "linux-x86_64": "A wheel for x86-64, with glibc",
    "musl-x86_64": "A wheel for x86-64, with musl",
    "linux-aarch64": "A wheel for ARM, with glibc",
}
ESTIMATES = {"seconds": "Latency", "onnx_bytes": "The ONNX file's size", "wheel_bytes": "The wheel's size"}


def beside_other_engines() -> pd.DataFrame:
    students = with_ratios(recorded("serving_speed")).groupby("student", sort=False)
    columns = {
        "One row (µs)": students["row_us"].agg(spread),
        "Times as fast as the teacher": students["times_teacher"].median().map(rounded),
        "A row of a batch (µs)": students["batch_us"].agg(spread),
        "Times as fast as the best peer: one row": students["times_peer_row"].agg(spread),
        "A batch": students["times_peer_batch"].agg(spread),
        "A batch from Arrow": students["from_arrow"].agg(spread),
    }
    return pd.DataFrame(columns).rename_axis("Student")


def slower_batches() -> list[str]:
    found = with_ratios(recorded("serving_speed")).query("times_peer_batch < 1")
    return (found["student"] + " on " + found["table"]).tolist()


def int8() -> pd.DataFrame:
    runs = recorded("serving_speed").dropna(subset="int8.error")
    found = with_ratios(runs).assign(share_of_size=runs["int8.megabytes"] / runs["float32.megabytes"])
    students = found.groupby("student", sort=False)
    columns = {
        "Times as fast as float32: one row": students["int8_row"].agg(spread),
        "A batch": students["int8_batch"].agg(spread),
        "A batch, against ONNX Runtime's best": students["int8_times_peer"].agg(spread),
        "Largest rise in test error": students["int8_error_percent"].max().map(lambda rise: percent(rise / 100, 2)),
        "Size over float32's": students["share_of_size"].median().map(rounded),
    }
    return pd.DataFrame(columns).rename_axis("Student")


def two_threads() -> pd.DataFrame:
    found = recorded("serving_threads")
    ratios = found[["pandas", "Arrow"]].map(rounded).add_prefix("From ")
    return ratios.set_axis(found["table"] + ", " + found["student"]).rename_axis("Table and student")


def command() -> pd.DataFrame:
    found = recorded("command_speed")
    found = found.set_axis(found["table"] + ", " + found["student"])
    columns = {
        "Seconds": found["seconds"].map(rounded),
        "Over those of `read_csv`": (found["seconds"] / found["read_csv_seconds"]).map(rounded),
        "Peak memory (MB)": found["megabytes"].map(rounded),
        "For ten million rows, over that": found["memory_ratio"].map(lambda ratio: rounded(ratio, 3)),
    }
    return pd.DataFrame(columns).rename_axis("Table and student")


def other_machines() -> pd.DataFrame:
    largest = recorded("portability")[list(TARGETS)].max().map("{:.0e}".format).rename(TARGETS)
    return largest.to_frame("Largest difference from the predictor").rename_axis("Export")


def raw_values() -> pd.DataFrame:
    found = recorded("raw_values").set_index("table")
    n_different = (1 - found[["frame", *FORMS]]).mul(found["rows"], axis="index").round().astype(int)
    cells = found[["rows"]].map("{:,}".format).join(n_different)
    return cells.rename(columns={"rows": "Rows", "frame": "A frame"}).rename_axis("Table")


def estimates() -> pd.DataFrame:
    found = recorded("export_costs")
    parts = found.filter(like="parts.").rename(columns=lambda name: name.removeprefix("parts.")).fillna(0)
    kinds = found["student"].isin(["GBM", "CAT"]).map({True: "Trees", False: "Networks"})
    columns = {
        title: (estimated(parts, UNIT_COSTS[name]) / found[name]).groupby(kinds).agg(spread)
        for name, title in ESTIMATES.items()
    }
    return pd.DataFrame(columns).rename_axis("Students")
