"""Tabular networks and FAST-DAD distillation for AutoGluon."""

# First, so that the start-up hook never finds one of our submodules half imported.
import autogluon.tabular  # noqa: F401

# isort: split
from importlib import import_module
from typing import TYPE_CHECKING, Any

from autogluon_fastdad.augment.protocol import Augmenter
from autogluon_fastdad.models.networks import AutoIntModel, MLPPlusModel, PNNModel
from autogluon_fastdad.models.portfolio import with_networks
from autogluon_fastdad.plugin import register

if TYPE_CHECKING:
    from autogluon_fastdad.evaluation.audit import audit
    from autogluon_fastdad.evaluation.gates import gate_report, plot_gates
    from autogluon_fastdad.evaluation.report import distill_report, plot_distillation
    from autogluon_fastdad.export.c.writer import export_c
    from autogluon_fastdad.export.onnx.runner import load_onnx
    from autogluon_fastdad.export.onnx.writer import export_onnx
    from autogluon_fastdad.export.wheel.writer import export_wheel
    from autogluon_fastdad.gibbs.quality import sample_quality
    from autogluon_fastdad.gibbs.sampler import GibbsSampler

__all__ = [
    "Augmenter",
    "AutoIntModel",
    "GibbsSampler",
    "MLPPlusModel",
    "PNNModel",
    "audit",
    "distill_report",
    "export_c",
    "export_onnx",
    "export_wheel",
    "gate_report",
    "load_onnx",
    "plot_distillation",
    "plot_gates",
    "register",
    "sample_quality",
    "with_networks",
]

# Imported on first use, since registering must not import torch, LightGBM or CatBoost.
_LAZY_MODULES = {
    "GibbsSampler": "gibbs.sampler",
    "audit": "evaluation.audit",
    "distill_report": "evaluation.report",
    "export_c": "export.c.writer",
    "export_onnx": "export.onnx.writer",
    "export_wheel": "export.wheel.writer",
    "gate_report": "evaluation.gates",
    "load_onnx": "export.onnx.runner",
    "plot_distillation": "evaluation.report",
    "plot_gates": "evaluation.gates",
    "sample_quality": "gibbs.quality",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


register()
