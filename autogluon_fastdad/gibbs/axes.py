"""Each column as one standardised real number, which is what the attention network models."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from autogluon_fastdad.columns.codecs import MAX_BINS, Codec

NARROWEST_BIN_SHARE = 1e-4
FREQUENT_SHARE = 0.15


def code_widths(codec: Codec) -> np.ndarray:
    """A bin is as wide as its values are spread. A level, a single value and "missing" get an interval too."""
    spans, widths = codec.spans, np.ones(len(codec.counts))
    if spans.any():
        spans = spans / spans.max()
        single_value = max(spans.sum() / MAX_BINS, float(np.median(spans[spans > 0])))
        widths = np.where(spans > 0, np.maximum(spans, NARROWEST_BIN_SHARE * spans.sum()), single_value)
    # Among numbers, a frequent value is as wide as it is frequent: the mixture is very slow to learn a narrow spike.
    shares = codec.counts / codec.counts.sum()
    is_frequent = (shares > FREQUENT_SHARE) & (spans == 0)
    if codec.n_ordered and not is_frequent.all():
        widths[is_frequent] = shares[is_frequent] * widths[~is_frequent].sum() / shares[~is_frequent].sum()
    return widths


class Axes(nn.Module):
    """Lays each column's codes end to end on a line, at mean 0 and variance 1.

    For a continuous column that is its standardised value. For a categorical one it is the paper's
    dequantisation: the level's number plus uniform noise, undone by rounding. The same treatment keeps
    frequent values, such as zeros, exact.
    """

    edges: Tensor
    is_single_value: Tensor
    last_codes: Tensor

    def __init__(self, codecs: Sequence[Codec]) -> None:
        super().__init__()
        n_codes = [len(codec.counts) for codec in codecs]
        edges = np.full((max(n_codes) + 1, len(codecs)), np.inf, dtype=np.float32)
        is_single_value = np.zeros((max(n_codes), len(codecs)), dtype=bool)
        for column, codec in enumerate(codecs):
            widths, shares = code_widths(codec), codec.counts / codec.counts.sum()
            middles = np.cumsum(widths) - widths / 2
            mean = shares @ middles
            deviation = np.sqrt(shares @ ((middles - mean) ** 2 + widths**2 / 12))
            edges[: len(widths) + 1, column] = (np.append(0, np.cumsum(widths)) - mean) / deviation
            is_single_value[: len(widths), column] = codec.spans == 0
        self.register_buffer("edges", torch.from_numpy(edges), persistent=False)
        self.register_buffer("is_single_value", torch.from_numpy(is_single_value), persistent=False)
        self.register_buffer("last_codes", torch.tensor(n_codes) - 1, persistent=False)

    def values(self, positions: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """(rows, columns) positions -> values, with fresh noise for every single-valued cell."""
        codes = positions.long()
        noise = torch.rand(positions.shape, generator=generator, device=positions.device)
        fractions = torch.where(self.is_single_value.gather(0, codes), noise, positions - codes)
        return torch.lerp(self.edges.gather(0, codes), self.edges.gather(0, codes + 1), fractions)

    def clip(self, values: Tensor, column: int) -> Tensor:
        return values.clamp(self.edges[0, column], self.edges[:, column].gather(0, self.last_codes[column, None] + 1))

    def positions(self, values: Tensor) -> Tensor:
        codes = torch.searchsorted(self.edges.T.contiguous(), values.T.contiguous(), right=True).T - 1
        codes = torch.minimum(codes.clamp(min=0), self.last_codes)
        left, right = self.edges.gather(0, codes), self.edges.gather(0, codes + 1)
        return codes + ((values - left) / (right - left)).double().nan_to_num().clamp(0, 1 - 1e-9)
