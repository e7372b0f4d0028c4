"""How like real rows synthetic ones are."""

from __future__ import annotations

from collections.abc import Sequence

import lightgbm
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

from autogluon_fastdad.columns.distances import BLOCK_ROWS, RowSpace
from autogluon_fastdad.runtime.checks import check_count

BANDWIDTHS = (1, 2, 4, 8, 16)
MIN_ROWS = 10
N_DETECTION_FOLDS = 3
DETECTOR = {"objective": "binary", "verbosity": -1, "deterministic": True, "force_col_wise": True}


def sample_quality(
    real: pd.DataFrame, synthetic: pd.DataFrame, *, max_rows: int = 5000, random_state: int = 0
) -> dict[str, float]:
    """Compare synthetic rows with real ones. Give real rows that the sampler was not fitted to.

    Equal numbers of rows, at most ``max_rows``, are drawn from each frame, which bounds time and memory.

    Parameters
    ----------
    real, synthetic : DataFrame
        Rows with the same columns.
    max_rows : int
        The most rows that are used of each.
    random_state : int
        Seeds the choice of rows and the classifiers.

    Returns
    -------
    dict
        ``mmd``: the maximum mean discrepancy under a sum of Gaussian kernels of bandwidths 1, 2, 4, 8
        and 16. ``fidelity``: how far from 0.5 a random forest's accuracy at telling the two apart is.
        Both are from Fakoor et al. (2020), and 0 is best. ``detection_auc``: the cross-validated AUC
        of boosted trees at the same task, where 0.5 is best.

    Examples
    --------
    >>> shifted = train.assign(x=train["x"] + 10)
    >>> sample_quality(test, shifted)["detection_auc"] > 0.9
    True
    """
    check_count("max_rows", max_rows, minimum=MIN_ROWS)
    _check_frames(real, synthetic)
    if not real.columns.equals(synthetic.columns):
        synthetic = synthetic[real.columns]
    n_rows = min(len(real), len(synthetic), max_rows)
    generator = np.random.default_rng(random_state)
    space = RowSpace.of(*(frame.sample(n_rows, random_state=generator) for frame in (real, synthetic)))

    matrix, is_real = np.hstack([space.numbers, space.codes]), np.arange(2 * n_rows) < n_rows
    return {
        "mmd": maximum_mean_discrepancy(space, is_real),
        "fidelity": _fidelity(matrix, is_real, random_state),
        "detection_auc": _detection_auc(matrix, is_real, random_state),
    }


def maximum_mean_discrepancy(space: RowSpace, is_real: np.ndarray) -> float:
    """The root of the biased estimate. Two different codes lie as far apart as their one-hot vectors."""
    signs, total = np.where(is_real, 1 / is_real.sum(), -1 / (~is_real).sum()), 0.0
    for start in range(0, len(signs), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        distances = space.squared_distances(block, slice(None), mismatch=2)
        total += sum(signs[block] @ np.exp(distances / (-2 * width**2)) @ signs for width in BANDWIDTHS)
    return float(np.sqrt(max(total, 0.0)))


def _fidelity(matrix: np.ndarray, is_real: np.ndarray, seed: int) -> float:
    train, test = _balanced_folds(len(matrix) // 2, 2)[0]
    forest = RandomForestClassifier(random_state=seed).fit(matrix[train], is_real[train])
    return abs(float(forest.score(matrix[test], is_real[test])) - 0.5)


def _detection_auc(matrix: np.ndarray, is_real: np.ndarray, seed: int) -> float:
    scores = []
    for train, test in _balanced_folds(len(matrix) // 2, N_DETECTION_FOLDS):
        params = {**DETECTOR, "seed": seed, "min_data_in_leaf": min(20, len(train) // 8), "feature_pre_filter": False}
        detector = lightgbm.train(params, lightgbm.Dataset(matrix[train], is_real[train] * 1.0), num_boost_round=100)
        scores.append(roc_auc_score(is_real[test], detector.predict(matrix[test])))
    return float(np.mean(scores))


def _balanced_folds(n_rows: int, n_folds: int) -> Sequence[tuple[np.ndarray, np.ndarray]]:
    """Folds of ``n_rows`` shuffled real rows followed by as many synthetic ones."""
    return [(np.r_[a, a + n_rows], np.r_[b, b + n_rows]) for a, b in KFold(n_folds).split(np.arange(n_rows))]


def _check_frames(real: pd.DataFrame, synthetic: pd.DataFrame) -> None:
    for name, frame in (("real", real), ("synthetic", synthetic)):
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"{name} must be a pandas DataFrame, not {type(frame).__name__}")
        if len(frame) < MIN_ROWS or frame.empty:
            raise ValueError(f"{name} must have a column and at least {MIN_ROWS} rows, but its shape is {frame.shape}")
    unshared = [name for name in (*real.columns, *synthetic.columns) if name not in real or name not in synthetic]
    if unshared:
        raise ValueError(f"real and synthetic must have the same columns, but only one has {unshared}")
