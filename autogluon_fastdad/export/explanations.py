"""``explain``: the C runtime's Shapley values, for a model that is still in its predictor."""

from __future__ import annotations

import functools
import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.export.c.compiler import required_compiler
from autogluon_fastdad.export.c.library import Library
from autogluon_fastdad.export.c.source import RUNTIME_NAME, c_files
from autogluon_fastdad.export.form.outputs import Output
from autogluon_fastdad.export.metadata import metadata_of
from autogluon_fastdad.export.verify import read_model
from autogluon_fastdad.host.predictor import Fitted, Host
from autogluon_fastdad.rows.explanations import of_many_rows, of_one_row
from autogluon_fastdad.rows.tables import Table, is_one_row


def explain(predictor: Fitted, rows: Any, model: str | None = None) -> Any:
    """Say how much each column moved a model's answer. The model's wheel gives the same values.

    The model is compiled, so this needs a C compiler, which the ``compile`` extra brings.

    Parameters
    ----------
    predictor : TabularPredictor, DistilledClassifier or DistilledRegressor
        A fitted predictor.
    rows : dict, list of dicts, or table
        Raw rows, in any form that a wheel takes. An estimator that was fitted to an array also takes an array.
    model : str, optional
        Any model that can be exported. The default is the first student of the latest ``distill``.

    Returns
    -------
    Explanation
        A named tuple of ``base`` and ``values``, which has a contribution for each raw column. Together they sum to
        the value, or to the log-odds of the positive class, or with more classes to those of the predicted class.

    Examples
    --------
    >>> base, values = explain(predictor, test)
    >>> len(base) == len(values) == len(test)
    True
    """
    rows = pd.DataFrame(rows).rename(columns=str) if isinstance(rows, np.ndarray) and rows.ndim == 2 else rows
    return Explainer(Host(predictor, "explain"), model)(rows)


class Explainer:
    def __init__(self, host: Host, model: str | None) -> None:
        compiler, spec = required_compiler("explain"), read_model(host, model, None).spec
        self._columns, self._unread = spec.columns, metadata_of(spec)["unread_columns"]
        files = tuple(c_files(spec, RUNTIME_NAME).items())
        self._library, self._lock = _compiled(files, tuple(spec.outputs), tuple(compiler))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self._columns]

    def __call__(self, rows: Any) -> Any:
        if is_one_row(rows, self.names):
            return of_one_row(self.matrix([rows])[0].tobytes(), self.names, self._unread)
        found, table = self.matrix(rows)
        return of_many_rows(found.tobytes(), table, self.names, self._unread)

    def matrix(self, rows: Any) -> tuple[np.ndarray, Table]:
        """Each row's base, and then its contributions."""
        table = Table(rows, self._columns)
        with self._lock:
            return self._library.answer_text(table, self._columns, ["explanation"])[0], table


@functools.lru_cache(maxsize=1)
def _compiled(
    files: tuple[tuple[str, str], ...], outputs: tuple[Output, ...], compiler: tuple[str, ...]
) -> tuple[Library, threading.Lock]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return Library(dict(files), RUNTIME_NAME, outputs, compiler, Path(scratch)), threading.Lock()
