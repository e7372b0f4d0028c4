"""Which columns a set of pairs links."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def linked(pairs: Sequence[tuple[int, int]], n_columns: int, *, both_ways: bool = False) -> np.ndarray:
    """A label for each column, shared by those that a path connects: with ``both_ways``, a path in each direction."""
    ends = np.array(pairs, dtype=np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(len(pairs)), tuple(ends)), shape=(n_columns, n_columns))
    return connected_components(graph, connection="strong" if both_ways else "weak")[1]
