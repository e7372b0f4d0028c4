"""Build the file, check it, and write it."""

from __future__ import annotations

from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.export.cost import onnx_bytes
from autogluon_fastdad.export.frontends.models import refusal
from autogluon_fastdad.export.onnx.runner import OnnxPredictor, import_onnxruntime
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.runtime.checks import check_installed
from autogluon_fastdad.runtime.files import write_whole
from autogluon_fastdad.runtime.memory import gigabytes

MAX_BYTES = 0.9 * 2**31
"""Protobuf's limit, less a margin for the error of the estimate."""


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
        A student, or an unbagged MLP+, PNN or AutoInt. The default is ``predictor.model_best``, or if that cannot be
        exported, the first student of the latest ``distill``.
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
    from autogluon_fastdad.export.onnx.assembly import assemble

    if model is None:
        best = predictor.model_best
        model = host.models.first_student() if refusal(host, best) and host.models.distillation_records() else best
    source = Source.read(host, model, data)
    if (size := onnx_bytes(source.spec)) > MAX_BYTES:
        raise ValueError(
            f"Cannot export {model}: it would take about {gigabytes(size)}, and an ONNX file holds at most 2 GB. "
            "Distill again with a size_limit."
        )
    content = assemble(source.spec)
    exported = OnnxPredictor(content)
    source.check(exported.predict_proba if predictor.can_predict_proba else exported.predict, "the ONNX graph")
    write_whole({path: content})
    return path
