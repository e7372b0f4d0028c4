"""What the chain and the fitting ask of a network that models each column given the others."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Protocol

import torch
from torch import Tensor, nn

from autogluon_fastdad.nets.options import TrainingOptions


class Chains(Protocol):
    """A batch of Markov chains, each at one row."""

    def redraw(self, column: int, generator: torch.Generator, temperature: float = 1.0) -> None:
        """Replace one column of every row with a draw from its conditional, flattened if ``temperature`` > 1."""

    def redraw_rows(self, column: int, rows: Tensor, generator: torch.Generator, temperatures: Tensor) -> None:
        """The same for the rows at these indices only, each at its own temperature."""

    def positions(self, generator: torch.Generator) -> Tensor:
        """The rows now, as (rows, columns) positions: see ``columns.codecs``."""


class ConditionalNetwork(nn.Module, ABC):
    n_columns: int
    columns_per_step: int
    """How many columns one training step asks of each row."""
    rows_per_block: int
    """How many chains run together: few enough that their activations stay in the CPU's cache."""
    max_gradient_norm: float | None = None
    smallest_gain = 0.0
    """In nats a cell. Fitting stops when it gains less."""
    can_take_hours = False

    @abstractmethod
    def negative_log_likelihood(self, positions: Tensor, asked: list[int]) -> Tensor:
        """The mean of ``-log p(cell | the row's other cells)`` over all rows and the asked columns."""

    @abstractmethod
    def start_chains(self, positions: Tensor, generator: torch.Generator) -> Chains: ...

    @abstractmethod
    def training_options(self, n_rows: int) -> TrainingOptions: ...


def draw_codes(logits: Tensor, generator: torch.Generator) -> Tensor:
    """(codes, rows) logits -> one code a row, by inverting the cumulative sum. Overwrites ``logits``."""
    cumulative = logits.sub_(logits.amax(dim=0)).clamp_(min=-80).exp_().cumsum(dim=0)
    targets = cumulative[-1] * torch.rand(logits.shape[1], generator=generator, device=logits.device)
    return (cumulative[:-1] < targets).sum(dim=0)
