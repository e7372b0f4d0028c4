"""The teacher as a member of the labeller: a model of the predictor, held in memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from autogluon_fastdad.distill.members import Cost
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import Split
from autogluon_fastdad.distill.targets import class_weights
from autogluon_fastdad.distill.timing import timed
from autogluon_fastdad.evaluation.measure import Latency
from autogluon_fastdad.host.labelling import FOREST_PARTS, LoadedModel
from autogluon_fastdad.host.models import Models
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime.deadline import Deadline

CHUNK_ROWS = 8192
"""Large enough to hide the fixed cost of a call, and small enough to share between workers."""
LOCAL_CHUNK_ROWS = 32_768
"""With no workers to share them, larger calls keep a forest's trees in the cache for longer."""
CELLS_PER_CALL = 8_000_000
COSTLY_CHUNK_ROWS = 131_072
MAX_TIMED_ROWS = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class Teacher:
    name: str
    model: LoadedModel
    is_binary: bool
    cost: Cost
    latency: Latency
    rows_per_call: int
    out_of_fold: np.ndarray
    on_reference: np.ndarray
    """Its predictions for the scoring rows. These are the same rows, unless ``tuning_data`` scores."""
    on_validation: np.ndarray
    """The whole model's answers for the first of the validation rows."""
    inner_weights: dict[str, float]
    """The weights of the models that it averages."""
    skipped: tuple[str, ...] = ()
    """Those of them that a part leaves out."""
    cost_of_a_part: float = 1.0
    """A share of the whole's."""
    is_left_out: bool = False
    """Whether it weighs so little that the labeller's parts do without it."""

    def __call__(self, features: pd.DataFrame) -> np.ndarray:
        return _checked_answers(self.model, self.is_binary, features)

    @property
    def n_parts(self) -> int:
        return self.model.n_folds if self.model.n_folds > 1 else FOREST_PARTS

    def part(self, index: int) -> Teacher:
        return replace(self, model=self.model.part(index, self.inner_weights, self.skipped))

    def one_fold(self) -> Teacher:
        is_whole = self.cost.has_costly_calls or self.model.n_folds == 1
        return self if is_whole else replace(self, model=self.model.with_fold(0))

    def lightened(self, run: Run, weight: float) -> Teacher:
        """The teacher with the parts that suit this weight in a blend."""
        if weight <= run.recipe.skipped_weight:
            return replace(self, cost_of_a_part=0.0, is_left_out=True)
        models = run.host.models
        skipped = light_models(models, self.inner_weights, weight, run.recipe)
        part = models.row_seconds([name for name in self.inner_weights if name not in skipped], of_a_part=True)
        whole = models.row_seconds([self.name])
        return replace(self, skipped=skipped, cost_of_a_part=part / whole if whole else 1.0)


def load_teacher(run: Run, split: Split, deadline: Deadline) -> Teacher:
    """Raise early if the time limit is too short for it."""
    assert run.teacher_name is not None
    host, name, is_local = run.host, run.teacher_name, run.options.engine == "local"
    loaded, is_binary = host.models.loaded(name), host.problem_type == "binary"
    loaded = loaded if is_local else loaded.on_cpu()
    model, known = loaded.for_many_rows(), split.reference.teachers
    asked = split.reference.rows.features if known is None else split.validation.features.iloc[:MAX_TIMED_ROWS]
    answers, cost, latency = timed(run, loaded, partial(_checked_answers, model, is_binary), asked, deadline)
    on_reference, on_own_folds = answers if known is None else known, split.choosing.reference.teachers
    n_cells = len(host.feature_metadata.get_features()) + host.n_outputs
    usual_rows = int(np.clip(CELLS_PER_CALL // n_cells, CHUNK_ROWS, LOCAL_CHUNK_ROWS)) if is_local else CHUNK_ROWS
    return Teacher(
        name=name,
        model=model,
        is_binary=is_binary,
        cost=cost,
        latency=latency,
        rows_per_call=COSTLY_CHUNK_ROWS if cost.has_costly_calls else usual_rows,
        out_of_fold=on_reference if on_own_folds is None else on_own_folds,
        on_reference=on_reference,
        on_validation=answers[split.folds[0].held_out] if known is None else answers,
        inner_weights=host.models.member_weights(name),
    )


def with_teachers_answers(run: Run, split: Split, teacher: Teacher) -> Split:
    """If the teacher was fitted with class weights, the rows get them too, so that every model is on its scale."""
    host, split = run.host, replace(split, reference=replace(split.reference, teachers=teacher.on_reference))
    if host.classifies and not host.metric.is_weighted and host.models.has_class_weights(teacher.name):
        return split.with_class_weights(class_weights(split.reference.rows, teacher.on_reference))
    return split


def light_models(models: Models, weights: dict[str, float], share_of_blend: float, recipe: Recipe) -> tuple[str, ...]:
    """The models within a teacher that cost much and weigh little."""
    skipped: list[str] = []

    def seconds(*without: str) -> float:
        return models.row_seconds([name for name in weights if name not in (*skipped, *without)], of_a_part=True)

    while len(skipped) + 1 < len(weights):
        left = recipe.skipped_weight / share_of_blend - sum(weights[name] for name in skipped)
        savings = {name: seconds() - seconds(name) for name in weights if name not in skipped and weights[name] <= left}
        if not (worth := [name for name, saving in savings.items() if saving > recipe.least_saving * seconds()]):
            break
        skipped.append(max(worth, key=lambda name: savings[name] / weights[name]))
    return tuple(skipped)


def _checked_answers(model: LoadedModel, is_binary: bool, features: pd.DataFrame) -> np.ndarray:
    answers = model(features)
    if not np.isfinite(answers).all():
        raise ValueError(f"The teacher {model.name} predicts values that are not finite. Choose another teacher.")
    return answers.clip(0, 1) if is_binary else answers
