"""The tables of reports/networks.md."""

from __future__ import annotations

import pandas as pd

from benchmarks.networks.paper import NETWORKS, PAPER
from benchmarks.pages.making import recorded
from benchmarks.pages.markdown import percent, rounded

TITLES = {"MLPPLUS": "MLP+", "PNN": "PNN", "AUTOINT": "AutoInt", "NN_TORCH": "NN_TORCH", "GBM": "LightGBM"}


def ensembles() -> pd.DataFrame:
    fits = recorded("ensembles").set_index(["ensemble", "table"])
    stock, ours = fits.loc["stock"], fits.loc["with networks"]
    changes = (ours["error"] / stock["error"] - 1).sort_values()
    columns = {
        "The default models' error": stock["error"].map(lambda error: rounded(error, 3)),
        "With the networks, over that": changes.map(percent),
        "Their CPU seconds": stock["cpu_seconds"].map(rounded),
    }
    cells = pd.DataFrame(columns).loc[changes.index]
    cells.loc["**Median**", "With the networks, over that"] = percent(changes.median())
    return cells.rename_axis("Table")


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
