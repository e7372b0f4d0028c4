"""The model behind the key ``"MLPPLUS"``."""

from __future__ import annotations

from autogluon_fastdad.models.network import NetworkModel
from autogluon_fastdad.nets.options import NetworkOptions


class MLPPlusModel(NetworkModel):
    """MLP+ (Fiedler, 2021): an MLP with Ghost Batch Norm and a skip layer, each behind a Leaky Gate."""

    ag_key = "MLPPLUS"
    ag_name = "MLPPlus"
    ag_priority = 55
    options_class = NetworkOptions
