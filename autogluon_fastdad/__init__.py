"""Tabular networks and FAST-DAD distillation for AutoGluon."""

# First, so that the start-up hook never finds one of our submodules half imported.
import autogluon.tabular  # noqa: F401

# isort: split
from importlib import import_module
from typing import TYPE_CHECKING, Any

from autogluon_fastdad.models.mlp_plus import MLPPlusModel
from autogluon_fastdad.plugin import register

if TYPE_CHECKING:
    from autogluon_fastdad.gibbs.sampler import GibbsSampler

__all__ = ["GibbsSampler", "MLPPlusModel", "register"]

# Names whose modules import torch, which registering must not.
_LAZY_MODULES = {"GibbsSampler": "gibbs.sampler"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


register()
