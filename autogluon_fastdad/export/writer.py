"""Build the file, check it, and write it."""

from __future__ import annotations

import uuid
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.export.runner import OnnxPredictor, import_onnxruntime
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.transform import UnreadableTransform, raw_rows
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.runtime.checks import check_installed


def export_onnx(
    predictor: TabularPredictor, path: str | Path, model: str | None = None, *, data: pd.DataFrame | str | None = None
) -> Path:
    """Write one ONNX file that goes from raw columns to the predictor's labels and probabilities.

    The file is first compared with the predictor on real rows, and is not written if they differ.

    Parameters
    ----------
    predictor : TabularPredictor
        A fitted predictor.
    path : path
        The file to write.
    model : str, optional
        A student, or an unbagged MLP+, PNN or AutoInt. The default is ``predictor.model_best``.
    data : DataFrame or path, optional
        Raw rows for the comparison. The default is the rows that the predictor has stored.

    Examples
    --------
    >>> export_onnx(predictor, "student.onnx", model=students[0]).name
    'student.onnx'
    """
    host, path = Host(predictor, "export_onnx"), Path(path)
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"path must name a file in a folder that exists, not {str(path)!r}")
    import_onnxruntime()
    check_installed("onnx", needed_by="export_onnx")
    from autogluon_fastdad.export.assembly import assemble
    from autogluon_fastdad.export.models import exportable_model
    from autogluon_fastdad.export.verify import check_agreement, with_gaps_and_unseen_levels

    name = predictor.model_best if model is None else model
    fitted = exportable_model(host, name)
    try:
        columns = host.raw_columns()
        rows = raw_rows(columns, host.rows.stored("data")[0].features) if data is None else host.rows.raw(data, "data")
        content = assemble(predictor, fitted, columns)
    except UnreadableTransform as error:
        raise ValueError(f"Cannot export {name}: {error}") from error
    with at_verbosity(0):  # AutoGluon would warn of the gaps that the comparison adds
        check_agreement(OnnxPredictor(content), predictor, name, with_gaps_and_unseen_levels(rows, columns))

    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return path
