"""``export_c``."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd

from autogluon_fastdad.export.api import Built, export
from autogluon_fastdad.export.c.compiler import any_compiler
from autogluon_fastdad.export.c.library import Library
from autogluon_fastdad.export.c.source import c_files, check_c_name
from autogluon_fastdad.export.form.spec import Spec
from autogluon_fastdad.export.metadata import GENERATOR, as_json, metadata_of
from autogluon_fastdad.export.replacing import check_free, replaced_description
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.host.predictor import Fitted, Host
from autogluon_fastdad.rows.tables import Table
from autogluon_fastdad.runtime.files import checked_folder
from autogluon_fastdad.runtime.log import logger

FIRST_WORDS = f"/* A model that {GENERATOR} exported".encode()


def export_c(
    predictor: Fitted,
    folder: str | Path,
    model: str | None = None,
    name: str = "student",
    data: pd.DataFrame | str | None = None,
    *,
    precision: str = "float32",
) -> Path:
    """Write a model as C99 that needs only libm: ``NAME.c``, ``NAME.h``, and ``NAME.json``, which describes it.

    The code is first compiled and compared with the predictor on real rows, and is not written if they differ.

    Parameters
    ----------
    predictor : TabularPredictor, DistilledClassifier or DistilledRegressor
        A fitted predictor.
    folder : path
        Where the files go. It is made if it does not exist. They replace only an export for the same label.
    model : str, optional
        A student, or an unbagged MLP+, PNN or AutoInt. The default is the first student of the latest ``distill``.
    name : str
        The files' name, and the start of every public name in them.
    data : DataFrame or path, optional
        Raw rows for the comparison. The default is the rows that the predictor has stored.
    precision : {"float32", "int8"}
        With ``"int8"``, a wide network is faster and smaller, and its answers move a little.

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
    check_c_name(name)
    return export(host, partial(_build, folder, name), model, data, precision).parent


@contextmanager
def _build(folder: Path, name: str, source: Source) -> Iterator[Built]:
    replaced = _predecessor(folder, name, source.spec)
    texts, columns = c_files(source.spec, name), source.spec.columns
    files = {folder / file: text.encode() for file, text in texts.items()}
    files[folder / f"{name}.json"] = as_json(metadata_of(source.spec))
    if compiler := any_compiler():
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            library = Library(texts, name, source.spec.outputs, compiler, Path(scratch))
            yield Built(files, lambda rows: library.predict_text(Table(rows, columns), columns), "the C code", replaced)
    else:
        logger.warning("There is no C compiler, so only the model's data is checked. The compile extra brings one.")
        yield Built(files, source.reference, "the model's data", replaced)


def _predecessor(folder: Path, name: str, spec: Spec) -> tuple[Path, ...]:
    """The code does not say what it predicts, so it is replaced only together with its description."""
    code, description = [folder / f"{name}.c", folder / f"{name}.h"], folder / f"{name}.json"
    replaced = replaced_description(description, spec, shared_with=folder / f"{name}.onnx")
    if replaced:
        replaced += tuple(filter(_is_generated, code))
    check_free([*code, description], replaced)
    return replaced


def _is_generated(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(FIRST_WORDS)) == FIRST_WORDS
