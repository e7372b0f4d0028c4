"""What every stage of one distillation has at hand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import joblib
from autogluon.common.utils.resource_utils import ResourceManager

from autogluon_fastdad.columns.limits import check_classes
from autogluon_fastdad.distill.constraints import monotone_features, readable_features
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.host.models import Origin, is_ours
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime
from autogluon_fastdad.runtime.torch_state import usable_gpus
from autogluon_fastdad.students.interface import FitSettings

Role = Literal["student", "plain"]
"""A plain model learns true labels alone. It is a member of the blend, or the report's baseline."""


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    def add(self, stages: dict[str, float]) -> None:
        for name, seconds in stages.items():
            self.seconds[name] += seconds

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        timer = Deadline()
        try:
            yield
        finally:
            self.seconds[name] += timer.elapsed


@dataclass(frozen=True)
class Run:
    host: Host
    options: DistillOptions
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    failures: dict[Role, list[Exception]] = field(default_factory=lambda: defaultdict(list))
    """The errors of the fits that were skipped."""

    def __post_init__(self) -> None:
        check_classes(self.host.n_classes or 0)
        if self.n_gpus > usable_gpus():
            raise ValueError(f"num_gpus={self.n_gpus}, but torch finds {usable_gpus()} usable GPUs")
        if self.host.problem_type == "quantile" and not self.options.uses_teacher:
            raise ValueError('Students of a quantile predictor learn its quantiles, so teacher_preds must be "soft"')

    @property
    def recipe(self) -> Recipe:
        return self.options.recipe

    def too_short(self) -> OutOfTime:
        return OutOfTime(
            f"time_limit={self.options.time_limit:g} is too short to train one student. Allow more seconds."
        )

    @cached_property
    def n_cpus(self) -> int:
        # AutoGluon's count can be set past what the affinity and a container's quota allow.
        available = min(ResourceManager.get_cpu_count(), joblib.cpu_count())
        return available if isinstance(self.options.num_cpus, str) else min(self.options.num_cpus, available)

    @property
    def n_gpus(self) -> float:
        return min(usable_gpus(), 1) if isinstance(self.options.num_gpus, str) else self.options.num_gpus

    @cached_property
    def teacher_name(self) -> str | None:
        """A call with no teacher still takes its budget and its scale of scores from the default one."""
        models, name = self.host.models.usable(), self.options.teacher
        if not self.options.uses_teacher and all(map(is_ours, models)):
            return None
        if name is not None and name not in models:
            raise ValueError(f"teacher must be one of the models that can predict, {models}, not {name!r}")
        return name or self.host.models.default_teacher()

    @cached_property
    def teachers_origins(self) -> set[Origin]:
        return set() if self.teacher_name is None else self.host.models.origins(self.teacher_name)

    @property
    def has_own_teacher(self) -> bool:
        """Such a teacher is already a blend of the catalogue's members."""
        return self.teachers_origins == {"members"}

    @property
    def has_frozen_teacher(self) -> bool:
        """It came fitted, so it may have learnt any row but those that the caller gives as new."""
        return "frozen" in self.teachers_origins

    @property
    def has_default_students(self) -> bool:
        """Students that the caller named each get an equal share of the work, and none is dropped."""
        return self.options.hyperparameters is None

    @cached_property
    def fit_settings(self) -> FitSettings:
        return FitSettings(
            recipe=self.recipe,
            seed=self.options.random_state,
            n_cpus=self.n_cpus,
            n_gpus=self.n_gpus,
            n_classes=self.host.n_classes,
            feature_metadata=self.host.feature_metadata,
            features=readable_features(self.host, self.options.columns),
            monotone=monotone_features(self.host, self.options.monotone or {}),
        )

    @property
    def verbosity(self) -> int:
        return self.host.predictor.verbosity if self.options.verbosity is None else self.options.verbosity
