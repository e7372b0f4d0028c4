"""Distill with an augmenter of your own. Any object with ``fit`` and ``sample`` will do.

The table is the wine one (Forina and others) that comes with scikit-learn.
"""

from __future__ import annotations

import tempfile

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from sklearn.datasets import load_wine

from autogluon_fastdad import Augmenter, distill_report


class Mixup:
    """Each row's floats lie on the line between two real rows. Its other cells are the nearer row's."""

    def fit(self, frame: pd.DataFrame, time_limit: float | None = None) -> Mixup:
        self.frame = frame
        return self

    def sample(self, n: int) -> pd.DataFrame:
        generator = np.random.default_rng(0)
        near, far = (self.frame.sample(n, replace=True, random_state=generator, ignore_index=True) for _ in range(2))
        floats, shares = near.select_dtypes("floating").columns, generator.uniform(0, 0.5, size=(n, 1))
        near[floats] += shares * (far[floats] - near[floats]).fillna(0)
        return near


def main() -> None:
    table = load_wine(as_frame=True).frame.sample(frac=1, random_state=0)
    train, test = table[:120], table[120:]
    augmenter: Augmenter = Mixup()
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("target", eval_metric="log_loss", path=folder, verbosity=0)
        predictor.fit(train, hyperparameters={"GBM": {}, "XT": {}})
        predictor.distill(augmentation=augmenter, hyperparameters={"GBM": {"num_boost_round": 100}})
        print(distill_report(predictor, test)[["model", "role", "score_test", "agreement"]].to_string(index=False))


if __name__ == "__main__":
    main()
