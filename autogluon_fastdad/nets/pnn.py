"""PNN (Qu et al., 2016), as modified in Figure 2c of the paper.

::

    fields ─┬─ gate ─ product block ─ MLP+ ─┬─ weighted average
            └─ MLP+ ────────────────────────┘
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from autogluon_fastdad.nets.embeddings import FieldSummary
from autogluon_fastdad.nets.options import PNNOptions
from autogluon_fastdad.nets.two_columns import TwoColumns


class InnerProduct(nn.Module):
    """Output ``k`` is ``|sum_i weight[k, i] * field_i|^2``. (rows, fields, d) -> (rows, d_out)."""

    def __init__(self, n_fields: int, d_out: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(d_out, n_fields) / n_fields**0.5)

    def forward(self, fields: Tensor) -> Tensor:
        sums = fields.transpose(1, 2).contiguous() @ self.weight.T
        return (sums * sums).sum(dim=1)


class OuterProduct(nn.Module):
    """Output ``k`` is ``s . weight[k] . s``, for ``s`` the sum of the fields. (rows, fields, d) -> (rows, d_out)."""

    def __init__(self, n_fields: int, d: int, d_out: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(d_out, d, d) / d)
        self.scale = 1 / n_fields  # keeps the output's size from growing with the table's width

    def forward(self, fields: Tensor) -> Tensor:
        total = fields.sum(dim=1)
        return (total[:, :, None] * total[:, None, :]).flatten(1) @ (self.weight.flatten(1).T * self.scale)


class ProductBlock(nn.Module):
    """A linear map of the fields, beside their products. (rows, fields, d) -> (rows, ``d_out``)."""

    def __init__(self, n_fields: int, options: PNNOptions) -> None:
        super().__init__()
        d, d_product = options.d_embedding, options.d_product
        self.linear = nn.Linear(n_fields * d, d_product)
        self.products = nn.ModuleList()
        if options.product in ("inner", "both"):
            self.products.append(InnerProduct(n_fields, d_product))
        if options.product in ("outer", "both"):
            self.products.append(OuterProduct(n_fields, d, d_product))
        self.d_out = d_product * (1 + len(self.products))

    def forward(self, fields: Tensor) -> Tensor:
        return torch.cat([self.linear(fields.flatten(1)), *(product(fields) for product in self.products)], dim=1)


class PNN(TwoColumns):
    def __init__(self, fields: FieldSummary, d_out: int, options: PNNOptions) -> None:
        block = ProductBlock(fields.n_fields, options)
        super().__init__(fields, d_out, options, interaction=block, d_interaction=block.d_out)
