"""The model that labels rows for the students, and what a call to it costs."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from autogluon_fastdad.augment.beyond import Ranges
from autogluon_fastdad.columns.copies import distinct_rows, row_hashes
from autogluon_fastdad.distill.blend import Blend, with_trend
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.turns import Turns
from autogluon_fastdad.evaluation.measure import Latency, one_row_seconds
from autogluon_fastdad.host.labelling import FOREST_PARTS, LoadedModel
from autogluon_fastdad.host.models import QUICK_ROW_SECONDS
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime

CHUNK_ROWS = 8192
"""Large enough to hide the fixed cost of a call, and small enough to share between workers."""
LOCAL_CHUNK_ROWS = 32_768
"""With no workers to share them, larger calls keep a forest's trees in the cache for longer."""
CELLS_PER_CALL = 8_000_000
COSTLY_CALL_SECONDS = 0.6
COSTLY_CHUNK_ROWS = 131_072
MIN_LABELLED_ROWS = 256
"""A teacher that cannot label these within the time limit is refused."""
PROBE_SHARE = 0.25
"""Of the time that is left, the most that one call may risk before the teacher's cost is known."""
CALL_NOISE_FACTOR = 2
MAX_TIMED_ROWS = 1000


class Teacher:
    """Its pickle holds the models, so it labels on a machine that has no copy of the predictor's folder."""

    def __init__(self, run: Run, ranges: Ranges) -> None:
        assert run.teacher_name is not None
        host, self.name, self.is_local = run.host, run.teacher_name, run.options.engine == "local"
        n_cells = len(host.feature_metadata.get_features()) + host.n_outputs
        within_memory = int(np.clip(CELLS_PER_CALL // n_cells, CHUNK_ROWS, LOCAL_CHUNK_ROWS))
        self._usual_rows_per_call = within_memory if self.is_local else CHUNK_ROWS
        self._is_binary, self._time_limit = host.problem_type == "binary", run.options.time_limit
        self._predict = host.models.loaded(self.name) if self.is_local else host.models.loaded(self.name).on_cpu()
        self._predict_many = self._predict.for_many_rows()
        self._recorded_row_seconds = host.models.costs(self.name)[1]
        self._timings: list[tuple[int, float]] = []
        self._ranges, self._classifies = ranges, host.classifies
        self.blend = Blend()
        self.turns: Turns | None = None
        """If set, each synthetic row is labelled by a part of the teacher."""

    @property
    def weights(self) -> dict[str, float]:
        found = {self.name: self.blend.teacher_weight}
        for bag in self.blend.bags:  # two networks share a name
            found[bag.name] = found.get(bag.name, 0.0) + bag.weight
        return found

    def label(self, features: pd.DataFrame, part: LoadedModel | None = None) -> np.ndarray:
        """Probabilities, values or quantiles."""
        predictions = (part or self._predict_many)(features)
        if not np.isfinite(predictions).all():
            raise ValueError(f"The teacher {self.name} predicts values that are not finite. Choose another teacher.")
        return predictions.clip(0, 1) if self._is_binary else predictions

    def blended(
        self, features: pd.DataFrame, teachers: np.ndarray, blend: Blend, part: LoadedModel | None = None
    ) -> np.ndarray:
        """Past a column's range, the blend goes on from its edge as the teacher does."""
        if not blend.bags or not (is_beyond := self._ranges.is_beyond(features)).any():
            return blend(features, teachers)
        at_the_edge, inside = self._ranges.clipped(features), teachers.copy()
        inside[is_beyond] = self.label(at_the_edge[is_beyond], part)
        found = blend(at_the_edge, inside)
        found[is_beyond] = with_trend(found[is_beyond], inside[is_beyond], teachers[is_beyond], self._classifies)
        return found

    def label_with_one_fold(self, features: pd.DataFrame, teachers: np.ndarray) -> np.ndarray:
        """As the blend's out-of-fold predictions show it. ``teachers`` stand in where the teacher has no folds."""
        if not self.has_costly_calls and self._predict_many.n_folds > 1:
            first_rows, codes = distinct_rows(features)
            teachers = self.label(features.iloc[first_rows], self._predict_many.with_fold(0))[codes]
        return self.blend.with_one_fold()(features, teachers)

    def label_in_turns(self, features: pd.DataFrame) -> np.ndarray:
        """With the blend. A row's content picks its fold, so that its label does not depend on its chunk."""
        assert self.turns is not None
        if not self.blend.teacher_weight:
            found, is_beyond = self.blend(features, np.zeros((), np.float32)), self._ranges.is_beyond(features)
            if is_beyond.any():
                part = self._predict_many.in_turn(0, {}, ())
                found[is_beyond] = self.blended(
                    features[is_beyond], self.label(features[is_beyond], part), self.blend, part
                )
            return found
        n_turns = self._predict_many.n_folds if self._predict_many.n_folds > 1 else FOREST_PARTS
        turns, labels = (row_hashes(features) >> np.uint64(32)).astype(np.int64) % n_turns, []
        for turn in np.unique(turns).tolist():
            rows, part = (
                features[turns == turn],
                self._predict_many.in_turn(turn, self.turns.weights, self.turns.skipped),
            )
            labels.append(self.blended(rows, self.label(rows, part), self.blend.in_turn(turn), part))
        return np.concatenate(labels)[np.argsort(np.argsort(turns, kind="stable"))]

    def measure(self, split: Split, deadline: Deadline) -> Split:
        """Learn the teacher's cost, and give the split its predictions. Raise early if the limit is too short."""
        reference = split.reference
        if reference.teachers is not None:
            self.on_validation, self.latency = self._timed(split.validation.features.iloc[:MAX_TIMED_ROWS], deadline)
            return split
        teachers, self.latency = self._timed(reference.rows.features, deadline)
        self.on_validation = teachers[split.folds[0].held_out]
        return replace(split, reference=replace(reference, teachers=teachers))

    def _timed(self, features: pd.DataFrame, deadline: Deadline) -> tuple[np.ndarray, Latency]:
        self._timings.append((1, one_row_seconds(self._predict, features)))
        while True:
            n_timed, seconds = self._timings[-1]
            n_rows = len(features)
            if n_timed > 1 or 2 * seconds > deadline.remaining:
                self._check_affordable(n_rows, deadline)
            is_known = n_timed > 1 and (self.has_costly_calls or seconds > 2 * CALL_NOISE_FACTOR * self.call_seconds)
            if deadline.time_limit is not None and not is_known:
                growth = PROBE_SHARE * deadline.remaining / max(seconds, 1e-9)  # at worst, cost follows the rows
                n_rows = min(int(n_timed * max(growth, 2 if n_timed == 1 else 8)), n_rows)
            timer = Deadline()
            predictions = self.label(features.iloc[:n_rows])
            self._timings.append((n_rows, timer.elapsed))
            if n_rows == len(features):
                self._check_affordable(0, deadline)
                return predictions, Latency(self._timings[0][1], self._timings[-1][1] / n_rows)

    @property
    def call_seconds(self) -> float:
        return min((seconds for _, seconds in self._timings), default=0.0)

    @property
    def row_seconds(self) -> float:
        return self._row_seconds(self.call_seconds)

    @property
    def steady_row_seconds(self) -> float:
        """From the times that ``fit`` recorded, so that one seed gives one result.

        Those bill a costly call to its few rows. Then the measured cost counts, in steps too coarse for noise to move.
        """
        recorded = self._recorded_row_seconds
        if not self.has_costly_calls or 4 * self.row_seconds > recorded:
            return recorded
        return 4.0 ** math.ceil(math.log(max(self.row_seconds, QUICK_ROW_SECONDS), 4))

    @property
    def has_costly_calls(self) -> bool:
        """As TabPFN and TabICL have, which read their training rows again at every call."""
        return self.call_seconds > COSTLY_CALL_SECONDS and self.call_seconds > 100 * self._least_row_seconds

    @property
    def rows_per_call(self) -> int:
        return COSTLY_CHUNK_ROWS if self.has_costly_calls else self._usual_rows_per_call

    def rows_within(self, seconds: float) -> float:
        return max(seconds - self.call_seconds, 0) / (self.row_seconds + self.call_seconds / self.rows_per_call)

    @property
    def _least_row_seconds(self) -> float:
        """What a row surely costs, since the noise of a call's fixed cost can swamp a few rows."""
        return self._row_seconds(CALL_NOISE_FACTOR * self.call_seconds)

    def _row_seconds(self, call_seconds: float) -> float:
        n_rows, seconds = max(self._timings, default=(1, 0.0))
        return max((seconds - call_seconds) / max(n_rows - 1, 1), 1e-9)

    def _check_affordable(self, n_validation_rows: int, deadline: Deadline) -> None:
        n_calls, n_rows = 1 + bool(n_validation_rows), n_validation_rows + MIN_LABELLED_ROWS
        needed = n_calls * self.call_seconds + n_rows * self._least_row_seconds
        if needed > (1 - PROBE_SHARE) * deadline.remaining:
            raise OutOfTime(
                f"time_limit={self._time_limit:g} is too short for the teacher {self.name}, which costs about "
                f"{self.call_seconds:.2g} seconds a call and {self.row_seconds:.2g} seconds a row. Allow at least "
                f"{2 * (deadline.elapsed + needed):.0f} seconds, or choose a faster teacher."
            )
