"""Which models can be exported, and the whole model form of one."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd

from autogluon_fastdad.columns.background import Background, unlike_rare_rows
from autogluon_fastdad.columns.intervals import Intervals
from autogluon_fastdad.columns.summary import Summary
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.frontends.answers import objective_of, read_answers
from autogluon_fastdad.export.frontends.background import read_background
from autogluon_fastdad.export.frontends.catboost import read_catboost
from autogluon_fastdad.export.frontends.columns import Features, readings_of
from autogluon_fastdad.export.frontends.derived import read_arithmetic, read_cross, with_operands
from autogluon_fastdad.export.frontends.forests import read_forest
from autogluon_fastdad.export.frontends.lightgbm import read_lightgbm
from autogluon_fastdad.export.frontends.networks import read_network
from autogluon_fastdad.export.frontends.training import time_of
from autogluon_fastdad.export.frontends.trees import tree_columns, without_unread_columns
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.transform import RawColumn, has_own_feature_generator

LIBRARIES = ("network", "lightgbm", "catboost", "scikit-learn")
WAY_OUT = 'Distill it with predictor.distill(augment_method="gibbs"), and export the first student.'


def refusal(host: Host, name: str) -> str | None:
    """Why a model of this class cannot be exported, and the way out."""
    if name not in host.models.usable():
        return f"model must be one of {host.models.usable()}, not {name!r}"
    if host.models.is_ensemble(name):
        return f"Cannot export {name}, which is a bagged model or an ensemble. {WAY_OUT}"
    if getattr(host.models.inner_class(name), "library", None) not in LIBRARIES:
        return (
            f"Cannot export {name}. Exports cover MLPPLUS, PNN and AUTOINT, and the GBM, CAT, RF and XT students "
            f"of this plugin. {WAY_OUT}"
        )
    return None


def describe(
    host: Host,
    model: Any,
    raw_columns: list[RawColumn],
    summary: Summary,
    provenance: dict[str, Any],
    intervals: Intervals | str,
    rows: pd.DataFrame | None = None,
) -> form.Spec:
    """The form of a loaded model. ``rows`` are the features of training, which its background must not show."""
    if has_own_feature_generator(model):
        raise form.NotExportable("it has a feature generator of its own. Train it without one.")
    is_network = model.library == "network"
    layout = model.model.layout if is_network else model.tree_input.layout
    number_names, code_names = list(layout.number_columns), list(layout.levels)
    derived = {column.name: column for column in getattr(model, "derived", ())}  # only a student has any
    features = Features(
        readings_of(raw_columns, summary, time_of(provenance).year), {*number_names, *code_names}, summary
    )
    plain: form.Model
    if is_network:
        plain = read_network(model.model)
    else:
        plain, read_numbers, read_codes = without_unread_columns(_read_trees(model))
        number_names, code_names = [number_names[at] for at in read_numbers], [code_names[at] for at in read_codes]
    number_names, code_names = with_operands(number_names, derived), with_operands(code_names, derived)
    arithmetic = {name: read_arithmetic(derived[name], number_names) for name in number_names if name in derived}
    numbers, vocabularies, word_features = features.numbers(number_names, arithmetic)
    codes = {name: features.codes_of_positions(name, layout.levels[name]) for name in code_names if name not in derived}
    if read := [name for name in (*number_names, *code_names) if name in derived]:
        provenance = {**provenance, "derived_columns": read}
    predictor = host.predictor
    spec = form.Spec(
        model.name,
        str(predictor.label),
        predictor.problem_type,
        features.columns(number_names),
        numbers,
        [
            read_cross(derived[name], code_names, layout) if name in derived else features.codes(name, codes[name])
            for name in code_names
        ],
        plain,
        objective_of(model).n_outputs,
        read_answers(predictor, model, summary),
        vocabularies,
        number_names,
        features.unread_lookups([*number_names, *code_names]),
        provenance,
        word_features,
        list(map(str, predictor.original_features)),
        intervals,
    )
    background = summary.background
    if rows is not None:  # a made-up row can still be a real one in the few columns that this model reads
        background = unlike_rare_rows(background, _read_by_column(spec, raw_columns, code_names, background), rows)
    return replace(spec, background=read_background(spec, background, code_names, codes))


def _read_by_column(
    spec: form.Spec, raw_columns: list[RawColumn], code_names: list[str], background: Background
) -> list[list[str]]:
    read = (background.keys() & {*spec.number_names, *code_names}).difference(*spec.word_features)
    return [names for raw in raw_columns if (names := [name for name in raw.features if name in read])]


def _read_trees(model: Any) -> Any:
    columns = tree_columns(model.tree_input)
    if model.library == "lightgbm":
        return read_lightgbm(model.model, model.base_output, columns)
    return read_catboost(model.model, columns) if model.library == "catboost" else read_forest(model.model, columns)
