"""Numbers brought to the scale that a network wants."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

LARGEST_SCALED = 12.0


@dataclass(frozen=True)
class NumberScaler:
    """Centres and scales each column. NaN stays NaN.

    ``robust`` uses the median and the spread of the middle 80%, and then ``asinh``, which keeps the
    order of outliers while taming their size. Otherwise it uses the mean and standard deviation.
    """

    center: np.ndarray
    scale: np.ndarray
    robust: bool

    @classmethod
    def fit(cls, numbers: np.ndarray, *, robust: bool) -> NumberScaler:
        fit_column = _robust_center_and_scale if robust else _mean_and_deviation
        center, scale = np.zeros(numbers.shape[1]), np.ones(numbers.shape[1])
        for position, column in enumerate(numbers.T):
            present = column[~np.isnan(column)]
            if len(present):
                center[position], spread = fit_column(present)
                scale[position] = spread or 1.0
        return cls(center, scale, robust)

    def __call__(self, numbers: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):  # an overflow is clipped below
            scaled = (numbers - self.center) / self.scale
        if self.robust:
            np.arcsinh(scaled, out=scaled)
        return np.clip(scaled, -LARGEST_SCALED, LARGEST_SCALED, out=scaled).astype(np.float32, order="C")


def _mean_and_deviation(values: np.ndarray) -> tuple[float, float]:
    return float(values.mean()), float(values.std())


def _robust_center_and_scale(values: np.ndarray) -> tuple[float, float]:
    low, median, high = np.quantile(values, [0.1, 0.5, 0.9], method="nearest")
    if high > low:
        return float(median), float(high - low) / 2
    # Nearly all values are the same, so the few others set the scale.
    distances = np.abs(values[values != median] - median)
    return float(median), float(np.quantile(distances, 0.5, method="lower")) if len(distances) else 0.0
