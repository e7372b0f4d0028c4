"""``export_jar``."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd

from autogluon_fastdad.columns.intervals import USUAL_COVERAGE
from autogluon_fastdad.export.api import Built, export
from autogluon_fastdad.export.frontends.training import time_of
from autogluon_fastdad.export.jar.archive import jar_of
from autogluon_fastdad.export.jar.jdk import Jdk, opened_jar, required_jdk
from autogluon_fastdad.export.jar.names import check_package_name
from autogluon_fastdad.export.jar.releases import check_version, earlier_jars, jar_path
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.export.versions import next_version, precedence
from autogluon_fastdad.export.wheel.targets import TARGETS, this_target
from autogluon_fastdad.host.predictor import Fitted, Host
from autogluon_fastdad.runtime.checks import check_installed
from autogluon_fastdad.runtime.files import checked_folder


def export_jar(
    predictor: Fitted,
    folder: str | Path,
    model: str | None = None,
    name: str = "student",
    data: pd.DataFrame | str | None = None,
    *,
    version: str | None = None,
    precision: str = "float32",
) -> Path:
    """Compile a model into a jar that has no dependencies, for Java 11 and later. This needs a JDK.

    Its class ``NAME.Model`` has ``predict``, ``predictProba``, ``predictInterval``, ``unusual`` and ``explain``. The
    jar is first compared with the predictor on real rows, and is not written if they differ.

    Parameters
    ----------
    predictor : TabularPredictor, DistilledClassifier or DistilledRegressor
        A fitted predictor.
    folder : path
        Where the jar goes. It is made if it does not exist. Lower versions of this name and label are deleted.
    model : str, optional
        A student, or an unbagged MLP+, PNN or AutoInt. The default is the first student of the latest ``distill``.
    name : str
        The Java package.
    data : DataFrame or path, optional
        Raw rows for the comparison. The default is the rows that the predictor has stored.
    version : str, optional
        The default rises with the time of the distillation, and is higher than any of this name in the folder.
    precision : {"float32", "int8"}
        With ``"int8"``, a wide network is faster and smaller, and its answers move a little.

    Returns
    -------
    Path
        The jar. It has a library for each of a wheel's targets.

    Examples
    --------
    >>> export_jar(predictor, "lib", name="pricing", version="1.0").name
    'pricing-1.0.jar'
    """
    host, folder = Host(predictor, "export_jar"), checked_folder(folder)
    check_package_name(name)
    check_version(version)
    check_installed("ziglang", needed_by="export_jar", extra="compile")
    if this_target() not in TARGETS.values():
        raise RuntimeError(f"export_jar cannot check a jar on {sys.platform} here. It runs on {list(TARGETS)}.")
    return export(host, partial(_build, folder, name, version, required_jdk("export_jar")), model, data, precision)


@contextmanager
def _build(folder: Path, name: str, version: str | None, jdk: Jdk, source: Source) -> Iterator[Built]:
    spec, earlier = source.spec, earlier_jars(folder, name, source.spec)
    version = version or next_version(time_of(spec.provenance), list(earlier.values()))
    replaced = tuple(path for path, found in earlier.items() if precedence(found) <= precedence(version))
    content = jar_of(spec, name, version, jdk)
    with tempfile.TemporaryDirectory() as scratch:
        (jar := Path(scratch, "checked.jar")).write_bytes(content)
        with opened_jar(jdk, jar, name, spec.columns, USUAL_COVERAGE) as ask:
            files = {jar_path(folder, name, version): content}
            yield Built(files, lambda rows: ask(rows, spec.outputs[:1])[0], "the jar", replaced)
