"""A model on its way out: its model form, and the comparison with its predictor that every export must pass."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.columns.features import LARGEST_NUMBER
from autogluon_fastdad.columns.summary import Summary, without_copies
from autogluon_fastdad.columns.targets import Objective
from autogluon_fastdad.export.form import reference
from autogluon_fastdad.export.form.spec import NotExportable, Spec, ValueAnswers
from autogluon_fastdad.export.frontends.answers import learnt_classes, objective_of
from autogluon_fastdad.export.frontends.columns import readings_of
from autogluon_fastdad.export.frontends.intervals import read_intervals
from autogluon_fastdad.export.frontends.meanings import Meanings
from autogluon_fastdad.export.frontends.models import describe, refusal
from autogluon_fastdad.export.frontends.training import provenance_of, stored_rows, training_summary
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.record import record_of
from autogluon_fastdad.host.transform import OTHER_VALUE, RawColumn, UnreadableTransform, raw_rows
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.values.reader import Packed, Reader

TOLERANCE = 1e-4
MAX_ROWS = 1000
MAX_VARIED_ROWS = 200
EQUALLY_ROUNDED_SHARE = 0.75
"""In int8, the last bit of a float can round a value the other way, so a few rows differ from the reference."""

Predict = Callable[[pd.DataFrame], np.ndarray]
"""From raw rows to probabilities where there are any, and otherwise to predictions."""


@dataclass(frozen=True, repr=False)
class Described:
    spec: Spec
    columns: list[RawColumn]
    summary: Summary
    objective: Objective


def read_model(host: Host, name: str | None, data: pd.DataFrame | None) -> Described:
    """``data`` stands in for training rows of which the predictor has kept nothing."""
    if name is None:
        name = host.models.default_model()
        name = host.models.first_student() if refusal(host, name) else name  # which says that there is none
    if reason := refusal(host, name):
        raise ValueError(reason)
    try:
        columns, [model], rows = host.raw_columns(), host.models.members(name), stored_rows(host)
        summary = training_summary(host, record_of(model), data)
        if not summary.background and data is None and rows is None:
            raise NotExportable(
                "this predictor no longer has its training rows, as after save_space(). Pass them to an export as data."
            )
        real = None if rows is None else (without_copies(rows) if host.classifies else rows).features
        provenance, intervals = (
            provenance_of(name, record_of(model)),
            read_intervals(host.problem_type, record_of(model)),
        )
        spec = describe(host, model, columns, summary, provenance, intervals, real)
    except (UnreadableTransform, NotExportable) as error:
        raise ValueError(f"Cannot export {name}: {error}") from error
    return Described(spec, columns, summary, objective_of(model))


@dataclass(frozen=True, repr=False)
class Source:
    predictor: TabularPredictor
    spec: Spec
    rows: pd.DataFrame
    meanings: Meanings
    summary: Summary
    objective: Objective
    unrounded: Source | None = None

    @classmethod
    def read(cls, host: Host, name: str | None, data: pd.DataFrame | str | None) -> Source:
        """Raise ``ValueError``, with the cause and the way out, if the model cannot be exported."""
        given = None if data is None else host.rows.raw(data, "data")
        model = read_model(host, name, given)
        rows = raw_rows(model.columns, _some(host.rows.stored("data")[0].features)) if given is None else given
        meanings = Meanings(readings_of(model.columns, model.summary, year=0), is_silent=True)
        rows = with_gaps_and_unseen_levels(rows, model.columns)
        return cls(host.predictor, model.spec, rows, meanings, model.summary, model.objective)

    def packed(self, rows: pd.DataFrame) -> Packed:
        return Reader(self.spec.columns, is_silent=True).pack(Table(rows, self.spec.columns))

    def reference(self, rows: pd.DataFrame) -> np.ndarray:
        return reference.predict(self.spec, self.packed(rows))

    def expected(self, rows: pd.DataFrame) -> np.ndarray:
        """The predictor's answers for what the rows mean."""
        predictor = self.predictor
        predict = predictor.predict_proba if predictor.can_predict_proba else predictor.predict
        found = predict(self.meanings.features(predictor, rows), model=self.spec.name, transform_features=False)
        if predictor.can_predict_proba:
            found = found.loc[:, found.columns.isin(list(learnt_classes(predictor)))]
        return found.to_numpy().reshape(len(rows), -1)

    def differences(self, found: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Compare an export's answers with the predictor's. The export's bounds were rounded, so it may pass those."""
        found = np.asarray(found, np.float64).reshape(expected.shape)
        if isinstance(answers := self.spec.answers, ValueAnswers):
            lowest, highest = self.objective.lowest, self.objective.highest
            if answers.lowest != lowest:
                found = np.maximum(found, lowest + answers.shifts)
            if answers.highest != highest:
                found = np.minimum(found, highest + answers.shifts)
        return disagreements(self.predictor, found, expected)

    def check(self, predict: Predict, back_end: str) -> None:
        with at_verbosity(0), warnings.catch_warnings():  # both would warn of the gaps that the comparison adds
            warnings.simplefilter("ignore")
            if self.unrounded is not None:
                return self._check_rounded(self.unrounded, predict, back_end)
            expected = self.expected(self.rows)
            differences = self.differences(predict(self.rows), expected)
            if n_wrong := (differences > TOLERANCE).sum():
                raise RuntimeError(
                    f"The export of {self.spec.name} differs from the predictor on {n_wrong} of {len(self.rows)} rows, "
                    f"by up to {differences.max():.2g}, so nothing was written. {self._cause(expected, back_end)}"
                )

    def _check_rounded(self, unrounded: Source, predict: Predict, back_end: str) -> None:
        unrounded.check(unrounded.reference, "the model's data")
        expected = self.reference(self.rows)
        differences = disagreements(self.predictor, predict(self.rows), expected)
        rounding = disagreements(self.predictor, unrounded.reference(self.rows), expected).max()
        if np.mean(differences <= TOLERANCE) < EQUALLY_ROUNDED_SHARE or differences.max() > TOLERANCE + 2 * rounding:
            raise RuntimeError(
                f"The int8 export of {self.spec.name} differs from its reference by up to {differences.max():.2g}, "
                f"so nothing was written. The cause is in {back_end}."
            )

    def _cause(self, expected: np.ndarray, back_end: str) -> str:
        """Name the first stage at which the two part."""
        numbers, _ = reference.features(self.spec, self.packed(self.rows))
        features = self.meanings.features(self.predictor, self.rows)
        for name, found in zip(self.spec.number_names, numbers.T, strict=True):
            if name not in features:  # it is derived
                continue
            wanted = features[name].to_numpy(np.float64, na_value=np.nan).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
            if len(wrong := np.flatnonzero(~np.isclose(found, wanted, rtol=1e-9, equal_nan=True))):
                return (
                    f"The cause is the feature {name!r}, which is {wanted[wrong[0]]:g} in one row where the export "
                    f"makes it {found[wrong[0]]:g}. Fit again with the default feature_generator."
                )
        if (self.differences(self.reference(self.rows), expected) > TOLERANCE).any():
            return "Its numeric features agree, so the cause is a category's levels or one of the model's settings."
        return f"Its features and its model were read correctly, so the cause is in {back_end}."


def _some(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sample(min(len(rows), MAX_ROWS), random_state=0)


def with_gaps_and_unseen_levels(rows: pd.DataFrame, columns: list[RawColumn]) -> pd.DataFrame:
    """Some of the rows, then copies with cells that real rows may lack."""
    rows = _some(rows.rename(columns=str))
    varied, generator = rows.iloc[:MAX_VARIED_ROWS].reset_index(drop=True), np.random.default_rng(0)
    for column in columns:
        draws = generator.random(len(varied))
        if column.kind == "levels" and column.levels and isinstance(column.levels[-1], str):
            varied[column.name] = varied[column.name].astype(object).mask(draws > 0.9, OTHER_VALUE)
        if column.kind == "levels":  # a gap would turn large integers into floats
            varied[column.name] = varied[column.name].astype(object)
        if column.kind != "flag":
            varied[column.name] = varied[column.name].mask(draws < 0.1)
    return pd.concat([rows[varied.columns].astype(varied.dtypes, errors="ignore"), varied], ignore_index=True)


def disagreements(predictor: TabularPredictor, found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each row's largest difference: in probability, or else relative to the prediction or the typical one."""
    found = np.asarray(found, dtype=np.float64).reshape(expected.shape)
    sizes = np.abs(expected.astype(np.float64))
    scale = 1 if predictor.can_predict_proba else np.maximum(sizes, sizes[np.isfinite(sizes)].mean() or 1)
    with np.errstate(invalid="ignore"):
        differences = np.where(found == expected, 0, np.abs(found - expected) / scale)
    return np.nan_to_num(differences.max(axis=1), nan=np.inf)
