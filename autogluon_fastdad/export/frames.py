"""Asking a model that takes pandas' frames. ``load_onnx`` needs no pandas, so it is imported only when it is used."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np


def frame_of(rows: Any) -> Any:
    """``rows`` is a frame already, or a chunk of a file."""
    import pandas as pd

    from autogluon_fastdad.files.reader import as_frame

    return rows if isinstance(rows, pd.DataFrame) else as_frame(rows)


def outputs_from_frames(model: Any, rows: Any, names: Sequence[str]) -> list[np.ndarray]:
    """The outputs ``values`` and ``class`` of a model that has only ``predict`` and ``predict_proba``."""
    import pandas as pd

    frame = frame_of(rows)
    if model.classes is None:
        values, positions = model.predict(frame), np.full(len(frame), -1)
    else:
        values, positions = model.predict_proba(frame), pd.Index(model.classes).get_indexer(model.predict(frame))
    found = {"values": np.asarray(values, np.float32), "class": positions.astype(np.int32)}
    return [found[name].reshape(len(frame), -1) for name in names]
