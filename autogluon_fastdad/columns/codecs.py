"""A column as positions on a line of codes, and back. This is what keeps sampled rows valid.

A cell's position is ``code + fraction``. A code is a level, a single number, a bin of numbers, or
"missing"; in a bin, the fraction is the cell's rank among the bin's real values. Any position from
0 up to the number of codes decodes to a value that the column could hold.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.grids import Grid, find_grid
from autogluon_fastdad.columns.kinds import Kind, kind_of

MAX_BINS = 64
MIN_BINS = 4
ROWS_PER_BIN = 8
MAX_LEVELS = 255
"""Further levels, and levels seen once, share one "rare" code, which bounds the sampler's size."""
RANK_ERROR = 1e-9


class Codec(Protocol):
    @property
    def counts(self) -> np.ndarray:
        """How many real cells have each code."""

    @property
    def n_ordered(self) -> int:
        """This many codes, from the first, stand for rising numbers."""

    @property
    def spans(self) -> np.ndarray: ...

    def decode(self, codes: np.ndarray, fractions: np.ndarray, seeds: np.ndarray) -> pd.Series: ...


@dataclass(frozen=True)
class LevelCodec:
    """Decodes by copying a real cell, so every dtype survives."""

    cells: pd.api.extensions.ExtensionArray
    counts: np.ndarray
    examples: np.ndarray
    """For each code but the rare one, a row that has it."""
    rare_rows: np.ndarray

    n_ordered = 0

    @property
    def spans(self) -> np.ndarray:
        return np.zeros(len(self.counts))

    @classmethod
    def fit(cls, column: pd.Series) -> tuple[LevelCodec, np.ndarray]:
        try:
            levels, _ = pd.factorize(column, use_na_sentinel=False)
        except (TypeError, NotImplementedError) as error:
            raise TypeError(f"Cells must be single values, but column {column.name!r} holds others: {error}") from error
        _, first_rows, counts = np.unique(levels, return_index=True, return_counts=True)
        common = np.argsort(-counts, kind="stable")[: min(MAX_LEVELS, int((counts > 1).sum()))]
        code_of_level = np.full(len(counts), len(common))
        code_of_level[common] = np.arange(len(common))
        codes = code_of_level[levels]
        rare_rows = np.flatnonzero(codes == len(common))
        return cls(column.array.copy(), np.bincount(codes), first_rows[common], rare_rows), codes + 0.5

    def decode(self, codes: np.ndarray, fractions: np.ndarray, seeds: np.ndarray) -> pd.Series:
        rows = np.append(self.examples, 0)[codes]
        is_rare = codes == len(self.examples)
        if is_rare.any():
            # A seed row keeps its own rare level, since that one fits the rest of the row best.
            drawn = self.rare_rows[(fractions[is_rare] * len(self.rare_rows)).astype(np.int64)]
            own = seeds[is_rare]
            nearest = self.rare_rows[np.searchsorted(self.rare_rows, own).clip(max=len(self.rare_rows) - 1)]
            rows[is_rare] = np.where(nearest == own, own, drawn)
        return pd.Series(self.cells.take(rows), dtype=pd.Series(self.cells[:0]).dtype)


