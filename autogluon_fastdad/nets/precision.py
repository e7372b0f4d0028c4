"""bfloat16: where a training step may multiply matrices in it, and weights that an export can store in it."""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import nn

from autogluon_fastdad.nets.layers import GhostBatchNorm


def product_dtype(precision: str, device: torch.device) -> torch.dtype:
    """``"mixed"`` is bfloat16 where the hardware has it. Elsewhere it would be emulated, and slower than float32."""
    return torch.bfloat16 if precision == "mixed" and _has_bfloat16(device) else torch.float32


@torch.no_grad()
def round_hidden_layers(network: nn.Module) -> None:
    """Round each matrix so that a bfloat16 holds it once its norm is folded in, which halves an export's weights.

    Training has already multiplied by weights as coarse. Members share a matrix and not a norm, so theirs stay.
    """
    for linear, norm in pairwise(network.modules()):
        if isinstance(linear, nn.Linear) and type(norm) is GhostBatchNorm:
            gain = norm.gain[:, None]
            linear.weight.copy_(torch.where(gain == 0, 0, (linear.weight * gain).bfloat16().float() / gain))


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and has_instructions()
