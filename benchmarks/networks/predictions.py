"""Cached predictions of single models on the portfolio's tables, from which ensembles are put together quickly."""

from __future__ import annotations

import hashlib
import json
import pickle
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from autogluon.core.metrics import get_metric
from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection
from autogluon.tabular import TabularPredictor
from autogluon.tabular.registry import ag_model_registry

from benchmarks.harness.records import source_digest
from benchmarks.harness.tables import LABEL, Table

ENSEMBLE_SIZE = 25
"""AutoGluon's own, for its weighted ensemble."""


@dataclass(frozen=True)
class Predictions:
    validation: np.ndarray
    dev: np.ndarray
    seconds: float


class TablePredictions:
    """AutoGluon's default models on one table, and any network fitted to the same rows."""

    def __init__(self, table: Table, cache: Path) -> None:
        self.table = table
        self._folder = cache / "predictions" / f"{table.name}-{table.seed}"
        self._metric = get_metric(table.metric, table.problem_type)
        if not (self._folder / "default.pkl").exists():
            self._fit_default()
        self.default, self._rows = pickle.loads((self._folder / "default.pkl").read_bytes())

    def network(self, key: str, params: dict[str, Any]) -> Predictions:
        """A network that other code fitted is not reused."""
        digest = hashlib.sha256(json.dumps([key, params, source_digest()], sort_keys=True).encode()).hexdigest()[:16]
        path = self._folder / f"{digest}.pkl"
        if not path.exists():
            (X, y), (X_val, y_val), (X_dev, _) = self._rows
            model = ag_model_registry.key_to_cls(key)(
                path=str(self._folder),
                problem_type=self.table.problem_type,
                eval_metric=self._metric,
                hyperparameters=params,
            )
            started = time.process_time()
            model.fit(X=X, y=y, X_val=X_val, y_val=y_val, num_cpus=1, verbosity=0)
            seconds = time.process_time() - started
            path.write_bytes(pickle.dumps(Predictions(model.predict_proba(X_val), model.predict_proba(X_dev), seconds)))
        return pickle.loads(path.read_bytes())

    def dev_error(self, models: list[Predictions]) -> float:
        """Of the weighted ensemble that AutoGluon would choose on its validation rows."""
        selection = EnsembleSelection(ENSEMBLE_SIZE, self.table.problem_type, self._metric)
        selection.fit([model.validation for model in models], self._rows[1][1].to_numpy())
        return self._metric.error(self._rows[2][1].to_numpy(), selection.predict_proba([model.dev for model in models]))

    def _fit_default(self) -> None:
        table, folder = self.table, self._folder / "predictor"
        predictor = TabularPredictor(LABEL, table.problem_type, table.metric, path=str(folder), verbosity=0)
        predictor.fit(table.train, hyperparameters="default", fit_weighted_ensemble=False, calibrate=False, num_cpus=1)
        rows = [predictor.load_data_internal(part) for part in ("train", "val")]
        rows.append((predictor.transform_features(table.dev), predictor.transform_labels(table.dev[LABEL])))
        seconds = predictor.leaderboard().set_index("model")["fit_time"]
        models = {name: predictor._trainer.load_model(name) for name in predictor.model_names()}
        default = {
            name: Predictions(model.predict_proba(rows[1][0]), model.predict_proba(rows[2][0]), seconds[name])
            for name, model in models.items()
        }
        (self._folder / "default.pkl").write_bytes(pickle.dumps((default, rows)))
        shutil.rmtree(folder)
