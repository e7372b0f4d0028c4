"""The data for ``runtime/networks.c``."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from autogluon_fastdad.export import spec as form
from autogluon_fastdad.export.c.data import Data, Pool, padded_for_search
from autogluon_fastdad.export.int8 import in_words
from autogluon_fastdad.export.reference import leaky

VECTOR = 16
PANEL = 32
MAX_NARROW = 8
"""A layer with so few outputs would waste most of a panel."""
BLOCK_ROWS = 48
"""A multiple of every path's tile. So many rows' activations stay in the second-level cache, beside a panel."""
MAX_FOLDED_CODES = 32
"""A folded level takes a first layer's width in floats, so a large table would push the layers out of the cache."""


def write_network(data: Data, spec: form.Spec, network: form.Network) -> tuple[int, int]:
    """Return the rows in a block, and the floats that each has for its raw outputs."""
    interaction, writer = network.interaction, _Writer()
    raw_stride = _rounded_up(spec.n_raw, VECTOR if spec.n_raw <= MAX_NARROW else PANEL)
    data.files.update({"model.c": "networks.c", "kernels.c": "network_kernels.c", "interaction.c": None})
    _write_numbers(data, writer, network.numbers)
    blocks = [_write_levels(data, writer, network, raw_stride), *network.blocks[1:]]
    n_spare = 0
    if interaction is not None:
        blocks += interaction.blocks
        n_spare = _write_interaction(data, writer, interaction, len(spec.numbers) + len(spec.codes))
    data.structs("blocks", "mlp_block", [writer.block(block) for block in blocks])
    data.structs("layers", "dense_layer", writer.layers)
    writer.weights.write(data, "weights")
    if spec.precision == "int8":
        writer.rounded_weights.write(data, "rounded_weights")
    data.define(USES_BYTE_PRODUCTS=spec.precision == "int8")
    bias = sum(layer.bias for block in blocks for layer in (block.layers[-1], block.skip) if layer is not None)
    data.array("base_outputs", _padded(np.asarray(bias), raw_stride), np.float32)

    # One more vector keeps rows from falling on the same sets of the cache.
    fields_stride = _rounded_up(max(len(block.layers[0].weight) for block in blocks), PANEL) + VECTOR
    hidden_stride = _rounded_up(max(len(layer.bias) for block in blocks for layer in block.layers), PANEL) + VECTOR
    data.define(FIELDS_STRIDE=fields_stride, HIDDEN_STRIDE=hidden_stride, HAS_INTERACTION=interaction is not None)
    data.define(N_MEMBERS=len(network.blocks), PANEL=PANEL, MAX_NARROW=MAX_NARROW)
    data.needs(floats=2 * BLOCK_ROWS * (fields_stride + hidden_stride) + n_spare)
    data.needs(doubles=BLOCK_ROWS * len(spec.numbers) + VECTOR, integers=BLOCK_ROWS * hidden_stride // 4)
    return BLOCK_ROWS, raw_stride


class _Writer:
    def __init__(self) -> None:
        self.weights = Pool(np.float32, VECTOR)
        self.rounded_weights = Pool(np.uint32, VECTOR)
        self.layers: list[dict[str, int]] = []

    def dense(self, weight: np.ndarray, bias: np.ndarray | None = None) -> int:
        n_in, n_out = weight.shape
        n_panels = _rounded_up(n_out, PANEL) // PANEL
        panels = _padded(weight, PANEL).reshape(n_in, n_panels, PANEL).transpose(1, 0, 2)
        weight_at = self.weights.add(weight.T if n_out <= MAX_NARROW else panels)
        bias_at = 0 if bias is None else self.weights.add(_padded(bias, PANEL))
        self.layers.append({"n_in": n_in, "n_out": n_out, "weight_at": weight_at, "bias_at": bias_at})
        return len(self.layers) - 1

    def rounded(self, layer: form.RoundedDense) -> None:
        words = in_words(_padded(layer.weight, PANEL))
        panels = words.reshape(len(words), 4, -1, PANEL).transpose(2, 0, 3, 1)
        factors = _padded(np.array([layer.scale, layer.scale * layer.weight.sum(axis=0)]), PANEL)
        places = {"weight_at": self.weights.add(factors), "bias_at": self.weights.add(_padded(layer.bias, PANEL))}
        places["rounded_at"] = self.rounded_weights.add(np.ascontiguousarray(panels).view("<u4"))
        self.layers.append({"n_in": len(layer.weight), "n_out": len(layer.bias), "is_rounded": True, **places})

    def gate(self, gate: form.Gate | None) -> dict[str, int]:
        if gate is None:
            return {}
        places = {"weight_at": self.weights.add(gate.weight), "bias_at": self.weights.add(gate.bias)}
        return {"is_present": True, "size": _rounded_up(len(gate.bias), VECTOR), **places}

    def block(self, block: form.Block) -> dict[str, Any]:
        first = len(self.layers)
        for layer in [*block.layers, *([] if block.skip is None else [block.skip])]:
            if isinstance(layer, form.RoundedDense):
                self.rounded(layer)
            else:
                self.dense(layer.weight, layer.bias)
        gates = {"gate": self.gate(block.gate), "skip_gate": self.gate(block.skip_gate)}
        return {**gates, "layers_at": first, "n_layers": len(block.layers), "has_skip": block.skip is not None}


def _rounded_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def _padded(array: np.ndarray, multiple: int) -> np.ndarray:
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % multiple)])


