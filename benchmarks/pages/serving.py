"""The tables of reports/serving.md that have records."""

from __future__ import annotations

import pandas as pd

from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import percent, rounded, spread
from benchmarks.serving.speed import with_ratios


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
