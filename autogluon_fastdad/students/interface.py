"""What the pipeline asks of every student."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple

import pandas as pd
from autogluon.common.features.feature_metadata import FeatureMetadata

from autogluon_fastdad.columns.derived import DerivedColumn, with_derived
from autogluon_fastdad.columns.holdout import Holdout
from autogluon_fastdad.columns.targets import IDENTITY, LabelledRows, Link, Objective
from autogluon_fastdad.models.supervised import SupervisedModel
from autogluon_fastdad.nets.memory import TableShape
from autogluon_fastdad.recipe import Recipe, default_recipe
from autogluon_fastdad.runtime.deadline import Deadline


@dataclass(frozen=True)
class Dataset:
    """The rows that a student learns, and those that it stops on."""

    rows: LabelledRows
    n_real: int
    """How many of the first rows are real training rows."""
    validation: LabelledRows
    held_out: LabelledRows | None = None
    """Teacher-labelled rows to stop on, where there are enough of them to outweigh the real ones."""
    n_synthetic: int = 0
    later_rows: Iterable[LabelledRows] = ()
    """Further windows of teacher-labelled rows, made lazily. In a network's training, each replaces the one before."""
    n_later_rows: int = 0
    """About how many rows those windows hold in all."""
    bounds: tuple[float, float] | None = None
    """The least and the greatest value that may be answered. By default they are those of the labels."""


class Direction(NamedTuple):
    sign: int
    """1 if the answer may only rise with the feature, and -1 if it may only fall."""
    order: tuple[int, ...] = ()
    """For a category, its levels from the least up."""


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    recipe: Recipe = field(default_factory=default_recipe)
    seed: int = 0
    time_limit: float | None = None
    n_cpus: int = 1
    n_gpus: float = 0
    n_classes: int | None = None
    feature_metadata: FeatureMetadata | None = None
    work: float = 2e6
    """In the unit of ``students.work``. A student turns it into its size and its length of training."""
    is_sized: bool = True
    """Otherwise a network keeps the shape, dropout and early stopping that it has in ``fit``, which suit noisy rows."""
    width_share: float = 1.0
    """Narrows a network, or makes trees smaller, to meet a limit."""
    max_rounds: int | None = None
    features: list[str] | None = None
    """Those that the student may read, if not all."""
    monotone: dict[str, Direction] = field(default_factory=dict)
    derived: tuple[DerivedColumn, ...] = ()
    """A model reads those of them that its rules allow."""
    needs_fine_bins: bool = False
    link: Link = IDENTITY
    is_probe: bool = False
    """A probe is fitted only to be timed."""


@dataclass(frozen=True)
class Job:
    """A dataset and its settings, once AutoGluon has applied the model's own limits and choice of features."""

    rows: LabelledRows
    objective: Objective
    holdout: Holdout
    n_real: int
    is_mostly_synthetic: bool
    settings: FitSettings
    deadline: Deadline
    n_threads: int
    n_gpus: float
    later_rows: Iterable[LabelledRows] = ()
    n_later_rows: int = 0


