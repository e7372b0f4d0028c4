"""The building blocks of Fiedler (2021), "Simple Modifications to Improve Tabular Neural Networks"."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class LeakyGate(nn.Module):
    """``LeakyReLU(weight * x + bias)``, element by element. (rows, d) -> (rows, d).

    A random gate starts by blocking half of its values. An open one starts by passing all above -1.
    """

    def __init__(self, d: int, *, is_open: bool = False) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(d) if is_open else torch.randn(d))
        self.bias = nn.Parameter(torch.full((d,), float(is_open)))

    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu_(torch.addcmul(self.bias, x, self.weight))


class GhostBatchNorm(nn.Module):
    """Batch norm whose statistics come from small ghost batches. (rows, d) -> (rows, d).

    Of ``k`` ghost batches, the ``j``-th holds rows ``j, j + k, j + 2k, ...``. Seen that way the input
    is, without a copy, one (ghost size, k * d) batch, and one ``batch_norm`` call does it all.
    Rows left over form a last, larger ghost batch with the ``ghost_size`` rows before them, so none
    has a single row. The running statistics move once a step, towards the ghost batches' mean.
    """

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, d: int, *, ghost_size: int, momentum: float = 0.1, eps: float = 1e-5) -> None:
        super().__init__()
        self.ghost_size = ghost_size
        self.momentum = momentum
        self.eps = eps
        self.weight = nn.Parameter(torch.ones(d))
        self.bias = nn.Parameter(torch.zeros(d))
        self.register_buffer("running_mean", torch.zeros(d))
        self.register_buffer("running_var", torch.ones(d))

    @property
    def gain(self) -> Tensor:
        """What each unit is multiplied by, once training is over."""
        return self.weight / (self.running_var + self.eps).sqrt()

    def forward(self, x: Tensor) -> Tensor:
        n_ghosts, n_left_over = divmod(len(x), self.ghost_size)
        if not self.training or n_ghosts < 2:
            use_batch = self.training and len(x) > 1
            return F.batch_norm(
                x, self.running_mean, self.running_var, self.weight, self.bias, use_batch, self.momentum, self.eps
            )
        if n_left_over == 0:
            output, statistics = self._normalize(x, n_ghosts)
        else:
            n_even = (n_ghosts - 1) * self.ghost_size
            even, even_statistics = self._normalize(x[:n_even], n_ghosts - 1)
            last, last_statistics = self._normalize(x[n_even:], 1)
            output, statistics = torch.cat([even, last]), torch.cat([even_statistics, last_statistics], dim=1)
        mean, variance = statistics.mean(dim=1)
        self.running_mean.lerp_(mean, self.momentum)
        self.running_var.lerp_(variance, self.momentum)
        return output

    def _normalize(self, x: Tensor, n_ghosts: int) -> tuple[Tensor, Tensor]:
        """Return the normalised rows, and the ghost batches' means and variances as (2, n_ghosts, d)."""
        d = x.shape[1]
        mean, variance = self.weight.new_zeros(n_ghosts * d), self.weight.new_zeros(n_ghosts * d)
        weight, bias = self.weight.expand(n_ghosts, d).flatten(), self.bias.expand(n_ghosts, d).flatten()
        # With a momentum of 1, batch_norm leaves this batch's own statistics in the two buffers.
        output = F.batch_norm(x.reshape(-1, n_ghosts * d), mean, variance, weight, bias, True, 1.0, self.eps)
        return output.view(-1, d), torch.stack([mean, variance]).view(2, n_ghosts, d)


class Dropout(nn.Module):
    """Dropout that spends one random byte a unit, since ``nn.Dropout`` is slow to draw on a CPU.

    The rate is therefore rounded to a multiple of 1/256.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.n_dropped_bytes = min(round(rate * 256), 255)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.n_dropped_bytes == 0:
            return x
        words = torch.empty(-(-x.numel() // 8), dtype=torch.int64, device=x.device).random_(-(2**63), None)
        draws = words.view(torch.uint8)[: x.numel()].view(x.shape).to(x.dtype)
        kept = draws.sub_(self.n_dropped_bytes - 1).clamp_(0, 1)
        return x * kept.mul_(256 / (256 - self.n_dropped_bytes))


class WeightedAverage(nn.Module):
    """``w * first + (1 - w) * second``, where ``w`` is the sigmoid of one learnt number."""

    def __init__(self) -> None:
        super().__init__()
        self.logit = nn.Parameter(torch.zeros(()))

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return torch.lerp(second, first, torch.sigmoid(self.logit))
