"""Every hyperparameter of the networks, with its default. Imports no torch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

from autogluon_fastdad.runtime.checks import check_choice, check_count, check_keys, check_number

Options = TypeVar("Options", bound="TrainingOptions")


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """What the training loop needs."""

    learning_rate: float = 0.01
    weight_decay: float = 0.01
    batch_size: int | Literal["auto"] = "auto"
    max_epochs: int = 200
    patience: int = 10
    schedule: Literal["constant", "step", "cosine"] = "constant"
    step_epochs: int = 10
    average_weights: bool = True

    def __post_init__(self) -> None:
        check_number("learning_rate", self.learning_rate)
        check_number("weight_decay", self.weight_decay, allow_zero=True)
        if self.batch_size != "auto":
            check_count('batch_size, unless "auto",', self.batch_size, minimum=2)
        for name in ("max_epochs", "patience", "step_epochs"):
            check_count(name, getattr(self, name))
        check_choice("schedule", self.schedule, ("constant", "step", "cosine"))
        check_choice("average_weights", self.average_weights, (True, False))

    @classmethod
    def from_params(cls: type[Options], params: Mapping[str, Any], *, owner: str) -> Options:
        check_keys(owner, params, [field.name for field in fields(cls)])
        return cls(**params)

    def batch_size_for(self, n_rows: int) -> int:
        if self.batch_size != "auto":
            return self.batch_size
        return next((size for limit, size in AUTO_BATCH_SIZES if n_rows < limit), LARGEST_AUTO_BATCH)


AUTO_BATCH_SIZES = ((500, 64), (2_000, 128), (12_000, 256), (200_000, 512))
"""Pairs of (fewer rows than this, batch size)."""
LARGEST_AUTO_BATCH = 1024


@dataclass(frozen=True, kw_only=True)
class NetworkOptions(TrainingOptions):
    """MLP+, and what the other networks share with it."""

    d_layers: tuple[int, ...] = (256, 192, 128, 64)
    dropout: float = 0.25
    ghost_size: int = 32
    use_gates: bool = True
    use_skip: bool = True
    d_embedding: int = 8
    numeric_embedding: Literal["piecewise", "linear", "none"] = "piecewise"
    numeric_scaling: Literal["robust", "standard"] = "robust"
    n_bins: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.d_layers, (list, tuple)) or not self.d_layers:
            raise ValueError(f"d_layers must be a list of layer widths, not {self.d_layers!r}")
        for width in self.d_layers:
            check_count("Each of d_layers", width)
        check_number("dropout", self.dropout, allow_zero=True, below=1)
        check_count("ghost_size", self.ghost_size, minimum=2)
        check_count("d_embedding", self.d_embedding)
        check_count("n_bins", self.n_bins)
        check_choice("use_gates", self.use_gates, (True, False))
        check_choice("use_skip", self.use_skip, (True, False))
        check_choice("numeric_embedding", self.numeric_embedding, ("piecewise", "linear", "none"))
        check_choice("numeric_scaling", self.numeric_scaling, ("robust", "standard"))
