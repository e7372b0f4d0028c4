"""Limits on a student's latency and size, and the shape that meets them."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.intervals import Intervals
from autogluon_fastdad.columns.summary import Summary
from autogluon_fastdad.distill.provenance import provenance_of_call
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.evaluation.measure import median_seconds
from autogluon_fastdad.export import cost
from autogluon_fastdad.export.form.spec import NotExportable, Spec
from autogluon_fastdad.export.frontends.intervals import read_intervals
from autogluon_fastdad.export.frontends.models import LIBRARIES, describe
from autogluon_fastdad.export.sizes import SMALLEST_WHEEL_LIMIT, measured_bytes
from autogluon_fastdad.host.labelling import on_cpu
from autogluon_fastdad.host.transform import UnreadableTransform, raw_rows
from autogluon_fastdad.runtime.log import logger
from autogluon_fastdad.students.interface import Dataset, FitSettings, Student

BATCH_ROWS = 10_000
"""``infer_limit`` is seconds a row in a batch of this size, as in ``fit``."""
SMALL_BATCH_ROWS = 2000
SLOW_SECONDS_PER_ROW = 1e-5
"""A slower model is timed on the small batch alone, where the fixed cost of a call is already lost in the rest."""
HEADROOM = 0.9
"""Students aim for this share of a limit, since estimates and timings vary."""
WIDTH_SHARES = (1.0, 0.7, 0.5, 0.35, 0.25, 0.18, 0.125, 0.09, 0.0625)
"""The widths that a student tries under a limit. Each step about halves a network's weights, or a tree's leaves."""
PROBE_ROWS = 1024
PROBE_ROUNDS = 30
UNITS = {
    "infer_limit": ("fastest", f"seconds a row in batches of {BATCH_ROWS:,}"),
    "latency_limit": ("fastest", "seconds for one row, as estimated for a server of 2021"),
    "size_limit": ("smallest", "bytes"),
}


@dataclass(frozen=True)
class Limit:
    name: str
    allowed: float
    cost_of: Callable[[Student], float]
    fixed: float = 0.0
    """What every student costs, however small."""
    measured_cost_of: Callable[[Student], float] | None = None
    """Where ``cost_of`` is only a quick estimate."""

    def out_of_reach(self, least: str, found: float) -> ValueError:
        superlative, unit = UNITS[self.name]
        return ValueError(
            f"No student can meet {self.name}={self.allowed:g}. "
            f"The {superlative} found is {least}, at {found:.3g} {unit}."
        )


@dataclass(frozen=True)
class Limits:
    """With no limit in it, this allows everything."""

    limits: tuple[Limit, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.limits)

    def without(self, *names: str) -> Limits:
        return Limits(tuple(limit for limit in self.limits if limit.name not in names))

    def measured(self) -> Limits:
        return Limits(tuple(replace(limit, cost_of=limit.measured_cost_of or limit.cost_of) for limit in self.limits))

    def corrected(self, estimated: dict[str, float], measured: dict[str, float]) -> Limits:
        """With estimates that are scaled to what one student really took."""
        return Limits(
            tuple(
                replace(one, allowed=one.allowed * min(estimated[one.name] / measured[one.name], 1))
                for one in self.limits
            )
        )

    def costs(self, student: Student) -> dict[str, float]:
        return {limit.name: limit.cost_of(student) for limit in self.limits}

    def load(self, costs: dict[str, float]) -> float:
        """The greatest share that is used of any limit's room."""
        return max(((costs[one.name] - one.fixed) / (one.allowed - one.fixed) for one in self.limits), default=0.0)

    def allows(self, costs: dict[str, float]) -> bool:
        return self.load(costs) <= 1

    def check_reachable(self, costs: dict[str, dict[str, float]]) -> None:
        """Raise, with the least that was found, if none of these models is allowed."""
        if costs and not any(map(self.allows, costs.values())):
            least = min(costs, key=lambda model: self.load(costs[model]))
            limit = max(self.limits, key=lambda one: costs[least][one.name] / one.allowed)
            raise limit.out_of_reach(least, costs[least][limit.name])

    def shape(self, unfitted: Student, data: Dataset, settings: FitSettings) -> FitSettings:
        """The settings under which a student will meet the limits, found by fitting it briefly."""
        if not self:
            return settings
        if unfitted.shrinks_by == "rounds":
            return self._tree_shape(unfitted, data, settings)
        for share in WIDTH_SHARES:
            settings = replace(settings, width_share=share)
            if self.load(self.costs(probe(unfitted, data, settings))) <= HEADROOM:
                break
        return settings

    def trim(self, student: Student) -> dict[str, float]:
        """Return a fitted student's costs. Trees that still came out too large lose their last rounds."""
        costs = self.costs(student)
        while not self.allows(costs) and student.drop_rounds(min(HEADROOM / self.load(costs), 0.9)):
            costs = self.costs(student)
        return costs

    def _tree_shape(self, unfitted: Student, data: Dataset, settings: FitSettings) -> FitSettings:
        """Smaller trees, as long as that buys many more of them."""
        data, best = replace(data, later_rows=(), n_later_rows=0), replace(settings, max_rounds=0)
        for share in WIDTH_SHARES[::2]:
            trial = replace(settings, width_share=share, max_rounds=PROBE_ROUNDS, is_probe=True)
            model = copy.deepcopy(unfitted).learn(data, trial)
            n_rounds, many = model.n_rounds, self.costs(model)
            if not model.drop_rounds(0):
                return settings
            one, affordable = self.costs(model), []
            for limit in self.limits:
                per_round = max(many[limit.name] - one[limit.name], 1e-15) / (n_rounds - 1)
                room = limit.fixed + HEADROOM * (limit.allowed - limit.fixed) - one[limit.name]
                affordable.append(int(np.clip(1 + room / per_round, 1, 10**6)))
            if (best.max_rounds or 0) > 1 and min(affordable) < settings.recipe.min_growth * (best.max_rounds or 0):
                break
            best = replace(settings, width_share=share, max_rounds=min(affordable))
            if min(affordable) >= unfitted.enough_rounds:
                break
        return best


