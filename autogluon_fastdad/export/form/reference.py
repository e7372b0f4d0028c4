"""The model form's meaning, in NumPy. It is written to be read, and the back ends are tested against it."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import expit, log_expit, logit, softmax

from autogluon_fastdad.columns.derived import combined
from autogluon_fastdad.columns.features import LARGEST_NUMBER
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.form.text import TextFeatures
from autogluon_fastdad.rows.tables import NOT_A_TIME
from autogluon_fastdad.values.levels import digest
from autogluon_fastdad.values.reader import Packed

LARGEST_ZERO = np.float32(1e-35)
"""What LightGBM still counts as zero."""


def predict(spec: form.Spec, packed: Packed) -> np.ndarray:
    """(rows, outputs): the probability of each class, or the value, or each quantile."""
    return from_features(spec, *features(spec, packed))


def from_features(spec: form.Spec, numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
    numbers, codes = derive(spec, numbers, codes)
    with np.errstate(over="ignore"):
        if isinstance(spec.model, form.Network):
            raw = _network(spec.model, numbers, codes)
        else:
            matrix = np.column_stack([_tree_column(column, numbers, codes) for column in spec.model.columns])
            raw = _trees(spec.model, matrix) if isinstance(spec.model, form.Trees) else _symmetric(spec.model, matrix)
        if isinstance(spec.answers, form.ClassAnswers):
            return _probabilities(spec.answers, raw.astype(np.float64))
        return _values(spec.answers, raw.astype(np.float64))


def features(spec: form.Spec, packed: Packed) -> tuple[np.ndarray, np.ndarray]:
    """The numbers and the codes, each of shape (rows, features). The derived ones are left at 0."""
    n_rows = len(packed["numbers"])
    numbers, codes = np.zeros((n_rows, len(spec.numbers))), np.zeros((n_rows, len(spec.codes)), np.int64)
    of_text = {}
    for at, feature in enumerate(spec.numbers):
        if isinstance(feature, form.Number):
            numbers[:, at] = _number(packed["numbers"][:, feature.position], feature)
        elif isinstance(feature, form.DatePart):
            numbers[:, at] = _date_part(packed["datetimes"][:, feature.position], feature)
        elif isinstance(feature, form.Lookup):
            numbers[:, at] = _look_up(spec, packed, feature)
        elif not isinstance(feature, form.Arithmetic):
            of_text[at] = feature
    numbers[:, list(of_text)] = TextFeatures(list(of_text.values()), spec.vocabularies)(packed["strings"])
    for at, lookup in enumerate(spec.codes):
        if isinstance(lookup, form.Lookup):
            codes[:, at] = _look_up(spec, packed, lookup)
    return numbers, codes


def derive(spec: form.Spec, numbers: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    numbers, codes = numbers.copy(), codes.copy()
    for at, feature in enumerate(spec.numbers):
        if isinstance(feature, form.Arithmetic):
            numbers[:, at] = combined(numbers[:, feature.left], feature.operation, numbers[:, feature.right])
    for at, cross in enumerate(spec.codes):
        if isinstance(cross, form.Cross):
            codes[:, at] = [cross.table.get(key, 0) for key in (codes[:, cross.sources] @ cross.strides).tolist()]
    return numbers, codes


def _number(values: np.ndarray, feature: form.Number) -> np.ndarray:
    with np.errstate(over="ignore"):
        values = values.astype(feature.dtype).astype(np.float64).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
    return values if feature.if_missing is None else np.where(np.isnan(values), feature.if_missing, values)


def _date_part(ticks: np.ndarray, feature: form.DatePart) -> np.ndarray:
    ticks = np.where(ticks == NOT_A_TIME, feature.missing_ticks, ticks)
    seconds = ticks // feature.ticks_per_second
    days = seconds // 86_400
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    return {
        "ticks": ticks,
        "year": months.astype(np.int64) // 12 + 1970,
        "month": months.astype(np.int64) % 12 + 1,
        "day": days - months.astype("datetime64[D]").astype(np.int64) + 1,
        "dayofweek": (days + 3) % 7,
        "hour": seconds // 3600 % 24,
        "minute": seconds // 60 % 60,
        "second": seconds % 60,
    }[feature.part]


def _look_up(spec: form.Spec, packed: Packed, lookup: form.Lookup) -> np.ndarray:
    keys, table = packed[lookup.input][:, lookup.position], spec.packed_table(lookup)
    if lookup.sign:
        return np.where(np.isnan(keys), lookup.if_missing, lookup.sign * keys >= lookup.threshold)
    if lookup.rare and spec.column_of(lookup).packs_rare_levels_as_they_are:
        table |= {key: lookup.rare[found] for key in keys.tolist() if (found := digest(key)) in lookup.rare}
    # A dict finds NaN only as the very object that it holds.
    return np.array([table.get(key if key == key else math.nan, 0) for key in keys.tolist()], dtype=np.int64)


def _tree_column(column: form.TreeColumn, numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
    values = (
        numbers[:, column.source] - column.offset if column.table is None else column.table[codes[:, column.source]]
    )
    values = values.astype(np.float32)
    return np.where(np.abs(values) <= LARGEST_ZERO, np.float32("nan"), values) if column.zero_is_missing else values


def _trees(trees: form.Trees, matrix: np.ndarray) -> np.ndarray:
    rows = np.arange(len(matrix))[:, None]
    nodes = np.tile(trees.roots, (len(matrix), 1))
    while (is_split := trees.column[nodes] != form.LEAF).any():
        values = matrix[rows, trees.column[nodes]]
        goes_right = np.where(np.isnan(values), trees.missing_goes_right[nodes], values > trees.threshold[nodes])
        nodes = np.where(is_split, trees.child[nodes] + goes_right, nodes)
    raw = np.tile(trees.base.astype(np.float64), (len(matrix), 1))
    for first, leaves in zip(trees.first_outputs, trees.child[nodes].T, strict=True):
        added = trees.values[leaves]
        if (linear := trees.linear) is not None:
            terms = np.where(linear.columns[leaves] < 0, 0, matrix[rows, linear.columns[leaves]])
            sums = (linear.constants[leaves] + (terms * linear.weights[leaves]).sum(axis=1))[:, None]
            added = np.where(np.isnan(sums), added, sums)
        raw[:, first : first + added.shape[1]] += added
    return raw


def _symmetric(trees: form.SymmetricTrees, matrix: np.ndarray) -> np.ndarray:
    raw = np.tile(trees.base.astype(np.float64), (len(matrix), 1))
    for tree, leaves in enumerate(trees.values):
        values = matrix[:, trees.column[tree]]
        bits = np.where(np.isnan(values), trees.missing_goes_right[tree], values > trees.threshold[tree])
        raw += leaves[bits @ 2 ** np.arange(bits.shape[1])]
    return raw


def _network(network: form.Network, numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
    parts = [] if network.numbers is None else [_embedded(network.numbers, numbers)]
    flat = np.hstack([*parts, *(table[column] for table, column in zip(network.levels, codes.T, strict=True))])
    raw = _blocks(network.blocks, flat)
    if (interaction := network.interaction) is None:
        return raw
    fields = gated(interaction.gate, flat).reshape(len(flat), -1, interaction.d_field)
    if interaction.token_mixing is not None:
        fields = interaction.token_mixing.T @ fields
    for layer in interaction.attention:
        fields = _attention(layer, fields)
    mixed = fields.reshape(len(flat), -1) if interaction.products is None else _products(interaction.products, fields)
    return raw + _blocks(interaction.blocks, mixed)


def _embedded(embedding: form.NumberEmbedding, numbers: np.ndarray) -> np.ndarray:
    scaled = (numbers - embedding.center) / embedding.scale
    scaled = (np.arcsinh(scaled) if embedding.takes_asinh else scaled).clip(-embedding.limit, embedding.limit)
    values = np.nan_to_num(scaled).astype(np.float32)[:, :, None]
    ramps = ((values - embedding.ramp_start) * embedding.ramp_slope).clip(0, 1)
    vectors = values * embedding.weight + embedding.bias + np.einsum("rnb,nbd->rnd", ramps, embedding.ramp_weight)
    return (vectors + np.isnan(scaled)[:, :, None] * embedding.missing).reshape(len(numbers), -1)


def _leaky(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, form.LEAKY_SLOPE * x)


def gated(gate: form.Gate | None, x: np.ndarray) -> np.ndarray:
    return x if gate is None else _leaky(x * gate.weight + gate.bias)


def _blocks(blocks: list[form.Block], x: np.ndarray) -> np.ndarray:
    return np.sum([_block(block, x) for block in blocks], axis=0)


def _block(block: form.Block, x: np.ndarray) -> np.ndarray:
    hidden = gated(block.gate, x)
    for layer in block.layers[:-1]:
        product = _in_bytes(layer, hidden) if isinstance(layer, form.RoundedDense) else hidden @ layer.weight
        hidden = _leaky(product + layer.bias)
    raw = hidden @ block.layers[-1].weight + block.layers[-1].bias
    return raw if block.skip is None else raw + gated(block.skip_gate, x) @ block.skip.weight + block.skip.bias


def _in_bytes(layer: form.RoundedDense, x: np.ndarray) -> np.ndarray:
    low = x.min(axis=1, keepdims=True).clip(max=0)
    step = (x.max(axis=1, keepdims=True).clip(min=0) - low + 1e-30) / form.TOP_LEVEL
    return (low + step * np.rint((x - low) / step)) @ (layer.weight * layer.scale)


def _products(products: form.Products, fields: np.ndarray) -> np.ndarray:
    parts = [fields.reshape(len(fields), -1) @ products.linear.weight + products.linear.bias]
    if products.inner is not None:
        parts.append(((fields.transpose(0, 2, 1) @ products.inner) ** 2).sum(axis=1))
    if products.outer is not None:
        total = fields.sum(axis=1)
        parts.append((total[:, :, None] * total[:, None, :]).reshape(len(fields), -1) @ products.outer)
    return np.hstack(parts)


def _attention(layer: form.Attention, fields: np.ndarray) -> np.ndarray:
    query, key, value = (
        (fields @ weight).reshape(*fields.shape[:2], layer.n_heads, -1).transpose(0, 2, 1, 3)
        for weight in (layer.query, layer.key, layer.value)
    )
    attended = softmax(query @ key.transpose(0, 1, 3, 2), axis=3) @ value
    output = attended.transpose(0, 2, 1, 3).reshape(*fields.shape[:2], -1)
    output = output if layer.residual is None else output + fields @ layer.residual
    output = _leaky(output) if layer.is_leaky else output
    centred = output - output.mean(axis=2, keepdims=True)
    return (
        centred / np.sqrt(output.var(axis=2, keepdims=True) + layer.norm_epsilon) * layer.norm_weight + layer.norm_bias
    )


def _probabilities(answers: form.ClassAnswers, raw: np.ndarray) -> np.ndarray:
    is_binary = raw.shape[1] == 1
    if answers.raw == "probabilities":
        raw = (logit if is_binary else np.log)(raw.clip(answers.raw_floor, 1 - answers.raw_floor))
    elif answers.raw == "own logits":
        raw = log_expit(raw)
    learnt = (expit(raw + answers.logit_shift) if is_binary else softmax(raw, axis=1)).astype(np.float32)
    # These are AutoGluon's own steps, since a temperature magnifies its floor and its float32 rounding near 0 and 1.
    if answers.temperature is not None:
        learnt = learnt.clip(answers.calibration_floor, 1 - answers.calibration_floor)
    learnt = np.hstack([1 - learnt, learnt]) if is_binary else learnt
    if answers.temperature is not None:
        with np.errstate(divide="ignore"):
            learnt = softmax(np.log(learnt) / answers.temperature, axis=1)
    return learnt[:, answers.sources].astype(np.float32)


def _values(answers: form.ValueAnswers, raw: np.ndarray) -> np.ndarray:
    values = (raw + answers.raw_shifts) * answers.scale + answers.center
    if answers.link == "log":
        values = np.exp(values)
    elif answers.link == "asinh":
        values = answers.asinh_unit * np.sinh(values)
    values = np.sort(values.clip(answers.lowest, answers.highest), axis=1)[:, answers.ranks]
    return (values + answers.shifts).astype(np.float32)
