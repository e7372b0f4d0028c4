"""Networks as ONNX nodes."""

from __future__ import annotations

from functools import partial, reduce

import numpy as np

from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.onnx.features import Features
from autogluon_fastdad.export.onnx.graph import Graph, doubles, floats, integers

VALUE_RANGE = 16
"""A power of two above any scaled number."""


def add_network(graph: Graph, features: Features, network: form.Network) -> str:
    parts = []
    if features.numbers is not None and network.numbers is not None:
        parts.append(_numbers(graph, features.numbers, network.numbers))
    if features.codes is not None:
        sizes = [len(table) for table in network.levels]
        slots = graph("Add", features.codes, integers(np.cumsum(sizes) - sizes))
        parts.append(graph("Flatten", graph("Gather", np.concatenate(network.levels), slots)))
    flat = graph.beside(parts)
    raw = _blocks(graph, flat, network.blocks)
    if (interaction := network.interaction) is None:
        return raw
    gated = _gate(graph, flat, interaction.gate)
    fields = graph.reshape(gated, 0, -1, interaction.d_field)
    if interaction.token_mixing is not None:
        tokens = graph("MatMul", graph("Transpose", fields, perm=[0, 2, 1]), interaction.token_mixing)
        fields = graph("Transpose", tokens, perm=[0, 2, 1])
    for layer in interaction.attention:
        fields = _attention(graph, fields, layer)
    products = interaction.products
    mixed = graph("Flatten", fields) if products is None else _products(graph, gated, fields, products)
    return graph("Add", _blocks(graph, mixed, interaction.blocks), raw)


def _numbers(graph: Graph, numbers: str, embedding: form.NumberEmbedding) -> str:
    """One batched product of each column's weights with its ramps and missing flag.

    Rows run along the last axis, where ONNX Runtime broadcasts fastest.
    """
    scaled = graph("Div", graph("Sub", numbers, doubles(embedding.center)), doubles(embedding.scale))
    scaled = graph.cast(scaled, np.float32)
    values = graph("Imputer", scaled, domain="ai.onnx.ml", imputed_value_floats=[0.0], replaced_value_float=np.nan)
    limit = np.sinh(embedding.limit) if embedding.takes_asinh else embedding.limit
    values = graph("Clip", values, floats(-limit), floats(limit))
    values = graph("Asinh", values) if embedding.takes_asinh else values

    n_numbers, d = embedding.weight.shape
    inputs, weights = graph.reshape(graph("Transpose", values), n_numbers, 1, -1), embedding.weight[:, None]
    if embedding.ramp_weight.size:
        # The value is one more ramp, over its whole range, and the bias is a ramp that is always 1.
        bias = embedding.bias[:, None] - VALUE_RANGE * weights
        weights = np.hstack([embedding.ramp_weight, 2 * VALUE_RANGE * weights, bias])
        starts, slopes = (
            np.hstack([own, np.tile(floats(added), (n_numbers, 1))])[:, :, None]
            for own, added in (
                (embedding.ramp_start, [-VALUE_RANGE, -2 * VALUE_RANGE]),
                (embedding.ramp_slope, [0.5 / VALUE_RANGE, 1]),
            )
        )
        inputs = graph("Clip", graph("Mul", graph("Sub", inputs, starts), slopes), floats(0), floats(1))
    if embedding.missing.any():
        flags = graph.reshape(graph("Transpose", graph.cast(graph("IsNaN", scaled), np.float32)), n_numbers, 1, -1)
        inputs, weights = graph.beside([inputs, flags]), np.hstack([weights, embedding.missing[:, None]])
    vectors = graph("MatMul", floats(weights.transpose(0, 2, 1)), inputs)
    return graph("Transpose", graph.reshape(vectors, n_numbers * d, -1))


def _gate(graph: Graph, x: str, gate: form.Gate | None) -> str:
    return x if gate is None else graph("LeakyRelu", graph("Add", graph("Mul", x, gate.weight), gate.bias))


def _dense(graph: Graph, x: str, layer: form.Dense) -> str:
    return graph("Gemm", x, layer.weight, layer.bias)


def _blocks(graph: Graph, x: str, blocks: list[form.Block]) -> str:
    return reduce(partial(graph, "Add"), (_block(graph, x, block) for block in blocks))


def _block(graph: Graph, x: str, block: form.Block) -> str:
    hidden = _gate(graph, x, block.gate)
    for layer in block.layers[:-1]:
        hidden = graph("LeakyRelu", _dense(graph, hidden, layer))
    raw = _dense(graph, hidden, block.layers[-1])
    return raw if block.skip is None else graph("Add", raw, _dense(graph, _gate(graph, x, block.skip_gate), block.skip))


def _products(graph: Graph, flat: str, fields: str, products: form.Products) -> str:
    parts = [_dense(graph, flat, products.linear)]
    if products.inner is not None:
        sums = graph("MatMul", graph("Transpose", fields, perm=[0, 2, 1]), products.inner)
        parts.append(graph("ReduceSum", graph("Mul", sums, sums), integers([1]), keepdims=0))
    if products.outer is not None:
        total = graph("ReduceSum", fields, integers([1]))
        outer = graph("Flatten", graph("Mul", graph("Transpose", total, perm=[0, 2, 1]), total))
        parts.append(graph("MatMul", outer, products.outer))
    return graph.beside(parts)


def _attention(graph: Graph, fields: str, layer: form.Attention) -> str:
    d_out = layer.query.shape[1]

    def heads(weight: np.ndarray, order: list[int]) -> str:
        projected = graph.reshape(graph("MatMul", fields, weight), 0, 0, layer.n_heads, d_out // layer.n_heads)
        return graph("Transpose", projected, perm=order)

    scores = graph("Softmax", graph("MatMul", heads(layer.query, [0, 2, 1, 3]), heads(layer.key, [0, 2, 3, 1])))
    attended = graph("Transpose", graph("MatMul", scores, heads(layer.value, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    output = graph.reshape(attended, 0, 0, d_out)
    if layer.residual is not None:
        output = graph("Add", output, graph("MatMul", fields, layer.residual))
    if layer.is_leaky:
        output = graph("LeakyRelu", output)
    return graph("LayerNormalization", output, layer.norm_weight, layer.norm_bias, epsilon=layer.norm_epsilon)