def make_limits(run: Run, split: Split, students: Sequence[Student]) -> Limits:
    options, features, limits = run.options, split.validation.features, []
    if options.infer_limit is not None:
        batch, transform = _repeated(features, BATCH_ROWS), _transform_seconds_per_row(run, features)
        limits.append(
            Limit("infer_limit", options.infer_limit, lambda one: transform + seconds_per_row(one, batch), transform)
        )
        if transform >= options.infer_limit:
            raise limits[0].out_of_reach("the feature transform alone", transform)
    if options.latency_limit is None and options.size_limit is None:
        return Limits(tuple(limits))

    refusal = "latency_limit and size_limit are about an export, and"
    if unable := [student.name for student in students if student.library not in LIBRARIES]:
        raise ValueError(f"{refusal} {unable} cannot be exported. Choose other students.")
    try:
        columns = run.host.raw_columns()
    except UnreadableTransform as error:
        raise ValueError(f"{refusal} this predictor cannot be exported: {error}") from error

    summary, provenance = run.host.summary_of(split.every_row), provenance_of_call(run, split.rows)
    problem_type = run.host.problem_type
    intervals = Intervals.largest() if problem_type == "regression" else read_intervals(problem_type, None)
    counts_wheel = (options.size_limit or 0) >= SMALLEST_WHEEL_LIMIT

    def spec_of(student: Student) -> Spec:
        try:
            return describe(run.host, student, columns, summary, provenance, intervals)
        except NotExportable as error:
            raise ValueError(f"{refusal} {student.name} cannot be exported: {error}") from error

    def n_bytes(student: Student) -> float:
        spec = spec_of(student)
        return max(cost.onnx_bytes(spec), counts_wheel * cost.wheel_bytes(spec))

    if options.latency_limit is not None:
        limits.append(Limit("latency_limit", options.latency_limit, lambda one: cost.one_row_seconds(spec_of(one))))
    if options.size_limit is not None:
        limits.append(
            Limit(
                "size_limit",
                options.size_limit,
                n_bytes,
                0,
                lambda one: measured_bytes(spec_of(one), counts_wheel=counts_wheel),
            )
        )
    return Limits(tuple(limits))


def served_seconds(run: Run, student: Student) -> float:
    """The estimate for one row through its wheel. It is infinite for a student that cannot be exported."""
    if student.library not in LIBRARIES:
        return math.inf
    try:
        return cost.one_row_seconds(describe(run.host, student, run.host.raw_columns(), Summary({}, {}), {}, ""))
    except (NotExportable, UnreadableTransform):
        return math.inf


def probe(unfitted: Student, data: Dataset, settings: FitSettings, n_rows: int = PROBE_ROWS) -> Student:
    """A copy that is fitted only just enough to be run."""
    few = data.rows.take(slice(None, None, max(len(data.rows) // n_rows, 1)))
    data = Dataset(few, 0, data.validation.take(slice(n_rows)), None if data.held_out is None else few)
    return copy.deepcopy(unfitted).learn(data, replace(settings, is_probe=True, max_rounds=1))


def seconds_per_row(student: Student, batch: pd.DataFrame) -> float:
    """The limit is for a server's CPU, so a network that was trained on a GPU is timed as a copy there."""
    student = on_cpu(student)

    def timed(rows: pd.DataFrame) -> float:
        return median_seconds(lambda: student.predict_proba(rows)) / len(rows)

    seconds = timed(batch.iloc[:SMALL_BATCH_ROWS])
    return timed(batch) if seconds < SLOW_SECONDS_PER_ROW else seconds


def _repeated(frame: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    return frame.iloc[np.arange(n_rows) % len(frame)].reset_index(drop=True)


def _transform_seconds_per_row(run: Run, features: pd.DataFrame) -> float:
    options = run.options
    given = [data for data in (options.tuning_data, options.train_data, options.augmentation_data) if data is not None]
    try:
        rows = run.host.rows.raw(given[0], "data") if given else raw_rows(run.host.raw_columns(), features)
    except UnreadableTransform:
        logger.warning(
            "infer_limit will not count this predictor's feature transform, which can be timed only on raw rows. "
            "Pass tuning_data or train_data to count it."
        )
        return 0.0
    batch = _repeated(rows, BATCH_ROWS)
    return median_seconds(lambda: run.host.predictor.transform_features(batch)) / BATCH_ROWS
