"""MLP+, Figure 1b of the paper.

::

    fields ─┬─ gate ─ (linear, ghost norm, LeakyReLU, dropout) x n ─ linear ─┬─ weighted average
            └─ gate ─ linear ────────────────────────────────────────────────┘
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from torch import Tensor, nn

from autogluon_fastdad.nets.embeddings import FieldEmbedding, FieldSummary, Inputs
from autogluon_fastdad.nets.layers import Dropout, GhostBatchNorm, LeakyGate, WeightedAverage
from autogluon_fastdad.nets.members import MemberGates, MemberNorms, MemberOutputs
from autogluon_fastdad.nets.options import NetworkOptions


def gate_or_identity(d: int, options: NetworkOptions, n_members: int = 1) -> nn.Module:
    if not options.use_gates:
        return nn.Identity()
    is_open = options.gate_init == "open"
    return LeakyGate(d, is_open=is_open) if n_members == 1 else MemberGates(n_members, d, is_open=is_open)


class MLPPlusBlock(nn.Module):
    """The gated MLP and its gated skip layer. (rows, d_in) -> (rows, d_out).

    Several members share the skip layer. In training each has its own loss, so the output is (rows, members, d_out).
    In prediction it is their mean.
    """

    def __init__(self, d_in: int, d_out: int, options: NetworkOptions) -> None:
        super().__init__()
        widths, self.n_members = [d_in, *options.d_layers], options.n_members
        norm: Callable[..., nn.Module] = GhostBatchNorm
        output: Callable[..., nn.Module] = nn.Linear
        if self.n_members > 1:
            norm, output = partial(MemberNorms, self.n_members), partial(MemberOutputs, self.n_members)
        self.main_gate = gate_or_identity(d_in, options, self.n_members)
        self.main = nn.Sequential()
        for d_before, d_after in pairwise(widths):
            self.main.append(nn.Linear(d_before, d_after, bias=False))  # the norm has the bias
            self.main.append(norm(d_after, ghost_size=options.ghost_size))
            self.main.append(nn.LeakyReLU(inplace=True))
            self.main.append(Dropout(options.dropout))
        self.main.append(output(widths[-1], d_out))
        self.use_skip = options.use_skip
        if self.use_skip:
            self.skip_gate = gate_or_identity(d_in, options)
            self.skip = nn.Linear(d_in, d_out)
            self.average = WeightedAverage()

    def forward(self, x: Tensor) -> Tensor:
        main = self.main(self.main_gate(x))
        if self.n_members > 1 and not self.training:
            main = main.mean(dim=1)
        if not self.use_skip:
            return main
        skip = self.skip(self.skip_gate(x))
        return self.average(main, skip[:, None] if main.ndim == 3 else skip)


class MLPPlus(nn.Module):
    """It gives (rows, d_out)."""

    def __init__(self, fields: FieldSummary, d_out: int, options: NetworkOptions) -> None:
        super().__init__()
        self.embedding = FieldEmbedding(fields, options)
        self.block = MLPPlusBlock(self.embedding.d_out, d_out, options)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.block(self.embedding(inputs))
