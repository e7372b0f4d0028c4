"""From an amount of work to a network student's width, batch size, training length and mix of rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.nets.mix import RowMix
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.students.interface import Job
from autogluon_fastdad.students.work import STEP_WORK


@dataclass(frozen=True)
class Size:
    width: int
    batch_size: int
    row_passes: int
    """The training length, in rows seen."""
    weight_decay: float


def choose_size(job: Job, row_work_at: Callable[[int], float], *, n_epochs: int | None, batch_size: int | None) -> Size:
    """``row_work_at`` gives a row's work at a width. ``n_epochs`` and ``batch_size`` are the user's, if any."""
    n_rows, settings, recipe = len(job.rows) + job.n_later_rows, job.settings, job.settings.recipe

    def size(width: int, row_passes: int) -> Size:
        batch = batch_size or _batch_size(row_passes, recipe)
        return Size(width, batch, row_passes, min(recipe.total_decay * batch / row_passes, recipe.max_weight_decay))

    def affordable(width: int) -> int:
        for batch in [batch_size] if batch_size else reversed(recipe.batch_sizes):
            row_passes = max(int(settings.work / (row_work_at(width) + STEP_WORK / batch)), batch)
            if _batch_size(row_passes, recipe) >= batch:
                break
        return row_passes

    width = narrowed(_widest(affordable, recipe) if n_epochs is None else recipe.default_width, settings.width_share)
    if settings.is_probe:  # its few rows must not narrow it, since it stands for the student that the work can give
        return size(width, n_rows)
    if n_epochs is not None:
        return size(width, n_epochs * n_rows)
    # Real rows alone are the control, which must not lose by training less than a student would.
    most_passes = recipe.max_student_epochs * n_rows * (1 + recipe.min_size_factor if n_rows <= job.n_real else 1)
    width = min(width, _widest(lambda _: most_passes, recipe))
    return size(width, min(affordable(width), most_passes))


def mix_rows(job: Job, row_passes: int) -> tuple[LabelledRows, RowMix]:
    """The rows to encode, and how to draw them. A short run is spared encoding rows that it would never see."""
    rows, n_real = job.rows, min(job.n_real, len(job.rows))
    n_others, classifies = len(rows) - n_real, job.objective.classifies
    share = (
        _real_share(n_real, len(rows) + job.n_later_rows, row_passes, job.settings.recipe, classifies=classifies)
        if n_others
        else 1
    )
    if row_passes < len(rows):
        real = _spread(n_real, math.ceil(share * row_passes))
        others = _spread(n_others, math.ceil((1 - share) * row_passes))
        rows, n_real = rows.take(np.concatenate([real, n_real + others])), len(real)
    real_share = share if n_real and n_others else None
    return rows, RowMix(n_real=n_real, real_share=real_share, later_rows=job.later_rows, n_later_rows=job.n_later_rows)


def narrowed(width: int, share: float) -> int:
    return max(round(width * share), min(width, 2))


def _real_share(n_real: int, n_rows: int, row_passes: int, recipe: Recipe, *, classifies: bool) -> float:
    wanted = min(
        recipe.real_share_per_root_row * math.sqrt(n_real),
        recipe.real_row_views * n_real / row_passes,
        recipe.max_real_share_of_classes if classifies else recipe.max_real_share,
    )
    # Where most rows are real, the few others must not fill the batches.
    return max(wanted, (n_real / n_rows) ** 2)


def _widest(row_passes_at: Callable[[int], int], recipe: Recipe) -> int:
    paying = [width for width in recipe.widths if row_passes_at(width) >= _least_passes(width, recipe)]
    return max(paying, default=recipe.widths[0])


def _least_passes(width: int, recipe: Recipe) -> float:
    return recipe.passes_per_squared_width * width**2 * max(width / recipe.usual_width, 1) ** 3


def _batch_size(row_passes: int, recipe: Recipe) -> int:
    ideal = recipe.batch_per_root_pass * math.sqrt(row_passes)
    return max((size for size in recipe.batch_sizes if size <= ideal), default=recipe.batch_sizes[0])


def _spread(n_rows: int, n_wanted: int) -> np.ndarray:
    n_taken = min(n_rows, n_wanted)
    return np.arange(n_taken) * n_rows // max(n_taken, 1)