@dataclass(frozen=True)
class NumberCodec:
    """Decodes by interpolating between neighbouring real values, on the grid that they lie on."""

    dtype: object
    values: np.ndarray
    """Every real value, sorted: float64, or 64-bit integers for integers and times."""
    starts: np.ndarray
    """Where each bin begins in ``values``, and then their end."""
    n_missing: int
    steps: np.ndarray
    """For each bin, the grid of its values: 1 for counts, a day for dates, 0 for no grid."""
    widest_gap: float
    """Nothing is made up inside a wider gap, so an outlier stays one value."""
    grid: Grid | None = None
    """Where there is one, it takes the place of ``steps``."""

    @property
    def n_ordered(self) -> int:
        return len(self.starts) - 1

    @property
    def counts(self) -> np.ndarray:
        return np.append(np.diff(self.starts), [self.n_missing] if self.n_missing else []).astype(np.int64)

    @property
    def spans(self) -> np.ndarray:
        """For each code, the distance from its least value to its greatest, without the gaps to outliers."""
        gaps = gaps_between(self.values).astype(np.float64)
        covered = np.append(0, np.cumsum(np.where(gaps <= self.widest_gap, gaps, 0)))
        spans = covered[self.starts[1:] - 1] - covered[self.starts[:-1]]
        return np.append(spans, [0] * bool(self.n_missing))

    @classmethod
    def fit(cls, column: pd.Series) -> tuple[NumberCodec, np.ndarray]:
        present = _is_present(column)
        numbers = _to_numbers(column[present])
        order = np.argsort(numbers, kind="stable")
        values = numbers[order]
        starts = _bin_starts(values)
        grid = find_grid(values) if (values[starts[:-1]] != values[starts[1:] - 1]).any() else None
        steps, n_missing = _steps(values, starts), int((~present).sum())
        codec = cls(column.dtype, values, starts, n_missing, steps, _widest_gap(values), grid)

        codes = np.repeat(np.arange(codec.n_ordered), np.diff(starts))
        positions = np.full(len(column), codec.n_ordered + 0.5)
        ranks_in_bin = np.arange(len(values)) - starts[codes] + 0.5
        positions[np.flatnonzero(present)[order]] = codes + ranks_in_bin / np.diff(starts)[codes]
        return codec, positions

    def decode(self, codes: np.ndarray, fractions: np.ndarray, seeds: np.ndarray) -> pd.Series:
        return _from_numbers(self._numbers_at(codes, fractions), codes == self.n_ordered, self.dtype)

    def floats_at(self, codes: np.ndarray, fractions: np.ndarray) -> np.ndarray:
        """As ``as_floats`` of the decoded cells."""
        numbers = self._numbers_at(codes, fractions)
        if numbers.dtype.kind == "f":  # narrower floats can round two numbers to one
            numbers = numbers.astype(getattr(self.dtype, "numpy_dtype", getattr(self.dtype, "subtype", self.dtype)))
        return np.where(codes == self.n_ordered, np.nan, numbers.astype(np.float64))

    def positions_of(self, floats: np.ndarray, *, round_up: bool) -> np.ndarray:
        """The positions of the nearest values that the column could hold, or of the next real values up."""
        finite = np.flatnonzero(np.isfinite(self.values))
        values = self.values[finite].astype(np.float64)
        if round_up:
            ranks = finite[np.searchsorted(values, floats).clip(max=len(finite) - 1)]
        else:
            ranks = np.interp(floats, values, finite)
        codes = np.searchsorted(self.starts, ranks + 0.5, side="right") - 1
        return codes + (ranks + 0.5 - self.starts[codes]) / np.diff(self.starts)[codes]

    def _numbers_at(self, codes: np.ndarray, fractions: np.ndarray) -> np.ndarray:
        bins = np.minimum(codes, self.n_ordered - 1)
        first, last = self.starts[:-1], self.starts[1:] - 1
        # Two neighbouring bins meet halfway, unless one of them is a single value.
        is_spread = self.values[first] != self.values[last]
        meets_next = np.append(is_spread[:-1] & is_spread[1:], False)
        lowest, highest = first - 0.5 * np.roll(meets_next, 1), last + 0.5 * meets_next
        ranks = (first[bins] - 0.5 + fractions * (last - first + 1)[bins]).clip(lowest[bins], highest[bins])
        whole = np.rint(ranks)  # a real cell's position must give that cell exactly
        return self._interpolate(np.where(np.abs(ranks - whole) < RANK_ERROR, whole, ranks), self.steps[bins])

    def nudged(self, cells: pd.Series, noise: np.ndarray) -> pd.Series:
        """Real cells plus noise, moved to values that the column could hold. Frequent and missing values stay."""
        present = _is_present(cells)
        numbers = np.full(len(cells), self.values[0])
        numbers[present] = _to_numbers(cells[present])
        first_values = self.values[self.starts[:-1]]
        moves = present & (noise != 0) & (self.spans[np.searchsorted(first_values, numbers, side="right") - 1] > 0)
        finite = np.flatnonzero(np.isfinite(self.values))
        if moves.any():
            ranks = np.interp(numbers[moves] + noise[moves], self.values[finite], finite)
            numbers[moves] = self._interpolate(ranks, self.steps[np.searchsorted(self.starts, ranks, side="right") - 1])
        return _from_numbers(numbers, ~present, self.dtype)

    def _interpolate(self, ranks: np.ndarray, steps: np.ndarray) -> np.ndarray:
        below = ranks.astype(np.int64)
        share = ranks - below
        low, high = self.values[below], self.values[np.minimum(below + 1, len(self.values) - 1)]
        gaps = gaps_between(np.stack([low, high]))[0]
        fills = gaps <= self.widest_gap
        if self.grid is not None:
            fills &= self.grid.fits(low, gaps)
        offsets = share * np.where(fills, gaps, 0)
        if self.values.dtype.kind != "f":  # integer arithmetic, since a float64 cannot hold every timestamp
            step = np.maximum(steps, 1) if self.grid is None else np.uint64(self.grid.step)
            between = low + (np.rint(offsets / step).astype(np.uint64) * step).astype(low.dtype)
        elif self.grid is None:
            between = low + np.where(steps > 0, np.rint(offsets), offsets)
        else:
            between = self.grid.between(low, high, offsets)
        return np.where(fills, np.minimum(between, high), np.where(share < 0.5, low, high))


def fit_codec(column: pd.Series) -> tuple[Codec, np.ndarray]:
    """Return a column's codec and the positions of its cells."""
    if kind_of(column) is Kind.LEVELS or column.nunique() < 2:
        return LevelCodec.fit(column)
    return NumberCodec.fit(column)


