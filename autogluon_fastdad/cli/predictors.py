"""A predictor's folder. AutoGluon is imported only once one is opened."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from autogluon_fastdad.cli.answers import Asked, Model
from autogluon_fastdad.export.expected import columns_of_export
from autogluon_fastdad.files.reader import Columns, as_frame

if TYPE_CHECKING:
    from autogluon_fastdad.host.predictor import Host

PREDICTOR_FILE = "predictor.pkl"


def load_predictor(folder: Path) -> Host:
    if not (folder / PREDICTOR_FILE).is_file():
        raise ValueError(f"{folder} is not a predictor's folder: it has no {PREDICTOR_FILE}")
    from autogluon.tabular import TabularPredictor

    from autogluon_fastdad.host.predictor import Host

    try:
        return Host(TabularPredictor.load(str(folder), verbosity=1))
    except Exception as error:  # unpickling a damaged file can raise anything
        raise ValueError(f"Cannot load the predictor in {folder}: {error}") from error


def default_model(host: Host, name: str | None) -> str:
    """The first student, or before any distillation the best model."""
    if name is None:
        return host.models.default_model()
    if name not in host.models.usable():
        raise ValueError(f"--model must be one of {host.models.usable()}, not {name!r}")
    return name


def from_predictor(folder: Path, chosen: str | None, asked: Asked) -> Model:
    host = load_predictor(folder)
    from autogluon_fastdad.export.frontends.meanings import Meanings, readings_of_model
    from autogluon_fastdad.host.files import columns_of_predictor

    predictor, name = host.predictor, default_model(host, chosen)
    predictor.persist([name])
    columns, readings = columns_of_predictor(predictor), readings_of_model(host, name)
    read = {one.name: one for one in columns_of_export([one.column for one in readings])}
    columns = [replace(read.get(str(one.name), one), name=one.name, takes_text=False) for one in columns]
    meanings = Meanings(readings, is_silent=bool(asked.n_reasons))  # or both would warn

    def answer(rows: Columns) -> tuple[np.ndarray, np.ndarray | None]:
        features = meanings.features(predictor, as_frame(rows))
        if not host.classifies:
            found = predictor.predict(features, model=name, transform_features=False)
            return found.to_numpy().reshape(len(features), -1), None
        found = predictor.predict_proba(features, model=name, transform_features=False)
        positions = pd.Index(predictor.class_labels).get_indexer(predictor.predict_from_proba(found))
        return found[predictor.class_labels].to_numpy(), positions

    levels = list(predictor.quantile_levels) if host.problem_type == "quantile" else None
    model = Model(columns, list(predictor.class_labels) if host.classifies else None, levels, answer)
    return _with_further_answers(model, host, name, asked)


def _with_further_answers(model: Model, host: Host, name: str, asked: Asked) -> Model:
    """Each is as the model's export would give it."""
    from autogluon_fastdad.export.explanations import Explainer
    from autogluon_fastdad.export.frontends.intervals import read_intervals
    from autogluon_fastdad.export.verify import read_model
    from autogluon_fastdad.rows.tables import Table
    from autogluon_fastdad.values.reader import Reader

    if (coverage := asked.coverage) is not None:
        intervals = read_intervals(host.problem_type, host.models.distillation_records().get(name))
        if isinstance(intervals, str):
            raise ValueError(intervals)
        model = replace(model, interval=lambda _, predictions: intervals.around(predictions, coverage))
    if asked.unusual:
        columns = read_model(host, name, None).spec.columns
        model = replace(
            model,
            unusual=lambda rows: Reader(columns).unusual(Table(as_frame(rows), columns)),
            read_columns=[column.name for column in columns],
        )
    if asked.n_reasons:
        explainer = Explainer(host, name)
        model = replace(model, explain=lambda rows: explainer.matrix(as_frame(rows))[0], read_columns=explainer.names)
    return model
