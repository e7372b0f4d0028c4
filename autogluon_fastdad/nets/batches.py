"""Which rows each training step learns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import pandas as pd
import torch
from torch import Tensor

from autogluon_fastdad.columns.targets import LabelledRows, Objective
from autogluon_fastdad.nets.losses import BatchLoss
from autogluon_fastdad.nets.mix import RowMix


class TrainingRows:
    """Encoded rows on the training device: the real ones, and then one window of the others.

    ``encode`` turns a frame into the tensors that ``forward`` takes, each with one entry for each row.
    """

    def __init__(
        self,
        rows: LabelledRows,
        objective: Objective,
        *,
        encode: Callable[[pd.DataFrame], Iterable[Tensor]],
        forward: Callable[..., Tensor],
        loss: BatchLoss,
        device: str,
        mix: RowMix,
    ) -> None:
        self._objective, self._encode, self._forward, self._device, self._mix = objective, encode, forward, device, mix
        self._loss = loss
        self._mean_weight = None if rows.weights is None else rows.weights.mean()
        self._tensors = self._encoded(rows)
        self.n_rows = len(rows) + mix.n_later_rows

    def batch_loss(self, positions: Tensor) -> Tensor:
        batch = [tensor.index_select(0, positions) for tensor in self._tensors]
        weights = None if self._mean_weight is None else batch.pop()
        targets = batch.pop()
        return self._loss(self._forward(*batch).float(), targets, weights)

    def batches(self, batch_size: int, n_steps: int) -> Iterator[Tensor]:
        """Positions for ``batch_loss``, without end. A window gets its share of the steps, and at least one pass."""
        mix, windows = self._mix, iter(self._mix.later_rows)
        n_fixed = 0 if mix.real_share is None else mix.n_real
        n_real_in_batch = min(max(round(batch_size * (mix.real_share or 0)), 1), n_fixed, batch_size - 1)
        real = shuffled_batches(0, n_fixed, n_real_in_batch, self._device)

        def from_this_window() -> Iterator[Tensor]:
            others = shuffled_batches(n_fixed, len(self._tensors[0]), batch_size - n_real_in_batch, self._device)
            return map(torch.cat, zip(real, others, strict=False)) if n_real_in_batch else others

        while mix.n_later_rows:
            n_in_window = len(self._tensors[0]) - mix.n_real
            one_pass = n_in_window // (batch_size - n_real_in_batch)
            yield from islice(from_this_window(), max(n_steps * n_in_window // (self.n_rows - mix.n_real), one_pass))
            if not self._load_next(windows):
                break
        yield from from_this_window()

    def _load_next(self, windows: Iterator[LabelledRows]) -> bool:
        window = next(filter(len, windows), None)
        if window is None:
            return False
        real = [tensor[: self._mix.n_real].clone() for tensor in self._tensors]
        self._tensors = []  # freed before the next window is encoded
        self._tensors = [torch.cat(parts) for parts in zip(real, self._encoded(window), strict=True)]
        return True

    def _encoded(self, rows: LabelledRows) -> list[Tensor]:
        tensors = [*self._encode(rows.features), torch.from_numpy(self._objective.targets(rows.labels))]
        if self._mean_weight is not None:
            weights = [1.0] * len(rows) if rows.weights is None else rows.weights / self._mean_weight
            tensors.append(torch.tensor(weights, dtype=torch.float32))
        return [tensor.to(self._device) for tensor in tensors]


def shuffled_batches(start: int, stop: int, batch_size: int, device: str | torch.device) -> Iterator[Tensor]:
    """Epoch after epoch of the positions in a range. Shuffling varies the few rows that an epoch leaves out."""
    batch_size = min(batch_size, stop - start)
    n_batches = (stop - start) // batch_size
    while True:
        order = torch.randperm(stop - start, device=device).add_(start)
        yield from order[: n_batches * batch_size].view(n_batches, batch_size)
