"""The data for ``runtime/explain.c``."""

from __future__ import annotations

import numpy as np

from autogluon_fastdad.export.c.data import Data
from autogluon_fastdad.export.form import spec as form


def write_background(data: Data, spec: form.Spec) -> None:
    background = spec.background
    assert background is not None
    by_column = spec.features_by_column()
    ends = np.cumsum([len(features) for features in by_column])
    first_string = len(spec.inputs["numbers"])
    counted = {first_string + position for vocabulary in spec.vocabularies for position in vocabulary.positions}
    columns = [
        {"features_at": end - len(features), "features_end": end, "has_counted_words": column in counted}
        for column, (features, end) in enumerate(zip(by_column, ends, strict=True))
    ]
    listed = [feature for features in by_column for feature in features]
    texts = [text.encode() for text in background.strings.ravel()] if counted else []
    data.define(N_BACKGROUND_ROWS=len(background.orders), N_COLUMN_FEATURES=len(listed))
    data.structs("explained_columns", "explained_column", columns)
    data.array("column_features", listed, np.uint32)
    data.array("background", np.hstack([background.numbers, background.codes])[:, listed], np.float64)
    data.array("walk_orders", background.orders, np.uint32)
    data.array("background_text", np.frombuffer(b"".join(texts), np.uint8), np.uint8)
    data.array("background_text_starts", np.cumsum([0, *map(len, texts), 0]), np.uint32)
