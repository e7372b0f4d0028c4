"""How like held-out real rows the default sampler's rows are, after 1, 5 and 10 rounds."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from autogluon_fastdad import GibbsSampler, sample_quality
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.results import Results
from benchmarks.harness.tables import LABEL, Table, split_table

TABLES = ("adult", "phoneme", "vehicle", "jungle-chess", "concrete", "kin8nm", "protein", "spambase")
ROUNDS = (1, 5, 10)
MAX_ROWS = 2000
PANELS = {"detection_auc": "Detection AUC (0.5 is best)", "fidelity": "Fidelity (0 is best)", "mmd": "MMD (0 is best)"}


def share_of_copies(rows: pd.DataFrame, train: pd.DataFrame) -> float:
    hashes, known = (pd.util.hash_pandas_object(frame, index=False) for frame in (rows, train))
    return float(hashes.isin(known).mean())


def run(table: Table) -> dict[str, Any]:
    train, test = table.train.drop(columns=LABEL), table.test.drop(columns=LABEL)
    sampler, by_rounds = GibbsSampler().fit(train), []
    for rounds in ROUNDS:
        rows = sampler.set_params(rounds=rounds).sample(MAX_ROWS)
        quality = sample_quality(test, rows, max_rows=MAX_ROWS)
        by_rounds.append({"rounds": rounds, **quality, "copies": share_of_copies(rows, train)})
    return {"by_rounds": by_rounds, "copies_among_real_test_rows": share_of_copies(test, train)}


def plot(results: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for axes, (measure, title) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        by_table = results.pivot(index="rounds", columns="table", values=measure)
        lines = axes.plot(by_table, marker="o", markersize=3, linewidth=1)
        lines += axes.plot(by_table.median(axis="columns"), color="black", linewidth=2.5)
        axes.set(title=title, xlabel="Rounds", xticks=ROUNDS)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(lines, [*by_table.columns, "median"], loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = benchmark_parser(__doc__, TABLES)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    results = Results(arguments.cache, "sampler_quality")
    for name in arguments.tables:
        results.measure(partial(run, split_table(arguments.data, name)), table=name)
    frame = pd.json_normalize(results.records(), "by_rounds", ["table", "copies_among_real_test_rows"])
    show("One round", frame[frame["rounds"] == 1].set_index("table"))
    show("Medians", frame.groupby("rounds")[[*PANELS, "copies"]].median())
    if arguments.plot:
        plot(frame, arguments.plot)


if __name__ == "__main__":
    main()
