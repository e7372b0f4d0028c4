"""Each objective's loss in torch. Targets may be hard or soft."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from autogluon_fastdad.columns.targets import LARGEST_LOG_RATIO, Objective

BatchLoss = Callable[[Tensor, Tensor, Tensor | None], Tensor]
"""It gives a batch's mean loss, from its raw outputs, its targets and any weights."""


def loss_for(objective: Objective, device: str) -> BatchLoss:
    levels = torch.tensor(objective.quantile_levels, device=device)

    def loss(raw: Tensor, wanted: Tensor, weights: Tensor | None) -> Tensor:
        if raw.ndim == 3:  # each member has a loss of its own
            n_members, raw = raw.shape[1], raw.flatten(0, 1)
            wanted = wanted.repeat_interleave(n_members, dim=0)
            weights = None if weights is None else weights.repeat_interleave(n_members)
        if objective.loss == "binary":
            losses = F.binary_cross_entropy_with_logits(raw, wanted, reduction="none")
        elif objective.loss == "multiclass":
            losses = F.cross_entropy(raw, wanted, reduction="none")[:, None]
        elif objective.loss == "squared":
            losses = F.mse_loss(raw, wanted, reduction="none")
        elif objective.loss == "poisson":
            losses = raw.clamp(max=LARGEST_LOG_RATIO).exp() - wanted * raw
        else:
            losses = (wanted - raw) * (levels - (wanted < raw).to(raw.dtype))
        return losses.mean() if weights is None else (losses * weights[:, None]).mean()

    return loss
