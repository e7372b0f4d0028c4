"""Build the wheel, check it, and write it."""

from __future__ import annotations

import io
import keyword
import sys
import tempfile
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.export.c.source import check_name
from autogluon_fastdad.export.metadata import metadata_of
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.export.wheel.archive import package_files, wheel_of
from autogluon_fastdad.export.wheel.extension import build_extension, this_target
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.runtime.files import checked_folder, write_whole

USED_BY_THE_WHEEL = ("numpy", "pandas")


def export_wheel(
    predictor: TabularPredictor,
    folder: str | Path,
    model: str | None = None,
    name: str = "student",
    data: pd.DataFrame | str | None = None,
) -> Path:
    """Compile a model into a wheel that has no dependencies. Its module has ``predict`` and ``predict_proba``.

    The wheel is first compared with the predictor on real rows, and is not written if they differ.

    Parameters
    ----------
    predictor : TabularPredictor
        A fitted predictor.
    folder : path
        Where the wheel goes. It is made if it does not exist.
    model : str, optional
        A student, or an unbagged MLP+, PNN or AutoInt. The default is the first student of the latest ``distill``.
    name : str
        The name to import.
    data : DataFrame or path, optional
        Raw rows for the comparison. The default is the rows that the predictor has stored.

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
    check_name(name)
    if keyword.iskeyword(name) or name in sys.stdlib_module_names or name in USED_BY_THE_WHEEL:
        raise ValueError(f"name must be free to import, but Python already uses {name!r}")
    target, source = this_target(), Source.read(host, model, data)
    with tempfile.TemporaryDirectory() as scratch:
        extension = build_extension(source.spec, target, Path(scratch))
    package = {**package_files(metadata_of(source.spec)), target.file_name: extension}
    file_name, content = wheel_of(package, name, target.platform_tag)
    with imported(io.BytesIO(content)) as module:
        source.check(module.predict_proba if predictor.can_predict_proba else module.predict, "the compiled code")
    folder.mkdir(parents=True, exist_ok=True)
    write_whole({folder / file_name: content})
    return folder / file_name
