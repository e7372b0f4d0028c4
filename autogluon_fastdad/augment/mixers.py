"""The augmenters that need no network: each makes a row by mixing real cells."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.codecs import NumberCodec, as_floats, fit_codec
from autogluon_fastdad.columns.distances import RowSpace
from autogluon_fastdad.runtime.checks import check_number


class Mixer(ABC):
    """Real rows take turns as seeds. Subclasses say which real row each cell comes from, and how it is nudged."""

    def __init__(self, random_state: int) -> None:
        self.random_state = random_state

    def fit(self, frame: pd.DataFrame, time_limit: float | None = None) -> Mixer:
        self._frame = frame.reset_index(drop=True)
        self._seed_order = np.random.default_rng(self.random_state).permutation(len(frame))
        codecs = {index: fit_codec(column)[0] for index, (_, column) in enumerate(self._frame.items())}
        self._number_codecs = {index: codec for index, codec in codecs.items() if isinstance(codec, NumberCodec)}
        return self

    def sample(self, n: int) -> pd.DataFrame:
        return self.sample_chunk(range(n))[0]

    def sample_chunk(self, rows: range) -> tuple[pd.DataFrame, np.ndarray]:
        seeds = self._seed_order[np.arange(rows.start, rows.stop) % len(self._frame)]
        generator = np.random.default_rng([self.random_state, rows.start])
        columns = {}
        for index, sources in enumerate(self._sources(seeds, generator).T):
            column = self._frame.iloc[:, index]
            cells = column.take(sources).reset_index(drop=True)
            if codec := self._number_codecs.get(index):
                deviations = self._deviations(codec, as_floats(column.take(seeds)), as_floats(cells))
                cells = codec.nudged(cells, (sources != seeds) * deviations * generator.normal(size=len(seeds)))
            columns[index] = cells
        frame = pd.DataFrame(columns).set_axis(self._frame.columns, axis="columns")
        return frame.set_axis(pd.RangeIndex(rows.start, rows.stop)), seeds

    @abstractmethod
    def _sources(self, seeds: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """(rows, columns): the real row that gives each cell."""

    def _deviations(self, codec: NumberCodec, own: np.ndarray, borrowed: np.ndarray) -> np.ndarray | float:
        """The deviation of the noise on a number that came from another row."""
        return 0.0


class CutMix(Mixer):
    """Each cell comes from one of two random rows."""

    def _sources(self, seeds: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        partners = generator.integers(len(self._frame), size=(len(seeds), 1))
        return np.where(generator.random((len(seeds), self._frame.shape[1])) < 0.5, partners, seeds[:, None])


class Spunge(Mixer):
    """AutoGluon's SPUNGE: a few cells, and at least one, are redrawn from their columns, numbers with some noise."""

    def __init__(self, random_state: int, *, frac_perturb: float = 0.1, continuous_feature_noise: float = 0.1) -> None:
        super().__init__(random_state)
        _check_probability("frac_perturb", frac_perturb)
        check_number("continuous_feature_noise", continuous_feature_noise, allow_zero=True)
        self.frac_perturb, self.continuous_feature_noise = frac_perturb, continuous_feature_noise

    def _sources(self, seeds: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        draws = generator.random((len(seeds), self._frame.shape[1]))
        is_redrawn = (draws < self.frac_perturb) | (draws == draws.min(axis=1, keepdims=True))
        return np.where(is_redrawn, generator.integers(len(self._frame), size=draws.shape), seeds[:, None])

    def _deviations(self, codec: NumberCodec, own: np.ndarray, borrowed: np.ndarray) -> float:
        return self.continuous_feature_noise * codec.widest_gap  # a spread that outliers do not inflate


class Munge(Mixer):
    """MUNGE (Bucilua et al., 2006): cells are swapped with the nearest neighbour's.

    Each is swapped with probability ``perturb_prob``, the paper's p. A swapped number gets normal noise,
    whose deviation is the two values' distance divided by ``s``.
    """

    def __init__(self, random_state: int, *, perturb_prob: float = 0.25, s: float = 0.5) -> None:
        super().__init__(random_state)
        _check_probability("perturb_prob", perturb_prob)
        check_number("s", s)
        self.perturb_prob, self.s = perturb_prob, s

    def fit(self, frame: pd.DataFrame, time_limit: float | None = None) -> Munge:
        super().fit(frame)
        self._space, self._neighbours = RowSpace.of(frame), np.full(len(frame), -1)
        return self

    def _sources(self, seeds: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        # Found on first use, so that a time limit on sampling covers the search too.
        new = np.unique(seeds[self._neighbours[seeds] < 0])
        self._neighbours[new] = self._space.nearest(new, among=self._seed_order)
        is_swapped = generator.random((len(seeds), self._frame.shape[1])) < self.perturb_prob
        return np.where(is_swapped, self._neighbours[seeds, None], seeds[:, None])

    def _deviations(self, codec: NumberCodec, own: np.ndarray, borrowed: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):
            return np.nan_to_num(np.abs(own - borrowed) / self.s, posinf=0).clip(max=codec.widest_gap)


def _check_probability(name: str, value: float) -> None:
    if value != 1:
        check_number(f"{name}, unless 1,", value, below=1)
