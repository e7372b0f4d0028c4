"""The three networks as ONNX nodes, with norms, averages and whatever else is constant folded into weights."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from autogluon_fastdad.columns.scaling import LARGEST_SCALED, NumberScaler
from autogluon_fastdad.export.features import Features
from autogluon_fastdad.export.graph import Graph, doubles, floats, integers
from autogluon_fastdad.nets.autoint import InteractingLayer
from autogluon_fastdad.nets.embeddings import RAMP_GAIN, FieldEmbedding, NumberEmbedding
from autogluon_fastdad.nets.estimator import NetworkEstimator
from autogluon_fastdad.nets.layers import GhostBatchNorm, LeakyGate
from autogluon_fastdad.nets.mlp_plus import MLPPlusBlock
from autogluon_fastdad.nets.pnn import InnerProduct, ProductBlock
from autogluon_fastdad.nets.two_columns import TwoColumns

VALUE_RANGE = 16
"""A power of two above any scaled number."""


def array(tensor: Tensor) -> np.ndarray:
    return floats(tensor.detach().cpu().numpy())


@torch.no_grad()
def add_network(graph: Graph, features: Features, estimator: NetworkEstimator) -> str:
    network: Any = estimator.network
    flat = _embedding(graph, features, estimator.scaler, network.embedding)
    if not isinstance(network, TwoColumns):
        return _block(graph, flat, network.block, 1.0)

    n_fields = len(network.embedding.widths)
    gated = _gate(graph, flat, network.interaction_gate)
    fields = graph.reshape(gated, 0, n_fields, network.d_embedding)
    if isinstance(network.interaction, ProductBlock):
        interactions = _products(graph, gated, fields, network.interaction)
    else:
        for layer in network.interaction.children():
            fields = (
                _attention(graph, fields, layer) if isinstance(layer, InteractingLayer) else graph("Flatten", fields)
            )
        interactions = fields
    share = float(network.average.logit.sigmoid())
    first, second = (
        _block(graph, interactions, network.interaction_block, share),
        _block(graph, flat, network.block, 1 - share),
    )
    return graph("Add", first, second)


def _embedding(graph: Graph, features: Features, scaler: NumberScaler, embedding: FieldEmbedding) -> str:
    parts = []
    if features.numbers is not None:
        scaled = graph("Div", graph("Sub", features.numbers, doubles(scaler.center)), doubles(scaler.scale))
        scaled = graph.cast(scaled, np.float32)
        values = graph("Imputer", scaled, domain="ai.onnx.ml", imputed_value_floats=[0.0], replaced_value_float=np.nan)
        limit = np.sinh(LARGEST_SCALED) if scaler.robust else LARGEST_SCALED
        values = graph("Clip", values, floats(-limit), floats(limit))
        values = graph("Asinh", values) if scaler.robust else values
        parts.append(values if embedding.numbers is None else _numbers(graph, values, scaled, embedding.numbers))
    if features.codes is not None and embedding.levels is not None:
        slots = graph("Add", features.codes, integers(embedding.levels.offsets.cpu()))
        parts.append(graph("Flatten", graph("Gather", array(embedding.levels.table), slots)))
    return graph.beside(parts)


def _numbers(graph: Graph, values: str, with_gaps: str, embedding: NumberEmbedding) -> str:
    """One batched product of each column's weights with its ramps and missing flag.

    Rows run along the last axis, where ONNX Runtime broadcasts fastest.
    """
    n_numbers, d = embedding.value_weight.shape
    inputs, weights = graph.reshape(graph("Transpose", values), n_numbers, 1, -1), embedding.value_weight[:, None]
    if embedding.ramp_weight is not None:
        # The value is one more ramp, over its whole range, and the bias is a ramp that is always 1.
        ramp_weight = RAMP_GAIN * embedding.ramp_weight
        bias = -ramp_weight.sum(dim=1, keepdim=True) / 2 - VALUE_RANGE * weights
        weights = torch.cat([ramp_weight, 2 * VALUE_RANGE * weights, bias], dim=1)
        starts, slopes = (
            np.hstack([array(own[:, 0]), np.tile(floats(added), (n_numbers, 1))])[:, :, None]
            for own, added in (
                (embedding.ramp_start, [-VALUE_RANGE, -2 * VALUE_RANGE]),
                (embedding.ramp_slope, [0.5 / VALUE_RANGE, 1]),
            )
        )
        inputs = graph("Clip", graph("Mul", graph("Sub", inputs, starts), slopes), floats(0), floats(1))
    if embedding.missing_weight is not None:
        flags = graph.reshape(graph("Transpose", graph.cast(graph("IsNaN", with_gaps), np.float32)), n_numbers, 1, -1)
        inputs, weights = graph.beside([inputs, flags]), torch.cat([weights, embedding.missing_weight[:, None]], dim=1)
    return graph("Transpose", graph.reshape(graph("MatMul", array(weights.mT), inputs), n_numbers * d, -1))


def _gate(graph: Graph, x: str, gate: nn.Module) -> str:
    if not isinstance(gate, LeakyGate):
        return x
    return graph("LeakyRelu", graph("Add", graph("Mul", x, array(gate.weight)), array(gate.bias)))


def _linear(graph: Graph, x: str, layer: Any, factor: float = 1.0) -> str:
    return graph("Gemm", x, array(factor * layer.weight.T), array(factor * layer.bias))


def _block(graph: Graph, x: str, block: MLPPlusBlock, factor: float) -> str:
    """``factor`` times the block's output."""
    layers: list[Any] = list(block.main)
    hidden = _gate(graph, x, block.main_gate)
    for linear, norm in pairwise(layers):
        if isinstance(norm, GhostBatchNorm):
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            folded = graph("Gemm", hidden, array(linear.weight.T * gain), array(norm.bias - norm.running_mean * gain))
            hidden = graph("LeakyRelu", folded)
    if not block.use_skip:
        return _linear(graph, hidden, layers[-1], factor)
    share = float(block.average.logit.sigmoid())
    skip = _linear(graph, _gate(graph, x, block.skip_gate), block.skip, factor * (1 - share))
    return graph("Add", _linear(graph, hidden, layers[-1], factor * share), skip)


