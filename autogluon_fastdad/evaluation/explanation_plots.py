"""A picture of an explanation."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from autogluon_fastdad.evaluation.figures import COLOURS, as_text, finish, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_COLUMNS = 15
MAX_POINTS = 1000


def plot_explanation(explanation: Any, path: str | Path | None = None) -> Figure:
    """Draw bars for one row's contributions, or each column's spread for many rows'.

    Parameters
    ----------
    explanation : Explanation
        From ``explain``, or from a wheel's.
    path : path, optional
        Where to save the picture.

    Returns
    -------
    matplotlib.figure.Figure
        The largest columns come first. Past fifteen, the smallest are summed.

    Examples
    --------
    >>> figure = plot_explanation(explain(predictor, test), "reasons.png")
    """
    if not hasattr(explanation, "base") or not isinstance(explanation, tuple):
        raise TypeError(f"explanation must come from explain, and not be a {type(explanation).__name__}")
    base, values = explanation
    is_one = isinstance(values, Mapping) and np.ndim(base) == 0
    values = pd.DataFrame([values] if is_one else values)
    if values.empty:
        raise ValueError("explanation has no rows")
    values = values[values.abs().mean().sort_values(ascending=False, kind="stable").index]
    names, matrix = list(map(as_text, values)), values.to_numpy()
    if len(names) > MAX_COLUMNS:
        n_shown = MAX_COLUMNS - 1
        names = [*names[:n_shown], f"{len(names) - n_shown} other columns"]
        matrix = np.column_stack([matrix[:, :n_shown], matrix[:, n_shown:].sum(axis=1)])

    figure = new_figure(7, 1.3 + 0.3 * len(names))
    axes, places = figure.subplots(), np.arange(len(names))
    if len(matrix) == 1:
        start = float(np.ravel(base)[0])
        bars = axes.barh(places, matrix[0], color=np.where(matrix[0] > 0, COLOURS[1], COLOURS[0]))
        axes.bar_label(bars, fmt="%+.3g", padding=3)
        axes.margins(x=0.2)
        axes.use_sticky_edges = False
        axes.set_title(f"From the base, {start:.4g}, to the answer, {start + matrix.sum():.4g}")
    else:
        generator = np.random.default_rng(0)
        shown = matrix[generator.permutation(len(matrix))[:MAX_POINTS]]
        axes.scatter(shown, places + generator.uniform(-0.3, 0.3, shown.shape), s=6, alpha=0.4, color=COLOURS[0], lw=0)
        axes.set_title(f"{len(shown):,} rows" + (f" of {len(matrix):,}" if len(shown) < len(matrix) else ""))
    axes.axvline(0, color="0.4", linewidth=0.8)
    axes.set_yticks(places, names, parse_math=False, usetex=False)
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel="Contribution to the value, or to the log-odds")
    return finish(figure, path)
