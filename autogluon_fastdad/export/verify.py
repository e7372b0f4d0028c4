"""Compare an export with the predictor that it came from."""

from __future__ import annotations

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.export.features import input_of
from autogluon_fastdad.export.runner import OnnxPredictor
from autogluon_fastdad.host.transform import OTHER_VALUE, RawColumn

TOLERANCE = 1e-4
MAX_ROWS = 1000
MAX_VARIED_ROWS = 200


def with_gaps_and_unseen_levels(rows: pd.DataFrame, columns: list[RawColumn]) -> pd.DataFrame:
    """Some of the rows, then copies with cells that real rows may lack."""
    rows = rows.rename(columns=str).sample(min(len(rows), MAX_ROWS), random_state=0)
    varied, generator = rows.iloc[:MAX_VARIED_ROWS].reset_index(drop=True), np.random.default_rng(0)
    for column in columns:
        draws = generator.random(len(varied))
        if column.kind == "levels" and input_of(column) == "strings" and isinstance(column.levels[0], str):
            varied[column.name] = varied[column.name].astype(object).mask(draws > 0.9, OTHER_VALUE)
        if column.kind != "flag":
            varied[column.name] = varied[column.name].mask(draws < 0.1)
    return pd.concat([rows[varied.columns].astype(varied.dtypes, errors="ignore"), varied], ignore_index=True)


def disagreements(exported: OnnxPredictor, predictor: TabularPredictor, model: str, rows: pd.DataFrame) -> np.ndarray:
    """Each row's largest difference: in probability, or else relative to the prediction or the typical one."""
    if predictor.can_predict_proba:
        differences = exported.predict_proba(rows).to_numpy() - predictor.predict_proba(rows, model=model).to_numpy()
    else:
        expected = predictor.predict(rows, model=model).to_numpy()
        scale = np.maximum(np.abs(expected), np.abs(expected).mean() or 1)
        differences = (exported.predict(rows).to_numpy() - expected) / scale
    return np.nan_to_num(np.abs(differences).reshape(len(rows), -1).max(axis=1), nan=np.inf)


def check_agreement(exported: OnnxPredictor, predictor: TabularPredictor, model: str, rows: pd.DataFrame) -> None:
    differences = disagreements(exported, predictor, model, rows)
    if (differences > TOLERANCE).any():
        raise RuntimeError(
            f"The export of {model} differs from the predictor on {(differences > TOLERANCE).sum()} of {len(rows)} "
            f"rows, by up to {differences.max():.2g}, so nothing was written. A student and a feature generator "
            "with default options can be exported."
        )
