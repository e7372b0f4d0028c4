"""Find functional dependencies: a key column, such as a town, whose value fixes that of another, such as a country."""

from __future__ import annotations

import numpy as np
import pandas as pd

from autogluon_fastdad.columns.codecs import MAX_BINS
from autogluon_fastdad.columns.evidence import is_rule, n_screened_rows, screened
from autogluon_fastdad.columns.kinds import Kind, kind_of

MISSING = -1
MIN_REPEATED_SHARE = 0.2
"""A column whose values repeat less is an identifier, which fixes every other column and says nothing."""
MAX_FAILED_CHECKS = 3
MAX_COLUMNS_THAT_REPEAT_BY_CHANCE = 4


def find_dependencies(frame: pd.DataFrame, generator: np.random.Generator) -> list[tuple[int, int]]:
    """The positions of a key and a column that it fixes. Two columns that earlier pairs link are not tried."""
    columns, can_be_key, codes = _repeating_columns(frame, generator)
    found, group_of = [], np.arange(len(columns))
    for key in np.flatnonzero(can_be_key):
        pairs = _Pairs(codes[:, key])
        if not pairs.repeat_enough:
            continue
        n_failed = 0
        candidates = pairs.screen(codes)
        for other in candidates[group_of[candidates] != group_of[key]]:
            if group_of[other] == group_of[key]:
                continue
            if pairs.agree_on(codes[:, other], len(columns)):
                found.append((int(columns[key]), int(columns[other])))
                group_of[group_of == group_of[other]] = group_of[key]
            elif (n_failed := n_failed + 1) == MAX_FAILED_CHECKS:
                break
    return found


def _repeating_columns(
    frame: pd.DataFrame, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their positions, which of them could be keys, and their (rows, columns) codes, with the rows shuffled."""
    columns, can_be_key, all_codes = [], [], []
    row_hashes, n_varying, has_measurements = np.zeros(len(frame), dtype=np.uint64), 0, False
    for index, (_, column) in enumerate(frame.items()):
        codes, levels = pd.factorize(column)
        is_measurement = kind_of(column) is Kind.FLOAT and len(levels) > MAX_BINS and not _are_whole(levels)
        n_varying, has_measurements = n_varying + (len(levels) > 1), has_measurements or is_measurement
        if is_measurement or len(levels) < len(frame):  # copied rows can differ in an identifier
            row_hashes = pd.util.hash_array(row_hashes + codes.astype(np.uint64))
        if 1 < len(levels) <= (1 - MIN_REPEATED_SHARE) * (codes != MISSING).sum():
            columns.append(index)
            can_be_key.append(not is_measurement)
            all_codes.append(codes.astype(np.int32))
    rows = np.arange(len(frame))
    if has_measurements or n_varying > MAX_COLUMNS_THAT_REPEAT_BY_CHANCE:
        rows = np.unique(row_hashes, return_index=True)[1]  # a copy of a row agrees with it on everything
    rows = generator.permutation(rows)
    matrix = np.empty((len(rows), len(columns)), dtype=np.int32)
    for place, codes in enumerate(all_codes):
        matrix[:, place] = codes[rows]
    return np.array(columns, dtype=int), np.array(can_be_key, dtype=bool), matrix


def _are_whole(levels: pd.Index) -> bool:
    numbers = levels.to_numpy(dtype=np.float64)
    return bool((numbers == np.rint(numbers)).all())


class _Pairs:
    """Pairs of rows that have the same value of a key column."""

    def __init__(self, key: np.ndarray) -> None:
        rows = np.flatnonzero(key != MISSING)
        key, counts = key[rows], np.bincount(key[rows])
        order = np.argsort(key.astype(np.min_scalar_type(len(counts))), kind="stable")
        rows, key = rows[order], key[order]
        places = np.flatnonzero(key[1:] == key[:-1])
        self.first, self.second, self.key = rows[places], rows[places + 1], key[places]
        self.turn = places - (np.cumsum(counts) - counts)[self.key]
        # The zeros of a sparse column repeat, and often go with zeros elsewhere. The other values must repeat too.
        self.is_evidence = self.key != counts.argmax()
        self.repeat_enough = self.is_evidence.sum() > MIN_REPEATED_SHARE * (len(rows) - counts.max())

    def screen(self, codes: np.ndarray) -> np.ndarray:
        """The columns that agree within a few pairs and differ between them. The key's values take turns."""
        n_pairs = min(n_screened_rows(codes.shape[1]), len(self.key))
        early = np.flatnonzero(self.turn < n_pairs)
        chosen = early[np.argsort(self.turn[early], kind="stable")[:n_pairs]]
        first, second = codes[self.first[chosen]], codes[self.second[chosen]]
        within = (first != second) & (np.minimum(first, second) != MISSING)
        return screened(within.sum(axis=0, dtype=np.int16), (first[1:] != first[:-1]).sum(axis=0, dtype=np.int16))

    def agree_on(self, codes: np.ndarray, n_columns: int) -> bool:
        codes = np.ascontiguousarray(codes)
        first, second = codes[self.first], codes[self.second]
        is_present = np.minimum(first, second) != MISSING
        counts = np.bincount(first[is_present])
        by_chance = (1 - counts[first[is_present & self.is_evidence]] / counts.sum()).sum()
        return is_rule(int(((first != second) & is_present).sum()), float(by_chance), n_columns)
