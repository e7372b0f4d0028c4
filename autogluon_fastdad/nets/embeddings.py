"""One vector for each column of a row. The papers call a column a field.

A batch's vectors are stored unit by unit, with the rows side by side. A vector is only a few units wide, so torch's
loops are several times as fast along the rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from autogluon_fastdad.columns.features import UNKNOWN
from autogluon_fastdad.nets.options import NetworkOptions

UNKNOWN_SHARE = 0.02
"""How often training shows a level column as unknown, so that unseen levels meet a trained vector."""

MAX_UNKNOWNS_PER_ROW = 0.1
LEVEL_INIT_DEVIATION = 0.1
RAMP_GAIN = 0.3
"""Slows the ramps' learning, so that a column's smooth trend is learnt before its wiggles."""
CELLS_IN_THE_CACHE = 100_000
FEWEST_COMPARED_ROWS = 1024


class Inputs(NamedTuple):
    """Rows as a network reads them. Each part is (rows, columns)."""

    numbers: Tensor
    pieces: Tensor
    """For each number, how many of its column's bin edges it has reached."""
    codes: Tensor


@dataclass(frozen=True)
class FieldSummary:
    """What the embeddings need to know of the training rows."""

    bin_edges: np.ndarray
    """(numbers, bins + 1), rising. A column with fewer bins repeats its last edge."""
    has_missing_numbers: bool
    n_codes: list[int]
    unknown_shares: np.ndarray

    @property
    def n_fields(self) -> int:
        return len(self.bin_edges) + len(self.n_codes)

    @classmethod
    def fit(cls, numbers: np.ndarray, codes: np.ndarray, *, n_codes: list[int], n_bins: int) -> FieldSummary:
        edges = [fit_bin_edges(column, n_bins) for column in numbers.T]
        n_edges = max([2, *map(len, edges)])
        padded = np.array([np.pad(row, (0, n_edges - len(row)), mode="edge") for row in edges], dtype=np.float32)
        has_missing = bool(np.isnan(numbers).any())
        return cls(padded.reshape(-1, n_edges), has_missing, n_codes, (codes == UNKNOWN).mean(axis=0))

    def inputs(self, numbers: np.ndarray, codes: np.ndarray) -> Inputs:
        """A missing number lies in the piece of 0. Comparing with every edge is faster than a binary search."""
        pieces = np.zeros(numbers.shape, np.min_scalar_type(-self.bin_edges.shape[1] - 1))
        n_rows = max(CELLS_IN_THE_CACHE // max(numbers.shape[1], 1), FEWEST_COMPARED_ROWS)
        for start in range(0, len(numbers), n_rows):
            values = np.nan_to_num(np.ascontiguousarray(numbers[start : start + n_rows].T))
            counts = np.zeros(values.shape, pieces.dtype)
            for edges in self.bin_edges.T:
                counts += (values >= edges[:, None]).view(np.int8)
            pieces[start : start + n_rows] = counts.T
        return Inputs(*map(torch.from_numpy, (numbers, pieces, codes)))


def fit_bin_edges(column: np.ndarray, n_bins: int) -> np.ndarray:
    """Quantile edges. A value counts for at most one bin's rows, so that a spike leaves the rest their bins."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) <= n_bins + 1:
        return values if len(values) else np.zeros(1, dtype=column.dtype)
    cumulative = np.cumsum(np.minimum(counts, np.ceil(counts.sum() / n_bins)))
    return np.unique(values[np.searchsorted(cumulative, np.linspace(0, cumulative[-1], n_bins + 1))])


class NumberEmbedding(nn.Module):
    """A linear map, for each column, of its value and optionally its bin ramps and missing flag.

    With the value alone this is the paper's ``x * V``. The ramps make it piecewise linear
    (Gorishniy et al., 2022). A missing value stands at the column's centre, plus a learnt vector.
    (numbers, rows) -> (numbers, d, rows).

    A ramp rises from -0.5 to 0.5 across its bin. Their sum is one straight line on each piece of the axis, so
    the forward pass looks that line up, and a row costs the same however many bins there are.
    """

    ramp_start: Tensor
    ramp_slope: Tensor
    piece_start: Tensor

    def __init__(self, fields: FieldSummary, *, d: int, piecewise: bool) -> None:
        super().__init__()
        edges = torch.from_numpy(fields.bin_edges)
        widths = edges.diff(dim=1)
        n_numbers, n_bins = widths.shape
        self.register_buffer("ramp_start", edges[:, None, :-1].clone(), persistent=False)
        self.register_buffer("ramp_slope", torch.where(widths > 1e-30, 1 / widths, 0)[:, None], persistent=False)
        # A column's pieces are its bins, and the two tails beyond them.
        self.register_buffer("piece_start", torch.cat([edges[:, :1], edges], dim=1), persistent=False)
        self.value_weight = nn.Parameter(torch.randn(n_numbers, d) / d**0.5)
        self.ramp_weight = nn.Parameter(torch.zeros(n_numbers, n_bins, d)) if piecewise else None
        self.missing_weight = nn.Parameter(torch.zeros(n_numbers, d)) if fields.has_missing_numbers else None

    def forward(self, numbers: Tensor, pieces: Tensor) -> Tensor:
        values = torch.nan_to_num(numbers)
        if self.ramp_weight is None:
            vectors = values[:, None] * self.value_weight[:, :, None]
        else:
            vectors = self._piecewise(values, pieces, (self.ramp_weight * RAMP_GAIN).transpose(1, 2))
        if self.missing_weight is not None:
            vectors = torch.addcmul(vectors, numbers.isnan().float()[:, None], self.missing_weight[:, :, None])
        return vectors

    def _piecewise(self, values: Tensor, pieces: Tensor, rises: Tensor) -> Tensor:
        """``rises`` is (numbers, d, bins)."""
        value_weight = self.value_weight[:, :, None]
        risen = F.pad((rises * (self.ramp_slope > 0)).cumsum(dim=2), (2, 0)) - rises.sum(dim=2, keepdim=True) / 2
        heights = torch.addcmul(risen, self.piece_start[:, None], value_weight)
        slopes = F.pad(rises * self.ramp_slope, (1, 1)) + value_weight
        along = values - self.piece_start.gather(1, pieces)
        of_each_unit = pieces[:, None].expand(-1, rises.shape[1], -1)
        return torch.addcmul(heights.gather(2, of_each_unit), slopes.gather(2, of_each_unit), along[:, None])


class LevelEmbedding(nn.Module):
    """A table of vectors for each level column. (columns, rows) -> (columns, d, rows)."""

    offsets: Tensor
    hide_rates: Tensor

    def __init__(self, fields: FieldSummary, *, d: int) -> None:
        super().__init__()
        n_codes = torch.tensor(fields.n_codes, dtype=torch.int64)
        wanted_share = min(UNKNOWN_SHARE, MAX_UNKNOWNS_PER_ROW / max(len(n_codes), 1))
        hide_rates = (wanted_share - torch.from_numpy(fields.unknown_shares).float()).clamp(min=0)
        self.register_buffer("offsets", n_codes.cumsum(0) - n_codes, persistent=False)
        self.register_buffer("hide_rates", hide_rates, persistent=False)
        self.table = nn.Parameter(torch.randn(int(n_codes.sum()), d) * LEVEL_INIT_DEVIATION)
        self._scales: Tensor | None = None

    @contextmanager
    def shrinking(self, codes: np.ndarray, shrinkage: float) -> Iterator[None]:
        """Train with each vector scaled by ``rows / (rows + shrinkage)``, and then fold that into the table.

        Adam's steps do not shrink with the evidence, so a rare level would memorise its few rows early on.
        """
        starts = self.offsets.tolist()
        n_codes = np.diff([*starts, len(self.table)])
        counts = np.concatenate([np.bincount(column, minlength=n) for column, n in zip(codes.T, n_codes, strict=True)])
        scales = counts / (counts + shrinkage)
        scales[starts] = 1  # every column's unknown vector is learnt from hidden levels too
        self._scales = self.table.new_tensor(scales)[:, None]
        yield
        self.table.detach().mul_(self._scales)
        self._scales = None

    def forward(self, codes: Tensor) -> Tensor:
        if self.training:
            codes = codes.masked_fill(torch.rand(codes.shape, device=codes.device) < self.hide_rates[:, None], UNKNOWN)
        positions = (codes + self.offsets[:, None]).flatten()
        vectors = self.table.T.gather(1, positions.expand(self.table.shape[1], -1))
        if self._scales is not None:
            vectors = vectors * self._scales.flatten().gather(0, positions)
        return vectors.view(-1, *codes.shape).transpose(0, 1)


class FieldEmbedding(nn.Module):
    """A row's fields side by side, numbers first. Returns (rows, ``d_out``).

    Each field is ``d_embedding`` wide, but for numbers under ``numeric_embedding="none"``, which stay
    single values.
    """

    def __init__(self, fields: FieldSummary, options: NetworkOptions) -> None:
        super().__init__()
        d, n_numbers = options.d_embedding, len(fields.bin_edges)
        embeds_numbers = options.numeric_embedding != "none"
        piecewise = options.numeric_embedding == "piecewise"
        self.numbers = NumberEmbedding(fields, d=d, piecewise=piecewise) if embeds_numbers and n_numbers else None
        self.levels = LevelEmbedding(fields, d=d) if fields.n_codes else None
        self.widths = [d if embeds_numbers else 1] * n_numbers + [d] * len(fields.n_codes)
        self.d_out = sum(self.widths)

    def forward(self, inputs: Inputs) -> Tensor:
        numbers = inputs.numbers.T.contiguous()
        if self.numbers is None:
            units = torch.nan_to_num(numbers)
        else:
            units = self.numbers(numbers, inputs.pieces.T.contiguous().long()).flatten(0, 1)
        if self.levels is not None:
            units = torch.cat([units, self.levels(inputs.codes.T.contiguous()).flatten(0, 1)])
        return units.T
