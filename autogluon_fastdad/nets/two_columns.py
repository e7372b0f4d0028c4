"""The frame that PNN and AutoInt share."""

from __future__ import annotations

from torch import Tensor, nn

from autogluon_fastdad.nets.embeddings import FieldEmbedding, FieldSummary, Inputs
from autogluon_fastdad.nets.layers import WeightedAverage
from autogluon_fastdad.nets.mlp_plus import MLPPlusBlock, gate_or_identity
from autogluon_fastdad.nets.options import NetworkOptions


class TwoColumns(nn.Module):
    """One MLP+ block on gated interactions of the fields, and one on the fields themselves.

    Numbers that are not embedded cannot interact as vectors, so the options refuse that.
    """

    def __init__(
        self, fields: FieldSummary, d_out: int, options: NetworkOptions, *, interaction: nn.Module, d_interaction: int
    ) -> None:
        super().__init__()
        self.d_embedding = options.d_embedding
        self.embedding = FieldEmbedding(fields, options)
        self.interaction_gate = gate_or_identity(self.embedding.d_out, options)
        self.interaction = interaction
        self.interaction_block = MLPPlusBlock(d_interaction, d_out, options)
        self.block = MLPPlusBlock(self.embedding.d_out, d_out, options)
        self.average = WeightedAverage()

    def forward(self, inputs: Inputs) -> Tensor:
        flat = self.embedding(inputs)
        interactions = self.interaction(self.interaction_gate(flat).unflatten(1, (-1, self.d_embedding)))
        return self.average(self.interaction_block(interactions), self.block(flat))
