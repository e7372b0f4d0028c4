"""The data for ``runtime/networks.c``."""

from __future__ import annotations

from typing import Any

import numpy as np

from autogluon_fastdad.export.c.data import Data, Pool, padded_for_search
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.form.passes.int8 import in_words
from autogluon_fastdad.export.form.passes.networks import as_bfloat16, as_pieces, fold_levels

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
    data.files["walk.c"] = "walk_sums.c" if interaction is None else "walk_rows.c"
    _write_numbers(data, writer, network.numbers)
    blocks = [_write_levels(data, writer, network, raw_stride), *network.blocks[1:]]
    n_spare = 0
    if interaction is not None:
        blocks += interaction.blocks
        n_spare = _write_interaction(data, writer, interaction, len(spec.numbers) + len(spec.codes))
    data.structs("blocks", "mlp_block", [writer.block(block) for block in blocks])
    data.structs("layers", "dense_layer", writer.layers)
    writer.weights.write(data, "weights")
    writer.half_weights.write(data, "half_weights")
    wide = [
        layer.get("is_half") for layer in writer.layers if layer["n_out"] > MAX_NARROW and "is_rounded" not in layer
    ]
    data.define(HAS_HALF_LAYERS=any(wide), HAS_WIDE_FLOAT_LAYERS=not all(wide))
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
    if interaction is None:  # for the sums of an explanation's walk
        n_sums = len(blocks) * _rounded_up(len(blocks[0].layers[0].bias), PANEL) + raw_stride
        n_spare = (BLOCK_ROWS + 1) * n_sums + fields_stride
    data.needs(floats=2 * BLOCK_ROWS * (fields_stride + hidden_stride) + n_spare)
    data.needs(doubles=BLOCK_ROWS * len(spec.numbers) + VECTOR, integers=BLOCK_ROWS * hidden_stride // 4)
    return BLOCK_ROWS, raw_stride


class _Writer:
    def __init__(self) -> None:
        self.weights = Pool(np.float32, VECTOR)
        self.half_weights = Pool(np.uint32, VECTOR)
        self.rounded_weights = Pool(np.uint32, VECTOR)
        self.layers: list[dict[str, int]] = []

    def dense(self, weight: np.ndarray, bias: np.ndarray | None = None) -> int:
        n_in, n_out = weight.shape
        n_panels = _rounded_up(n_out, PANEL) // PANEL
        panels = _padded(weight, PANEL).reshape(n_in, n_panels, PANEL).transpose(1, 0, 2)
        if n_out > MAX_NARROW and (halves := as_bfloat16(panels)) is not None:
            low, high = np.split(halves, 2, axis=2)
            place = {"weight_at": self.half_weights.add(high << 16 | low), "is_half": True}
        else:
            place = {"weight_at": self.weights.add(weight.T if n_out <= MAX_NARROW else panels)}
        bias_at = 0 if bias is None else self.weights.add(_padded(bias, PANEL))
        self.layers.append({"n_in": n_in, "n_out": n_out, "bias_at": bias_at, **place})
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
            pieces = as_pieces(numbers, at)
            padded, half = padded_for_search(pieces.knots, np.inf)
            lines = np.hstack([pieces.origins, pieces.vectors, pieces.rises])
            places = {"knots_at": writer.weights.add(padded), "pieces_at": writer.weights.add(lines)}
            rows.append({"center": center, "scale": scale, "half": half, "n_knots": len(pieces.knots), **places})
    data.structs("number_fields", "number_field", rows)


def _write_levels(data: Data, writer: _Writer, network: form.Network, raw_stride: int) -> form.Block:
    """Return the first block, without the inputs of the columns that were folded into tables."""
    (block, folded), rows = fold_levels(network, MAX_FOLDED_CODES), []
    input_at = 0 if network.numbers is None else network.numbers.weight.size
    for table, own in zip(network.levels, folded, strict=True):
        stored = table if own is None else np.hstack([_padded(own.hidden, PANEL), _padded(own.raw, raw_stride)])
        rows.append({"table_at": writer.weights.add(stored), "is_folded": own is not None, "input_at": input_at})
        input_at += table.shape[1] if own is None else 0
    data.structs("level_fields", "level_field", rows)
    d_first_layer = _rounded_up(len(block.layers[0].bias), PANEL)
    data.define(D_LEVEL=network.levels[0].shape[1] if rows else 1, D_FIRST_LAYER=d_first_layer)
    return block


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
