"""The tables of reports/networks.md that have records."""

from __future__ import annotations

import pandas as pd

from benchmarks.networks.paper import NETWORKS, PAPER
from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import rounded

TITLES = {"MLPPLUS": "MLP+", "PNN": "PNN", "AUTOINT": "AutoInt", "NN_TORCH": "NN_TORCH", "GBM": "LightGBM"}


def beside_the_paper() -> pd.DataFrame:
    folds = recorded("networks_paper")
    ours = 100 * folds.pivot_table(index="table", columns="model", values="test").loc[list(PAPER), list(TITLES)]
    theirs = pd.DataFrame(PAPER, index=NETWORKS).T
    ours.loc["**Mean**"], theirs.loc["**Mean**"] = ours.mean(skipna=False), theirs.mean()
    cells = ours.map("{:.1f}".format)
    cells[list(NETWORKS)] += theirs.map(" ({:.1f})".format)
    seconds = folds.groupby("model")["cpu_seconds"].sum()
    cells.loc["**CPU time over NN_TORCH's**"] = (seconds / seconds["NN_TORCH"]).map(rounded)
    return cells.rename(columns=TITLES).rename_axis("Table")
