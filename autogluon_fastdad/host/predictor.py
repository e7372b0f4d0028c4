"""A fitted predictor, as the layers above see it."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from autogluon.tabular import TabularPredictor
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from autogluon_fastdad.columns.summary import Summary
from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.host.folds import Predict
from autogluon_fastdad.host.models import Models
from autogluon_fastdad.host.rows import Rows
from autogluon_fastdad.host.scoring import Metric
from autogluon_fastdad.host.transform import RawColumn, read_transform

TEXT_TYPES = ["text", "text_as_category", "text_special", "text_ngram", "text_embedding", "image_path"]


class HoldsPredictor(BaseEstimator):
    """The base of our estimators."""

    predictor_: TabularPredictor


Fitted: TypeAlias = TabularPredictor | HoldsPredictor
"""What each of our public functions takes."""


class Host:
    """Reads a predictor in its transformed feature space. Only ``host.publishing`` changes one."""

    def __init__(self, predictor: Fitted, caller: str = "distill") -> None:
        if isinstance(predictor, HoldsPredictor):
            check_is_fitted(predictor)
            predictor = predictor.predictor_
        if not isinstance(predictor, TabularPredictor):
            raise TypeError(
                f"{caller} needs a TabularPredictor, a DistilledClassifier or a DistilledRegressor, "
                f"not {type(predictor).__name__}"
            )
        predictor._assert_is_fit(caller)
        self.predictor, trainer = predictor, predictor._trainer
        self.rows, self.models, self.metric = Rows(predictor, caller), Models(predictor), Metric(predictor)
        self.loss = Metric(predictor, as_loss=True)
        self.problem_type: str = trainer.problem_type
        self.classifies = self.problem_type in ("binary", "multiclass")
        self.n_classes: int | None = trainer.num_classes
        self.n_outputs: int = len(trainer.quantile_levels) if self.problem_type == "quantile" else 1
        if self.problem_type == "multiclass":
            self.n_outputs = trainer.num_classes
        self.feature_metadata = trainer.feature_metadata

    @property
    def n_training_rows(self) -> int:
        """How many rows ``fit`` was given."""
        return self.predictor._learner._pre_X_rows

    def raw_columns(self) -> list[RawColumn]:
        return read_transform(self.predictor._learner.feature_generator)

    def features_of_type(self, special_types: list[str]) -> list[str]:
        types_of = self.feature_metadata.get_feature_types_special
        return [name for name in self.feature_metadata.get_features() if set(types_of(name)) & set(special_types)]

    def text_features(self) -> list[str]:
        return self.features_of_type(TEXT_TYPES)

    def for_raw_rows(self, model: str) -> Predict:
        """A user's estimator gets the rows as they are, since features lose unseen levels and new texts."""
        if self.models.reads_raw_rows(model):
            folds = self.models.members(model)
            return lambda raw: np.mean([fold.answer_new_rows(raw) for fold in folds], axis=0)
        predict = self.models.loaded(model)
        return lambda raw: predict(self.rows.unlabelled(raw, "data")[0])

    def summary_of(self, rows: LabelledRows) -> Summary:
        flags, words = self.features_of_type(["bool"]), self.features_of_type(["text_ngram"])
        others = set(rows.features) - set(words)
        columns = [
            sorted(
                others.intersection(made), key=lambda name: (name != column, "char_count" not in str(name), str(name))
            )
            for column, made in self.feature_links().items()
        ]
        columns = [names for names in columns if names]
        return Summary.of(rows, columns=columns, flags=flags, words=words, classifies=self.classifies)

    def whole_numbers(self) -> list[str]:
        return self.predictor.feature_metadata_in.get_features(valid_raw_types=["int"])

    def feature_links(self) -> dict[str, list[str]]:
        """From each raw column that is used to the features made from it."""
        return self.predictor._learner.feature_generator.get_feature_links()

    def watched_features(self) -> dict[str, str]:
        """For each raw column, the features that show whether it has moved: itself, or else the first made from it."""
        features, watched = set(self.feature_metadata.get_features()), {}
        for column, made in self.feature_links().items():
            made = [column] if column in made else sorted(made, key=lambda name: "_count" not in str(name))[:3]
            watched.update({name: column for name in made if name in features})
        return watched
