"""How like held-out real rows the default sampler's rows are, after 1, 5 and 10 rounds."""

from __future__ import annotations

from functools import partial
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from autogluon_fastdad import GibbsSampler, sample_quality
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.tables import LABEL, Table, split_table

TABLES = ("adult", "phoneme", "vehicle", "jungle-chess", "concrete", "kin8nm", "protein", "spambase")
ROUNDS = (1, 5, 10)
MAX_ROWS = 2000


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


def main() -> None:
    arguments = benchmark_parser(__doc__, TABLES).parse_args()
    records = Records("sampler_quality", arguments)
    with threadpool_limits(1):
        for name in arguments.tables:
            records.measure(partial(run, split_table(arguments.data, name)), table=name)
    frame = pd.json_normalize(records.frame().to_dict("records"), "by_rounds", ["table", "copies_among_real_test_rows"])
    show("One round", frame[frame["rounds"] == 1].set_index("table"))
    show("Medians", frame.groupby("rounds").median(numeric_only=True))


if __name__ == "__main__":
    main()
