"""What every stage of one distillation has at hand."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from autogluon.common.utils.resource_utils import ResourceManager

from autogluon_fastdad.columns.limits import check_classes
from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.host.predictor import Host


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    def add(self, stages: dict[str, float]) -> None:
        for name, seconds in stages.items():
            self.seconds[name] += seconds

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] += time.perf_counter() - started


@dataclass(frozen=True)
class Run:
    host: Host
    options: DistillOptions
    budget: Budget
    stopwatch: Stopwatch = field(default_factory=Stopwatch)

    def __post_init__(self) -> None:
        check_classes(self.host.n_classes or 0)
        if self.n_gpus > torch.cuda.device_count():
            raise ValueError(f"num_gpus={self.n_gpus}, but torch finds {torch.cuda.device_count()} GPUs")
        if self.host.problem_type == "quantile" and not self.options.uses_teacher:
            raise ValueError('Students of a quantile predictor learn its quantiles, so teacher_preds must be "soft"')

    @property
    def n_cpus(self) -> int:
        available = ResourceManager.get_cpu_count()
        return available if isinstance(self.options.num_cpus, str) else min(self.options.num_cpus, available)

    @property
    def n_gpus(self) -> float:
        return min(torch.cuda.device_count(), 1) if isinstance(self.options.num_gpus, str) else self.options.num_gpus

    @property
    def verbosity(self) -> int:
        return self.host.predictor.verbosity if self.options.verbosity is None else self.options.verbosity
