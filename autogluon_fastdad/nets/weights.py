"""A network's weights as plain arrays, for saving."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from autogluon_fastdad.runtime.torch_state import seeded

Network = TypeVar("Network", bound=nn.Module)


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy() for name, value in network.state_dict().items()}


def rebuild(build: Callable[[], Network], weights: dict[str, np.ndarray]) -> Network:
    with seeded(0):  # building draws initial weights, which must not move the user's generator
        network = build()
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return network.eval()
