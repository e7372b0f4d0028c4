"""Kernel ridge regression with a learnt metric: the recursive feature machine of Radhakrishnan et al. (2024).

    kernel(x, z) = exp(-|(x - z) @ metric| / bandwidth)

Each round fits the ridge, and then stretches the metric along the directions in which that fit changes most.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize_scalar
from scipy.special import logit

from autogluon_fastdad.columns.tree_input import TreeInput
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.students.interface import Job, Student
from autogluon_fastdad.students.work import ASKED_PAIRS_OF_A_WORK_UNIT

N_ROUNDS = 4
PENALTIES = (0.001, 0.03, 0.3, 1.5)
"""The first round chooses one of these."""
BANDWIDTH_IN_MEDIANS = 2
SOFT_LIMIT = 3
"""A standardised value is bent so that it stays within this, or one outlier would be far from every row."""
COINCIDENT = 0.01
"""The kernel has a cusp, so rows within this share of the bandwidth add nothing to each other's gradient."""
MOST_SLOPE = 50.0
CHUNK_ROWS = 2048
SQUARED_ROWS_OF_A_WORK_UNIT = 40
"""Tables are small, so building the kernels costs more than factoring them."""


def kernel_work(n_rows: int) -> float:
    return n_rows**2 / SQUARED_ROWS_OF_A_WORK_UNIT


@dataclass(frozen=True)
class Machine:
    metric: np.ndarray
    centres: np.ndarray
    """The training rows, under the metric."""
    bandwidth: float
    coefficients: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        chunks = (rows[at : at + CHUNK_ROWS] @ self.metric for at in range(0, len(rows), CHUNK_ROWS))
        kernels = (np.exp(-_distances(chunk, self.centres) / self.bandwidth) for chunk in chunks)
        return np.concatenate([kernel @ self.coefficients for kernel in kernels])


class KernelRidgeMember(Student):
    """Classes are learnt by squared error. The validation rows then choose one slope that turns that into log-odds."""

    ag_name = "KernelRidge"

    @property
    def asking_work(self) -> float:
        return len(self.model.centres) / ASKED_PAIRS_OF_A_WORK_UNIT

    def _learn(self, job: Job) -> None:
        self.objective, held_out = job.objective, job.holdout.rows
        targets, weights = self.objective.targets(job.rows.labels), job.rows.weights
        self.tree_input, matrix = TreeInput.fit_transform(job.rows.features, targets, seed=self._seed)
        columns = pd.DataFrame(matrix, dtype=np.float64)
        self.middles, self.spreads = columns.median().to_numpy(), columns.std().replace(0, 1).to_numpy()
        self.mean_targets = np.average(targets, axis=0, weights=weights).astype(np.float32)
        validation = self._standardised(self.tree_input.transform(held_out.features))
        wanted = self.objective.targets(held_out.labels)

        def error(machine: Machine) -> float:
            squares = np.square(machine(validation) + self.mean_targets - wanted).sum(axis=1)
            return float(np.average(squares, weights=held_out.weights))

        machines = _rounds(self._standardised(matrix), targets - self.mean_targets, weights, error, job.deadline)
        self.model, self.slope, self.work_done = min(machines, key=error), 1.0, kernel_work(len(matrix))
        if self.objective.classifies:
            outputs = self.model(validation)
            self.slope = minimize_scalar(
                lambda slope: self.objective.mean_loss(self._raw(outputs, slope), wanted, held_out.weights),
                bounds=(0, MOST_SLOPE),
            ).x

    def _predict_proba(self, X: pd.DataFrame, **kwargs: Any) -> np.ndarray:
        outputs = self.model(self._standardised(self.tree_input.transform(self.preprocess(X, **kwargs))))
        return self.objective.predictions(self._raw(outputs, self.slope))

    def _raw(self, outputs: np.ndarray, slope: float) -> np.ndarray:
        if not self.objective.classifies:
            return self.mean_targets + outputs
        shares = self.mean_targets.astype(np.float64).clip(1e-6, 1 - 1e-6)
        return (logit(shares) if self.objective.loss == "binary" else np.log(shares)) + slope * outputs

    def _standardised(self, matrix: np.ndarray) -> np.ndarray:
        """A missing value lies at its column's middle."""
        scores = np.nan_to_num((matrix - self.middles) / self.spreads)
        return (scores / np.hypot(1, scores / SOFT_LIMIT)).astype(np.float32)


def _rounds(
    rows: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    error: Callable[[Machine], float],
    deadline: Deadline,
) -> list[Machine]:
    """There is a machine for each round that the deadline allows, and at least one."""
    metric, penalties, machines = np.eye(rows.shape[1], dtype=rows.dtype), list(PENALTIES), list[Machine]()
    while len(machines) < N_ROUNDS and not (machines and deadline.passed):
        centres = rows @ metric
        distances = _distances(centres, centres)
        bandwidth = BANDWIDTH_IN_MEDIANS * float(np.median(distances[:: max(len(rows) // 300, 1)])) or 1.0
        kernel = np.exp(distances / -bandwidth)
        tried = [Machine(metric, centres, bandwidth, _ridge(kernel, targets, weights, one)) for one in penalties]
        best = int(np.argmin([error(machine) for machine in tried]))
        machines.append(tried[best])
        metric, penalties = _stretched_metric(tried[best], kernel, distances), [penalties[best]]
    return machines


def _distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """scikit-learn's would work in float64, at twice the cost."""
    squares = rows @ (-2 * others.T)
    squares += np.square(rows).sum(axis=1, keepdims=True)
    squares += np.square(others).sum(axis=1)
    return np.sqrt(squares.clip(min=0, out=squares), out=squares)


def _ridge(kernel: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, penalty: float) -> np.ndarray:
    """Where rows repeat, rounding can outweigh a small penalty. A larger one is then taken."""
    system = kernel.copy()
    system[np.diag_indices(len(system))] += penalty / (1 if weights is None else weights)
    try:
        return cho_solve(cho_factor(system.T, overwrite_a=True, check_finite=False), targets)
    except np.linalg.LinAlgError:
        return _ridge(kernel, targets, weights, 10 * penalty)


def _stretched_metric(machine: Machine, kernel: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The fourth root of the mean outer product of the fit's gradients at the training rows, scaled to at most 1."""
    centres, floor = machine.centres, COINCIDENT * machine.bandwidth
    slopes = np.divide(kernel, distances, out=np.zeros_like(kernel), where=distances > floor)
    outer = np.zeros((len(machine.metric),) * 2)
    for coefficients in machine.coefficients.T:
        gradients = slopes @ (coefficients[:, None] * centres) - (slopes @ coefficients)[:, None] * centres
        gradients = gradients @ machine.metric.T
        outer += gradients.T @ gradients
    values, vectors = np.linalg.eigh(outer)
    if values.max() <= 0:
        return machine.metric
    return (vectors * (values.clip(min=0) / values.max()) ** 0.25).astype(centres.dtype)
