"""Borrow torch's global settings and give them back."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

_generators_lock = threading.RLock()


def _renew_lock() -> None:
    """A forked process would wait for ever for a thread that it does not have."""
    global _generators_lock
    _generators_lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seed the generators that ``device`` uses, and restore their state on exit.

    All threads share those generators, so they take turns here. New tensors are float32, whatever the user's default.
    """
    on_gpu, seed = torch.device(device).type == "cuda", int(seed)
    with _generators_lock, torch.random.fork_rng(devices=[torch.device(device)] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        with deterministic_algorithms() if on_gpu else nullcontext(), in_float32():
            yield


@contextmanager
def in_float32() -> Iterator[None]:
    before = torch.get_default_dtype()
    if before == torch.float32:
        yield
        return
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


@contextmanager
def deterministic_algorithms() -> Iterator[None]:
    """CUDA otherwise adds up an embedding's gradients in any order. An operation with no such form only warns.

    In that mode the fused kernels of attention also warn, and keep their order free, so they are turned off.
    """
    if torch.are_deterministic_algorithms_enabled():
        yield
        return
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.use_deterministic_algorithms(False)


def usable_gpus() -> int:
    """torch also counts a GPU whose driver is too old for it."""
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


@contextmanager
def at_most_threads(n_threads: int) -> Iterator[None]:
    """0 sets no limit."""
    before = torch.get_num_threads()
    if not 0 < n_threads < before:
        yield
        return
    torch.set_num_threads(n_threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
