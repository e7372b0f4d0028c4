"""How well each augmenter's rows teach a network, with few labels, with and without unlabelled rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from scipy.special import xlogy
from threadpoolctl import threadpool_limits

from autogluon_fastdad.augment.gibbs import GibbsAugmenter
from autogluon_fastdad.augment.mixers import CutMix, Spunge
from autogluon_fastdad.augment.protocol import SeededAugmenter
from autogluon_fastdad.columns.targets import LabelledRows, Objective, one_hot
from autogluon_fastdad.host.models import Models
from autogluon_fastdad.nets.estimator import NetworkEstimator
from autogluon_fastdad.nets.options import NetworkOptions
from autogluon_fastdad.recipe import default_recipe
from autogluon_fastdad.runtime.deadline import Deadline
from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.scoring import SMALLEST_PROBABILITY
from benchmarks.harness.tables import LABEL, Table, few_label_table
from benchmarks.harness.teachers import IN_TURN, cached_fit, one_member

TABLES = ("adult", "jungle-chess", "kin8nm", "phoneme", "protein", "spambase")
N_LABELS = (300, 100, 1000)
N_SYNTHETIC_ROWS = 8000
MAX_CHUNKS = 10
NETWORK = NetworkOptions(
    d_layers=(64, 64, 32),
    n_members=1,
    level_shrinkage=0.0,
    optimizer="soap",
    learning_rate=default_recipe().student_learning_rate,
    dropout=0.0,
    ghost_size=256,
    batch_size=256,
    schedule="cosine",
    max_epochs=8,
    patience=8,
    average_weights=False,
)
AUGMENTERS: dict[str, Callable[[int], SeededAugmenter]] = {
    "Gibbs": partial(GibbsAugmenter, device="cpu", row_passes=10_000),
    "SPUNGE": Spunge,
    "CutMix": CutMix,
}
MIX, DISAGREEMENT = "A third of each", "Gibbs, from disagreement"


class Trial:
    """One table and its teacher, with all rows in the predictor's feature space."""

    def __init__(self, table: Table, unlabelled: pd.DataFrame, folder: Path) -> None:
        members = {"GBM": {"learning_rate": 0.1}, "XT": {"n_estimators": 50}, "MLPPLUS": one_member(table.problem_type)}
        cached_fit(table, folder, table.metric, hyperparameters=members, num_bag_folds=3, ag_args_ensemble=IN_TURN)
        predictor, self.seed = TabularPredictor.load(str(folder), verbosity=0), table.seed
        self.teacher = Models(predictor).loaded(predictor.model_best).for_many_rows()
        self.real, self.dev, self.test = (_labelled(predictor, rows) for rows in (table.train, table.dev, table.test))
        self.unlabelled = self._with_labels(predictor.transform_features(unlabelled))
        self.objective = Objective.fit(table.problem_type, self.real.labels, n_classes=None, quantile_levels=None)
        if self.real.labels.ndim == 2:
            self.objective = Objective("multiclass", self.real.labels.shape[1])
        self._made = cache(self._make)

    def run(self, name: str, has_unlabelled: bool) -> dict[str, Any]:
        known = self._known(has_unlabelled)
        if name == MIX:
            parts = [self._made(one, has_unlabelled)[0].take(slice(N_SYNTHETIC_ROWS // 3)) for one in AUGMENTERS]
        elif name == DISAGREEMENT:
            parts = self._from_disagreement(known, *self._made("Gibbs", has_unlabelled, 3 * N_SYNTHETIC_ROWS))
        else:
            parts = [self._made(name, has_unlabelled)[0]]
        student, found = self._student([known, *parts]), {}
        for part, rows in {"dev": self.dev, "test": self.test}.items():
            own, teachers = student(rows.features), self.teacher(rows.features)
            found[part] = self._distance(rows.labels, own) / self._distance(rows.labels, teachers)
        return {**found, "distance": self._distance(teachers, own)}

    def _from_disagreement(self, known: LabelledRows, rows: LabelledRows, starts: np.ndarray) -> list[LabelledRows]:
        """The second half start most often where a student of the first half is furthest from the teacher."""
        half = N_SYNTHETIC_ROWS // 2
        first, rest = rows.take(slice(half)), rows.take(slice(half, None))
        losses = self._losses(first.labels, self._student([known, first])(first.features))
        by_start = pd.Series(losses).groupby(starts[:half]).mean().reindex(starts[half:]).fillna(losses.mean())
        chances = by_start.to_numpy() + 0.1 * losses.mean()
        chosen = np.random.default_rng(self.seed).choice(
            len(rest), min(half, len(rest)), False, chances / chances.sum()
        )
        return [first, rest.take(chosen)]

    def _known(self, has_unlabelled: bool) -> LabelledRows:
        return LabelledRows.join([self.real, self.unlabelled]) if has_unlabelled else self.real

    def _make(self, name: str, has_unlabelled: bool, n_rows: int = N_SYNTHETIC_ROWS) -> tuple[LabelledRows, np.ndarray]:
        """Labelled rows without copies, and the row that each started from."""
        augmenter, rows = AUGMENTERS[name](self.seed), self._known(has_unlabelled).features
        augmenter.fit(rows)
        n_known, starts = len(rows), np.zeros(len(rows), int)
        for first in range(0, MAX_CHUNKS * N_SYNTHETIC_ROWS, N_SYNTHETIC_ROWS):
            chunk, own = augmenter.sample_chunk(range(first, first + N_SYNTHETIC_ROWS))
            rows, starts = pd.concat([rows, chunk], ignore_index=True), np.append(starts, own)
            if len(new := n_known + np.flatnonzero(~rows.duplicated()[n_known:])) >= n_rows:
                break
        new = np.random.default_rng(self.seed).permutation(new)[:n_rows]
        return self._with_labels(rows.iloc[new]), starts[new]

    def _with_labels(self, features: pd.DataFrame) -> LabelledRows:
        return LabelledRows(features.reset_index(drop=True), self.teacher(features).astype(np.float64))

    def _student(self, parts: list[LabelledRows]) -> Callable[[pd.DataFrame], np.ndarray]:
        estimator = NetworkEstimator(NETWORK, self.objective, n_threads=1)
        estimator.fit(LabelledRows.join(parts), None, deadline=Deadline(), seed=self.seed)
        return estimator.predict

    def _losses(self, wanted: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Squared errors, or KL divergences, which from true labels are log losses."""
        if not self.objective.classifies:
            return (wanted - answers) ** 2
        if wanted.ndim == 1:
            wanted, answers = np.column_stack([1 - wanted, wanted]), np.column_stack([1 - answers, answers])
        return (xlogy(wanted, wanted) - xlogy(wanted, answers.clip(SMALLEST_PROBABILITY))).sum(axis=1).clip(0)

    def _distance(self, wanted: np.ndarray, answers: np.ndarray) -> float:
        return float(self._losses(wanted, answers).mean() ** (1 if self.objective.classifies else 0.5))


def _labelled(predictor: TabularPredictor, rows: pd.DataFrame) -> LabelledRows:
    labels = predictor.transform_labels(rows[LABEL]).to_numpy()
    if predictor.problem_type == "multiclass":
        labels = one_hot(labels, len(predictor.class_labels))
    return LabelledRows(predictor.transform_features(rows).reset_index(drop=True), labels.astype(np.float64))


def relatedness(rows: pd.DataFrame) -> float:
    """The mean, over the columns of numbers, of each one's greatest rank correlation with another."""
    correlations = rows.drop(columns=LABEL).select_dtypes("number").corr("spearman").abs()
    return float(correlations.mask(np.eye(len(correlations), dtype=bool)).max().mean())


def measure(trial: Callable[[], Trial], unlabelled: pd.DataFrame, name: str, has_unlabelled: bool) -> dict[str, Any]:
    """The trial is made only when a record is missing, since it fits a teacher."""
    return {"relatedness": relatedness(unlabelled), **trial().run(name, has_unlabelled)}


def summarize(frame: pd.DataFrame) -> None:
    found = frame.set_index(["labels", "unlabelled", "table", "seed", "augmenter"])
    for column in ("dev", "test", "distance"):
        errors = found[column].unstack()
        figures = {
            "mean rank": errors[list(AUGMENTERS)].rank(axis="columns"),
            "percent over Gibbs": 100 * np.log(errors.div(errors["Gibbs"], axis="index")),
        }
        for name, figure in figures.items():
            show(f"{column}: {name}", figure.groupby(["labels", "unlabelled"]).mean())
            show("By table", figure.groupby("table").mean().join(frame.groupby("table")["relatedness"].mean()))


def main() -> None:
    parser = benchmark_parser(__doc__, TABLES)
    parser.add_argument("--labels", type=int, nargs="*", default=N_LABELS)
    arguments = parser.parse_args()
    records = Records("augmenters", arguments)
    with threadpool_limits(1):
        for n_labels, name, seed in product(arguments.labels, arguments.tables, range(3)):
            table, unlabelled = few_label_table(arguments.data, name, n_labels, seed)
            trial = cache(partial(Trial, table, unlabelled, arguments.cache / "few" / f"{name}-{n_labels}-{seed}"))
            runs = [*product([*AUGMENTERS, MIX], (False, True)), *[(DISAGREEMENT, False)] * (n_labels == N_LABELS[0])]
            for augmenter, has_unlabelled in runs:
                run = partial(measure, trial, unlabelled, augmenter, has_unlabelled)
                key: dict[str, Any] = {"labels": n_labels, "unlabelled": has_unlabelled, "augmenter": augmenter}
                records.measure(run, table=name, seed=seed, **key)
    summarize(records.frame())


if __name__ == "__main__":
    main()
