"""Gibbs sampling: each round redraws every column once, in a random order."""

from __future__ import annotations

import torch
from torch import Tensor

from autogluon_fastdad.gibbs.conditional import ConditionalNetwork


@torch.inference_mode()
def run_chains(network: ConditionalNetwork, starts: Tensor, *, rounds: int, temperature: float, seed: int) -> Tensor:
    """Run one chain from each of the (rows, columns) positions in ``starts``, and return where they end."""
    draws = torch.Generator(starts.device).manual_seed(seed)
    orders = torch.Generator().manual_seed(seed + 1)  # on the host, so that no step waits for a GPU
    ends = []
    for block in starts.split(network.rows_per_block):
        chains = network.start_chains(block, draws)
        for _ in range(rounds):
            for column in torch.randperm(network.n_columns, generator=orders).tolist():
                chains.redraw(column, draws, temperature)
        ends.append(chains.positions(draws))
    return torch.cat(ends)
