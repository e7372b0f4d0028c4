"""A sampler whose chains differ in how many cells they redraw, and at what temperature."""

from __future__ import annotations

import numpy as np
import torch

from autogluon_fastdad.columns.codecs import widened
from autogluon_fastdad.gibbs.chain import run_partial_chains
from autogluon_fastdad.gibbs.conditional import ConditionalNetwork
from autogluon_fastdad.gibbs.sampler import GibbsSampler
from autogluon_fastdad.recipe import Sweep


class MixedSweepSampler(GibbsSampler):
    """Each chain takes one of ``sweeps`` at random. Fitting sees at most about ``row_passes`` rows."""

    def __init__(
        self,
        network: str,
        rounds: int,
        random_state: int,
        *,
        device: str,
        sweeps: tuple[Sweep, ...],
        row_passes: int | None,
    ) -> None:
        super().__init__(network, rounds, random_state, device=device)
        self.sweeps, self.row_passes = sweeps, row_passes

    def with_independent_sweeps(self, sweeps: tuple[Sweep, ...]) -> MixedSweepSampler:
        """The same fitted network, making one round of other sweeps from other random numbers."""
        other = object.__new__(type(self))  # a copy would go through the pickled state, and build the network again
        seed = int(np.random.SeedSequence(self.random_state).spawn(1)[0].generate_state(1)[0])
        other.__dict__ = {**vars(self), "sweeps": sweeps, "rounds": 1, "random_state": seed}
        return other

    def _row_passes(self) -> int | None:
        return self.row_passes

    def _run_chains(self, network: ConditionalNetwork, starts: np.ndarray, seed: int) -> np.ndarray:
        generator = np.random.default_rng(seed)
        chosen = generator.integers(len(self.sweeps), size=len(starts))
        shares = np.array([sweep.column_share for sweep in self.sweeps])[chosen]
        temperatures = np.array([sweep.temperature for sweep in self.sweeps], dtype=np.float32)[chosen]
        draws = generator.random(starts.shape, dtype=np.float32)
        is_redrawn = (draws < shares[:, None]) | (draws == draws.min(axis=1, keepdims=True))
        ends = run_partial_chains(
            network,
            torch.from_numpy(starts),
            torch.from_numpy(is_redrawn),
            torch.from_numpy(temperatures),
            rounds=self.rounds,
            seed=seed,
        )
        kept = [widened(self._codecs[column], cells) for column, cells in zip(self._modelled, starts.T, strict=True)]
        return np.where(is_redrawn, ends.numpy(), np.transpose(kept))
