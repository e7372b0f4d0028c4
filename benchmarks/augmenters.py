"""How well each augmenter's rows teach two quick students, on equal numbers of rows and the tuning tables' dev rows."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from scipy.special import softmax, xlogy

from autogluon_fastdad.augment.gibbs import GibbsAugmenter
from autogluon_fastdad.augment.mixers import CutMix, Munge, Spunge
from autogluon_fastdad.augment.protocol import SeededAugmenter
from autogluon_fastdad.columns.targets import LabelledRows, Objective, one_hot
from autogluon_fastdad.host.models import Models
from autogluon_fastdad.nets.estimator import NetworkEstimator
from autogluon_fastdad.nets.options import NetworkOptions
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import Deadline
from benchmarks.results import Results, benchmark_parser, show
from benchmarks.scoring import SMALLEST_PROBABILITY
from benchmarks.tables import LABEL, Table, sampled_table
from benchmarks.teachers import cached_teacher, working_copy

TABLES = ("adult", "jungle-chess", "kin8nm", "phoneme", "protein")
N_REAL_ROWS = 2000
N_SYNTHETIC_ROWS = 20_000
MAX_CHUNKS = 10
ROW_PASSES = 20_000
NETWORK = NetworkOptions(
    optimizer="soap",
    precision="mixed",
    learning_rate=RECIPE.student_learning_rate,
    dropout=0.0,
    ghost_size=512,
    batch_size=512,
    schedule="cosine",
    max_epochs=12,
    patience=12,
    average_weights=False,
)
BOOSTER = {"learning_rate": 0.15, "num_leaves": 63, "min_data_in_leaf": 10, "lambda_l2": 1.0, "verbosity": -1}
N_TREES = 300
AUGMENTERS: dict[str, Callable[[int], SeededAugmenter]] = {
    "Gibbs": partial(GibbsAugmenter, device="cpu", row_passes=ROW_PASSES),
    "Gibbs, full sweeps": partial(GibbsAugmenter, device="cpu", row_passes=ROW_PASSES, rounds=1, temperature=1.25),
    "SPUNGE": Spunge,
    "MUNGE": Munge,
    "CutMix": CutMix,
}


class Trial:
    """One table and its teacher, with all rows in the predictor's feature space."""

    def __init__(self, table: Table, predictor: TabularPredictor) -> None:
        self.teacher = Models(predictor).loaded(predictor.model_best).for_many_rows()
        self.real, self.dev = (self._labelled(predictor, rows) for rows in (table.train, table.dev))
        self.objective = Objective.fit(table.problem_type, self.real.labels, n_classes=None, quantile_levels=None)
        self.teachers_answers = self.teacher(self.dev.features)

    def run(self, augmenter: SeededAugmenter, seed: int) -> dict[str, Any]:
        started = time.process_time()
        augmenter.fit(self.real.features)
        synthetic = self._new_rows(augmenter)
        result = {"n_rows": len(synthetic), "seconds": time.process_time() - started}
        rows = LabelledRows(
            pd.concat([self.real.features, synthetic], ignore_index=True),
            np.concatenate([self.real.labels, self.teacher(synthetic)]),
        )
        teachers_error = self._distance(self.dev.labels, self.teachers_answers)
        for name, student in {"MLP+": self._network, "LightGBM": self._booster}.items():
            answers = student(rows, seed)
            result[f"{name} error"] = self._distance(self.dev.labels, answers) / teachers_error
            result[f"{name} distance"] = self._distance(self.teachers_answers, answers)
        return result

    def _labelled(self, predictor: TabularPredictor, rows: pd.DataFrame) -> LabelledRows:
        labels = predictor.transform_labels(rows[LABEL]).to_numpy()
        if predictor.problem_type == "multiclass":
            labels = one_hot(labels, len(predictor.class_labels))
        return LabelledRows(predictor.transform_features(rows).reset_index(drop=True), labels.astype(np.float64))

    def _new_rows(self, augmenter: SeededAugmenter) -> pd.DataFrame:
        """Copies of real rows, and of each other, are dropped."""
        n_real, rows = len(self.real), self.real.features
        for start in range(0, MAX_CHUNKS * N_SYNTHETIC_ROWS, N_SYNTHETIC_ROWS):
            rows = pd.concat([rows, augmenter.sample_chunk(range(start, start + N_SYNTHETIC_ROWS))[0]])
            rows = rows[~rows.duplicated().to_numpy() | (np.arange(len(rows)) < n_real)]
            if len(rows) >= n_real + N_SYNTHETIC_ROWS:
                break
        return rows.iloc[n_real : n_real + N_SYNTHETIC_ROWS].reset_index(drop=True)

    def _network(self, rows: LabelledRows, seed: int) -> np.ndarray:
        estimator = NetworkEstimator(NETWORK, self._objective(rows), n_threads=1)
        estimator.fit(rows, None, deadline=Deadline(), seed=seed)
        return estimator.predict(self.dev.features)

    def _booster(self, rows: LabelledRows, seed: int) -> np.ndarray:
        params: dict[str, Any] = {**BOOSTER, "seed": seed, "num_threads": 1}
        labels = rows.labels
        if labels.ndim == 1:
            params["objective"] = "cross_entropy" if self.objective.classifies else "l2"
            booster = lightgbm.train(params, lightgbm.Dataset(rows.features, labels), N_TREES)
            return np.asarray(booster.predict(self.dev.features))

        def derivatives(raw: np.ndarray, _: lightgbm.Dataset) -> tuple[np.ndarray, np.ndarray]:
            probabilities = softmax(raw, axis=1)
            return probabilities - labels, 2 * probabilities * (1 - probabilities)

        params.update(objective=derivatives, num_class=labels.shape[1])
        booster = lightgbm.train(params, lightgbm.Dataset(rows.features, labels.argmax(axis=1)), N_TREES // 2)
        return softmax(booster.predict(self.dev.features), axis=1)

    def _objective(self, rows: LabelledRows) -> Objective:
        return Objective("multiclass", rows.labels.shape[1]) if rows.labels.ndim == 2 else self.objective

    def _distance(self, wanted: np.ndarray, answers: np.ndarray) -> float:
        """RMSE, or the mean KL divergence, which from true labels is the log loss."""
        if not self.objective.classifies:
            return float(np.sqrt(np.mean((wanted - answers) ** 2)))
        if wanted.ndim == 1:
            wanted, answers = np.column_stack([1 - wanted, wanted]), np.column_stack([1 - answers, answers])
        return float((xlogy(wanted, wanted) - xlogy(wanted, answers.clip(SMALLEST_PROBABILITY))).sum(axis=1).mean())


def main() -> None:
    parser = benchmark_parser(__doc__, TABLES)
    parser.add_argument("--seeds", type=int, nargs="*", default=[1])
    arguments = parser.parse_args()
    results = Results(arguments.cache, "augmenters")
    for name in arguments.tables:
        table = sampled_table(arguments.data, name, N_REAL_ROWS)
        with working_copy(cached_teacher(table, arguments.cache)) as predictor:
            trial = Trial(table, predictor)
        for seed in arguments.seeds:
            for augmenter, make in AUGMENTERS.items():
                results.measure(partial(trial.run, make(seed), seed), table=name, augmenter=augmenter, seed=seed)
    frame = results.frame()
    means = frame[frame["seed"].isin(arguments.seeds)].groupby(["table", "augmenter"]).mean().drop(columns="seed")
    show("Each table. Errors are multiples of the teacher's.", means)
    scores = means.filter(regex="error|distance")
    show("Mean rank", scores.groupby("table").rank().groupby("augmenter").mean())
    ratios = scores / scores.xs("SPUNGE", level="augmenter")
    show("As a multiple of SPUNGE's, geometric mean", np.exp(np.log(ratios).groupby("augmenter").mean()))


if __name__ == "__main__":
    main()
