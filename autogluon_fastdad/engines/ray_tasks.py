"""Chunks run as Ray tasks, on one CPU each."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import ray
from ray import cloudpickle

from autogluon_fastdad.engines.chunks import Result
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger

RETRIES_OF_A_LOST_CHUNK = 3
CHUNKS_AHEAD_PER_CPU = 3
"""Enough to keep every worker busy while the oldest chunk is awaited, and to let an autoscaler see demand."""

_unpacked_in_this_worker: dict[str, Any] = {}


class RayEngine:
    def __init__(self) -> None:
        self._sent: dict[int, tuple[Any, Any]] = {}
        # Without this, every worker on a GPU machine would load its own copy of the networks there.
        hide_gpus = {"env_vars": {"CUDA_VISIBLE_DEVICES": ""}}
        as_task = ray.remote(num_cpus=1, max_retries=RETRIES_OF_A_LOST_CHUNK, runtime_env=hide_gpus)
        self._task: Any = as_task(_run_chunk)

    def map(
        self, work: Callable[..., Result], shared: Sequence[Any], chunks: Iterable[Any], deadline: Deadline
    ) -> Iterator[Result]:
        references, waiting = [self._send(part) for part in shared], iter(chunks)
        running: deque[Any] = deque()
        timeout = None
        try:
            while True:
                n_ahead = CHUNKS_AHEAD_PER_CPU * max(int(ray.cluster_resources().get("CPU", 0)), 1)
                for rows in islice(waiting, 0 if running and deadline.passed else max(n_ahead - len(running), 0)):
                    running.append(self._task.remote(work, references, rows))
                if not running or not ray.wait([running[0]], timeout=timeout)[0]:
                    return
                yield ray.get(running.popleft())
                timeout = deadline.time_limit
        finally:
            for task in running if ray.is_initialized() else ():  # or cancelling would start Ray again
                ray.cancel(task)

    def _send(self, part: Any) -> Any:
        """Into the object store, once. As bytes, since Ray would hand arrays back read-only."""
        if id(part) not in self._sent:
            self._sent[id(part)] = part, ray.put(cloudpickle.dumps(part))  # holding the part keeps its id taken
        return self._sent[id(part)][1]


def _run_chunk(work: Callable[..., Result], references: list[Any], rows: Any) -> Result:
    """A worker unpacks each shared part once, and keeps only those of its latest chunk."""
    unpacked, wanted = _unpacked_in_this_worker, {reference.hex(): reference for reference in references}
    for key in unpacked.keys() - wanted.keys():
        del unpacked[key]
    for key in wanted.keys() - unpacked.keys():
        unpacked[key] = cloudpickle.loads(ray.get(wanted[key]))
    return work(*(unpacked[key] for key in wanted), rows)


@contextmanager
def on_ray(n_cpus: int | None) -> Iterator[RayEngine]:
    """Use the cluster that this process or machine already has, or start one of ``n_cpus``. Leave Ray as found."""
    if ray.is_initialized():
        yield RayEngine()
        return
    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        try:
            ray.init(address="auto", **quiet)
        except ConnectionError:
            logger.info("Found no Ray cluster to join. Starting one on this machine ...")
            ray.init(address="local", num_cpus=n_cpus, include_dashboard=False, **quiet)
        yield RayEngine()
    finally:
        ray.shutdown()
