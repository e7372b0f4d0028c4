"""From an effort to a network student's width, batch size, training length and mix of rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.nets.cost import ENCODED_CELL_SECONDS, SUMMARISED_CELL_SECONDS, StepCost
from autogluon_fastdad.nets.memory import MAX_SUMMARY_ROWS
from autogluon_fastdad.nets.mix import RowMix
from autogluon_fastdad.recipe import RECIPE
from autogluon_fastdad.students.interface import Job

SMALLEST_TRAINING_SHARE = 0.25
"""Of the effort, however long the rows take to encode."""
JUDGED_ROWS = 8000
"""The checks on held-out rows, and measuring the gap, cost about as much as learning this many."""


@dataclass(frozen=True)
class Size:
    width: int
    batch_size: int
    row_passes: int
    """The training length, in rows seen."""

    @property
    def weight_decay(self) -> float:
        return min(RECIPE.total_decay * self.batch_size / self.row_passes, RECIPE.max_weight_decay)


def is_sized(job: Job) -> bool:
    """With real rows only and no effort, a student trains as the plain model does."""
    return job.is_mostly_synthetic or job.settings.effort is not None


def choose_size(
    job: Job,
    cost_at: Callable[[int], StepCost],
    *,
    n_epochs: int | None,
    batch_size: int | None,
    encoded_cell_seconds: float = ENCODED_CELL_SECONDS,
) -> Size:
    """``cost_at`` gives a step's cost at a width. ``n_epochs`` and ``batch_size`` are the user's, if any."""
    n_rows, settings = len(job.rows) + job.n_later_rows, job.settings
    if n_epochs is not None:
        row_passes = n_rows if settings.is_probe else n_epochs * n_rows
        width = narrowed(RECIPE.default_width, settings.width_share)
        return Size(width, batch_size or _batch_size(row_passes), row_passes)

    effort = RECIPE.default_effort if settings.effort is None else settings.effort
    # A probe has few rows. They must not narrow it, since it stands for the widest student that the effort can give.
    width = narrowed(_widest(lambda width: _affordable(cost_at(width), effort, None)[1]), settings.width_share)
    if settings.is_probe:
        return Size(width, batch_size or _batch_size(n_rows), n_rows)
    # Real rows alone are the control, which must not lose by training less than a student would.
    n_counted = n_rows * (1 + RECIPE.min_size_factor if n_rows <= job.n_real else 1)
    most_passes = RECIPE.max_student_epochs * n_counted
    width = min(width, _widest(lambda _: most_passes))

    cost, n_columns = cost_at(width), job.rows.features.shape[1]
    n_encoded = min(n_rows, _affordable(cost, effort, batch_size)[1])
    setup = n_columns * (encoded_cell_seconds * n_encoded + SUMMARISED_CELL_SECONDS * min(n_encoded, MAX_SUMMARY_ROWS))
    setup += JUDGED_ROWS * cost.per_row
    size, row_passes = _affordable(cost, max(effort - setup, SMALLEST_TRAINING_SHARE * effort), batch_size)
    if row_passes > most_passes:
        size, row_passes = batch_size or _batch_size(most_passes), most_passes
    return Size(width, size, row_passes)


def mix_rows(job: Job, row_passes: int, *, classifies: bool) -> tuple[LabelledRows, RowMix]:
    """The rows to encode, and how to draw them. A short run is spared encoding rows that it would never see."""
    rows, n_real = job.rows, min(job.n_real, len(job.rows))
    n_others = len(rows) - n_real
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
    paying = [width for width in RECIPE.widths if row_passes_at(width) >= RECIPE.passes_per_squared_width * width**2]
    return max(paying, default=RECIPE.widths[0])


def _affordable(cost: StepCost, seconds: float, batch_size: int | None) -> tuple[int, int]:
    """The batch size, and the rows that can be seen in this time."""
    for size in [batch_size] if batch_size else reversed(RECIPE.batch_sizes):
        row_passes = max(int(seconds / cost.seconds_per_row(size)), size)
        if _batch_size(row_passes) >= size:
            break
    return size, row_passes


def _batch_size(row_passes: int) -> int:
    ideal = RECIPE.batch_per_root_pass * math.sqrt(row_passes)
    return max((size for size in RECIPE.batch_sizes if size <= ideal), default=RECIPE.batch_sizes[0])


def _spread(n_rows: int, n_wanted: int) -> np.ndarray:
    n_taken = min(n_rows, n_wanted)
    return np.arange(n_taken) * n_rows // max(n_taken, 1)
