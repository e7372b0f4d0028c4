"""The Gibbs sampler, for any pandas frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from autogluon_fastdad.columns.codecs import Codec, decode_positions
from autogluon_fastdad.columns.limits import check_modelled_columns, seed_rows
from autogluon_fastdad.columns.rules import Rules, encode_table
from autogluon_fastdad.engines.catalog import check_engine, open_engine
from autogluon_fastdad.engines.chunks import chunk_ranges
from autogluon_fastdad.gibbs.attention import AttentionNetwork
from autogluon_fastdad.gibbs.chain import run_chains
from autogluon_fastdad.gibbs.conditional import ConditionalNetwork
from autogluon_fastdad.gibbs.fitting import fit_conditionals
from autogluon_fastdad.gibbs.forecast import warn_before_fitting, warn_before_sampling
from autogluon_fastdad.gibbs.pooled import PooledNetwork
from autogluon_fastdad.nets.weights import rebuild, weights_of
from autogluon_fastdad.runtime.checks import check_choice, check_count, check_number
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.memory import available_bytes, gigabytes
from autogluon_fastdad.runtime.progress import progress_bar
from autogluon_fastdad.runtime.saved import Versioned
from autogluon_fastdad.runtime.torch_state import in_float32, seeded

NETWORKS: dict[str, Callable[[Sequence[Codec]], ConditionalNetwork]] = {
    "pooled": PooledNetwork,
    "attention": AttentionNetwork,
}
CELLS_PER_CHUNK = 2**21
MAX_CHUNK_ROWS = 32_768


class GibbsSampler(Versioned, BaseEstimator):
    """Makes rows like a table's by redrawing real rows, one cell at a time (Fakoor et al., 2020).

    Rows start from real ones, and a fitted sampler holds the table: neither is anonymous.

    Parameters
    ----------
    network : {"pooled", "attention"}
        The network that learns each column given the others. ``"attention"`` is the paper's, and far slower.
    rounds : int
        How many times each cell is redrawn. More rounds move a row further from where it started.
    random_state : int
        Seeds fitting and sampling. A fitted sampler gives the same rows at every call.
    temperature : float
        1 draws from the learnt conditionals. More spreads rows out, and makes them less realistic.
    device : str
        Where the network is fitted, such as ``"cpu"`` or ``"cuda"``. Chains always run on the CPU, so that
        every engine gives the same rows.

    Attributes
    ----------
    held_out_loss_ : float
        The mean negative log-likelihood of a held-out cell, given the rest of its row.

    Examples
    --------
    >>> GibbsSampler().fit(train[["x", "colour"]]).sample(1000).shape
    (1000, 2)
    """

    _rules: Rules | None = None  # a sampler saved in format 1 has none

    def __init__(
        self,
        network: str = "pooled",
        rounds: int = 1,
        random_state: int = 0,
        *,
        temperature: float = 1.0,
        device: str = "cpu",
    ) -> None:
        self.network = network
        self.rounds = rounds
        self.random_state = random_state
        self.temperature = temperature
        self.device = device

    def check_params(self) -> None:
        """Raise ``ValueError`` if a parameter is not valid."""
        check_choice("network", self.network, NETWORKS)
        self._check_chain_params()
        check_count("random_state", self.random_state, minimum=0)
        if str(self.device) != "cpu" and not (str(self.device).startswith("cuda") and torch.cuda.is_available()):
            raise ValueError(f'device must be "cpu", or "cuda" where torch finds a GPU, not {self.device!r}')

    def fit(self, frame: pd.DataFrame, time_limit: float | None = None) -> GibbsSampler:
        """Learn every column's distribution given the others, in at most about ``time_limit`` seconds."""
        self.check_params()
        if time_limit is not None:
            check_number("time_limit", time_limit)
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"frame must be a pandas DataFrame, not {type(frame).__name__}")
        if frame.empty:
            raise ValueError(f"frame must have rows and columns, but its shape is {frame.shape}")
        check_modelled_columns(frame.shape[1])
        deadline, kept = Deadline(time_limit), seed_rows(frame.shape, self.random_state)
        frame = frame.iloc[kept]

        codecs, positions, rules = encode_table(frame, self.random_state)
        modelled, cells = list(positions), list(positions.values())
        starts = np.stack(cells, axis=1) if cells else np.empty((len(frame), 0), dtype=np.float32)
        network, loss = None, 0.0
        if modelled:
            with seeded(self.random_state, self.device):
                used = [codecs[index] for index in modelled]
                network = NETWORKS[self.network](used).to(self.device)
                on_device = torch.from_numpy(starts).to(self.device)
                if time_limit is None:
                    warn_before_fitting(network, on_device, rounds=self.rounds)
                loss = fit_conditionals(network, on_device, deadline, row_passes=self._row_passes())
            network.cpu()  # a GPU's generator and rounding would give other rows than Ray's workers do

        self._columns, self._codecs, self._modelled, self._starts = frame.columns, codecs, modelled, starts
        self._network_name, self._network, self._rules = self.network, network, rules
        self._kept_rows, self._row_bytes = kept, frame.memory_usage(index=False).sum() / len(frame)
        self._seed_order = np.random.default_rng(self.random_state).permutation(len(frame))
        self.n_features_in_, self.held_out_loss_ = frame.shape[1], loss
        return self

    def sample(self, n: int, engine: str = "local") -> pd.DataFrame:
        """Return ``n`` new rows with the fitted frame's columns and dtypes.

        With ``engine="ray"`` the chunks run on a Ray cluster, and give the same rows.
        """
        check_is_fitted(self)
        check_count("n", n, minimum=0)
        self._check_chain_params()
        check_engine(engine)
        needed, room = 2 * n * self._row_bytes, available_bytes()  # the chunks, and then the frame that joins them
        if needed > room:
            raise ValueError(
                f"{n:,} rows would take about {gigabytes(needed)} of memory, and {gigabytes(room)} is free. "
                f"Ask for at most {int(n * room / needed):,}."
            )
        self.warn_if_slow(n)
        size = min(max(CELLS_PER_CHUNK // self.n_features_in_, 1024), MAX_CHUNK_ROWS)
        chunks, frames = chunk_ranges(n, size=size) if n else [range(0)], []
        with open_engine(engine) as workers, progress_bar("Sampling", total=n, unit="rows") as bar:
            for frame, _ in workers.map(GibbsSampler.sample_chunk, [self], chunks, Deadline()):
                frames.append(frame)
                bar.update(len(frame))
        return pd.concat(frames)

    def sample_chunk(self, rows: range) -> tuple[pd.DataFrame, np.ndarray]:
        """Return a stretch of this sampler's rows, and the position of the real row that each started from.

        The result depends on ``random_state`` and ``rows`` alone. Real rows take turns as starts.
        """
        seeds = self._seed_order[np.arange(rows.start, rows.stop) % len(self._seed_order)]
        positions = np.full((self.n_features_in_, len(rows)), 0.5)
        if self._network is not None and len(rows):
            seed = int(np.random.SeedSequence([self.random_state, rows.start]).generate_state(1)[0])
            starts = positions.copy()
            starts[self._modelled] = self._starts[seeds].T
            with in_float32():
                positions[self._modelled] = self._run_chains(self._network, self._starts[seeds], seed).T
            if self._rules is not None:
                positions = self._rules.apply(self._codecs, positions, starts)
        columns = {index: decode_positions(codec, positions[index], seeds) for index, codec in enumerate(self._codecs)}
        frame = pd.DataFrame(columns, copy=False)
        frame.columns, frame.index = self._columns, pd.RangeIndex(rows.start, rows.stop)
        return frame, self._kept_rows[seeds]

    def warn_if_slow(self, n: int) -> None:
        """Log a warning, with the estimate, if sampling ``n`` rows would take hours."""
        if self._network is not None:
            starts = torch.from_numpy(self._starts[: self._network.rows_per_block])
            warn_before_sampling(self._network, starts, n, rounds=self.rounds)

    def _row_passes(self) -> int | None:
        return None

    def _run_chains(self, network: ConditionalNetwork, starts: np.ndarray, seed: int) -> np.ndarray:
        first = torch.from_numpy(starts)
        return run_chains(network, first, rounds=self.rounds, temperature=self.temperature, seed=seed).numpy()

    def _check_chain_params(self) -> None:
        check_count("rounds", self.rounds)
        check_number("temperature", self.temperature)

    def _build(self) -> ConditionalNetwork:
        return NETWORKS[self._network_name]([self._codecs[index] for index in self._modelled])

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if state.get("_network") is not None:
            state["_network"] = weights_of(state["_network"])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if state.get("_network") is not None:
            self._network = rebuild(self._build, state["_network"])
