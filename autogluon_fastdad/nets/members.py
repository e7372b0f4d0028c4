"""The layers that each member of a network has for itself, after TabM (Gorishniy et al., 2025).

The members share the hidden matrices. Their different random gates make them learn different functions.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from autogluon_fastdad.nets.layers import GhostBatchNorm, LeakyGate


class MemberGates(LeakyGate):
    """(rows, d) -> (rows, members, d)."""

    def __init__(self, n_members: int, d: int, *, is_open: bool) -> None:
        super().__init__(n_members * d, is_open=is_open)
        self.shape = (n_members, d)
        if is_open:  # or all members would start alike
            self.weight = nn.Parameter(torch.randn(n_members * d).sign())

    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu_(torch.addcmul(self.bias.view(self.shape), x[:, None], self.weight.view(self.shape)))


class MemberNorms(GhostBatchNorm):
    """(rows, members, d) -> (rows, members, d). Where there are no gates, the first layer's input is (rows, d)."""

    def __init__(self, n_members: int, d: int, *, ghost_size: int) -> None:
        super().__init__(n_members * d, ghost_size=ghost_size)
        self.shape = (n_members, d)

    def forward(self, x: Tensor) -> Tensor:
        side_by_side = x.flatten(1) if x.ndim == 3 else x.repeat(1, self.shape[0])
        return super().forward(side_by_side).unflatten(1, self.shape)


class MemberOutputs(nn.Module):
    """A linear layer for each member. (rows, members, d_in) -> (rows, members, d_out)."""

    def __init__(self, n_members: int, d_in: int, d_out: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(n_members, d_in, d_out).uniform_(-1, 1) / d_in**0.5)
        self.bias = nn.Parameter(torch.zeros(n_members * d_out))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias.view(len(self.weight), 1, -1), x.transpose(0, 1), self.weight).transpose(0, 1)
