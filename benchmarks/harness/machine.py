"""Rates of this machine, and measurements that need a process of their own."""

from __future__ import annotations

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from autogluon_fastdad import recipe


def cpu_seconds(call: Callable[[], object], *, repeats: int = 1) -> float:
    """The least CPU time of a few calls, which other work on the machine disturbs less than wall time."""
    timings = []
    for _ in range(repeats):
        started = time.process_time()
        call()
        timings.append(time.process_time() - started)
    return min(timings)


def matmul_flops() -> float:
    """torch's float32 rate on large square matrices, at its current number of threads."""
    import torch  # here, so that a memory measurement can count its import

    matrix = torch.randn(1024, 1024)
    return 2 * 1024**3 / cpu_seconds(lambda: matrix @ matrix, repeats=8)


def peak_gigabytes() -> float:
    """This process's peak resident memory so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def in_fresh_process(work: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    # Linux hands a parent's peak memory on through exec, but a fork server starts small.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([])
    with ProcessPoolExecutor(1, mp_context=context) as pool:
        return pool.submit(_with_recipe, recipe.DEFAULT, work, *arguments).result()


def _with_recipe(parents: recipe.Recipe, work: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    """A new process starts with the default recipe, and so would miss what ``--set`` has changed."""
    recipe.DEFAULT = parents
    return work(*arguments)
