"""What changes a network's weights at each step."""

from __future__ import annotations

import copy

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw


class AdamW:
    """torch's fused AdamW. Only matrices and tables decay, not gates, norms or biases.

    It is called as a function because the optimizer class imports torch's compiler, which takes
    seconds out of a time limit.
    """

    betas = (0.9, 0.999)

    def __init__(self, network: nn.Module, *, weight_decay: float, max_gradient_norm: float | None = None) -> None:
        self._parameters: list[Tensor] = sorted(network.parameters(), key=lambda weight: weight.ndim <= 1)
        n_decaying = sum(weight.ndim > 1 for weight in self._parameters)
        self._groups = [(slice(n_decaying), weight_decay), (slice(n_decaying, None), 0.0)]
        self._max_gradient_norm = max_gradient_norm
        self._means = [torch.zeros_like(weight) for weight in self._parameters]
        self._squares = [torch.zeros_like(weight) for weight in self._parameters]
        self._n_steps = [weight.new_zeros(()) for weight in self._parameters]

    def step(self, loss: Tensor, learning_rate: float) -> None:
        # The fused kernel reads memory in order, whatever a gradient's strides are.
        gradients = [g.contiguous() for g in torch.autograd.grad(loss, self._parameters, materialize_grads=True)]
        with torch.no_grad():
            if self._max_gradient_norm is not None:
                norm = nn.utils.get_total_norm(gradients)
                gradients = list(torch._foreach_mul(gradients, (self._max_gradient_norm / norm).clamp(max=1)))
            self._update(self._parameters, gradients, learning_rate)

    def _update(self, weights: list[Tensor], gradients: list[Tensor], learning_rate: float) -> None:
        for group, weight_decay in self._groups:
            adamw(
                weights[group],
                gradients[group],
                self._means[group],
                self._squares[group],
                [],
                self._n_steps[group],
                fused=True,
                amsgrad=False,
                beta1=self.betas[0],
                beta2=self.betas[1],
                lr=learning_rate,
                weight_decay=weight_decay,
                eps=1e-8,
                maximize=False,
            )


class WeightAverage:
    """An exponential moving average of a network's weights and norm statistics."""

    def __init__(self, network: nn.Module, *, n_steps: int) -> None:
        self.network = copy.deepcopy(network)
        self._n_steps = n_steps
        self._current = list(network.state_dict().values())
        self._averaged = list(self.network.state_dict().values())

    def update(self, step: int) -> None:
        # Early on it forgets faster, so that the untrained weights do not linger.
        torch._foreach_lerp_(self._averaged, self._current, 1 / min(self._n_steps, 1 + step / 4))
