"""Synthetic rows in the predictor's feature space."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from autogluon_fastdad.augment.derived import DerivedFeatures
from autogluon_fastdad.augment.foreign import ForeignRows
from autogluon_fastdad.augment.gan import Ctgan
from autogluon_fastdad.augment.gibbs import GibbsAugmenter
from autogluon_fastdad.augment.mixers import CutMix, Munge, Spunge
from autogluon_fastdad.augment.protocol import Augmenter, SeededAugmenter
from autogluon_fastdad.columns.limits import check_modelled_columns, seed_rows
from autogluon_fastdad.columns.targets import Unlabelled
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.gibbs.sampler import GibbsSampler
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.runtime.deadline import OutOfTime
from autogluon_fastdad.runtime.log import logger

MIXERS: dict[str, Callable[..., Augmenter]] = {"munge": Munge, "spunge": Spunge, "cutmix": CutMix}
MIXING_SECONDS_PER_CELL = 5e-7
UNREACHED_ROW = 2**40
GIBBS = (GibbsAugmenter, GibbsSampler)

TEXT_TYPES = ["text", "text_as_category", "text_special", "text_ngram", "text_embedding", "image_path"]


def make_augmenter(run: Run) -> Augmenter | None:
    """An unfitted augmenter with checked options, or ``None`` if the call asks for no synthetic rows."""
    name, options, seed = run.options.augmentation, dict(run.options.augmenter_options), run.options.random_state
    augmenter: Augmenter | None = None
    if not isinstance(name, str):
        augmenter = name
    elif name in MIXERS:
        augmenter = MIXERS[name](seed, **options)
    elif name == "ctgan":
        augmenter = Ctgan(seed, **options, use_gpu=bool(run.n_gpus))
    elif name == "gibbs":
        augmenter = GibbsAugmenter(
            seed, **options, device="cuda" if run.n_gpus else "cpu", effort=run.budget.effort(RECIPE.sampler_share)
        )
    if isinstance(augmenter, GibbsSampler):
        augmenter.check_params()
    return augmenter if run.options.uses_teacher else None


def makes_rows_on_demand(run: Run) -> bool:
    """Other augmenters are asked once, for all their rows."""
    augmentation = run.options.augmentation
    return augmentation != "ctgan" if isinstance(augmentation, str) else isinstance(augmentation, SeededAugmenter)


def sampling_effort_per_row(run: Run, n_columns: int) -> float:
    options = run.options
    if options.augmentation != "gibbs":
        return MIXING_SECONDS_PER_CELL * max(n_columns, 1)
    return GibbsAugmenter(0, **options.augmenter_options, device="cpu").seconds_per_row(max(n_columns, 1))


@dataclass(frozen=True)
class Synthesizer:
    """An augmenter fitted to the features that are free, with the derived ones filled in afterwards."""

    sampler: SeededAugmenter | ForeignRows
    derived: DerivedFeatures
    weights: np.ndarray | None
    n_rows: int | None = None
    """How many rows there are, if the augmenter was asked once for all of them."""

    def chunk(self, rows: range) -> Unlabelled:
        return self._completed(*self.sampler.sample_chunk(rows))

    def realistic(self, n_rows: int) -> Unlabelled:
        """Rows as like new real ones as this augmenter can make. ``chunk`` never reaches them."""
        if isinstance(self.sampler, GibbsAugmenter):
            return self._completed(*self.sampler.realistic_chunk(range(n_rows)))
        return self.chunk(range(UNREACHED_ROW, UNREACHED_ROW + n_rows))

    def _completed(self, sampled: pd.DataFrame, seeds: np.ndarray) -> Unlabelled:
        return Unlabelled(self.derived.complete(sampled, seeds), None if self.weights is None else self.weights[seeds])


def fit_synthesizer(run: Run, augmenter: Augmenter, real: Unlabelled, n_wanted: int) -> Synthesizer | None:
    """Return ``None``, with a warning, if there is nothing to sample or no time to learn how."""
    real = real.take(seed_rows(real.features.shape, run.options.random_state))
    text, dates = run.host.features_of_type(TEXT_TYPES), run.host.features_of_type(["datetime_as_int"])
    derived = DerivedFeatures.find(real.features, text=text, dates=dates)
    free = derived.sampled
    if free.empty:
        logger.warning("Every feature comes from text, which is not sampled. Distilling on real rows only.")
        return None
    check_modelled_columns(free.shape[1])

    name = "the Gibbs sampler" if isinstance(augmenter, GIBBS) else type(augmenter).__name__
    logger.info(f"Fitting {name} to {len(free):,} rows of {free.shape[1]} columns ...")
    time_limit = run.budget.for_stage(RECIPE.sampler_share).time_limit
    if time_limit == 0:
        raise run.budget.too_short()
    try:
        with run.stopwatch.stage("fit sampler"):
            augmenter.fit(free.copy(), time_limit=time_limit)
    except OutOfTime:
        logger.warning(f"The time limit leaves too little to fit {name}. Distilling on real rows only.")
        return None
    if isinstance(augmenter, GIBBS) and time_limit is None:
        augmenter.warn_if_slow(n_wanted)
    if isinstance(augmenter, SeededAugmenter):
        return Synthesizer(augmenter, derived, real.weights)
    with run.stopwatch.stage("sample"):
        rows = ForeignRows(augmenter, free, n_wanted, needs_seeds=real.weights is not None or bool(derived.copied))
    return Synthesizer(rows, derived, real.weights, n_wanted)
