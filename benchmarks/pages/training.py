"""The table of reports/training.md that has records."""

from __future__ import annotations

import pandas as pd

from benchmarks.networks.training_step import SHAPES
from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import rounded

STEPS = {
    "control": "Control: dense ramps, ghosts of 256, vectors of 8, float32, AdamW",
    "lookup, one ghost, vectors to fit": "A lookup for the ramps, one ghost, vectors sized to the table",
    "bfloat16": "bfloat16 products",
    "SOAP": "SOAP",
}


def steps() -> pd.DataFrame:
    return pd.json_normalize(recorded("training_steps").to_dict("records"), "steps", ["table", "width"])


def machine_rates(step: str) -> pd.Series:
    found = steps()
    return found.loc[found["step"] == step, "machine_gflops"]


def speeds() -> pd.DataFrame:
    columns = {}
    for (shape, width), found in steps().set_index("step").groupby(["table", "width"]):
        cells = found["rows_per_second"].map(rounded) + found["matrix_share"].map(" ({:.0%})".format)
        cells["The last line over the control"] = rounded(found["speed_up"].iloc[-1])
        columns[f"{sum(SHAPES[shape])} columns, `w` = {width}"] = cells.rename(STEPS)
    return pd.DataFrame(columns).rename_axis("Rows a second")
