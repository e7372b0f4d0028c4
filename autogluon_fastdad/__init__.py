"""Tabular networks and FAST-DAD distillation for AutoGluon."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from autogluon_fastdad.plugin import register

if TYPE_CHECKING:
    from autogluon_fastdad.augment.protocol import Augmenter
    from autogluon_fastdad.estimators.distilled import DistilledClassifier, DistilledRegressor
    from autogluon_fastdad.evaluation.audit import audit
    from autogluon_fastdad.evaluation.explanation_plots import plot_explanation
    from autogluon_fastdad.evaluation.gate_report import gate_report, plot_gates
    from autogluon_fastdad.evaluation.report import distill_report, plot_distillation
    from autogluon_fastdad.export.c.writer import export_c
    from autogluon_fastdad.export.explanations import explain
    from autogluon_fastdad.export.jar.writer import export_jar
    from autogluon_fastdad.export.js.writer import export_js
    from autogluon_fastdad.export.onnx.runner import load_onnx
    from autogluon_fastdad.export.onnx.writer import export_onnx
    from autogluon_fastdad.export.wheel.writer import export_wheel
    from autogluon_fastdad.gibbs.quality import sample_quality
    from autogluon_fastdad.gibbs.sampler import GibbsSampler
    from autogluon_fastdad.models.networks import AutoIntModel, MLPPlusModel, PNNModel
    from autogluon_fastdad.models.portfolio import with_networks

__all__ = [
    "Augmenter",
    "AutoIntModel",
    "DistilledClassifier",
    "DistilledRegressor",
    "GibbsSampler",
    "MLPPlusModel",
    "PNNModel",
    "audit",
    "distill_report",
    "explain",
    "export_c",
    "export_jar",
    "export_js",
    "export_onnx",
    "export_wheel",
    "gate_report",
    "load_onnx",
    "plot_distillation",
    "plot_explanation",
    "plot_gates",
    "register",
    "sample_quality",
    "with_networks",
]

# Imported on first use, since registering must not import torch, and answering a file must not import AutoGluon.
_LAZY_MODULES = {
    "Augmenter": "augment.protocol",
    "AutoIntModel": "models.networks",
    "DistilledClassifier": "estimators.distilled",
    "DistilledRegressor": "estimators.distilled",
    "GibbsSampler": "gibbs.sampler",
    "MLPPlusModel": "models.networks",
    "PNNModel": "models.networks",
    "audit": "evaluation.audit",
    "distill_report": "evaluation.report",
    "explain": "export.explanations",
    "export_c": "export.c.writer",
    "export_jar": "export.jar.writer",
    "export_js": "export.js.writer",
    "export_onnx": "export.onnx.writer",
    "export_wheel": "export.wheel.writer",
    "gate_report": "evaluation.gate_report",
    "load_onnx": "export.onnx.runner",
    "plot_distillation": "evaluation.report",
    "plot_explanation": "evaluation.explanation_plots",
    "plot_gates": "evaluation.gate_report",
    "sample_quality": "gibbs.quality",
    "with_networks": "models.portfolio",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Where the start-up hook waits for AutoGluon's import, it will do this.
if not any(type(finder).__module__ == "_autogluon_fastdad_hook" for finder in sys.meta_path):
    register()