def decode_positions(codec: Codec, positions: np.ndarray, seeds: np.ndarray) -> pd.Series:
    """The cells at these positions. One beyond either end of the line decodes as that end."""
    return codec.decode(*split_positions(codec, positions), seeds)


def split_positions(codec: Codec, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their codes and fractions."""
    positions = positions.clip(0, len(codec.counts) - 1e-9)
    codes = positions.astype(np.int64)
    return codes, positions - codes


def narrowed(positions: np.ndarray) -> np.ndarray:
    """As float32, without rounding a position up into the next code."""
    return np.minimum(positions.astype(np.float32), np.nextafter(np.floor(positions + 1).astype(np.float32), 0))


def widened(codec: Codec, positions: np.ndarray) -> np.ndarray:
    """Undo ``narrowed`` for the positions of real cells."""
    codes, fractions = split_positions(codec, positions.astype(np.float64))
    counts = codec.counts[codes]
    return codes + (np.floor(fractions * counts) + 0.5) / counts


def as_floats(cells: pd.Series) -> np.ndarray:
    """Numbers, or times in their own unit, with NaN for the missing."""
    present, floats = _is_present(cells), np.full(len(cells), np.nan)
    floats[present] = _to_numbers(cells if present.all() else cells[present])
    return floats


def nanoseconds_per_unit(dtype: object) -> float:
    """1 for anything but times."""
    if pd.api.types.pandas_dtype(dtype).kind not in "mM":
        return 1.0
    return float(pd.Timedelta(1, np.datetime_data(_numpy_time_dtype(dtype))[0]).value)


def _bin_starts(values: np.ndarray) -> np.ndarray:
    """Quantile bins. A frequent value, such as the zero of a sparse column, gets a bin to itself."""
    distinct, first, counts = np.unique(values, return_index=True, return_counts=True)
    if len(distinct) <= min(MAX_BINS, max(len(values) / 3, MIN_BINS)):
        return np.append(first, len(values))
    n_bins = int(np.clip(len(values) // ROWS_PER_BIN, MIN_BINS, MAX_BINS))
    bin_rows = max(len(values) / n_bins, 2)
    stands_alone = (counts >= bin_rows) | np.isinf(distinct)
    weights = np.minimum(counts, bin_rows)
    bins = ((np.cumsum(weights) - weights) / weights.sum() * n_bins).astype(np.int64)
    begins_bin = np.append(True, (np.diff(bins) > 0) | stands_alone[1:] | stands_alone[:-1])
    return np.append(first[begins_bin], len(values))


def gaps_between(values: np.ndarray) -> np.ndarray:
    """Differences along the first axis of rising values. Beside an infinity they are not finite."""
    if values.dtype.kind != "f":
        return np.diff(values.astype(np.uint64), axis=0)  # wraps round to the true distance
    with np.errstate(invalid="ignore", over="ignore"):
        return np.diff(values, axis=0)


def _steps(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f":
        return np.full(len(starts) - 1, (values == np.rint(values)).all(), dtype=np.uint64)
    gaps = np.append(gaps_between(values), np.uint64(0))
    # A bin also interpolates across the gap before its first value.
    return np.gcd(np.gcd.reduceat(gaps, starts[:-1]), gaps[starts[:-1] - 1])


def _widest_gap(values: np.ndarray) -> float:
    distinct = np.unique(values[np.isfinite(values)]).astype(np.float64)
    if len(distinct) == 0:
        return 0.0
    low, high = np.quantile(distinct, [0.25, 0.75], method="nearest")
    return min(float(high) - float(low), float(np.finfo(np.float64).max))


def _is_present(column: pd.Series) -> np.ndarray:
    if kind_of(column) is Kind.FLOAT:  # an Arrow float can be NaN without being missing
        return ~np.isnan(column.to_numpy(dtype=np.float64, na_value=np.nan))
    return column.notna().to_numpy()


def _to_numbers(present: pd.Series) -> np.ndarray:
    kind = kind_of(present)
    if kind is Kind.FLOAT:
        return present.to_numpy(dtype=np.float64)
    if kind is Kind.INTEGER:
        return present.to_numpy(dtype=np.uint64 if present.dtype.kind == "u" else np.int64)
    return present.to_numpy(dtype=_numpy_time_dtype(present.dtype)).view(np.int64)


def _from_numbers(numbers: np.ndarray, is_missing: np.ndarray, dtype: object) -> pd.Series:
    if pd.api.types.pandas_dtype(dtype).kind in "mM":
        column = pd.Series(numbers.view(_numpy_time_dtype(dtype)))
        if getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None) is not None:
            column = column.dt.tz_localize("UTC")
    else:
        column = pd.Series(numbers)
    column = column.astype(dtype)
    return column.mask(is_missing) if is_missing.any() else column


def _numpy_time_dtype(dtype: object) -> np.dtype:
    """The NumPy dtype that holds the same instants, in UTC."""
    time_dtype = pd.api.types.pandas_dtype(dtype)
    return time_dtype.numpy_dtype if isinstance(time_dtype, pd.ArrowDtype) else time_dtype.base
