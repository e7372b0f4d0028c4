"""Which student stands behind which of AutoGluon's model keys."""

from __future__ import annotations

from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.students.catboost import CatBoostStudent
from autogluon_fastdad.students.forests import ExtraTreesStudent, RandomForestStudent
from autogluon_fastdad.students.lightgbm import LightGBMStudent
from autogluon_fastdad.students.networks import AutoIntStudent, MLPPlusStudent, PNNStudent
from autogluon_fastdad.students.nn_torch import NeuralNetTorchStudent

STUDENTS = {
    "GBM": LightGBMStudent,
    "MLPPLUS": MLPPlusStudent,
    "CAT": CatBoostStudent,
    "PNN": PNNStudent,
    "AUTOINT": AutoIntStudent,
    "NN_TORCH": NeuralNetTorchStudent,
    "XT": ExtraTreesStudent,
    "RF": RandomForestStudent,
}
"""In the order of training: when time is short, the first ones make the most of it."""


def default_students(n_classes: int, recipe: Recipe) -> tuple[str, ...]:
    return ("GBM", "CAT", "MLPPLUS") if n_classes <= recipe.max_classes_for_trees else ("MLPPLUS",)