def _products(graph: Graph, flat: str, fields: str, block: ProductBlock) -> str:
    parts = [_linear(graph, flat, block.linear)]
    product: Any
    for product in block.products:
        if isinstance(product, InnerProduct):
            sums = graph("MatMul", graph("Transpose", fields, perm=[0, 2, 1]), array(product.weight.T))
            parts.append(graph("ReduceSum", graph("Mul", sums, sums), integers([1]), keepdims=0))
        else:
            total = graph("ReduceSum", fields, integers([1]))
            outer = graph("Flatten", graph("Mul", graph("Transpose", total, perm=[0, 2, 1]), total))
            parts.append(graph("MatMul", outer, array(product.weight.flatten(1).T * product.scale)))
    return graph.beside(parts)


def _attention(graph: Graph, fields: str, layer: InteractingLayer) -> str:
    query, key, value, *residual = layer.projections.weight.T.chunk(3 + layer.use_residual, dim=1)
    d_head = query.shape[1] // layer.n_heads

    def heads(weight: Tensor, order: list[int]) -> str:
        projected = graph.reshape(graph("MatMul", fields, array(weight)), 0, 0, layer.n_heads, d_head)
        return graph("Transpose", projected, perm=order)

    scores = graph("Softmax", graph("MatMul", heads(query / d_head**0.5, [0, 2, 1, 3]), heads(key, [0, 2, 3, 1])))
    attended = graph("Transpose", graph("MatMul", scores, heads(value, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    output = graph.reshape(attended, 0, 0, query.shape[1])
    if residual:
        output = graph("Add", output, graph("MatMul", fields, array(residual[0])))
    if isinstance(layer.activation, nn.LeakyReLU):
        output = graph("LeakyRelu", output)
    return graph("LayerNormalization", output, array(layer.norm.weight), array(layer.norm.bias), epsilon=layer.norm.eps)
