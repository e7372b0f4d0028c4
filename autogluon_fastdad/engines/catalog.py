"""Which engine stands behind which name."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from autogluon_fastdad.engines.chunks import Engine
from autogluon_fastdad.engines.local import LocalEngine
from autogluon_fastdad.runtime.checks import check_choice, check_installed


def check_engine(name: str) -> None:
    check_choice("engine", name, ("local", "ray"))
    if name == "ray":
        check_installed("ray", needed_by='engine="ray"')


def open_engine(name: str, *, n_cpus: int | None = None) -> AbstractContextManager[Engine]:
    if name == "local":
        return nullcontext(LocalEngine())
    from autogluon_fastdad.engines.ray_tasks import on_ray

    return on_ray(n_cpus)
