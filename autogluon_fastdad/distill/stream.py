"""A stream of new synthetic rows, and labels for any rows. Both run in chunks, here or on Ray."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.copies import distinct_rows, repeat_share, row_hashes
from autogluon_fastdad.columns.targets import LabelledRows, Unlabelled
from autogluon_fastdad.distill.augmentation import Synthesizer
from autogluon_fastdad.distill.labeller import Labeller
from autogluon_fastdad.distill.plan import Plan
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.teacher import CHUNK_ROWS
from autogluon_fastdad.distill.timing import MIN_LABELLED_ROWS
from autogluon_fastdad.engines.chunks import Engine, chunk_ranges
from autogluon_fastdad.host.verbosity import DETAIL
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.runtime.progress import progress_bar

FIRST_CHUNK_ROWS = 256
"""Small, so that a slow sampler is timed before it is given much."""
MAX_ROWS_PER_DRAW = 131_072
MAX_REMEMBERED_ROWS = 1_000_000
"""Synthetic rows past these are compared with them, but not with each other. That bounds the memory."""


@dataclass
class RowStream:
    run: Run
    plan: Plan
    labeller: Labeller
    synthesizer: Synthesizer | None
    real: pd.DataFrame
    engine: Engine

    def __post_init__(self) -> None:
        hashes = row_hashes(self.real)
        self.repeat_share, self._real_hashes = repeat_share(hashes), np.unique(hashes)
        self._seen, self._position, self.has_ended = self._real_hashes, 0, self.synthesizer is None

    def holdout(self, n_rows: int) -> Unlabelled:
        """Rows to stop and score on. They copy training rows only as often as real rows do.

        Later synthetic rows may copy them, since in a table with few distinct rows they copy real new rows too.
        """
        assert self.synthesizer is not None
        with self.run.stopwatch.stage("sample"):
            if self.synthesizer.n_rows is None:
                rows = self.synthesizer.realistic(n_rows)
                is_copy = np.isin(row_hashes(rows.features), self._real_hashes)
                if is_copy.mean() > 0.5:  # draw more, for enough that are new
                    rows = self.synthesizer.realistic(4 * n_rows)
            else:
                rows, self._position = self.synthesizer.chunk(range(n_rows)), n_rows
        hashes = row_hashes(rows.features)
        is_copy = np.isin(hashes, self._real_hashes)
        if (
            (~is_copy).sum() < self.run.recipe.min_scoring_rows
            and self.repeat_share < self.run.recipe.mostly_repeats
            and self.synthesizer.successor
        ):
            self.synthesizer = self.synthesizer.successor
            return self.holdout(n_rows)
        n_copies = (~is_copy).sum() * self.repeat_share / max(1 - self.repeat_share, 1e-9)
        is_kept = ~is_copy | (is_copy.cumsum() <= (n_copies if self.repeat_share < 1 else n_rows))
        # Shuffled, so that the copies stay spread among the rest when the rows are cut short.
        kept = np.random.default_rng(0).permutation(np.flatnonzero(is_kept))[:n_rows]
        return rows.take(kept)

    def sample(self, n_rows: int, deadline: Deadline) -> Unlabelled | None:
        """Up to ``n_rows`` new rows, of which a few lie beyond a column's range. The deadline is also for labelling."""
        if n_rows <= 0 or self.has_ended or (synthesizer := self.synthesizer) is None:
            return None
        logger.log(DETAIL, f"Sampling {n_rows:,} synthetic rows ...")
        recipe, generator = self.run.recipe, np.random.default_rng(self._position)
        n_beyond = 0 if synthesizer.ranges is None else int(recipe.beyond_range_share * n_rows)
        found = self._new_rows(n_rows - n_beyond, deadline.share(self.plan.sampling.fraction))
        if self.has_ended and (n_new := sum(map(len, found))) < n_rows - n_beyond:
            logger.info(f"Only {n_new:,} of {n_rows:,} sampled rows are new. The rest are copies, and are dropped.")
        if not any(found):
            return None
        rows = Unlabelled.join(found)
        if not n_beyond:
            return rows
        some = rows.take(generator.permutation(len(rows))[: n_beyond * len(rows) // (n_rows - n_beyond)])
        rows = Unlabelled.join([rows, synthesizer.moved_beyond(some, generator)])
        return rows.take(generator.permutation(len(rows)))  # a time limit may cut the last ones off

    def _new_rows(self, n_rows: int, deadline: Deadline) -> list[Unlabelled]:
        """Up to ``n_rows`` rows that copy no real or earlier row. The stream ends when nearly all are copies."""
        found: list[Unlabelled] = []
        n_missing, new_share = n_rows, 1.0
        while n_missing > 0 and not self.has_ended and not (found and deadline.passed):
            assert self.synthesizer is not None
            n_asked = int(min(n_missing / new_share, MAX_ROWS_PER_DRAW))
            if self.synthesizer.n_rows is None:
                n_asked += n_asked // 50 + 20
            elif (n_asked := min(n_asked, self.synthesizer.n_rows - self._position)) == 0:
                self.has_ended = True
                break
            chunks = chunk_ranges(n_asked, size=CHUNK_ROWS, first_size=FIRST_CHUNK_ROWS)
            ranges = [range(self._position + rows.start, self._position + rows.stop) for rows in chunks]
            drawn = []
            for rows, seconds in self.engine.map(sample_chunk, (self.labeller, self.synthesizer), ranges, deadline):
                drawn.append(rows)
                self.run.stopwatch.add({"sample": seconds})
            self._position += n_asked
            new, new_share = self._without_copies(Unlabelled.join(drawn), n_missing)
            found.append(new)
            n_missing -= len(new)
            if new_share < self.run.recipe.min_new_share:
                self.has_ended = self.synthesizer.successor is None
                self.synthesizer, new_share = self.synthesizer.successor or self.synthesizer, 1.0
        return found

    def label(self, rows: Unlabelled, deadline: Deadline, *, by_parts: bool = False) -> tuple[LabelledRows, np.ndarray]:
        """Label as many of the first rows as the deadline allows, each distinct one once.

        The teacher's own predictions come too, for as many rows as a holdout can have.
        """
        first_rows, codes = distinct_rows(rows.features)
        distinct = rows.features if len(first_rows) == len(rows) else rows.features.iloc[first_rows]
        size, n_first = self.labeller.teacher.rows_per_call, len(distinct)
        if deadline.time_limit is not None:
            n_first = int(min(max(self.labeller.rows_within(deadline.remaining), MIN_LABELLED_ROWS), n_first))
        n_rows = (
            n_first if self.run.options.engine == "local" and self.labeller.cost.has_costly_calls else len(distinct)
        )
        chunks = (distinct.iloc[r.start : r.stop] for r in chunk_ranges(n_rows, size=size, first_size=n_first))
        labels, teachers, task = [], [], label_chunk_by_parts if by_parts else label_chunk
        with progress_bar("Labelling", total=n_rows, unit="rows") as bar:
            for found, own, seconds in self.engine.map(task, (self.labeller, self.synthesizer), chunks, deadline):
                labels.append(found)
                teachers.append(own)
                self.run.stopwatch.add({"label": seconds})
                bar.update(len(found))
        n_labelled = sum(map(len, labels))
        done = slice(len(rows) if n_labelled == len(distinct) else first_rows[n_labelled])
        labelled = LabelledRows(rows.features.iloc[done], np.concatenate(labels)[codes[done]], rows.take(done).weights)
        return labelled, np.concatenate(teachers)[codes[done][: self.run.recipe.holdout_row_bounds[1]]]

    def _without_copies(self, rows: Unlabelled, at_most: int) -> tuple[Unlabelled, float]:
        hashes = row_hashes(rows.features)
        is_seen = self._seen[np.searchsorted(self._seen, hashes).clip(max=len(self._seen) - 1)] == hashes
        new = np.flatnonzero(~is_seen & ~pd.Index(hashes).duplicated())
        if len(self._seen) < len(self._real_hashes) + MAX_REMEMBERED_ROWS:
            self._seen = np.sort(np.concatenate([self._seen, hashes[new[:at_most]]]), kind="stable")
        return rows.take(new[:at_most]), len(new) / len(rows)


# These may run on another machine, so they return their own timings. All take the labeller and the
# synthesizer, so that a worker keeps both unpacked.


def sample_chunk(_: Labeller, synthesizer: Synthesizer, rows: range) -> tuple[Unlabelled, float]:
    timer = Deadline()
    return synthesizer.chunk(rows), timer.elapsed


def label_chunk(
    labeller: Labeller, _: Synthesizer | None, features: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray, float]:
    timer, features = Deadline(), features.copy()  # Ray hands arrays over read-only
    return *labeller.label(features), timer.elapsed


def label_chunk_by_parts(
    labeller: Labeller, _: Synthesizer | None, features: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray, float]:
    timer = Deadline()
    labels = labeller.label_by_parts(features.copy())
    return labels, labels, timer.elapsed
