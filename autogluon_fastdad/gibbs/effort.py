"""What the pooled network costs, in nominal seconds of one core. No clock is read, so one seed gives one result.

``benchmarks.sampler_speed`` compares these figures with measured times.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from autogluon_fastdad.columns.codecs import Codec

SETUP_PER_COLUMN = 1.2e-3
SETUP_PER_CELL = 2e-7
STEP = 1.5e-3
STEP_PER_NUMBER_COLUMN = 2.2e-5
STEP_PER_CODE = 2e-6
TRAINING_PER_ASKED_CELL = 4.5e-6
FORWARD_SHARE = 0.35
"""Of a training step's cost, the part that judging held-out rows also pays."""
SAMPLING_PER_CELL = 1.5e-7
SAMPLING_PER_REDRAWN_CELL = 1.9e-6

MIN_EPOCHS = 2
MIN_STEPS_PER_EPOCH = 4


class Length(NamedTuple):
    n_epochs: int
    n_epoch_rows: int


def affordable_length(
    effort: float, codecs: Sequence[Codec], full: Length, *, batch_size: int, n_asked: int, judged: tuple[int, int]
) -> Length:
    """Shorten ``full`` to about ``effort`` seconds. After each epoch, (rows, columns) ``judged`` cells are scored."""
    n_cells = len(codecs) * int(codecs[0].counts.sum())
    seconds = effort - SETUP_PER_COLUMN * len(codecs) - SETUP_PER_CELL * n_cells
    tables = STEP + sum(
        STEP_PER_NUMBER_COLUMN * bool(codec.n_ordered) + STEP_PER_CODE * len(codec.counts) for codec in codecs
    )
    step = tables + TRAINING_PER_ASKED_CELL * batch_size * n_asked
    judging = FORWARD_SHARE * (tables * math.ceil(judged[1] / n_asked) + TRAINING_PER_ASKED_CELL * math.prod(judged))
    n_epochs = int(seconds / (step * math.ceil(full.n_epoch_rows / batch_size) + judging))
    if n_epochs >= MIN_EPOCHS:
        return Length(min(n_epochs, full.n_epochs), full.n_epoch_rows)
    n_steps = max(int((seconds / MIN_EPOCHS - judging) / step), MIN_STEPS_PER_EPOCH)
    return Length(MIN_EPOCHS, min(n_steps * batch_size, full.n_epoch_rows))


def sampling_seconds(n_cells: float, n_redrawn: float) -> float:
    return SAMPLING_PER_CELL * n_cells + SAMPLING_PER_REDRAWN_CELL * n_redrawn
