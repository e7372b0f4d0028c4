"""Synthetic rows in the predictor's feature space."""

from __future__ import annotations

from collections.abc import Callable

from autogluon_fastdad.augment.derived import DerivedFeatures
from autogluon_fastdad.augment.foreign import ForeignRows
from autogluon_fastdad.augment.mixers import CutMix, Munge, Spunge
from autogluon_fastdad.augment.protocol import Augmenter, SeededAugmenter
from autogluon_fastdad.distill.host import TEXT_TYPES
from autogluon_fastdad.distill.labelling import Unlabelled
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.gibbs.sampler import GibbsSampler
from autogluon_fastdad.runtime.log import logger

MIXERS: dict[str, Callable[..., Augmenter]] = {"munge": Munge, "spunge": Spunge, "cutmix": CutMix}

POOLED_TEMPERATURE = 1.25
"""The pooled network's rows keep close to the real ones. Students follow the teacher better on a wider spread."""


def make_augmenter(run: Run) -> Augmenter | None:
    """An unfitted augmenter with checked options, or ``None`` if the call asks for no synthetic rows."""
    name, options, seed = run.options.augmentation, dict(run.options.augmenter_options), run.options.random_state
    augmenter: Augmenter | None = None
    if not isinstance(name, str):
        augmenter = name
    elif name in MIXERS:
        augmenter = MIXERS[name](seed, **options)
    elif name == "gibbs":
        if options.get("network", "pooled") == "pooled":
            options.setdefault("temperature", POOLED_TEMPERATURE)
        augmenter = GibbsSampler(**options, random_state=seed, device="cuda" if run.n_gpus else "cpu")
    if isinstance(augmenter, GibbsSampler):
        augmenter.check_params()
    return augmenter if run.options.uses_teacher else None


def count_synthetic_rows(run: Run, real: Unlabelled, *, n_students: int) -> int:
    n_rows, n_features = real.features.shape
    wanted = run.options.size.for_table(n_rows)
    learnable = run.budget.learnable_rows(
        cells_per_row=n_features * (run.host.n_classes or 2) // 2, n_students=n_students
    )
    if learnable < wanted:
        logger.info(f"\tThe time limit leaves room to learn {learnable:,} of the {wanted:,} synthetic rows wanted.")
    return int(min(wanted, learnable))


class Synthesizer:
    """An augmenter fitted to the features that are free, with the derived ones filled in afterwards."""

    def __init__(self, run: Run, augmenter: Augmenter, real: Unlabelled, n_wanted: int) -> None:
        self._run, self._weights = run, real.weights
        text, dates = run.host.features_of_type(TEXT_TYPES), run.host.features_of_type(["datetime_as_int"])
        self._derived = DerivedFeatures.find(real.features, text=text, dates=dates)
        free = self._derived.sampled
        self.has_free_features = not free.empty
        if not self.has_free_features:
            logger.warning("Every feature comes from text, which is not sampled. Distilling on real rows only.")
            return
        name = "the Gibbs sampler" if isinstance(augmenter, GibbsSampler) else type(augmenter).__name__
        logger.info(f"Fitting {name} to {len(free):,} rows of {free.shape[1]} columns ...")
        time_limit = run.budget.for_sampler().time_limit
        if time_limit == 0:
            raise run.budget.too_short()
        with run.stopwatch.stage("fit sampler"):
            augmenter.fit(free.copy(), time_limit=time_limit)
        if isinstance(augmenter, GibbsSampler) and time_limit is None:
            augmenter.warn_if_slow(n_wanted)
        self._sampler: SeededAugmenter | ForeignRows
        if isinstance(augmenter, SeededAugmenter):
            self._sampler = augmenter
        else:
            needs_seeds = real.weights is not None or bool(self._derived.copied)
            with run.stopwatch.stage("sample"):
                self._sampler = ForeignRows(augmenter, free, n_wanted, needs_seeds=needs_seeds)

    def chunk(self, rows: range) -> Unlabelled:
        with self._run.stopwatch.stage("sample"):
            sampled, seeds = self._sampler.sample_chunk(rows)
            features = self._derived.complete(sampled, seeds)
        return Unlabelled(features, None if self._weights is None else self._weights[seeds])
