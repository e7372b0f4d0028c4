"""The conditional network of the FAST-DAD paper (appendix A.1 and Table S1).

::

    tokens  = linear(value) + sin/cos position of the column     the asked column's value is masked
    mixture = head(4 Transformer blocks(tokens))[asked column]   100 Gaussians

A Gibbs step costs it a pass over every column's token, so a round is quadratic in the columns or worse.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from autogluon_fastdad.columns.codecs import Codec
from autogluon_fastdad.gibbs.axes import Axes
from autogluon_fastdad.gibbs.conditional import ConditionalNetwork, draw_codes
from autogluon_fastdad.nets.layers import Dropout
from autogluon_fastdad.nets.options import TrainingOptions

N_COMPONENTS = 100
N_BLOCKS = 4
N_HEADS = 8
DROPOUT = 0.1
SMALLEST_DEVIATION = 1e-3
FLOATS_PER_BLOCK = 2**17


@dataclass(frozen=True)
class Size:
    d_hidden: int
    batch_size: int


SMALL, LARGE = Size(d_hidden=32, batch_size=16), Size(d_hidden=128, batch_size=256)
ROWS_FOR_LARGE = 15_000


def column_positions(n_columns: int, d: int) -> Tensor:
    """The sin/cos encoding of Vaswani et al. (2017), as (columns, d)."""
    angles = torch.arange(n_columns)[:, None] * 10_000 ** (-torch.arange(0, d, 2) / d)
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)


class TransformerBlock(nn.Module):
    """Self-attention and a feed-forward layer, each with a residual and then layer norm."""

    def __init__(self, d: int) -> None:
        super().__init__()
        self.query, self.key_value, self.output = nn.Linear(d, d), nn.Linear(d, 2 * d), nn.Linear(d, d)
        self.feed_forward = nn.Sequential(nn.Linear(d, d), nn.ReLU(inplace=True), nn.Linear(d, d))
        self.attention_norm, self.feed_forward_norm = nn.LayerNorm(d), nn.LayerNorm(d)
        self.dropout = Dropout(DROPOUT)

    def forward(self, asking: Tensor, tokens: Tensor) -> Tensor:
        """The new state of ``asking``, (rows, some columns, d), after it reads ``tokens``, (rows, columns, d)."""
        projections = (self.query(asking), *self.key_value(tokens).chunk(2, dim=2))
        query, key, value = (part.unflatten(2, (N_HEADS, -1)).transpose(1, 2) for part in projections)
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        asking = self.attention_norm(asking + self.dropout(self.output(attended)))
        return self.feed_forward_norm(asking + self.dropout(self.feed_forward(asking)))


class AttentionNetwork(ConditionalNetwork):
    position_codes: Tensor

    columns_per_step = 1
    max_gradient_norm = 5.0
    can_take_hours = True

    def __init__(self, codecs: Sequence[Codec]) -> None:
        super().__init__()
        self.n_columns = len(codecs)
        self.size = SMALL if codecs[0].counts.sum() < ROWS_FOR_LARGE else LARGE
        d = self.size.d_hidden
        self.rows_per_block = max(FLOATS_PER_BLOCK // (self.n_columns * d), 16)
        self.axes = Axes(codecs)
        self.register_buffer("position_codes", column_positions(self.n_columns, d), persistent=False)
        self.embedding = nn.Linear(1, d)
        self.mask = nn.Parameter(torch.randn(d))
        self.blocks = nn.ModuleList(TransformerBlock(d) for _ in range(N_BLOCKS))
        self.head = nn.Linear(d, 3 * N_COMPONENTS)

    def training_options(self, n_rows: int) -> TrainingOptions:
        """The paper gives no length of training, so this stops early on held-out rows."""
        return TrainingOptions(
            learning_rate=3e-4,
            weight_decay=1e-6,
            batch_size=self.size.batch_size,
            max_epochs=300,
            patience=10,
            schedule="constant",
            average_weights=False,
        )

    def mixture(self, values: Tensor, column: int) -> tuple[Tensor, Tensor, Tensor]:
        """(rows, columns) values -> the asked column's logits, means and deviations, each (rows, components)."""
        tokens = torch.addcmul(self.position_codes + self.embedding.bias, values[:, :, None], self.embedding.weight.T)
        tokens[:, column] = self.mask + self.position_codes[column]
        *earlier_blocks, last_block = self.blocks
        for block in earlier_blocks:
            tokens = block(tokens, tokens)
        # Nothing reads the other columns after this, so only the asked one goes on.
        logits, means, spreads = self.head(last_block(tokens[:, column : column + 1], tokens)[:, 0]).chunk(3, dim=1)
        return logits, means, F.softplus(spreads) + SMALLEST_DEVIATION

    def negative_log_likelihood(self, positions: Tensor, asked: list[int]) -> Tensor:
        values, losses = self.axes.values(positions), []
        for column in asked:
            logits, means, deviations = self.mixture(values, column)
            distances = (values[:, column, None] - means) / deviations
            log_densities = -(distances * distances + math.log(2 * math.pi)) / 2 - deviations.log()
            losses.append(-(logits.log_softmax(dim=1) + log_densities).logsumexp(dim=1).mean())
        return torch.stack(losses).mean()

    def start_chains(self, positions: Tensor, generator: torch.Generator) -> AttentionChains:
        return AttentionChains(self, self.axes.values(positions, generator))


class AttentionChains:
    def __init__(self, network: AttentionNetwork, values: Tensor) -> None:
        self.network, self.values = network, values

    def redraw(self, column: int, generator: torch.Generator, temperature: float = 1.0) -> None:
        self.values[:, column] = self._draw(self.values, column, generator, temperature)

    def redraw_rows(self, column: int, rows: Tensor, generator: torch.Generator, temperatures: Tensor) -> None:
        self.values[rows, column] = self._draw(self.values[rows], column, generator, temperatures)

    def _draw(self, values: Tensor, column: int, generator: torch.Generator, temperature: float | Tensor) -> Tensor:
        logits, means, deviations = self.network.mixture(values, column)
        components = draw_codes(logits.T.contiguous() / temperature, generator)[:, None]
        noise = torch.randn(len(values), generator=generator, device=means.device) * temperature**0.5
        drawn = means.gather(1, components)[:, 0] + deviations.gather(1, components)[:, 0] * noise
        return self.network.axes.clip(drawn, column)

    def positions(self, generator: torch.Generator) -> Tensor:
        return self.network.axes.positions(self.values)
