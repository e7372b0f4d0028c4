"""CTGAN (Xu et al., 2019), the paper's GAN baseline, from the ``ctgan`` package."""

from __future__ import annotations

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config

from autogluon_fastdad.columns.codecs import Codec, decode_positions, fit_codec
from autogluon_fastdad.columns.limits import seed_rows
from autogluon_fastdad.runtime.checks import check_count, check_installed
from autogluon_fastdad.runtime.deadline import Deadline, OutOfTime

MAX_ROWS = 10_000
"""CTGAN first fits a Gaussian mixture to each column, which is slow on many rows."""
MAX_DISCRETE_NUMBERS = 10
NO_SEED_ROW = -1


class Ctgan:
    """It is given the ranks of numbers, since it takes no missing or infinite ones."""

    def __init__(self, random_state: int, *, epochs: int = 300, use_gpu: bool = False) -> None:
        check_installed("ctgan", needed_by='augmentation="ctgan"')
        check_count("epochs", epochs)
        self.random_state, self.epochs, self.use_gpu = random_state, epochs, use_gpu

    def fit(self, frame: pd.DataFrame, time_limit: float | None = None) -> Ctgan:
        deadline = Deadline(time_limit)
        frame = frame.iloc[seed_rows(frame.shape, self.random_state, at_most=MAX_ROWS)]
        generator, cells = np.random.default_rng(self.random_state), {}
        self._columns, self._codecs = frame.columns, []
        for index, (_, column) in enumerate(frame.items()):
            codec, positions = fit_codec(column)
            self._codecs.append(codec)
            cells[str(index)] = _encoded(codec, positions, generator)
        discrete = [str(index) for index, codec in enumerate(self._codecs) if _is_discrete(codec)]
        self._gan = _fitted(pd.DataFrame(cells), discrete, deadline, self.random_state, self.epochs, self.use_gpu)
        return self

    def sample(self, n: int) -> pd.DataFrame:
        sampled, generator, columns = self._gan.sample(n), np.random.default_rng(self.random_state), {}
        for index, codec in enumerate(self._codecs):
            positions = _decoded(codec, sampled[str(index)].to_numpy(dtype=np.float64), generator)
            columns[index] = decode_positions(codec, positions, np.full(n, NO_SEED_ROW))
        return pd.DataFrame(columns).set_axis(self._columns, axis="columns")


def _is_discrete(codec: Codec) -> bool:
    return codec.n_ordered <= MAX_DISCRETE_NUMBERS and not codec.spans.any()


def _ranks_of_edges(codec: Codec) -> np.ndarray:
    return np.append(0, np.cumsum(codec.counts)) / codec.counts.sum()


def _encoded(codec: Codec, positions: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """A level's code, or a number's rank with ties broken at random, so that zeros and gaps keep their share."""
    codes = positions.astype(np.int64)
    if _is_discrete(codec):
        return codes
    positions = np.where(codec.spans[codes] == 0, codes + generator.random(len(codes)), positions)
    return np.interp(positions, np.arange(len(codec.counts) + 1), _ranks_of_edges(codec))


def _decoded(codec: Codec, values: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    if _is_discrete(codec):
        return values + generator.random(len(values))  # the fraction picks among rare levels
    return np.interp(values, _ranks_of_edges(codec), np.arange(len(codec.counts) + 1))


def _fitted(cells: pd.DataFrame, discrete: list[str], deadline: Deadline, seed: int, epochs: int, use_gpu: bool) -> Any:
    from ctgan import CTGAN

    gan = CTGAN(epochs=epochs, enable_gpu=use_gpu)
    gan.set_random_state(seed)
    activate, n_calls = gan._apply_activate, 0

    def activate_in_time(outputs: Any) -> Any:
        """CTGAN has no time limit or callback, but calls this twice a step."""
        nonlocal n_calls
        if deadline.passed:
            raise OutOfTime("the time limit passed before CTGAN's first step")
        n_calls += 1
        return activate(outputs)

    gan._apply_activate = activate_in_time
    # Left alone, it starts a process for each core to transform the columns.
    with suppress(OutOfTime), parallel_config("sequential"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        gan.fit(cells, discrete)
    del gan._apply_activate
    if n_calls < 2:
        raise OutOfTime("the time limit passed before CTGAN's first step")
    return gan
