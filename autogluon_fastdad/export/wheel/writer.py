"""``export_wheel``."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd
from packaging.version import Version

from autogluon_fastdad.export.api import Built, export
from autogluon_fastdad.export.frontends.training import time_of
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.export.wheel.archive import digest_of, package_of, wheel_of
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.export.wheel.releases import check_wheel_name, checked_version, earlier_wheels, next_version
from autogluon_fastdad.export.wheel.targets import Target, named_target, this_target
from autogluon_fastdad.host.predictor import Fitted, Host
from autogluon_fastdad.runtime.files import checked_folder


def export_wheel(
    predictor: Fitted,
    folder: str | Path,
    model: str | None = None,
    name: str = "student",
    data: pd.DataFrame | str | None = None,
    *,
    target: str | None = None,
    version: str | None = None,
    precision: str = "float32",
) -> Path:
    """Compile a model into a wheel that has no dependencies.

    It has ``predict``, ``predict_proba``, ``predict_interval``, ``unusual`` and ``explain``. The wheel is first
    compared with the predictor on real rows, and is not written if they differ.

    Parameters
    ----------
    predictor : TabularPredictor, DistilledClassifier or DistilledRegressor
        A fitted predictor.
    folder : path
        Where the wheel goes. It is made if it does not exist. Lower versions of this name, label and target
        are deleted.
    model : str, optional
        A student, or an unbagged MLP+, PNN or AutoInt. The default is the first student of the latest ``distill``.
    name : str
        The name to import.
    data : DataFrame or path, optional
        Raw rows for the comparison. The default is the rows that the predictor has stored.
    target : str, optional
        ``"linux-x86_64"``, ``"linux-aarch64"``, ``"musl-x86_64"``, ``"musl-aarch64"`` or ``"macos-arm64"``. The
        default is this kind of machine.
    version : str, optional
        The default rises with the time of the distillation, and is higher than any of this name in the folder.
    precision : {"float32", "int8"}
        With ``"int8"``, a wide network is faster and smaller, and its answers move a little.

    Returns
    -------
    Path
        The wheel, for any CPython from 3.10 on.

    Examples
    --------
    >>> wheel = export_wheel(predictor, "dist", name="pricing")
    >>> wheel.name.startswith("pricing-"), wheel.suffix
    (True, '.whl')
    """
    host, folder = Host(predictor, "export_wheel"), checked_folder(folder)
    check_wheel_name(name)
    build = partial(_build, folder, name, checked_version(version), named_target(target), this_target())
    return export(host, build, model, data, precision)


@contextmanager
def _build(
    folder: Path, name: str, version: str | None, target: Target, own: Target, source: Source
) -> Iterator[Built]:
    earlier = earlier_wheels(folder, name, target.platform_tag, source.spec)
    package = package_of(source.spec, target)
    version = version or next_version(time_of(source.spec.provenance), digest_of(package), list(earlier.values()))
    replaced = tuple(path for path, found in earlier.items() if found <= Version(version))
    file_name, content = wheel_of(package, name, version, target.platform_tag)
    # A wheel for another machine cannot be imported here, so the same source is built for this one.
    checked = content if target == own else wheel_of(package_of(source.spec, own), name, version, own.platform_tag)[1]
    with imported(io.BytesIO(checked)) as module:
        predict = module.predict if module.classes is None else module.predict_proba
        yield Built({folder / file_name: content}, predict, "the compiled code", replaced)
