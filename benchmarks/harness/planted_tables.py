"""Generated tables whose label depends on a ratio, on a cross, on each single day, or on none of those."""

from __future__ import annotations

import numpy as np
import pandas as pd

from benchmarks.harness.tables import LABEL, Table

PLANTED = ("ratio", "cross", "days", "nothing")
HANDED = "planted"
"""The name of the column that holds the ratio or the cross itself."""
N_LEVELS = 25
N_DAYS = 900
N_TEST_ROWS = 10_000


def planted_table(planted: str, problem_type: str, n_rows: int, n_numbers: int, seed: int) -> Table:
    """Amounts share a scale that spans decades, as a firm's accounts do, so their ratio is hard to see in either."""
    generator, n_all = np.random.default_rng(seed), n_rows + N_TEST_ROWS
    scale = np.exp(generator.normal(0, 2, n_all))
    amounts = {f"amount {at}": scale * np.exp(generator.normal(0, 0.3, n_all)) for at in range(n_numbers // 2)}
    others = {f"number {at}": generator.normal(size=n_all) for at in range(n_numbers - len(amounts))}
    codes = generator.integers(N_LEVELS, size=(4, n_all))
    levels = {f"category {at}": np.char.add("level ", own.astype(str)) for at, own in enumerate(codes)}
    frame = pd.DataFrame(amounts | others | levels)
    signal = np.sin(2 * others["number 0"]) + others["number 1"] / 2 + generator.normal(0, 0.5, N_LEVELS)[codes[0]]
    if planted == "ratio":
        frame[HANDED] = amounts["amount 1"] / amounts["amount 2"]
        signal += 2 * np.tanh(4 * np.log(frame[HANDED]))
    elif planted == "cross":
        frame[HANDED] = frame["category 1"] + " and " + frame["category 2"]
        signal += generator.normal(0, 1.5, (N_LEVELS, N_LEVELS))[codes[1], codes[2]]
    elif planted == "days":
        frame["day"] = generator.integers(N_DAYS, size=n_all)
        signal += generator.normal(0, 1.5, N_DAYS)[frame["day"]]
    noisy = signal + generator.logistic(0, 0.4, n_all)
    frame[LABEL] = noisy if problem_type == "regression" else noisy > 0
    return Table(planted, problem_type, frame[:n_rows], frame[:0], frame[n_rows:], seed)
