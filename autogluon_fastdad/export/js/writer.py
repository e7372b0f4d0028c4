"""``export_js``."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd

from autogluon_fastdad.export.api import Built, export
from autogluon_fastdad.export.c.compiler import required_compiler
from autogluon_fastdad.export.c.library import Library
from autogluon_fastdad.export.c.source import RUNTIME_NAME, c_files
from autogluon_fastdad.export.frontends.training import time_of
from autogluon_fastdad.export.js.archive import package_of, tarball_of, with_manifest
from autogluon_fastdad.export.js.node import find_node, outputs_in_node
from autogluon_fastdad.export.js.releases import (
    check_package_name,
    check_version,
    earlier_tarballs,
    tarball_path,
)
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.export.versions import next_version, precedence
from autogluon_fastdad.host.predictor import Fitted, Host
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.runtime.checks import check_installed
from autogluon_fastdad.runtime.files import checked_folder


def export_js(
    predictor: Fitted,
    folder: str | Path,
    model: str | None = None,
    name: str = "student",
    data: pd.DataFrame | str | None = None,
    *,
    version: str | None = None,
) -> Path:
    """Compile a model into an npm package that has no dependencies, for Node and browsers.

    The package is first compared with the predictor on real rows, and is not written if they differ. That takes Node.
    Without it, the same C is compiled for this machine and compared.

    Parameters
    ----------
    predictor : TabularPredictor, DistilledClassifier or DistilledRegressor
        A fitted predictor.
    folder : path
        Where the tarball goes. It is made if it does not exist. Lower versions of this name and label are deleted.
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
        The tarball, for ``npm install``.

    Examples
    --------
    >>> export_js(predictor, "npm", name="pricing", version="1.0.0").name
    'pricing-1.0.0.tgz'
    """
    host, folder = Host(predictor, "export_js"), checked_folder(folder)
    check_package_name(name)
    check_version(version)
    check_installed("ziglang", needed_by="export_js", extra="compile")
    return export(host, partial(_build, folder, name, version), model, data)


@contextmanager
def _build(folder: Path, name: str, version: str | None, source: Source) -> Iterator[Built]:
    earlier, columns = earlier_tarballs(folder, name, source.spec), source.spec.columns
    version = version or next_version(time_of(source.spec.provenance), list(earlier.values()))
    replaced = tuple(path for path, found in earlier.items() if precedence(found) <= precedence(version))
    package = with_manifest(package_of(source.spec), name, version)
    files = {tarball_path(folder, name, version): tarball_of(package)}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if node := find_node():
            for file, text in package.items():
                Path(scratch, file).write_text(text, encoding="utf-8")
            run, values = partial(outputs_in_node, node, Path(scratch), columns), source.spec.outputs[:1]
            yield Built(files, lambda rows: run(rows, values)[0], "the WebAssembly", replaced)
        else:
            texts, compiler = c_files(source.spec, RUNTIME_NAME), required_compiler("export_js")
            own = Library(texts, RUNTIME_NAME, source.spec.outputs, compiler, Path(scratch))
            yield Built(files, lambda rows: own.predict_text(Table(rows, columns), columns), "the C", replaced)
