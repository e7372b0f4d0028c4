"""Which models can be exported, and the whole plain form of one."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from autogluon_fastdad.columns.summary import Summary
from autogluon_fastdad.export import spec as form
from autogluon_fastdad.export.frontends.answers import read_answers
from autogluon_fastdad.export.frontends.background import read_background
from autogluon_fastdad.export.frontends.catboost import read_catboost
from autogluon_fastdad.export.frontends.columns import Features, readings_of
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
    host: Host, model: Any, raw_columns: list[RawColumn], summary: Summary, provenance: dict[str, Any]
) -> form.Spec:
    """The plain form of a loaded model."""
    if has_own_feature_generator(model):
        raise form.NotExportable("it has a feature generator of its own. Train it without one.")
    is_network = model.library == "network"
    layout = model.model.layout if is_network else model.tree_input.layout
    objective = model.model.objective if is_network else model.objective
    number_names, code_names = list(layout.number_columns), list(layout.levels)
    features = Features(
        readings_of(raw_columns, summary, time_of(provenance).year), {*number_names, *code_names}, summary
    )
    plain: form.Model
    if is_network:
        plain = read_network(model.model)
    else:
        plain, read_numbers, read_codes = without_unread_columns(_read_trees(model))
        number_names, code_names = [number_names[at] for at in read_numbers], [code_names[at] for at in read_codes]
    numbers, vocabularies, word_features = features.numbers(number_names)
    codes = {name: features.codes_of_positions(name, layout.levels[name]) for name in code_names}
    predictor = host.predictor
    spec = form.Spec(
        model.name,
        str(predictor.label),
        predictor.problem_type,
        features.columns(number_names),
        numbers,
        [features.codes(name, of_positions) for name, of_positions in codes.items()],
        plain,
        objective.n_outputs,
        read_answers(predictor, model, objective),
        vocabularies,
        number_names,
        features.unread_lookups([*number_names, *code_names]),
        provenance,
        word_features,
        list(map(str, predictor.original_features)),
    )
    return replace(spec, background=read_background(spec, summary.background, codes))


def _read_trees(model: Any) -> Any:
    columns = tree_columns(model.tree_input)
    if model.library == "lightgbm":
        return read_lightgbm(model.model, model.base_output, columns)
    return read_catboost(model.model, columns) if model.library == "catboost" else read_forest(model.model, columns)
