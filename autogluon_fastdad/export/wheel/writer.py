"""``export_wheel``."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.export.api import Built, export
from autogluon_fastdad.export.frontends.training import time_of
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.export.wheel.archive import digest_of, package_of, wheel_of
from autogluon_fastdad.export.wheel.extension import Target, this_target
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.export.wheel.releases import check_wheel_name, checked_version, earlier_wheels, next_version
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.runtime.files import checked_folder


def export_wheel(
    predictor: TabularPredictor,
    folder: str | Path,
    model: str | None = None,
    name: str = "student",
    data: pd.DataFrame | str | None = None,
    *,
    version: str | None = None,
) -> Path:
    """Compile a model into a wheel that has no dependencies. Its module has ``predict`` and ``predict_proba``.

    The wheel is first compared with the predictor on real rows, and is not written if they differ.

    Parameters
    ----------
    predictor : TabularPredictor
        A fitted predictor.
    folder : path
        Where the wheel goes. It is made if it does not exist. Older wheels of this name in it are deleted.
    model : str, optional
        A student, or an unbagged MLP+, PNN or AutoInt. The default is the first student of the latest ``distill``.
    name : str
        The name to import.
    data : DataFrame or path, optional
        Raw rows for the comparison. The default is the rows that the predictor has stored.
    version : str, optional
        The default rises with the time of the distillation, and is higher than any of this name in the folder.

    Returns
    -------
    Path
        The wheel, for this kind of machine and any CPython from 3.10 on.

    Examples
    --------
    >>> wheel = export_wheel(predictor, "dist", name="pricing")
    >>> wheel.name.startswith("pricing-"), wheel.suffix
    (True, '.whl')
    """
    host, folder = Host(predictor, "export_wheel"), checked_folder(folder)
    check_wheel_name(name)
    return export(host, partial(_build, folder, name, checked_version(version), this_target()), model, data)


@contextmanager
def _build(folder: Path, name: str, version: str | None, target: Target, source: Source) -> Iterator[Built]:
    package, earlier = package_of(source.spec, target), earlier_wheels(folder, name, target.platform_tag)
    version = version or next_version(time_of(source.spec.provenance), digest_of(package), list(earlier.values()))
    file_name, content = wheel_of(package, name, version, target.platform_tag)
    with imported(io.BytesIO(content)) as module:
        predict = module.predict if module.classes is None else module.predict_proba
        yield Built({folder / file_name: content}, predict, "the compiled code", tuple(earlier))
