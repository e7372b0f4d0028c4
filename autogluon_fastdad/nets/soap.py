"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each weight matrix's gradients."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from autogluon_fastdad.nets.optimizers import AdamW
from autogluon_fastdad.nets.options import MAX_ROTATED_WIDTH

COVARIANCE_DECAY = 0.9
STEPS_PER_COVARIANCE = (2, 4)
STEPS_PER_BASIS = (10, 32)
"""The bases drift slowly, and finding one costs several steps. The second of each pair holds once they have settled."""
SETTLING_STEPS = 100


class Soap(AdamW):
    """The linear layers' weights are rotated. Everything else takes plain AdamW steps."""

    betas = (0.8, 0.99)

    def __init__(
        self, network: nn.Module, *, weight_decay: float, max_gradient_norm: float | None = None, dtype: torch.dtype
    ) -> None:
        super().__init__(network, weight_decay=weight_decay, max_gradient_norm=max_gradient_norm)
        linear = {id(layer.weight) for layer in network.modules() if isinstance(layer, nn.Linear)}
        self._bases = {
            position: Eigenbasis(weight, dtype)
            for position, weight in enumerate(self._parameters)
            if id(weight) in linear and min(weight.shape) > 1
        }
        self._weight_decay = weight_decay
        self._step = 0

    def _update(self, weights: list[Tensor], gradients: list[Tensor], learning_rate: float) -> None:
        stepped = list(weights)
        # The first gradients change fast, and so do their bases.
        has_settled = self._step > SETTLING_STEPS
        is_stale = self._step % STEPS_PER_BASIS[has_settled] == 0 or self._step in (2, 5, 10)
        for position, basis in self._bases.items():
            gradient = gradients[position].to(basis.dtype)
            if self._step % STEPS_PER_COVARIANCE[has_settled] == 0:
                basis.observe(gradient)
            if is_stale:
                basis.refresh(self._means[position], self._squares[position])
            gradients[position] = basis.rotate(gradient).float()
            stepped[position] = torch.zeros_like(weights[position])
        super()._update(stepped, gradients, learning_rate)
        for position, basis in self._bases.items():
            change = basis.rotate_back(stepped[position].to(basis.dtype))
            weights[position].mul_(1 - learning_rate * self._weight_decay).add_(change)
        self._step += 1


class Eigenbasis:
    """For each side of one matrix, the running covariance of its gradients, and that covariance's eigenvectors."""

    def __init__(self, weight: Tensor, dtype: torch.dtype) -> None:
        self.dtype = dtype
        sides = [side for side, width in enumerate(weight.shape) if width <= MAX_ROTATED_WIDTH]
        self._covariances = {side: weight.new_zeros(weight.shape[side], weight.shape[side]) for side in sides}
        self._vectors = {side: torch.eye(weight.shape[side], device=weight.device, dtype=dtype) for side in sides}

    def rotate(self, matrix: Tensor) -> Tensor:
        for side, vectors in self._vectors.items():
            matrix = matrix @ vectors if side else vectors.T @ matrix
        return matrix

    def rotate_back(self, matrix: Tensor) -> Tensor:
        for side, vectors in self._vectors.items():
            matrix = matrix @ vectors.T if side else vectors @ matrix
        return matrix

    def observe(self, gradient: Tensor) -> None:
        for side, covariance in self._covariances.items():
            product = gradient.T @ gradient if side else gradient @ gradient.T
            covariance.lerp_(product.float(), 1 - COVARIANCE_DECAY)

    def refresh(self, mean: Tensor, square: Tensor) -> None:
        """One step of orthogonal iteration. Adam's two moments are carried into the new basis, in place."""
        unrotated_mean = self.rotate_back(mean.to(self.dtype))
        for side, covariance in self._covariances.items():
            vectors = self._vectors[side]
            scaled = covariance / covariance.diagonal().mean().clamp(min=1e-30)
            # The ridge keeps the old vectors in directions where the gradients have no variance.
            stretched = torch.add(scaled @ vectors.float(), vectors, alpha=1e-4)
            order = (stretched * vectors).sum(dim=0).argsort(descending=True, stable=True)
            self._vectors[side] = torch.linalg.qr(stretched.index_select(1, order)).Q.to(self.dtype).contiguous()
            square.copy_(square.index_select(side, order))
        mean.copy_(self.rotate(unrotated_mean))
