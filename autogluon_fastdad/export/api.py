"""The one path of every export: read the model, build its files, check them against the predictor, and write them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from autogluon_fastdad.export.form.passes.int8 import PRECISIONS
from autogluon_fastdad.export.frontends.answers import warn_of_classes
from autogluon_fastdad.export.frontends.training import warn_of_licences, warn_of_ranges
from autogluon_fastdad.export.replacing import check_free
from autogluon_fastdad.export.rounding import in_int8
from autogluon_fastdad.export.verify import Predict, Source
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.runtime.checks import check_choice
from autogluon_fastdad.runtime.files import write_whole


@dataclass(frozen=True)
class Built:
    files: dict[Path, bytes]
    predict: Predict
    """Runs those very files."""
    back_end: str
    """What to blame if it differs from the predictor."""
    replaces: tuple[Path, ...]
    """The files of its predecessors. No other file is written over or deleted."""


Build = Callable[[Source], AbstractContextManager[Built]]


def export(
    host: Host, build: Build, model: str | None, data: pd.DataFrame | str | None, precision: str = "float32"
) -> Path:
    """Return the first file. Nothing is written or deleted unless the check passes."""
    check_choice("precision", precision, PRECISIONS)
    source = Source.read(host, model, data)
    source = in_int8(source, host, data) if precision == "int8" else source
    with build(source) as built:
        source.check(built.predict, built.back_end)
    check_free(built.files, built.replaces)
    first = next(iter(built.files))
    first.parent.mkdir(parents=True, exist_ok=True)
    write_whole(built.files)
    for older in set(built.replaces) - set(built.files):
        older.unlink(missing_ok=True)
    warn_of_classes(host.predictor, source.summary)
    warn_of_ranges(source.spec)
    warn_of_licences(source.spec.provenance)
    return first
