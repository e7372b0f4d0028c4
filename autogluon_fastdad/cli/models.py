"""A predictor's folder or any export, opened as something that answers a file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autogluon_fastdad.cli.answers import Asked, Model
from autogluon_fastdad.cli.predictors import PREDICTOR_FILE, from_predictor
from autogluon_fastdad.columns.intervals import USUAL_COVERAGE
from autogluon_fastdad.export.opening import NEEDS_THE_RUNTIME, opened_export


@contextmanager
def opened_model(path: Path, name: str | None, n_threads: int, asked: Asked) -> Iterator[Model]:
    if not path.exists():
        raise ValueError(f"There is no {path}")
    if (path / PREDICTOR_FILE).exists():
        yield from_predictor(path, name, asked)
        return
    if name is not None:
        raise ValueError("--model needs a predictor's folder, since an export holds one model")
    with opened_export(path, n_threads, asked.coverage or USUAL_COVERAGE) as export:
        if asked.n_reasons and export.explain is None:
            raise ValueError(f"--reasons needs a model that explains, and {path} does not. Export it as a wheel.")
        if asked.coverage is not None and export.why_no_intervals:
            raise ValueError(export.why_no_intervals)
        if asked.unusual and "unusual" not in export.output_names:
            raise ValueError(
                f"--unusual needs an export that names such columns, and {path} does not. {NEEDS_THE_RUNTIME}"
            )
        yield Model(
            export.columns,
            export.metadata["classes"],
            export.metadata["quantile_levels"],
            export.answer,
            export.explain,
            [column.name for column in export.columns],
            interval=lambda rows, _: export.outputs(rows, ["interval"])[0],
            unusual=lambda rows: export.outputs(rows, ["unusual"])[0],
        )
