"""A predictor's folder or any export, opened as something that answers a file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autogluon_fastdad.cli.answers import Model
from autogluon_fastdad.cli.predictors import PREDICTOR_FILE, from_predictor
from autogluon_fastdad.export.opening import opened_export


@contextmanager
def opened_model(path: Path, name: str | None, n_threads: int, explains: bool) -> Iterator[Model]:
    if not path.exists():
        raise ValueError(f"There is no {path}")
    if (path / PREDICTOR_FILE).exists():
        yield from_predictor(path, name, explains)
        return
    if name is not None:
        raise ValueError("--model needs a predictor's folder, since an export holds one model")
    with opened_export(path, n_threads) as export:
        if explains and export.explain is None:
            raise ValueError(f"--reasons needs a model that explains, and {path} does not. Export it as a wheel.")
        columns, described = export.columns, export.metadata
        names = [column.name for column in columns]
        yield Model(columns, described["classes"], described["quantile_levels"], export.answer, export.explain, names)