def _write_numbers(data: Data, writer: _Writer, numbers: form.NumberEmbedding | None) -> None:
    rows = []
    if numbers is None:
        data.define(D_NUMBER=1, TAKES_ASINH=False, LARGEST_SCALED=1.0)
    else:
        data.define(D_NUMBER=numbers.weight.shape[1], TAKES_ASINH=numbers.takes_asinh, LARGEST_SCALED=numbers.limit)
        for at, (center, scale) in enumerate(zip(numbers.center, numbers.scale, strict=True)):
            knots, pieces = _pieces(numbers, at)
            padded, half = padded_for_search(knots, np.inf)
            places = {"knots_at": writer.weights.add(padded), "pieces_at": writer.weights.add(pieces)}
            rows.append({"center": center, "scale": scale, "half": half, "n_knots": len(knots), **places})
    data.structs("number_fields", "number_field", rows)


def _pieces(numbers: form.NumberEmbedding, at: int) -> tuple[np.ndarray, np.ndarray]:
    """One number's knots. Then a piece for below them, one from each knot on, and one for a missing value."""
    starts, slopes = numbers.ramp_start[at].astype(np.float64), numbers.ramp_slope[at].astype(np.float64)
    weight, ramps = numbers.weight[at], numbers.ramp_weight[at]
    ends = np.append(starts[1:], starts[-1:] + 1 / np.where(slopes[-1:] > 0, slopes[-1:], np.inf))
    knots = np.unique(np.array([starts[slopes > 0], ends[slopes > 0]], np.float32))
    origins = np.concatenate([knots[:1] if len(knots) else [0], knots, [0]])[:, None]
    vectors = origins * weight + numbers.bias[at] + ((origins - starts) * slopes).clip(0, 1) @ ramps
    rises = weight + ((origins == starts) * slopes) @ ramps
    rises[0] = weight
    vectors[-1] += numbers.missing[at]
    return knots, np.hstack([origins, vectors, rises])


def _write_levels(data: Data, writer: _Writer, network: form.Network, raw_stride: int) -> form.Block:
    """Return the first block, without the inputs of the columns that were folded into tables."""
    block, rows = network.blocks[0], []
    first, start = block.layers[0], 0 if network.numbers is None else network.numbers.weight.size
    is_kept = np.ones(len(first.weight), dtype=bool)
    for table in network.levels:
        own, start = slice(start, start + table.shape[1]), start + table.shape[1]
        is_folded = network.interaction is None and len(network.blocks) == 1 and len(table) <= MAX_FOLDED_CODES
        if is_folded:
            is_kept[own] = False
            hidden = _gated(block.gate, own, table) @ first.weight[own]
            raw = (
                np.zeros((len(table), 1))
                if block.skip is None
                else _gated(block.skip_gate, own, table) @ block.skip.weight[own]
            )
            table = np.hstack([_padded(hidden, PANEL), _padded(raw, raw_stride)])
        rows.append({"table_at": writer.weights.add(table), "is_folded": is_folded})
    data.structs("level_fields", "level_field", rows)
    data.define(D_LEVEL=network.levels[0].shape[1] if rows else 1, D_FIRST_LAYER=_rounded_up(len(first.bias), PANEL))

    gate, skip_gate = (
        gate and form.Gate(gate.weight[is_kept], gate.bias[is_kept]) for gate in (block.gate, block.skip_gate)
    )
    skip = block.skip and replace(block.skip, weight=block.skip.weight[is_kept])
    return form.Block(gate, [replace(first, weight=first.weight[is_kept]), *block.layers[1:]], skip_gate, skip)


def _gated(gate: form.Gate | None, own: slice, table: np.ndarray) -> np.ndarray:
    return table if gate is None else leaky(table * gate.weight[own] + gate.bias[own])


def _write_interaction(data: Data, writer: _Writer, interaction: form.Interaction, n_fields: int) -> int:
    """Return the floats of scratch memory that one row needs."""
    d = interaction.d_field
    data.define(N_FIELDS=n_fields, D_FIELD=d)
    data.structs("interaction_gate", "gate_layer", [writer.gate(interaction.gate)])
    if (products := interaction.products) is not None:
        data.files["interaction.c"] = "products.c"
        stride = _rounded_up(len(products.linear.bias), PANEL)
        data.define(PRODUCT_LAYERS_AT=writer.dense(products.linear.weight, products.linear.bias), PRODUCT_STRIDE=stride)
        data.define(HAS_INNER=products.inner is not None, HAS_OUTER=products.outer is not None)
        for weight in (products.inner, products.outer):
            if weight is not None:
                writer.dense(weight)
        return (2 + d) * stride + d * max(n_fields, d)

    data.files["interaction.c"] = "attention.c"
    rows, first, mixing = [], interaction.attention[0], interaction.token_mixing
    n_tokens = n_fields if mixing is None else mixing.shape[1]
    data.define(N_TOKENS=n_tokens, TOKEN_MIXING_AT=0 if mixing is None else writer.weights.add(mixing))
    for layer in interaction.attention:
        weights = [layer.query, layer.key, layer.value, *([] if layer.residual is None else [layer.residual])]
        norm_at = writer.weights.add([layer.norm_weight, layer.norm_bias])
        settings = {"has_residual": layer.residual is not None, "is_leaky": layer.is_leaky, "norm_at": norm_at}
        rows.append({"layer": writer.dense(np.hstack(weights)), "epsilon": np.float32(layer.norm_epsilon), **settings})
    stride = _rounded_up(4 * first.query.shape[1], PANEL)
    data.define(
        N_ATTENTION_LAYERS=len(rows), N_HEADS=first.n_heads, D_ATTENDED=first.query.shape[1], PROJECTION_STRIDE=stride
    )
    data.structs("attention_layers", "attention_layer", rows)
    return n_tokens * max(stride + 1, d)
