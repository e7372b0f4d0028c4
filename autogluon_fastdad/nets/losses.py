"""Each objective's loss in torch. Targets may be hard or soft."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from autogluon_fastdad.columns.targets import LabelledRows, Objective


def batch_loss_for(
    forward: Callable[[Tensor], Tensor], objective: Objective, rows: LabelledRows, device: str
) -> Callable[[Tensor], Tensor]:
    """The weighted mean loss of a batch, given ``forward`` from row positions to raw outputs."""
    targets = torch.from_numpy(objective.targets(rows.labels)).to(device)
    levels = torch.tensor(objective.quantile_levels, device=device)
    weights = None
    if rows.weights is not None:
        weights = torch.tensor(rows.weights / rows.weights.mean(), dtype=torch.float32, device=device)

    def batch_loss(batch: Tensor) -> Tensor:
        raw, wanted = forward(batch), targets.index_select(0, batch)
        if objective.loss == "binary":
            losses = F.binary_cross_entropy_with_logits(raw, wanted, reduction="none")
        elif objective.loss == "multiclass":
            losses = F.cross_entropy(raw, wanted, reduction="none")[:, None]
        elif objective.loss == "squared":
            losses = F.mse_loss(raw, wanted, reduction="none")
        else:
            losses = (wanted - raw) * (levels - (wanted < raw).to(raw.dtype))
        return losses.mean() if weights is None else (losses * weights[batch, None]).mean()

    return batch_loss
