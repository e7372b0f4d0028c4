"""A pass over the model form, which rounds the weights between a network's hidden layers to signed bytes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from autogluon_fastdad.export.form import spec as form

PRECISIONS = ("float32", "int8")
LARGEST_WEIGHT = 127
LARGEST_SUM = 2**15 // form.TOP_LEVEL
"""Of the weights of one sign, among the eight whose products a CPU adds up in 16 bits."""
MIN_OUTPUTS = 9


def rounded(spec: form.Spec) -> form.Spec:
    """The first layer stays as it is. Its inputs need over 128 levels, and an explanation updates it by column."""
    network = spec.model
    if not isinstance(network, form.Network):
        raise ValueError(f'precision="int8" is for networks, and {spec.name} is made of trees')
    if not any(_is_rounded(block, at) for block in network.blocks for at in range(len(block.layers))):
        raise ValueError(f'precision="int8" needs a second hidden layer of over 8 units, which {spec.name} lacks')
    interaction = network.interaction
    interaction = interaction and replace(interaction, blocks=list(map(_block, interaction.blocks)))
    network = replace(network, blocks=list(map(_block, network.blocks)), interaction=interaction)
    return replace(spec, model=network, precision="int8")


def in_words(weight: np.ndarray) -> np.ndarray:
    """(words, 4, outputs). Word j of each 8 has the inputs j, j + 8, j + 16 and j + 24 of a run of 32."""
    padded = np.pad(weight, ((0, -len(weight) % 32), (0, 0)))
    return padded.reshape(-1, 4, 8, weight.shape[1]).transpose(0, 2, 1, 3).reshape(-1, 4, weight.shape[1])


def _is_rounded(block: form.Block, at: int) -> bool:
    return 0 < at < len(block.layers) - 1 and len(block.layers[at].bias) >= MIN_OUTPUTS


def _block(block: form.Block) -> form.Block:
    return replace(
        block, layers=[_layer(one) if _is_rounded(block, at) else one for at, one in enumerate(block.layers)]
    )


def _layer(layer: form.Dense) -> form.RoundedDense:
    weight = layer.weight.astype(np.float64)
    eights = in_words(weight).reshape(-1, 4, 2, 2, weight.shape[1])
    sums = np.maximum(*((sign * eights).clip(min=0).sum(axis=(1, 3)).max(axis=(0, 1)) for sign in (1, -1)))
    # Rounding can add a half to each of the eight.
    scale = np.maximum(np.abs(weight).max(axis=0) / LARGEST_WEIGHT, sums / (LARGEST_SUM - 4)).clip(min=1e-30)
    return form.RoundedDense(np.rint(weight / scale).astype(np.int8), layer.bias, scale.astype(np.float32))
