"""``export_onnx``."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from autogluon_fastdad.export.api import Built, export
from autogluon_fastdad.export.cost import onnx_bytes
from autogluon_fastdad.export.form.spec import Spec
from autogluon_fastdad.export.metadata import as_json
from autogluon_fastdad.export.onnx.runner import METADATA_KEY, OnnxPredictor, import_onnxruntime
from autogluon_fastdad.export.replacing import check_free, check_predecessor, replaced_description
from autogluon_fastdad.export.verify import Source
from autogluon_fastdad.host.predictor import Fitted, Host
from autogluon_fastdad.runtime.checks import check_installed
from autogluon_fastdad.runtime.memory import gigabytes

MAX_BYTES = 0.9 * 2**31
"""Protobuf's limit, less a margin for the error of the estimate."""


def export_onnx(
    predictor: Fitted, path: str | Path, model: str | None = None, *, data: pd.DataFrame | str | None = None
) -> Path:
    """Write one ONNX file that goes from raw columns to the predictor's labels and probabilities.

    ``NAME.json`` beside it describes its inputs. The file is first compared with the predictor on real rows,
    and is not written if they differ.

    Parameters
    ----------
    predictor : TabularPredictor, DistilledClassifier or DistilledRegressor
        A fitted predictor.
    path : path
        The file to write. It replaces only an export for the same label.
    model : str, optional
        A student, or an unbagged MLP+, PNN or AutoInt. The default is the first student of the latest ``distill``.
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
    if path.suffix.lower() == ".json":
        raise ValueError(f"The export's description would replace {str(path)!r}. Choose another path.")
    import_onnxruntime()
    check_installed("onnx", needed_by="export_onnx")
    return export(host, partial(_build, path), model, data)


@contextmanager
def _build(path: Path, source: Source) -> Iterator[Built]:
    from autogluon_fastdad.export.onnx.assembly import assemble

    replaced = _predecessor(path, source.spec)
    if (size := onnx_bytes(source.spec)) > MAX_BYTES:
        raise ValueError(
            f"Cannot export {source.spec.name}: it would take about {gigabytes(size)}, and an ONNX file holds at most "
            "2 GB. Distill again with a size_limit."
        )
    content = assemble(source.spec)
    exported = OnnxPredictor(content)
    files = {path: content, path.with_suffix(".json"): as_json(exported.metadata)}
    predict = exported.predict if exported.classes is None else exported.predict_proba
    yield Built(files, predict, "the ONNX graph", replaced)


def _predecessor(path: Path, spec: Spec) -> tuple[Path, ...]:
    description = path.with_suffix(".json")
    replaced = replaced_description(description, spec, shared_with=path.with_suffix(".c"))
    if described := _description_in(path):
        check_predecessor(path, described, spec)
        replaced += (path,)
    check_free([path, description], replaced)
    return replaced


def _description_in(path: Path) -> dict[str, Any] | None:
    import onnx
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    try:
        entries = onnx.load_from_string(path.read_bytes()).metadata_props
    except (OSError, DecodeError):
        return None
    return next((json.loads(entry.value) for entry in entries if entry.key == METADATA_KEY), None)
