"""Where a training step may multiply matrices in bfloat16."""

from __future__ import annotations

import torch


def product_dtype(precision: str, device: torch.device) -> torch.dtype:
    """``"mixed"`` is bfloat16 where the hardware has it. Elsewhere it would be emulated, and slower than float32."""
    return torch.bfloat16 if precision == "mixed" and _has_bfloat16(device) else torch.float32


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and has_instructions()
