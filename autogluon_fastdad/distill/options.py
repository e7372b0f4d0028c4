"""The arguments of one ``distill`` call, checked before any work."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.augment.protocol import Augmenter, SeededAugmenter
from autogluon_fastdad.distill.softening import Softening
from autogluon_fastdad.engines.catalog import check_engine
from autogluon_fastdad.recipe import Recipe, default_recipe
from autogluon_fastdad.runtime.checks import check_choice, check_count, check_keys, check_number
from autogluon_fastdad.runtime.files import can_end_a_name

ADDED_ARGUMENTS = {
    "augmentation": None,
    "rounds": None,
    "teacher": None,
    "extend_teacher": True,
    "random_state": 0,
    "infer_limit": None,
    "num_cpus": "auto",
    "num_gpus": "auto",
    "engine": "local",
    "monotone": None,
    "columns": None,
    "latency_limit": None,
    "size_limit": None,
}
"""The keywords that we add to AutoGluon's, with their defaults."""

AUGMENTATIONS = {
    "gibbs": ("network", "rounds", "temperature"),
    "munge": ("perturb_prob", "s"),
    "spunge": ("frac_perturb", "continuous_feature_noise"),
    "cutmix": (),
    "ctgan": ("epochs",),
    "none": ("temperature", "true_label_weight"),
}
"""Each augmentation, and its own keys in ``augment_args``."""

SIZE_KEYS = ("size_factor", "max_size", "num_augmented_samples")


@dataclass(frozen=True, kw_only=True)
class SyntheticSize:
    """How many synthetic rows are wanted."""

    size_factor: float | None = None
    max_size: float = 1_000_000
    num_augmented_samples: int | None = None

    def __post_init__(self) -> None:
        if self.size_factor is not None:
            check_number("size_factor", self.size_factor, allow_zero=True)
        if self.max_size != float("inf"):
            check_number("max_size", self.max_size, allow_zero=True)
        if self.num_augmented_samples is not None:
            check_count("num_augmented_samples", self.num_augmented_samples, minimum=0)

    def chosen_for(self, n_rows: int) -> int | None:
        """The number that the caller asked for, if any. ``max_size`` alone is only a ceiling on the default."""
        if self.num_augmented_samples is not None:
            return int(self.num_augmented_samples)
        return None if self.size_factor is None else int(min(self.size_factor * n_rows, self.max_size))


