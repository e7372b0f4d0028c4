"""The rows that ``distill(train_data=...)`` was given, kept so that an audit knows them."""

from __future__ import annotations

from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.columns.targets import LabelledRows


def keep_learnt_rows(predictor: TabularPredictor, call: str, rows: LabelledRows) -> None:
    """They are kept only beside the predictor's own rows, in a folder that ``save_space`` removes with those."""
    if predictor._trainer.is_data_saved:
        _file_of(predictor, call).parent.mkdir(parents=True, exist_ok=True)
        pd.to_pickle((rows.features, rows.labels), _file_of(predictor, call))


def learnt_rows_of(predictor: TabularPredictor, call: str) -> LabelledRows | None:
    file = _file_of(predictor, call)
    return LabelledRows(*pd.read_pickle(file)) if file.exists() else None


def _file_of(predictor: TabularPredictor, call: str) -> Path:
    return Path(predictor._trainer._path_attr, "fastdad_rows", f"{call}.pkl")
