"""The Gibbs sampler as distillation uses it: rows chosen to teach a student, and realistic ones to score it on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from autogluon_fastdad.gibbs.sweeps import MixedSweepSampler
from autogluon_fastdad.recipe import Recipe, Sweep
from autogluon_fastdad.runtime.checks import check_number

FULL_SWEEP = Sweep(column_share=1, temperature=1)


class GibbsAugmenter:
    """Draws the recipe's mix of sweeps, except where the user has chosen.

    A ``temperature`` holds for every row. ``rounds`` makes every sweep a full one, as in the paper, whose network
    also runs at temperature 1. ``row_passes`` bounds the rows that the pooled network sees in fitting.
    """

    def __init__(
        self,
        random_state: int,
        recipe: Recipe,
        *,
        device: str,
        row_passes: int | None = None,
        network: str = "pooled",
        rounds: int | None = None,
        temperature: float | None = None,
    ) -> None:
        sweeps = recipe.gibbs_sweeps if rounds is None else (recipe.gibbs_full_sweep,)
        if network != "pooled":
            sweeps = (FULL_SWEEP,)
        if temperature is not None:
            check_number("temperature", temperature)
            sweeps = tuple(replace(sweep, temperature=temperature) for sweep in sweeps)
        self.sampler = MixedSweepSampler(
            network,
            1 if rounds is None else rounds,
            random_state,
            device=device,
            sweeps=sweeps,
            row_passes=row_passes if network == "pooled" else None,
        )
        self.sampler.check_params()

    def fit(self, frame: pd.DataFrame, time_limit: float | None = None) -> GibbsAugmenter:
        self.sampler.fit(frame, time_limit=time_limit)
        return self

    def sample(self, n: int) -> pd.DataFrame:
        return self.sampler.sample(n)

    def sample_chunk(self, rows: range) -> tuple[pd.DataFrame, np.ndarray]:
        return self.sampler.sample_chunk(rows)

    def realistic_chunk(self, rows: range) -> tuple[pd.DataFrame, np.ndarray]:
        """Rows from one full sweep at temperature 1, which share no random numbers with ``sample_chunk``."""
        return self.sampler.with_independent_sweeps((FULL_SWEEP,)).sample_chunk(rows)

    def warn_if_slow(self, n: int) -> None:
        self.sampler.warn_if_slow(n)