@dataclass(frozen=True, kw_only=True)
class DistillOptions:
    train_data: pd.DataFrame | str | None = None
    tuning_data: pd.DataFrame | str | None = None
    augmentation_data: pd.DataFrame | str | None = None
    time_limit: float | None = None
    hyperparameters: dict[Any, Any] | str | None = None
    holdout_frac: float | None = None
    teacher_preds: str | None = "soft"
    models_name_suffix: str | None = None
    verbosity: int | None = None
    augmentation: str | Augmenter = "gibbs"
    augmenter_options: dict[str, Any] = field(default_factory=dict)
    size: SyntheticSize = field(default_factory=SyntheticSize)
    softening: Softening = field(default_factory=Softening)
    teacher: str | None = None
    extend_teacher: bool = True
    random_state: int = 0
    infer_limit: float | None = None
    num_cpus: int | str = "auto"
    num_gpus: float | str = "auto"
    engine: str = "local"
    monotone: Mapping[Any, int] | None = None
    columns: list[Any] | None = None
    latency_limit: float | None = None
    size_limit: float | None = None
    is_of_a_command: bool = False
    """A command says what to do next in its own words."""
    recipe: Recipe = field(default_factory=default_recipe)

    def __post_init__(self) -> None:
        for name in ("time_limit", "infer_limit", "latency_limit", "size_limit"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name))
        directions = self.monotone
        if directions is not None and not (
            isinstance(directions, Mapping)
            and all(np.ndim(sign) == 0 and sign in (1, -1) for sign in directions.values())
        ):
            raise ValueError(f"monotone must be a dict from column names to 1 or -1, not {directions!r}")
        if self.columns is not None and not (isinstance(self.columns, list) and self.columns):
            raise ValueError(f"columns must be a list of at least one column name, not {self.columns!r}")
        if self.holdout_frac is not None:
            check_number("holdout_frac", self.holdout_frac, below=1)
        if self.verbosity is not None:
            check_count("verbosity", self.verbosity, minimum=0)
        if self.num_cpus != "auto":
            check_count('num_cpus, unless "auto",', self.num_cpus)
        if self.num_gpus != "auto":
            check_number('num_gpus, unless "auto",', self.num_gpus, allow_zero=True)
        check_choice("extend_teacher", self.extend_teacher, (True, False))
        check_choice("teacher_preds", self.teacher_preds, ("soft", "hard", "onehot", None))
        check_count("random_state", self.random_state, minimum=0)
        check_number("random_state", self.random_state, allow_zero=True, below=2**31)
        check_engine(self.engine)
        suffix = self.models_name_suffix
        if suffix is not None and not (isinstance(suffix, str) and can_end_a_name(suffix)):
            raise ValueError(f"models_name_suffix must be text that can be part of a folder's name, not {suffix!r}")
        if self.augmentation_data is not None and not self.uses_teacher:
            raise ValueError(f'augmentation_data needs teacher_preds "soft" or "hard", not {self.teacher_preds!r}')

    @property
    def uses_teacher(self) -> bool:
        return self.teacher_preds in ("soft", "hard")

    @property
    def makes_rows_on_demand(self) -> bool:
        """Other augmenters are asked once, for all their rows."""
        if isinstance(self.augmentation, str):
            return self.augmentation != "ctgan"
        return isinstance(self.augmentation, SeededAugmenter)

    @property
    def rules(self) -> dict[str, Any]:
        """A deployment's rules, as plain data."""
        given = {
            name: getattr(self, name) for name in ("monotone", "columns", "latency_limit", "size_limit", "infer_limit")
        }
        given["monotone"] = {name: int(sign) for name, sign in (self.monotone or {}).items()}
        return {name: value for name, value in given.items() if value}

    @classmethod
    def from_call(cls, arguments: Mapping[str, Any]) -> DistillOptions:
        """Build from the arguments that the caller gave, leaving the caller's dicts as they are."""
        # AutoGluon and torch refuse NumPy's numbers in places.
        given = {name: value.item() if isinstance(value, np.generic) else value for name, value in arguments.items()}
        augmentation = _one_augmentation(given.pop("augmentation", None), given)
        given.pop("augment_method", None)
        if pd.api.types.is_list_like(given.get("columns")):
            given["columns"] = list(given["columns"])

        augment_args = given.pop("augment_args", None) or {}
        if not isinstance(augment_args, Mapping):
            raise TypeError(f"augment_args must be a dict, not {augment_args!r}")
        own_keys = AUGMENTATIONS[augmentation] if isinstance(augmentation, str) else ()
        check_keys("augment_args", augment_args, (*SIZE_KEYS, *own_keys))
        size = SyntheticSize(**{key: value for key, value in augment_args.items() if key in SIZE_KEYS})
        own = {key: value for key, value in augment_args.items() if key not in SIZE_KEYS}

        rounds = given.pop("rounds", None)
        if rounds is not None:
            check_count("rounds", rounds)
            if "rounds" not in own_keys:
                raise ValueError(f'rounds needs augmentation "gibbs", not {augmentation!r}')
            if own.setdefault("rounds", rounds) != rounds:
                raise ValueError(f"rounds={rounds} conflicts with rounds={own['rounds']} in augment_args: give one")
        if augmentation == "gibbs" and given.get("columns") is not None:
            # A student must infer the unread columns from the others, so the rows must keep their true relations.
            own = {"rounds": 1, "temperature": 1.0, **own}
        if augmentation == "none":
            given["softening"] = Softening(**own)
        return cls(augmentation=augmentation, augmenter_options=own, size=size, **given)


def _one_augmentation(augmentation: Any, given: Mapping[str, Any]) -> str | Augmenter:
    if augmentation is None:
        return "gibbs"
    if isinstance(augmentation, type) or not isinstance(augmentation, Augmenter):
        check_choice("augmentation, unless an object with fit and sample methods,", augmentation, AUGMENTATIONS)
    if "augment_method" in given and (given["augment_method"] or "none") != augmentation:
        raise ValueError(
            f"augmentation={augmentation!r} conflicts with augment_method={given['augment_method']!r}. "
            f"Give only augmentation, as one of {list(AUGMENTATIONS)}."
        )
    return augmentation
