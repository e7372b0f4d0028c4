"""Say how long slow work will take before it starts, from timing a little of it."""

from __future__ import annotations

import copy
import timeit

import torch
from torch import Tensor

from autogluon_fastdad.gibbs.conditional import ConditionalNetwork
from autogluon_fastdad.gibbs.fitting import MAX_EPOCH_ROWS
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.runtime.torch_state import seeded

SECONDS_WORTH_A_WARNING = 3600
USUAL_SIZE_FACTOR = 10
ADVICE = 'A time_limit, fewer rows or network="pooled" would shorten it.'


def warn_before_fitting(network: ConditionalNetwork, positions: Tensor, *, rounds: int) -> None:
    if not network.can_take_hours:
        return
    n_rows, options = len(positions), network.training_options(len(positions))
    batch = positions[: options.batch_size_for(n_rows)]

    def step() -> float:
        loss = network.negative_log_likelihood(batch, [0])
        return float(torch.autograd.grad(loss, list(network.parameters()))[0].sum())  # waits for a GPU

    with seeded(0, str(positions.device)):
        step_seconds = min(timeit.repeat(step, number=1, repeat=2))
    fitting = step_seconds * options.max_epochs * min(n_rows, MAX_EPOCH_ROWS) / len(batch)
    n_samples = USUAL_SIZE_FACTOR * n_rows
    sampling = _sampling_seconds(copy.deepcopy(network).cpu(), positions.cpu(), n_samples, rounds)
    if fitting + sampling > SECONDS_WORTH_A_WARNING:
        logger.warning(
            f"Fitting this sampler will take up to {fitting / 3600:.1f} hours, "
            f"and sampling {n_samples:,} rows about {sampling / 3600:.1f} hours. {ADVICE}"
        )


def warn_before_sampling(network: ConditionalNetwork, positions: Tensor, n_samples: int, *, rounds: int) -> None:
    seconds = _sampling_seconds(network, positions, n_samples, rounds) if network.can_take_hours else 0
    if seconds > SECONDS_WORTH_A_WARNING:
        logger.warning(f"Sampling {n_samples:,} rows will take about {seconds / 3600:.1f} hours. {ADVICE}")


@torch.no_grad()
def _sampling_seconds(network: ConditionalNetwork, positions: Tensor, n_samples: int, rounds: int) -> float:
    generator, block = torch.Generator(), positions[: network.rows_per_block]
    chains = network.eval().start_chains(block, generator)
    step_seconds = min(timeit.repeat(lambda: chains.redraw(0, generator), number=1, repeat=2))
    return step_seconds * network.n_columns * rounds * n_samples / len(block)
