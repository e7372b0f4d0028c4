"""MLP+, Figure 1b of the paper.

::

    fields ─┬─ gate ─ (linear, ghost norm, LeakyReLU, dropout) x n ─ linear ─┬─ weighted average
            └─ gate ─ linear ────────────────────────────────────────────────┘
"""

from __future__ import annotations

from itertools import pairwise

from torch import Tensor, nn

from autogluon_fastdad.nets.embeddings import FieldEmbedding, FieldSummary
from autogluon_fastdad.nets.layers import Dropout, GhostBatchNorm, LeakyGate, WeightedAverage
from autogluon_fastdad.nets.options import NetworkOptions


def gate_or_identity(d: int, options: NetworkOptions) -> nn.Module:
    return LeakyGate(d, is_open=options.gate_init == "open") if options.use_gates else nn.Identity()


class MLPPlusBlock(nn.Module):
    """The gated MLP and its gated skip layer. (rows, d_in) -> (rows, d_out)."""

    def __init__(self, d_in: int, d_out: int, options: NetworkOptions) -> None:
        super().__init__()
        widths = [d_in, *options.d_layers]
        self.main_gate = gate_or_identity(d_in, options)
        self.main = nn.Sequential()
        for d_before, d_after in pairwise(widths):
            self.main.append(nn.Linear(d_before, d_after, bias=False))  # the norm has the bias
            self.main.append(GhostBatchNorm(d_after, ghost_size=options.ghost_size))
            self.main.append(nn.LeakyReLU(inplace=True))
            self.main.append(Dropout(options.dropout))
        self.main.append(nn.Linear(widths[-1], d_out))
        self.use_skip = options.use_skip
        if self.use_skip:
            self.skip_gate = gate_or_identity(d_in, options)
            self.skip = nn.Linear(d_in, d_out)
            self.average = WeightedAverage()

    def forward(self, x: Tensor) -> Tensor:
        main = self.main(self.main_gate(x))
        return self.average(main, self.skip(self.skip_gate(x))) if self.use_skip else main


class MLPPlus(nn.Module):
    """(rows, numbers) and (rows, level columns) -> (rows, d_out)."""

    def __init__(self, fields: FieldSummary, d_out: int, options: NetworkOptions) -> None:
        super().__init__()
        self.embedding = FieldEmbedding(fields, options)
        self.block = MLPPlusBlock(self.embedding.d_out, d_out, options)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        return self.block(self.embedding(numbers, codes))
