"""Keeping OpenMP's threads within the call's cores, and asleep while they wait."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_NO_WORK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)


@contextmanager
def sharing_cores(n_threads: int) -> Iterator[None]:
    """By default a waiting thread spins, and on a busy machine it takes the core from the thread that it waits for.

    ``OMP_WAIT_POLICY`` is read only when a library is loaded, so each runtime is told in its own way.
    """
    pools = ThreadpoolController()
    with ExitStack() as stack:
        for pool in pools.lib_controllers:
            # BLAS has threads of its own that spin, and little to do here.
            most = n_threads if pool.user_api == "openmp" else 1
            if pool.num_threads > most:
                stack.enter_context(pools.select(filepath=pool.filepath).limit(limits=most))
            if pool.user_api == "openmp" and n_threads > 1:
                if hasattr(pool.dynlib, "kmp_set_blocktime"):
                    stack.callback(pool.dynlib.kmp_set_blocktime, pool.dynlib.kmp_get_blocktime())
                    pool.dynlib.kmp_set_blocktime(0)
                elif hasattr(pool.dynlib, "GOMP_parallel"):
                    stack.enter_context(_idle_team(pool.dynlib))
        yield


@contextmanager
def _idle_team(libgomp: ctypes.CDLL) -> Iterator[None]:
    """libgomp all but stops spinning while it has more threads than CPUs (its manual, under ``GOMP_SPINCOUNT``).

    A team's threads sleep until the thread that started them ends.
    """
    has_started, may_end = threading.Event(), threading.Event()

    def hold() -> None:
        try:
            libgomp.GOMP_parallel(_NO_WORK, None, (os.cpu_count() or 1) + 1, 0)
        finally:
            has_started.set()
        may_end.wait()

    holder = threading.Thread(target=hold, daemon=True)
    holder.start()
    try:
        has_started.wait()
        yield
    finally:
        may_end.set()
        holder.join()
