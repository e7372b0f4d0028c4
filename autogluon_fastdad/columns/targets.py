"""What a model is asked to learn: its targets, its raw outputs and the link between them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, log_softmax, softmax

Loss = Literal["binary", "multiclass", "squared", "poisson", "pinball"]
LARGEST_LOG_RATIO = 30.0
"""A loss counts no larger raw output under a log link, so that its exponential stays finite."""


@dataclass(frozen=True)
class Unlabelled:
    features: pd.DataFrame
    weights: np.ndarray | None
    seeds: np.ndarray | None = None
    """For synthetic rows, the position of the real row that each was made from."""

    def __len__(self) -> int:
        return len(self.features)

    def take(self, positions: np.ndarray | slice) -> Unlabelled:
        weights, seeds = (None if values is None else values[positions] for values in (self.weights, self.seeds))
        return Unlabelled(self.features.iloc[positions], weights, seeds)

    @classmethod
    def join(cls, parts: Sequence[Unlabelled]) -> Unlabelled:
        """Rows that have no weights get the others' mean, and rows that have no seeds get -1."""

        def joined(arrays: list[np.ndarray | None], filler: Callable[[np.ndarray], float]) -> np.ndarray | None:
            given = [values for values in arrays if values is not None]
            if len(given) in (0, len(arrays)):
                return np.concatenate(given) if given else None
            value = filler(np.concatenate(given))
            return np.concatenate(
                [np.full(len(p), value) if a is None else a for p, a in zip(parts, arrays, strict=True)]
            )

        features = pd.concat([part.features for part in parts if len(part)] or [parts[0].features], ignore_index=True)
        return cls(
            features, joined([p.weights for p in parts], np.mean), joined([p.seeds for p in parts], lambda _: -1)
        )


@dataclass(frozen=True)
class LabelledRows:
    """Rows, with labels that are classes, probabilities, values or quantiles."""

    features: pd.DataFrame
    labels: np.ndarray
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.features)

    def take(self, positions: np.ndarray | slice) -> LabelledRows:
        weights = None if self.weights is None else self.weights[positions]
        return LabelledRows(self.features.iloc[positions], self.labels[positions], weights)

    @classmethod
    def join(cls, parts: Sequence[LabelledRows]) -> LabelledRows:
        rows = Unlabelled.join([Unlabelled(part.features, part.weights) for part in parts])
        return cls(rows.features, np.concatenate([part.labels for part in parts]), rows.weights)

    def with_some_weight(self) -> LabelledRows:
        """A row of weight 0 often has a placeholder for its label, which would still move the labels' scale."""
        return self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))

    def without_features(self) -> LabelledRows:
        return LabelledRows(pd.DataFrame(index=range(len(self))), self.labels, self.weights)


@dataclass(frozen=True)
class Link:
    """The scale on which values are learnt. By default it is their own."""

    is_log: bool = False
    """Values are learnt as logarithms under the Poisson deviance, which keeps their total and their sign."""
    asinh_unit: float = 0.0
    """See ``Objective``."""


IDENTITY = Link()


@dataclass(frozen=True)
class Objective:
    """A loss on raw outputs of shape (rows, ``n_outputs``): logits, standardised values, or logs of ratios."""

    loss: Loss
    n_outputs: int
    center: float = 0.0
    scale: float = 1.0
    quantile_levels: tuple[float, ...] = ()
    asinh_unit: float = 0.0
    """Above 0, values are learnt as ``asinh(value / asinh_unit)``, which makes their errors relative."""
    lowest: float = -math.inf
    highest: float = math.inf
    logit_shift: float = 0.0
    """Added to a binary logit. It moves a student's own decision threshold onto the predictor's."""
    shifts: tuple[float, ...] = ()
    """If given, one is added to each raw output. They give a student's quantiles the teacher's coverage."""

    @classmethod
    def fit(
        cls,
        problem_type: str,
        labels: np.ndarray,
        *,
        n_classes: int | None,
        quantile_levels: list[float] | None,
        link: Link = IDENTITY,
    ) -> Objective:
        if problem_type == "binary":
            return cls("binary", 1)
        if problem_type == "multiclass":
            return cls("multiclass", n_classes or int(labels.max()) + 1)
        if link.is_log:
            return cls("poisson", 1, center=math.log(labels.clip(min=0).mean(dtype=np.float64) or 1.0))
        levels = tuple(float(level) for level in quantile_levels or ()) if problem_type == "quantile" else ()
        # A teacher's quantiles, one column each, are plain regression targets.
        loss: Loss = "pinball" if levels and labels.ndim == 1 else "squared"
        values = _compressed(labels, link.asinh_unit)
        return cls(loss, max(len(levels), 1), float(values.mean()), float(values.std()) or 1.0, levels, link.asinh_unit)

    @property
    def classifies(self) -> bool:
        return self.loss in ("binary", "multiclass")

    @property
    def has_log_link(self) -> bool:
        return self.loss == "poisson"

    def targets(self, labels: np.ndarray) -> np.ndarray:
        """Labels as a float32 matrix: probabilities, standardised values, or with a log link ratios to their mean."""
        if self.loss == "multiclass":
            return one_hot(labels, self.n_outputs) if labels.ndim == 1 else labels.astype(np.float32)
        values = _compressed(labels, self.asinh_unit).reshape(len(labels), -1)
        if self.has_log_link:
            return (values.clip(min=0) / math.exp(self.center)).astype(np.float32)
        return ((values - self.center) / self.scale).astype(np.float32)

    def predictions(self, raw: np.ndarray) -> np.ndarray:
        """Raw outputs in AutoGluon's form: a vector, but a matrix for classes and quantiles."""
        raw = raw.astype(np.float64)
        if self.loss == "binary":
            return expit(raw[:, 0] + self.logit_shift)
        if self.loss == "multiclass":
            return softmax(raw, axis=1)
        values = (raw + np.array(self.shifts or 0.0)) * self.scale + self.center
        with np.errstate(over="ignore"):  # an overflow is clipped below
            if self.has_log_link:
                values = np.exp(values)
            elif self.asinh_unit:
                values = self.asinh_unit * np.sinh(values)
        values = values.clip(self.lowest, self.highest)
        if not self.quantile_levels:
            return values[:, 0]
        return np.sort(values, axis=1)[:, np.argsort(np.argsort(self.quantile_levels))]

    def mean_loss(self, raw: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None) -> float:
        raw = raw.astype(np.float64)
        if self.loss == "binary":
            losses = np.logaddexp(0, raw) - targets * raw
        elif self.loss == "multiclass":
            losses = -targets * log_softmax(raw, axis=1)
        elif self.loss == "squared":
            losses = (targets - raw) ** 2 / self.n_outputs
        elif self.loss == "poisson":
            losses = np.exp(raw.clip(max=LARGEST_LOG_RATIO)) - targets * raw.clip(max=LARGEST_LOG_RATIO)
        else:
            losses = (targets - raw) * (np.array(self.quantile_levels) - (targets < raw)) / self.n_outputs
        return float(np.average(losses.sum(axis=1), weights=weights))


def _compressed(values: np.ndarray, asinh_unit: float) -> np.ndarray:
    return np.arcsinh(values.astype(np.float64) / asinh_unit) if asinh_unit else values.astype(np.float64)


def one_hot(classes: np.ndarray, n_classes: int) -> np.ndarray:
    return (classes[:, None] == np.arange(n_classes)).astype(np.float32)