class Student(SupervisedModel):
    """An AutoGluon model that learns soft labels. Subclasses fill in ``_learn`` and ``training_bytes``."""

    objective: Objective
    shrinks_by: ClassVar[Literal["rounds", "width"]] = "width"
    """How it meets a limit on its latency or its size."""
    enough_rounds: ClassVar[int] = 150
    """Under a limit, trees are made smaller until this many fit. Boosting does worse with a few large ones."""
    own_monotone: dict[str, tuple[int, tuple[int, ...]]] = {}
    """The constraints in its hyperparameters, by feature. They are saved, so they are plain tuples."""
    derived: tuple[DerivedColumn, ...] = ()
    """It computes these from its features, and reads them after those."""

    work_done: float = 0.0
    """Less than it was given, if it stopped early or can use no more."""

    @property
    def chosen_hyperparameters(self) -> dict[str, Any]:
        return self._fixed(self._user_params)

    @property
    def follows_work(self) -> bool:
        """False where the caller has set how long it trains."""
        return not {"max_epochs", "num_epochs"} & set(self.chosen_hyperparameters)

    @property
    def n_rounds(self) -> int:
        return 1

    @property
    def asking_work(self) -> float:
        """The work of answering one row, where that is far more than a tree's or a network's."""
        return 0.0

    @property
    def chosen_constraints(self) -> Any:
        """The monotone constraints in its hyperparameters, as they were given."""
        return None

    @property
    def asks_for_log_link(self) -> bool:
        """Whether its hyperparameters name a loss that needs labels which are never negative."""
        return self._link(IDENTITY).is_log

    def sizings(self, *, has_only_real_rows: bool) -> tuple[bool, ...]:
        """Each value of ``FitSettings.is_sized`` that it tries.

        On real rows alone, a student's training suits some tables, and the usual one with dropout suits others.
        """
        if not has_only_real_rows:
            return (True,)
        return (True, False) if self.follows_work else (False,)

    def why_not_monotone(self) -> str | None:
        return "its type cannot guarantee that"

    def learn(self, data: Dataset, settings: FitSettings) -> Student:
        labels = data.rows.labels
        features, metadata = data.rows.features, settings.feature_metadata
        if settings.features is not None and metadata is not None:  # AutoGluon's model then selects them from any rows
            features, metadata = features[settings.features], metadata.keep_features(settings.features)
        return self.fit(
            X=features,
            y=(pd.Series if labels.ndim == 1 else pd.DataFrame)(labels, index=features.index),
            time_limit=settings.time_limit,
            random_seed=settings.seed,
            total_resources={"num_cpus": settings.n_cpus, "num_gpus": settings.n_gpus},
            feature_metadata=metadata,
            num_classes=settings.n_classes,
            data=data,
            settings=settings,
        )

    def training_bytes(self, table: TableShape, recipe: Recipe) -> int:
        raise NotImplementedError

    def drop_rounds(self, kept_share: float) -> bool:
        """Keep only the first trees, to predict faster. Return whether any could be dropped."""
        return False

    def _can_read(self, column: DerivedColumn, settings: FitSettings) -> bool:
        """No constraint could hold on a feature that also reaches the answer through a derived column."""
        free = set(self._features_internal) - settings.monotone.keys() - self.own_monotone.keys()
        return free.issuperset(column.features) and self.get_preprocessor() is None

    def _preprocess(self, X: pd.DataFrame, **kwargs: Any) -> pd.DataFrame:
        return with_derived(super()._preprocess(X, **kwargs), self.derived)

    def _link(self, default: Link) -> Link:
        """A student's own hyperparameters can ask for another link than the call's."""
        return default

    def _bounded_objective(self, data: Dataset, link: Link) -> Objective:
        objective = self._objective(data.rows, link)
        if objective.classifies:
            return objective
        lowest, highest = data.bounds or (float(data.rows.labels.min()), float(data.rows.labels.max()))
        return replace(objective, lowest=lowest, highest=highest)

    def _learn(self, job: Job) -> None:
        raise NotImplementedError

    def _fit(
        self, data: Dataset, settings: FitSettings, time_limit: float | None, num_cpus: int, num_gpus: float, **_: Any
    ) -> None:
        deadline, rows = Deadline(time_limit), _with_mean_weight_of_one(data.rows)
        self.derived = tuple(column for column in settings.derived if self._can_read(column, settings))
        rows = self._labelled(rows.features, rows.labels, rows.weights, is_train=True)
        if (held := data.held_out) is not None:  # these are less noisy than real rows
            holdout = Holdout(self._labelled(held.features, held.labels, held.weights))
        else:
            validation = _with_mean_weight_of_one(data.validation)
            # They stop on the loss, which is steadier than a metric, and never slow.
            holdout = Holdout(self._labelled(validation.features, validation.labels, validation.weights))
        n_threads, objective = max(int(num_cpus), 1), self._bounded_objective(data, self._link(settings.link))
        job = Job(rows, objective, holdout, data.n_real, held is not None, settings, deadline, n_threads, num_gpus)
        later_rows = map(partial(self._later_window, first=data.rows), data.later_rows)
        self._learn(replace(job, later_rows=later_rows, n_later_rows=data.n_later_rows))

    def _later_window(self, window: LabelledRows, *, first: LabelledRows) -> LabelledRows:
        """Its weights are scaled as the first rows' were."""
        weights = None if window.weights is None or first.weights is None else window.weights / first.weights.mean()
        return LabelledRows(self.preprocess(window.features), window.labels, weights)

    def _more_tags(self) -> dict[str, Any]:
        return {"can_refit_full": False}  # a refit has no teacher, so AutoGluon copies the student instead


def _with_mean_weight_of_one(rows: LabelledRows) -> LabelledRows:
    return LabelledRows(
        rows.features, rows.labels, None if rows.weights is None else rows.weights / rows.weights.mean()
    )
