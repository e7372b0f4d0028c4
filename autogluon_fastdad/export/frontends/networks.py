"""MLP+, PNN and AutoInt, with their norms and averages folded into the weights."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from torch import Tensor, nn

from autogluon_fastdad.columns.scaling import LARGEST_SCALED, NumberScaler
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.nets.autoint import InteractingLayer, TokenMixing
from autogluon_fastdad.nets.embeddings import RAMP_GAIN, NumberEmbedding
from autogluon_fastdad.nets.estimator import NetworkEstimator
from autogluon_fastdad.nets.layers import GhostBatchNorm, LeakyGate
from autogluon_fastdad.nets.members import MemberOutputs
from autogluon_fastdad.nets.pnn import InnerProduct, OuterProduct, ProductBlock
from autogluon_fastdad.nets.two_columns import TwoColumns


def read_network(estimator: NetworkEstimator) -> form.Network:
    network: Any = estimator.network
    numbers = _numbers(estimator.scaler, network.embedding.numbers) if estimator.layout.number_columns else None
    levels = network.embedding.levels
    tables = [] if levels is None else np.split(_array(levels.table), levels.offsets[1:].tolist())
    if not isinstance(network, TwoColumns):
        return form.Network(numbers, tables, _blocks(network.block, 1.0), None)
    share, mixer = _share(network), network.interaction
    interaction = form.Interaction(
        _gate(network.interaction_gate),
        network.d_embedding,
        _products(mixer) if isinstance(mixer, ProductBlock) else None,
        next((_array(layer.linear.weight.T) for layer in mixer.children() if isinstance(layer, TokenMixing)), None),
        [_attention(layer) for layer in mixer.children() if isinstance(layer, InteractingLayer)],
        _blocks(network.interaction_block, share),
    )
    return form.Network(numbers, tables, _blocks(network.block, 1 - share), interaction)


def _array(tensor: Tensor) -> np.ndarray:
    return np.array(tensor.detach().cpu().numpy(), dtype=np.float32, order="C")


def _share(module: Any) -> float:
    return float(module.average.logit.detach().sigmoid())


def _numbers(scaler: NumberScaler, embedding: NumberEmbedding | None) -> form.NumberEmbedding:
    weight = np.ones((len(scaler.center), 1), np.float32) if embedding is None else _array(embedding.value_weight)
    missing = np.zeros_like(weight)
    starts = slopes = np.zeros((len(weight), 0), np.float32)
    ramps = np.zeros((len(weight), 0, weight.shape[1]), np.float32)
    if embedding is not None and embedding.missing_weight is not None:
        missing = _array(embedding.missing_weight)
    if embedding is not None and embedding.ramp_weight is not None:
        starts, slopes = _array(embedding.ramp_start[:, 0]), _array(embedding.ramp_slope[:, 0])
        ramps = _array(RAMP_GAIN * embedding.ramp_weight)
    bias = -ramps.sum(axis=1) / 2  # the network's own ramps run from -1/2 to 1/2
    return form.NumberEmbedding(
        scaler.center, scaler.scale, scaler.robust, LARGEST_SCALED, weight, bias, missing, starts, slopes, ramps
    )


def _gate(gate: nn.Module) -> form.Gate | None:
    return form.Gate(_array(gate.weight), _array(gate.bias)) if isinstance(gate, LeakyGate) else None


def _dense(layer: Any, factor: float = 1.0) -> form.Dense:
    return form.Dense(_array(factor * layer.weight.T), _array(factor * layer.bias))


def _blocks(block: Any, factor: float) -> list[form.Block]:
    """One for each member. Their sum is ``factor`` times the block's output."""
    share = _share(block) if block.use_skip else 1.0
    blocks = [_member(block, member, factor * share / block.n_members) for member in range(block.n_members)]
    if block.use_skip:
        blocks[0] = replace(blocks[0], skip_gate=_gate(block.skip_gate), skip=_dense(block.skip, factor * (1 - share)))
    return blocks


def _member(block: Any, member: int, factor: float) -> form.Block:
    def own(side_by_side: Tensor) -> Tensor:
        return side_by_side.view(block.n_members, -1)[member]

    layers, gate, last = [], block.main_gate, block.main[-1]
    for linear, norm in pairwise(block.main):
        if isinstance(norm, GhostBatchNorm):
            gain = own(norm.gain)
            bias = own(norm.bias) - own(norm.running_mean) * gain
            layers.append(form.Dense(_array(linear.weight.T * gain), _array(bias)))
    weight = last.weight[member] if isinstance(last, MemberOutputs) else last.weight.T
    layers.append(form.Dense(_array(factor * weight), _array(factor * own(last.bias))))
    own_gate = form.Gate(_array(own(gate.weight)), _array(own(gate.bias))) if isinstance(gate, LeakyGate) else None
    return form.Block(own_gate, layers, None, None)


def _products(block: ProductBlock) -> form.Products:
    inner = outer = None
    for product in block.products:
        if isinstance(product, InnerProduct):
            inner = _array(product.weight.T)
        elif isinstance(product, OuterProduct):
            outer = _array(product.weight.flatten(1).T * product.scale)
    return form.Products(_dense(block.linear), inner, outer)


def _attention(layer: InteractingLayer) -> form.Attention:
    query, key, value, *residual = map(_array, layer.projections.weight.T.chunk(3 + layer.use_residual, dim=1))
    return form.Attention(
        query / np.float32((query.shape[1] // layer.n_heads) ** 0.5),
        key,
        value,
        residual[0] if residual else None,
        layer.n_heads,
        isinstance(layer.activation, nn.LeakyReLU),
        _array(layer.norm.weight),
        _array(layer.norm.bias),
        layer.norm.eps,
    )
