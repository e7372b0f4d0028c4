"""Make the C files, check them, and write them."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.export.c.compiler import any_compiler
from autogluon_fastdad.export.c.library import Library
from autogluon_fastdad.export.c.source import c_files, check_name
from autogluon_fastdad.export.metadata import metadata_of
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.runtime.files import checked_folder, write_whole
from autogluon_fastdad.runtime.log import logger


def export_c(
    predictor: TabularPredictor,
    folder: str | Path,
    model: str | None = None,
    name: str = "student",
    data: pd.DataFrame | str | None = None,
) -> Path:
    """Write a model as C99 that needs only libm: ``NAME.c``, ``NAME.h``, and ``NAME.json``, which describes it.

    The code is first compiled and compared with the predictor on real rows, and is not written if they differ.

    Parameters
    ----------
    predictor : TabularPredictor
        A fitted predictor.
    folder : path
        Where the files go. It is made if it does not exist.
    model : str, optional
        A student, or an unbagged MLP+, PNN or AutoInt. The default is the first student of the latest ``distill``.
    name : str
        The files' name, and the start of every public name in them.
    data : DataFrame or path, optional
        Raw rows for the comparison. The default is the rows that the predictor has stored.

    Returns
    -------
    Path
        The folder.

    Examples
    --------
    >>> folder = export_c(predictor, "c", name="pricing")
    >>> sorted(file.name for file in folder.iterdir())
    ['pricing.c', 'pricing.h', 'pricing.json']
    """
    host, folder = Host(predictor, "export_c"), checked_folder(folder)
    check_name(name)
    source = Source.read(host, model, data)
    files = c_files(source.spec, name)
    if compiler := any_compiler():
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            library = Library(files, name, compiler, Path(scratch))
            source.check(lambda rows: library.predict(source.packed(rows)), "the C code")
    else:
        logger.warning("There is no C compiler, so only the model's data is checked. The compile extra brings one.")
        source.check(source.reference, "the model's data")
    files[f"{name}.json"] = json.dumps(metadata_of(source.spec), ensure_ascii=False, indent=2) + "\n"
    folder.mkdir(parents=True, exist_ok=True)
    write_whole({folder / file: text.encode() for file, text in files.items()})
    return folder
