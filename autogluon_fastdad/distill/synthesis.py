"""Synthetic rows in the predictor's feature space."""

from __future__ import annotations

from autogluon_fastdad.augment.derived import DerivedFeatures
from autogluon_fastdad.distill.host import TEXT_TYPES
from autogluon_fastdad.distill.labelling import Unlabelled
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.gibbs.sampler import GibbsSampler
from autogluon_fastdad.runtime.log import logger

POOLED_TEMPERATURE = 1.25
"""The pooled network's rows keep close to the real ones. Students follow the teacher better on a wider spread."""


def make_sampler(run: Run) -> GibbsSampler | None:
    """An unfitted sampler with checked options, or ``None`` if the call asks for no synthetic rows."""
    if run.options.augmentation == "none":
        return None
    device = "cuda" if run.n_gpus else "cpu"
    options = dict(run.options.augmenter_options)
    if options.get("network", "pooled") == "pooled":
        options.setdefault("temperature", POOLED_TEMPERATURE)
    sampler = GibbsSampler(**options, random_state=run.options.random_state, device=device)
    sampler.check_params()
    return sampler if run.options.uses_teacher else None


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
    """A sampler fitted to the features that are free, with the derived ones filled in afterwards."""

    def __init__(self, run: Run, sampler: GibbsSampler, real: Unlabelled, n_wanted: int) -> None:
        self._run, self._weights = run, real.weights
        text, dates = run.host.features_of_type(TEXT_TYPES), run.host.features_of_type(["datetime_as_int"])
        self._derived = DerivedFeatures.find(real.features, text=text, dates=dates)
        free = self._derived.sampled
        self.has_free_features = not free.empty
        if not self.has_free_features:
            logger.warning("Every feature comes from text, which is not sampled. Distilling on real rows only.")
            return
        logger.info(f"Fitting the Gibbs sampler to {len(free):,} rows of {free.shape[1]} columns ...")
        time_limit = run.budget.for_sampler().time_limit
        if time_limit == 0:
            raise run.budget.too_short()
        with run.stopwatch.stage("fit sampler"):
            self._sampler = sampler.fit(free, time_limit=time_limit)
        if time_limit is None:
            sampler.warn_if_slow(n_wanted)

    def chunk(self, rows: range) -> Unlabelled:
        with self._run.stopwatch.stage("sample"):
            sampled, seeds = self._sampler.sample_chunk(rows)
            features = self._derived.complete(sampled, seeds)
        return Unlabelled(features, None if self._weights is None else self._weights[seeds])
