"""AutoInt (Song et al., 2019), as modified in Figure 3b of the paper.

::

    fields ─┬─ gate ─ token mixing ─ self-attention x n ─ MLP+ ─┬─ weighted average
            └─ MLP+ ────────────────────────────────────────────┘

The token mixing is not in the paper. It is there only where the fields outnumber ``max_tokens``.
"""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn import functional as F

from autogluon_fastdad.nets.embeddings import FieldSummary
from autogluon_fastdad.nets.layers import Dropout
from autogluon_fastdad.nets.options import AutoIntOptions
from autogluon_fastdad.nets.two_columns import TwoColumns


class InteractingLayer(nn.Module):
    """Self-attention between fields, plus a projected residual, then LeakyReLU and layer norm.

    The paper's Ghost Layer Norm is plain layer norm, which already treats each row alone. Dropout
    acts on the attended values, since dropping attention weights would rule out the fused kernel,
    whose memory is linear in the fields. (rows, fields, d_in) -> (rows, fields, heads * d_attention).
    """

    def __init__(self, d_in: int, options: AutoIntOptions) -> None:
        super().__init__()
        d_out = options.n_heads * options.d_attention
        self.n_heads, self.use_residual = options.n_heads, options.use_residual
        self.projections = nn.Linear(d_in, (3 + self.use_residual) * d_out, bias=False)
        self.dropout = Dropout(options.attention_dropout)
        self.activation = nn.LeakyReLU() if options.attention_activation == "leaky_relu" else nn.Identity()
        self.norm = nn.LayerNorm(d_out)

    def forward(self, fields: Tensor) -> Tensor:
        parts = self.projections(fields).chunk(3 + self.use_residual, dim=2)
        query, key, value = (part.unflatten(2, (self.n_heads, -1)).transpose(1, 2) for part in parts[:3])
        attended = self.dropout(F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))
        return self.norm(self.activation(attended + parts[3] if self.use_residual else attended))


class TokenMixing(nn.Module):
    """Fewer tokens, each a learnt sum of the fields. (rows, fields, d) -> (rows, tokens, d)."""

    def __init__(self, n_fields: int, n_tokens: int) -> None:
        super().__init__()
        self.linear = nn.Linear(n_fields, n_tokens, bias=False)

    def forward(self, fields: Tensor) -> Tensor:
        return self.linear(fields.transpose(1, 2)).transpose(1, 2)


class AutoInt(TwoColumns):
    def __init__(self, fields: FieldSummary, d_out: int, options: AutoIntOptions) -> None:
        d_heads = options.n_heads * options.d_attention
        widths = [options.d_embedding] + [d_heads] * (options.n_attention_layers - 1)
        n_tokens = options.n_tokens_for(fields.n_fields)
        mixing = [TokenMixing(fields.n_fields, n_tokens)] if n_tokens < fields.n_fields else []
        attention = nn.Sequential(*mixing, *(InteractingLayer(d_in, options) for d_in in widths), nn.Flatten())
        super().__init__(fields, d_out, options, interaction=attention, d_interaction=n_tokens * d_heads)
