"""A user's file, read by the kinds of a predictor's columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.files.expected import Expected, Kind
from autogluon_fastdad.files.options import CsvOptions
from autogluon_fastdad.files.reader import read_rows
from autogluon_fastdad.host.transform import input_levels

KINDS_OF_RAW_TYPES: dict[str, Kind] = {"int": "number", "float": "number", "bool": "number", "datetime": "date"}


@dataclass(frozen=True)
class TableFile:
    path: Path
    options: CsvOptions

    def read(self, predictor: TabularPredictor, others: Sequence[Expected] = ()) -> pd.DataFrame:
        """Also those of ``others`` that the predictor does not read itself."""
        own = [*columns_of_predictor(predictor), *_label_columns(predictor)]
        further = {str(one.name): one for one in others if str(one.name) not in {str(known.name) for known in own}}
        return read_rows(self.path, [*own, *further.values()], self.options)


def columns_of_predictor(predictor: TabularPredictor) -> list[Expected]:
    known, metadata = input_levels(predictor._learner.feature_generator), predictor.feature_metadata_in
    columns = []
    for name in predictor.features("original"):
        levels, is_flag = known.get(name, ([], False))
        is_written = "datetime_as_object" in metadata.get_feature_types_special(name) and not levels
        kind = "date" if is_written else KINDS_OF_RAW_TYPES.get(metadata.get_feature_type_raw(name), "text")
        columns.append(Expected(name, kind, levels if kind == "text" else (), is_flag, has_placeholders=is_written))
    return columns


def _label_columns(predictor: TabularPredictor) -> list[Expected]:
    """The label, and any columns of weights and groups."""
    kinds: list[tuple[object, Kind]] = [
        (predictor._trainer.sample_weight, "number"),
        (predictor._learner.groups, "text"),
    ]
    classes = predictor.class_labels or ()
    label = Expected(predictor.label, "text" if classes else "number", classes, is_required=False)
    return [label, *(Expected(name, kind, is_required=False) for name, kind in kinds if name is not None)]
