"""A network as a runtime wants it: embeddings that a row only looks up, and weights in as few bits as hold them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.form.reference import gated

FLOAT32_ROUNDING = 1e-6
SMALLEST_WEIGHT = 1e-30


@dataclass(frozen=True)
class Pieces:
    """One number's embedding, as straight pieces: ``vectors[p] + (x - origins[p]) * rises[p]``.

    The first piece is for values below the knots. One starts at each knot, and the last is for a missing value.
    """

    knots: np.ndarray
    origins: np.ndarray
    """(pieces, 1)."""
    vectors: np.ndarray
    """(pieces, d), as is ``rises``."""
    rises: np.ndarray


@dataclass(frozen=True)
class FoldedLevels:
    """What each code of a category adds to the first block."""

    hidden: np.ndarray
    """(codes, outputs of the first layer)."""
    raw: np.ndarray
    """(codes, raw outputs), through the skip layer."""


def as_pieces(numbers: form.NumberEmbedding, at: int) -> Pieces:
    """Sum the ramps of the number ``at`` in advance, so that a row's work does not grow with their count."""
    starts, slopes = numbers.ramp_start[at].astype(np.float64), numbers.ramp_slope[at].astype(np.float64)
    weight, ramps = numbers.weight[at], numbers.ramp_weight[at]
    ends = np.append(starts[1:], starts[-1:] + 1 / np.where(slopes[-1:] > 0, slopes[-1:], np.inf))
    knots = np.unique(np.array([starts[slopes > 0], ends[slopes > 0]], np.float32))
    origins = np.concatenate([knots[:1] if len(knots) else [0], knots, [0]])[:, None]
    vectors = origins * weight + numbers.bias[at] + ((origins - starts) * slopes).clip(0, 1) @ ramps
    rises = weight + ((origins == starts) * slopes) @ ramps
    rises[0] = weight
    vectors[-1] += numbers.missing[at]
    return Pieces(knots, origins, vectors, rises)


def as_bfloat16(weights: np.ndarray) -> np.ndarray | None:
    """The upper 16 bits of each weight, if the others hold nothing but the rounding of a float32."""
    weights = np.where(np.abs(weights) < SMALLEST_WEIGHT, 0, weights).astype(np.float32)
    halves = (weights.view(np.uint32) + np.uint32(2**15)) >> 16
    return halves if np.allclose((halves << 16).view(np.float32), weights, rtol=FLOAT32_ROUNDING, atol=0) else None


def fold_levels(network: form.Network, max_codes: int) -> tuple[form.Block, list[FoldedLevels | None]]:
    """Take each small category through the first layer in advance.

    Return the first block without those inputs, and for each category its tables, or ``None`` if it was not folded.
    Nothing is folded if another block reads the same vectors.
    """
    block, is_alone = network.blocks[0], network.interaction is None and len(network.blocks) == 1
    first, start = block.layers[0], 0 if network.numbers is None else network.numbers.weight.size
    is_kept = np.ones(len(first.weight), dtype=bool)
    folded: list[FoldedLevels | None] = []
    for table in network.levels:
        own, start = slice(start, start + table.shape[1]), start + table.shape[1]
        if not is_alone or len(table) > max_codes:
            folded.append(None)
            continue
        is_kept[own] = False
        hidden = gated(_part(block.gate, own), table) @ first.weight[own]
        raw = np.zeros((len(table), len(block.layers[-1].bias)))
        if block.skip is not None:
            raw = gated(_part(block.skip_gate, own), table) @ block.skip.weight[own]
        folded.append(FoldedLevels(hidden, raw))
    layers = [replace(first, weight=first.weight[is_kept]), *block.layers[1:]]
    skip = block.skip and replace(block.skip, weight=block.skip.weight[is_kept])
    return form.Block(_part(block.gate, is_kept), layers, _part(block.skip_gate, is_kept), skip), folded


def _part(gate: form.Gate | None, inputs: slice | np.ndarray) -> form.Gate | None:
    return gate and form.Gate(gate.weight[inputs], gate.bias[inputs])
