"""Gibbs sampling: each round redraws every column once, in a random order."""

from __future__ import annotations

import torch
from torch import Tensor

from autogluon_fastdad.gibbs.conditional import ConditionalNetwork

MAX_BLOCK_GROWTH = 8


@torch.inference_mode()
def run_chains(network: ConditionalNetwork, starts: Tensor, *, rounds: int, temperature: float, seed: int) -> Tensor:
    """Run one chain from each of the (rows, columns) positions in ``starts``, and return where they end."""
    draws = torch.Generator().manual_seed(seed)
    orders = torch.Generator().manual_seed(seed + 1)
    ends = []
    for block in starts.split(network.rows_per_block):
        chains = network.start_chains(block, draws)
        for _ in range(rounds):
            for column in torch.randperm(network.n_columns, generator=orders).tolist():
                chains.redraw(column, draws, temperature)
        ends.append(chains.positions(draws))
    return torch.cat(ends)


@torch.inference_mode()
def run_partial_chains(
    network: ConditionalNetwork, starts: Tensor, is_redrawn: Tensor, temperatures: Tensor, *, rounds: int, seed: int
) -> Tensor:
    """As ``run_chains``, but a chain redraws only its cells in ``is_redrawn``, at its own temperature.

    ``is_redrawn`` is (rows, columns). Where it is false, the result means nothing.
    """
    draws = torch.Generator().manual_seed(seed)
    orders = torch.Generator().manual_seed(seed + 1)
    # A step takes only some of a block's rows, so a block can be that much longer.
    n_rows = int(network.rows_per_block / max(float(is_redrawn.float().mean()), 1 / MAX_BLOCK_GROWTH))
    ends = []
    for block, cells, heat in zip(*(part.split(n_rows) for part in (starts, is_redrawn, temperatures)), strict=True):
        chains = network.start_chains(block, draws)
        rows_of = cells.T.nonzero()[:, 1].split(cells.sum(dim=0).tolist())
        for _ in range(rounds):
            for column in torch.randperm(network.n_columns, generator=orders).tolist():
                if len(rows := rows_of[column]):
                    chains.redraw_rows(column, rows, draws, heat[rows])
        ends.append(chains.positions(draws))
    return torch.cat(ends)
