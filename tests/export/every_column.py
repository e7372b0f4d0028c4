"""A table with every kind of column, and a network of it, since any change in any feature moves a network's answer."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd

from tests.export.support import notes
from tests.support import fit

N_ROWS = 400
MODEL = "MLPPlus"
RARE_ADDRESS, RARE_CODE = "Ann.Other@example.org", 4915112345678


def training_table():
    rng = np.random.default_rng(0)

    def days(unit="ns"):
        return (pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(900, size=N_ROWS), unit="D")).as_unit(unit)

    def one_of(*values):
        return rng.choice(np.array(values, dtype=object), N_ROWS)

    def with_rare(values, rare):
        values[-3:] = rare
        return values

    written = pd.Series(days().strftime("%Y-%m-%d")).mask(rng.random(N_ROWS) < 0.1, one_of("unknown", "9999-12-31"))
    return pd.DataFrame(
        {
            "real": pd.Series(rng.normal(size=N_ROWS)).mask(np.arange(N_ROWS) % 20 == 19),
            "half": rng.normal(size=N_ROWS).astype("float16"),
            "whole": 50 + np.arange(N_ROWS) % 21,
            "byte": rng.integers(120, size=N_ROWS).astype("int8"),
            "flag": rng.choice([0, 12], N_ROWS),
            "member": (np.arange(N_ROWS) % 4 > 0).astype(int),
            "active": rng.random(N_ROWS) < 0.5,
            "rate": rng.choice([0.1, 0.2], N_ROWS).astype("float32"),
            "smoker": one_of("yes", "yes", "yes", "no"),
            "number_level": pd.Categorical(with_rare(rng.choice([0, 12, 12, 12, 13], N_ROWS), RARE_CODE)),
            "text_level": with_rare(one_of("1", "12", "größe", "NA", "a level of many bytes", None), RARE_ADDRESS),
            "cased_level": one_of("mm", "mm", "mm", "Mm", "km"),
            "empty_level": pd.Categorical(one_of("", "a", "12", None)),
            "empty_flag": one_of("", None),
            "decimal_level": one_of(Decimal("0.1"), Decimal("12"), Decimal("12.5"), None),
            "mixed_level": one_of(12, "a", "x13", *"bcdefghij"),
            "band": pd.cut(rng.integers(1, 60, N_ROWS), [0, 20, 40, 60]),
            "hour": one_of(dt.time(8), dt.time(9), dt.time(10)),
            "nanoseconds": days(),
            "microseconds": days("us"),
            "seconds": days("s"),
            "zoned": days("ms").tz_localize("Europe/Berlin"),
            "written": written,
            "two_days": pd.to_datetime(one_of("2022-03-04", "2023-01-01")),
            "note": with_rare(np.array(notes(N_ROWS), dtype=object), "the secretword was late"),
            "title": notes(N_ROWS, seed=1),
            "y": rng.normal(size=N_ROWS),
        }
    )


def fitted(path):
    network = {"MLPPLUS": {"max_epochs": 1, "d_layers": [16], "level_shrinkage": 0}}
    predictor = fit(training_table(), "regression", path=path, hyperparameters=network)
    predictor.persist([MODEL])
    return predictor
