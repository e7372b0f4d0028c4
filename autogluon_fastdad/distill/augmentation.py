"""Synthetic rows in the predictor's feature space."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from autogluon_fastdad.augment.beyond import Ranges
from autogluon_fastdad.augment.dependent import DependentFeatures
from autogluon_fastdad.augment.foreign import ForeignRows
from autogluon_fastdad.augment.gan import Ctgan
from autogluon_fastdad.augment.gibbs import GibbsAugmenter
from autogluon_fastdad.augment.mixers import CutMix, Munge, Spunge
from autogluon_fastdad.augment.protocol import Augmenter, SeededAugmenter
from autogluon_fastdad.columns.limits import check_modelled_columns, seed_rows
from autogluon_fastdad.columns.targets import LabelledRows, Unlabelled
from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.teacher import Teacher
from autogluon_fastdad.gibbs.sampler import GibbsSampler
from autogluon_fastdad.runtime.deadline import OutOfTime
from autogluon_fastdad.runtime.log import logger

MIXERS: dict[str, Callable[..., Augmenter]] = {"munge": Munge, "spunge": Spunge, "cutmix": CutMix}
CHECKED_ROWS = 100
UNREACHED_ROW = 2**40
GIBBS = (GibbsAugmenter, GibbsSampler)


def read_unlabelled(run: Run, train: LabelledRows) -> Unlabelled | None:
    if run.options.augmentation_data is None:
        return None
    features, weights = run.host.rows.unlabelled(run.options.augmentation_data, "augmentation_data")
    if train.weights is not None and weights is None:
        weights = np.full(len(features), train.weights.mean())
    return Unlabelled(features, weights)


def make_augmenter(run: Run, *, row_passes: int) -> Augmenter | None:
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
            seed, run.recipe, **options, device="cuda" if run.n_gpus else "cpu", row_passes=row_passes
        )
    if isinstance(augmenter, GibbsSampler):
        augmenter.check_params()
    return augmenter if run.options.uses_teacher else None


def check_augmenter(run: Run, features: pd.DataFrame) -> None:
    """Refuse its options, or a table that is too wide for it, before any long work."""
    if make_augmenter(run, row_passes=0) is not None and run.options.size.chosen_for(len(features)) != 0:
        check_modelled_columns(_dependent_features(run, features.iloc[:CHECKED_ROWS]).sampled.shape[1])


def _dependent_features(run: Run, features: pd.DataFrame) -> DependentFeatures:
    text, dates = run.host.text_features(), run.host.features_of_type(["datetime_as_int"])
    return DependentFeatures.find(features, text=text, dates=dates)


@dataclass(frozen=True)
class Synthesizer:
    """An augmenter fitted to the features that are free, with the dependent ones filled in afterwards."""

    sampler: SeededAugmenter | ForeignRows
    dependent: DependentFeatures
    weights: np.ndarray | None
    positions: np.ndarray
    """Of the rows that it was fitted to, among all the real ones."""
    n_rows: int | None = None
    """How many rows there are, if the augmenter was asked once for all of them."""
    successor: Synthesizer | None = None
    """Takes over when this one's rows are used up."""
    ranges: Ranges | None = None
    """Of the numbers that may be moved beyond their range, if any may."""

    def moved_beyond(self, rows: Unlabelled, generator: np.random.Generator) -> Unlabelled:
        assert self.ranges is not None
        moved = self.ranges.moved_beyond(rows.features, generator)
        return replace(rows, features=self.dependent.with_date_parts(moved))

    def chunk(self, rows: range) -> Unlabelled:
        return self._completed(*self.sampler.sample_chunk(rows))

    def realistic(self, n_rows: int) -> Unlabelled:
        """Rows as like new real ones as this augmenter can make. ``chunk`` never reaches them."""
        if isinstance(self.sampler, GibbsAugmenter):
            return self._completed(*self.sampler.realistic_chunk(range(n_rows)))
        return self.chunk(range(UNREACHED_ROW, UNREACHED_ROW + n_rows))

    def _completed(self, sampled: pd.DataFrame, seeds: np.ndarray) -> Unlabelled:
        weights = None if self.weights is None else self.weights[seeds]
        return Unlabelled(self.dependent.complete(sampled, seeds), weights, self.positions[seeds])


def fit_synthesizer(
    run: Run, rows: LabelledRows, unlabelled: Unlabelled | None, teacher: Teacher, n_wanted: int, budget: Budget
) -> Synthesizer | None:
    """Return ``None`` if no rows are wanted, or with a warning if there is nothing to sample or no time."""
    augmenter = make_augmenter(run, row_passes=int(budget.work_left / run.recipe.sampler_row_work))
    if augmenter is None or not n_wanted:
        return None
    real = Unlabelled(rows.features, rows.weights)
    real = Unlabelled.join([real, unlabelled]) if unlabelled else real
    positions = seed_rows(real.features.shape, run.options.random_state)
    real = real.take(positions)
    dependent = _dependent_features(run, real.features)
    free = dependent.sampled
    if free.empty:
        logger.warning("Every feature comes from text, which is not sampled. Distilling on real rows only.")
        return None

    name = "the Gibbs sampler" if isinstance(augmenter, GIBBS) else type(augmenter).__name__
    logger.info(f"Fitting {name} to {len(free):,} rows of {free.shape[1]} columns ...")
    time_limit = budget.deadline.time_limit
    if time_limit == 0:
        raise run.too_short()
    budget.spend(budget.work_left)
    try:
        with run.stopwatch.stage("fit sampler"):
            augmenter.fit(free.copy(), time_limit=time_limit)
    except OutOfTime:
        logger.warning(f"The time limit leaves too little to fit {name}. Distilling on real rows only.")
        return None
    if isinstance(augmenter, GIBBS) and time_limit is None:
        augmenter.warn_if_slow(n_wanted)
    if not isinstance(augmenter, SeededAugmenter):
        with run.stopwatch.stage("sample"):
            made = ForeignRows(augmenter, free, n_wanted)
        return Synthesizer(made, dependent, real.weights, positions, n_wanted)
    synthesizer = Synthesizer(augmenter, dependent, real.weights, positions)
    if not isinstance(augmenter, GibbsAugmenter):
        return synthesizer
    readable = set(run.fit_settings.features or free).intersection(free)
    ranges = Ranges.of(rows.features, run.recipe.beyond_range_reach).movable(readable)
    if run.teachers_origins & {"estimator", "frozen"}:
        ranges = ranges.movable([name for name in ranges.ranges if _answers_beyond(teacher, ranges, name, real)])
    synthesizer = replace(synthesizer, ranges=ranges if ranges.ranges else None)
    # Gibbs sampling keeps columns that fix each other, so it soon uses up a grid of settings. SPUNGE parts them.
    return replace(synthesizer, successor=replace(synthesizer, sampler=Spunge(run.options.random_state).fit(free)))


def _answers_beyond(teacher: Teacher, ranges: Ranges, name: str, real: Unlabelled) -> bool:
    """A user's estimator may take a number's logarithm, or know only twelve months. It then has no trend to learn."""
    rows = real.features.sample(min(len(real), CHECKED_ROWS), random_state=0)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            teacher(ranges.at_the_furthest(rows, name))
    except ValueError:
        return False
    return True
