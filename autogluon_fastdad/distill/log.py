"""What a distillation tells its user, and how long each stage took."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from autogluon.common.utils.log_utils import verbosity2loglevel

from autogluon_fastdad.runtime.progress import showing_progress


@contextmanager
def at_verbosity(verbosity: int) -> Iterator[None]:
    host_logger = logging.getLogger("autogluon")
    level = host_logger.level
    host_logger.setLevel(verbosity2loglevel(verbosity))
    try:
        with showing_progress(verbosity >= 2):
            yield
    finally:
        host_logger.setLevel(level)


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
