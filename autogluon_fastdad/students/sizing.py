"""From an amount of work to a network student's width, batch size, training length and mix of rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.nets.mix import RowMix
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.students.interface import Job
from autogluon_fastdad.students.work import STEP_WORK

WIDTHS = (32, 48, 64, 96, 128, 192, 256, 384, 512)
"""Of the first hidden layer. Size is serving latency, so they stop where a row takes tens of microseconds."""
MAX_WEIGHT_DECAY = 0.1
"""More holds a short run back."""
BATCH_SIZES = (32, 64, 128, 256, 512, 768, 1024, 1536, 2048)
"""Larger batches fall out of the processor's cache."""


@dataclass(frozen=True)
class Size:
    width: int
    batch_size: int
    row_passes: int
    """The training length, in rows seen."""

    @property
    def weight_decay(self) -> float:
        return min(RECIPE.total_decay * self.batch_size / self.row_passes, MAX_WEIGHT_DECAY)


def choose_size(job: Job, row_work_at: Callable[[int], float], *, n_epochs: int | None, batch_size: int | None) -> Size:
    """``row_work_at`` gives a row's work at a width. ``n_epochs`` and ``batch_size`` are the user's, if any."""
    n_rows, settings = len(job.rows) + job.n_later_rows, job.settings

    def size(width: int, row_passes: int) -> Size:
        return Size(width, batch_size or _batch_size(row_passes), row_passes)

    def affordable(width: int) -> int:
        for batch in [batch_size] if batch_size else reversed(BATCH_SIZES):
            row_passes = max(int(settings.work / (row_work_at(width) + STEP_WORK / batch)), batch)
            if _batch_size(row_passes) >= batch:
                break
        return row_passes

    width = narrowed(_widest(affordable) if n_epochs is None else RECIPE.default_width, settings.width_share)
    if settings.is_probe:  # its few rows must not narrow it, since it stands for the student that the work can give
        return size(width, n_rows)
    if n_epochs is not None:
        return size(width, n_epochs * n_rows)
    # Real rows alone are the control, which must not lose by training less than a student would.
    most_passes = RECIPE.max_student_epochs * n_rows * (1 + RECIPE.min_size_factor if n_rows <= job.n_real else 1)
    width = min(width, _widest(lambda _: most_passes))
    return size(width, min(affordable(width), most_passes))


def mix_rows(job: Job, row_passes: int) -> tuple[LabelledRows, RowMix]:
    """The rows to encode, and how to draw them. A short run is spared encoding rows that it would never see."""
    rows, n_real = job.rows, min(job.n_real, len(job.rows))
    n_others, classifies = len(rows) - n_real, job.objective.classifies
    share = _real_share(n_real, len(rows) + job.n_later_rows, row_passes, classifies=classifies) if n_others else 1
    if row_passes < len(rows):
        real = _spread(n_real, math.ceil(share * row_passes))
        others = _spread(n_others, math.ceil((1 - share) * row_passes))
        rows, n_real = rows.take(np.concatenate([real, n_real + others])), len(real)
    real_share = share if n_real and n_others else None
    return rows, RowMix(n_real=n_real, real_share=real_share, later_rows=job.later_rows, n_later_rows=job.n_later_rows)


def narrowed(width: int, share: float) -> int:
    return max(round(width * share), min(width, 2))


def _real_share(n_real: int, n_rows: int, row_passes: int, *, classifies: bool) -> float:
    wanted = min(
        RECIPE.real_share_per_root_row * math.sqrt(n_real),
        RECIPE.real_row_views * n_real / row_passes,
        RECIPE.max_real_share_of_classes if classifies else RECIPE.max_real_share,
    )
    # Where most rows are real, the few others must not fill the batches.
    return max(wanted, (n_real / n_rows) ** 2)


def _widest(row_passes_at: Callable[[int], int]) -> int:
    paying = [width for width in WIDTHS if row_passes_at(width) >= _least_passes(width)]
    return max(paying, default=WIDTHS[0])


def _least_passes(width: int) -> float:
    return RECIPE.passes_per_squared_width * width**2 * max(width / RECIPE.usual_width, 1) ** 3


def _batch_size(row_passes: int) -> int:
    ideal = RECIPE.batch_per_root_pass * math.sqrt(row_passes)
    return max((size for size in BATCH_SIZES if size <= ideal), default=BATCH_SIZES[0])


def _spread(n_rows: int, n_wanted: int) -> np.ndarray:
    n_taken = min(n_rows, n_wanted)
    return np.arange(n_taken) * n_rows // max(n_taken, 1)
