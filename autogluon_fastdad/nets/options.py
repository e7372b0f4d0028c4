"""Every hyperparameter of the networks. This module imports no torch.

Each class shows the defaults that its network has in ``fit``, for a binary label. The tables at the end of the file
give what other kinds of label change, and what a student changes.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

from autogluon_fastdad.runtime.checks import check_choice, check_count, check_keys, check_number

Options = TypeVar("Options", bound="NetworkOptions")

Recipe = Mapping[str | None, Mapping[str, Any]]
"""It maps each problem type to its defaults. The key ``None`` serves until the type is known."""

PAPER_RECIPE: dict[str, Any] = {
    "numeric_embedding": "linear",
    "numeric_scaling": "standard",
    "d_layers": (256, 192, 128, 64),
    "dropout": 0.25,
    "batch_size": 2048,
    "ghost_size": 8,
    "learning_rate": 0.01,
    "weight_decay": 0.01,
    "schedule": "step",
    "patience": 15,
    "max_epochs": 500,
    "average_weights": False,
    "optimizer": "adamw",
    "precision": "float32",
    "n_members": 1,
    "level_shrinkage": 0.0,
    "n_attention_layers": 3,
    "max_tokens": None,
}
"""These are Fiedler's fixed choices, and one point of the space that he searched for the rest."""

