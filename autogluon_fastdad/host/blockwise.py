"""A large LightGBM model, asked about many rows a few trees at a time.

LightGBM takes each row through all its trees, which do not fit in the CPU's cache. A block of them does,
and a teacher with thousands of trees labels about twice as fast.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from lightgbm.basic import _data_from_pandas
from scipy.special import expit, softmax

TREES_PER_BLOCK = 30
MIN_TREES = 300
MIN_ROWS = 256
N_CHECKED_ROWS = 16
LINKS = (np.asarray, expit, partial(softmax, axis=-1))


@dataclass(frozen=True)
class BlockwiseBooster:
    booster: lightgbm.Booster

    @staticmethod
    def would_speed_up(model: object) -> bool:
        return isinstance(model, lightgbm.Booster) and model.num_trees() >= MIN_TREES

    def predict(self, rows: Any, num_threads: int = 0) -> Any:
        booster = self.booster
        if not isinstance(rows, pd.DataFrame) or len(rows) < MIN_ROWS:
            return booster.predict(rows, num_threads=num_threads)
        matrix = np.ascontiguousarray(_data_from_pandas(rows, "auto", "auto", booster.pandas_categorical)[0])
        expected = np.asarray(booster.predict(matrix[:N_CHECKED_ROWS], num_threads=num_threads))
        summed = self._sum_of_blocks(matrix[:N_CHECKED_ROWS], num_threads)
        for link in LINKS:
            if np.allclose(link(summed), expected, rtol=1e-9, atol=0):
                return link(self._sum_of_blocks(matrix, num_threads))
        return booster.predict(matrix, num_threads=num_threads)  # some other objective

    def _sum_of_blocks(self, matrix: np.ndarray, num_threads: int) -> np.ndarray:
        booster = self.booster
        n_rounds = booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()
        step = max(TREES_PER_BLOCK // booster.num_model_per_iteration(), 1)
        blocks = (
            booster.predict(matrix, start, min(step, n_rounds - start), raw_score=True, num_threads=num_threads)
            for start in range(0, n_rounds, step)
        )
        return np.asarray(sum(map(np.asarray, blocks)))
