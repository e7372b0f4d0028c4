"""What an export costs to serve, worked out from its model form with no compiler and no clock.

The figures are fitted to wheels and ONNX files of many shapes, by ``benchmarks.serving.export_costs``.
The seconds are those of an AMD Zen 3, which has no AVX-512, so that a limit also holds on a server of that age.
"""

from __future__ import annotations

from dataclasses import fields, is_dataclass

import numpy as np

from autogluon_fastdad.export.form import spec as form

CACHED_WEIGHTS = 200_000
CACHED_NODES = 60_000
SECONDS: dict[str, float] = {
    "model": 3.2e-07,
    "column": 3.2e-08,
    "date column": 1.7e-07,
    "table value": 1.1e-09,
    "leaf value": 6e-11,
    "step": 1.4e-10,
    "step past the cache": 3.3e-10,
    "symmetric split": 2.5e-10,
    "network": 1.3e-08,
    "field": 8.2e-09,
    "embedded value": 3.8e-11,
    "weight": 5.8e-11,
    "weight past the cache": 2.2e-11,
    "interaction": 2.2e-10,
}
ONNX_BYTES: dict[str, float] = {
    "model": 3000.0,
    "column": 68.0,
    "date column": 460.0,
    "text feature": 210.0,
    "character": 2.5,
    "listed level character": 1.0,
    "combination": 16.0,
    "table value": 6.0,
    "node": 32.0,
    "step past the cache": 82.0,
    "symmetric split": 17.0,
    "symmetric leaf value": 3.8,
    "network": 920.0,
    "embedded value": 4.3,
    "weight": 4.0,
    "interaction": 0.0047,
}
WHEEL_BYTES: dict[str, float] = {
    "model": 41000.0,
    "column": 4.7,
    "date column": 6200.0,
    "character": 0.13,
    "combination": 10.0,
    "table value": 39.0,
    "node": 8.1,
    "step": 4.8,
    "symmetric split": 23.0,
    "symmetric leaf value": 0.47,
    "network": 10000.0,
    "field": 720.0,
    "embedded value": 2.2,
    "weight": 1.7,
    "interaction": 0.054,
}


def one_row_seconds(spec: form.Spec) -> float:
    """Through the wheel, from a dict to an answer."""
    return _total(SECONDS, spec)


def onnx_bytes(spec: form.Spec) -> float:
    return _total(ONNX_BYTES, spec)


def wheel_bytes(spec: form.Spec) -> float:
    return _total(WHEEL_BYTES, spec)


def _total(unit_costs: dict[str, float], spec: form.Spec) -> float:
    return sum(unit_costs.get(part, 0.0) * count for part, count in count_parts(spec).items())


def count_parts(spec: form.Spec) -> dict[str, float]:
    model, lookups = (
        spec.model,
        [feature for feature in (*spec.numbers, *spec.codes) if isinstance(feature, form.Lookup)],
    )
    n_combinations = sum(len(feature.table) for feature in spec.codes if isinstance(feature, form.Cross))
    names = [
        *(key for lookup in lookups for key in (*lookup.table, *map(str, lookup.rare))),
        *(column.name for column in spec.columns),
    ]
    parts: dict[str, float] = {
        "model": 1,
        "column": len(spec.columns),
        "date column": len(spec.inputs["datetimes"]),
        "text feature": sum(isinstance(feature, (form.TextStatistic, form.NgramCount)) for feature in spec.numbers),
        "combination": n_combinations,
        "output": spec.n_outputs,
        "listed level character": sum(len(name) + 4 for name in names if isinstance(name, str)),
        "character": sum(len(str(name)) + 8 for name in (*names, *(n for v in spec.vocabularies for n in v.ngrams))),
    }
    if isinstance(model, form.Network):
        n_embedded = _n_values(model.numbers) + _n_values(model.levels)
        n_weights = _n_values(model) - n_embedded
        return {
            **parts,
            "network": 1,
            "field": len(spec.numbers) + len(spec.codes),
            "embedded value": n_embedded,
            "weight": n_weights,
            "weight past the cache": max(n_weights - CACHED_WEIGHTS, 0),
            "interaction": _interaction_work(model.interaction, len(spec.numbers) + len(spec.codes)),
        }
    parts["table value"] = _n_values([column.table for column in model.columns])
    if isinstance(model, form.SymmetricTrees):
        return {**parts, "symmetric split": model.column.size, "symmetric leaf value": model.values.size}
    sizes = np.diff(np.append(model.roots, len(model.column)))
    n_steps = float(np.log2(sizes + 1).sum())
    return {
        **parts,
        "node": len(model.column),
        "leaf value": model.values.size + _n_values(model.linear),
        "step": n_steps,
        "step past the cache": n_steps * max(1 - CACHED_NODES / max(len(model.column), 1), 0),
    }


def _interaction_work(interaction: form.Interaction | None, n_fields: int) -> float:
    """Attention and products use each weight once for every field."""
    if interaction is None:
        return 0.0
    n_tokens = n_fields if interaction.token_mixing is None else interaction.token_mixing.shape[1]
    attended = sum(
        n_tokens * (_n_values(layer) + 4 * n_tokens * layer.value.shape[1]) for layer in interaction.attention
    )
    inner = None if interaction.products is None else interaction.products.inner
    return attended + interaction.d_field * _n_values([inner, interaction.token_mixing])


def _n_values(part: object) -> int:
    if isinstance(part, np.ndarray):
        return part.size
    if is_dataclass(part):
        return sum(_n_values(getattr(part, field.name)) for field in fields(part))
    return sum(map(_n_values, part)) if isinstance(part, list) else 0