BEFORE_EACH_OPTION: dict[str, Any] = {
    "optimizer": "adamw",
    "precision": "float32",
    "gate_init": "random",
    "n_members": 1,
    "level_shrinkage": 0.0,
    "max_tokens": None,
}
"""Networks of formats 1 and 2 were saved without some of these options, and were built as these values say."""


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """The training loop reads these. The sampler's networks use it too."""

    learning_rate: float = 0.004
    weight_decay: float = 0.01
    batch_size: int | Literal["auto"] = "auto"
    max_epochs: int = 200
    patience: int | Literal["auto", "long"] = "auto"
    schedule: Literal["constant", "step", "cosine"] = "constant"
    step_epochs: int = 10
    average_weights: bool = True
    optimizer: Literal["adamw", "soap"] = "adamw"
    precision: Literal["float32", "mixed"] = "float32"

    def __post_init__(self) -> None:
        check_number("learning_rate", self.learning_rate)
        check_number("weight_decay", self.weight_decay, allow_zero=True)
        if self.batch_size != "auto":
            check_count('batch_size, unless "auto",', self.batch_size, minimum=2)
        if self.patience not in tuple(MOST_PATIENCE):
            check_count('patience, unless "auto" or "long",', self.patience)
        for name in ("max_epochs", "step_epochs"):
            check_count(name, getattr(self, name))
        check_choice("schedule", self.schedule, ("constant", "step", "cosine"))
        check_choice("optimizer", self.optimizer, ("adamw", "soap"))
        check_choice("precision", self.precision, ("float32", "mixed"))
        check_choice("average_weights", self.average_weights, (True, False))

    def batch_size_for(self, n_rows: int) -> int:
        if self.batch_size != "auto":
            return self.batch_size
        return next((size for limit, size in AUTO_BATCH_SIZES if n_rows < limit), LARGEST_AUTO_BATCH)

    def patience_for(self, n_rows: int) -> int:
        """A large table's epochs are long and its validation scores steady, so fewer of them settle it."""
        if not isinstance(self.patience, str):
            return self.patience
        return min(max(PATIENCE_ROWS // n_rows, 4), MOST_PATIENCE[self.patience])


AUTO_BATCH_SIZES = ((500, 64), (2_000, 128), (12_000, 256), (200_000, 512))
"""In each pair, a table with fewer rows than the first number gets batches of the second."""
LARGEST_AUTO_BATCH = 1024
PATIENCE_ROWS = 120_000
MOST_PATIENCE = {"auto": 10, "long": 25}
MAX_ROTATED_WIDTH = 512
"""Under SOAP, a wider side of a matrix keeps its own axes, since finding a basis costs the cube of the width."""


@dataclass(frozen=True, kw_only=True)
class NetworkOptions(TrainingOptions):
    """These are the options of MLP+. The other networks have them too."""

    d_layers: tuple[int, ...] = (128, 128, 64)
    dropout: float = 0.25
    ghost_size: int = 64
    optimizer: Literal["adamw", "soap"] = "soap"
    precision: Literal["float32", "mixed"] = "mixed"
    use_gates: bool = True
    gate_init: Literal["random", "open"] = "random"
    use_skip: bool = True
    d_embedding: int = 8
    numeric_embedding: Literal["piecewise", "linear", "none"] = "piecewise"
    numeric_scaling: Literal["robust", "standard"] = "robust"
    n_bins: int = 48
    level_shrinkage: float = 100
    n_members: int = 4
    recipe: Literal["default", "paper"] = "default"

    @classmethod
    def from_params(
        cls: type[Options], params: Mapping[str, Any], *, owner: str, defaults: Mapping[str, Any]
    ) -> Options:
        """Options that are not given come from ``defaults``, or from the paper's recipe."""
        names = [field.name for field in fields(cls)]
        check_keys(owner, params, names)
        recipe = PAPER_RECIPE if params.get("recipe") == "paper" else defaults
        return cls(**{**{name: value for name, value in recipe.items() if name in names}, **params})

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("recipe", self.recipe, ("default", "paper"))
        if not isinstance(self.d_layers, (list, tuple)) or not self.d_layers:
            raise ValueError(f"d_layers must be a list of layer widths, not {self.d_layers!r}")
        for width in self.d_layers:
            check_count("Each of d_layers", width)
        check_number("dropout", self.dropout, allow_zero=True, below=1)
        check_count("ghost_size", self.ghost_size, minimum=2)
        check_count("d_embedding", self.d_embedding)
        check_count("n_bins", self.n_bins)
        check_number("level_shrinkage", self.level_shrinkage, allow_zero=True)
        check_count("n_members", self.n_members)
        check_choice("use_gates", self.use_gates, (True, False))
        check_choice("gate_init", self.gate_init, ("random", "open"))
        check_choice("use_skip", self.use_skip, (True, False))
        check_choice("numeric_embedding", self.numeric_embedding, ("piecewise", "linear", "none"))
        check_choice("numeric_scaling", self.numeric_scaling, ("robust", "standard"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An option that a saved network lacks must not take today's default, which would not fit its weights."""
        names = {field.name for field in fields(self)}
        earlier = {name: value for name, value in BEFORE_EACH_OPTION.items() if name in names}
        vars(self).update({**earlier, **state})


@dataclass(frozen=True, kw_only=True)
class InteractionOptions(NetworkOptions):
    def __post_init__(self) -> None:
        super().__post_init__()
        # Fields interact as vectors of one width, so numbers must be embedded.
        check_choice("numeric_embedding", self.numeric_embedding, ("piecewise", "linear"))


@dataclass(frozen=True, kw_only=True)
class PNNOptions(InteractionOptions):
    dropout: float = 0.5
    ghost_size: int = 32
    optimizer: Literal["adamw", "soap"] = "adamw"
    precision: Literal["float32", "mixed"] = "float32"
    level_shrinkage: float = 0.0
    n_members: int = 1
    product: Literal["inner", "outer", "both"] = "both"
    d_product: int = 40

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("product", self.product, ("inner", "outer", "both"))
        check_count("d_product", self.d_product)


@dataclass(frozen=True, kw_only=True)
class AutoIntOptions(InteractionOptions):
    n_attention_layers: int = 2
    n_heads: int = 2
    d_attention: int = 8
    attention_dropout: float = 0.0
    attention_activation: Literal["leaky_relu"] | None = "leaky_relu"
    use_residual: bool = True
    max_tokens: int | None = 16
    """Attention's time is quadratic in the tokens. On wide tables, more were no more accurate."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("n_attention_layers", "n_heads", "d_attention"):
            check_count(name, getattr(self, name))
        if self.max_tokens is not None:
            check_count("max_tokens, unless None,", self.max_tokens, minimum=2)
        check_number("attention_dropout", self.attention_dropout, allow_zero=True, below=1)
        check_choice("attention_activation", self.attention_activation, ("leaky_relu", None))
        check_choice("use_residual", self.use_residual, (True, False))

    def n_tokens_for(self, n_fields: int) -> int:
        return min(n_fields, self.max_tokens or n_fields)


def _member_options(options: NetworkOptions) -> dict[str, Any]:
    """Return the options that were tuned together with the number of members."""
    names = ("n_members", "optimizer", "precision", "level_shrinkage", "dropout", "ghost_size")
    return {name: getattr(options, name) for name in names}


_FOUR = _member_options(NetworkOptions())
_FOUR_FOR_VALUES = {**_FOUR, "dropout": 0.0625, "ghost_size": 256, "learning_rate": 0.012, "patience": "long"}
FOUR_MEMBERS: Recipe = {
    None: _FOUR,
    "binary": _FOUR,
    "multiclass": _FOUR,
    "regression": _FOUR_FOR_VALUES,
    "quantile": _FOUR_FOR_VALUES,
}
"""MLP+ and AutoInt have these in ``fit``. Members need less dropout, and their values go on improving for longer."""

_ONE = {**_member_options(PNNOptions()), "max_tokens": None}
_ONE_FOR_VALUES = {**_ONE, "dropout": 0.125, "ghost_size": 128}
ONE_MEMBER: Recipe = {
    None: _ONE,
    "binary": _ONE,
    "multiclass": {**_ONE, "dropout": 0.25},
    "regression": _ONE_FOR_VALUES,
    "quantile": _ONE_FOR_VALUES,
}
"""PNN and every student have these. The noise of dropout and of small ghost batches blurs all but binary targets."""
