"""Adding students to a saved predictor: the only change that we make to one."""

from __future__ import annotations

import copy
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from autogluon.common.savers import save_pkl
from autogluon.core.models import AbstractModel
from autogluon.tabular import TabularPredictor

WRITE_PROBE_BYTES = 100_000


def check_writable(predictor: TabularPredictor) -> None:
    """A read-only folder or a full disk should stop the call now, and not after training."""
    try:
        with tempfile.TemporaryFile(dir=predictor._trainer.path) as probe:
            probe.write(bytes(WRITE_PROBE_BYTES))
    except OSError as error:
        message = f"Students cannot be saved in the predictor's folder: {error.strerror}"
        raise OSError(error.errno, message, predictor.path) from error


def add_students(predictor: TabularPredictor, students: Sequence[AbstractModel]) -> None:
    """Add all of them or none. One rename publishes them, so even a killed process leaves a whole predictor."""
    trainer = predictor._trainer
    staged = copy.copy(trainer)
    staged.models, staged.model_graph = {}, trainer.model_graph.copy()
    staged.model_best = predictor.model_best if trainer.model_best is None else trainer.model_best
    saved = Path(trainer.path, trainer.trainer_file_name)
    partial = saved.with_suffix(".partial")
    is_written = False
    try:
        for student in students:
            student.save()
            node = trainer._get_model_metadata(student, stack_name=trainer.distill_stackname)
            staged.model_graph.add_node(student.name, **node)
        save_pkl.save(path=str(partial), object=staged, verbose=False)
        is_written = True
        partial.replace(saved)
    finally:
        if is_written and not partial.exists():
            trainer.model_graph, trainer.model_best = staged.model_graph, staged.model_best
        else:
            partial.unlink(missing_ok=True)
            for student in students:
                shutil.rmtree(student.path, ignore_errors=True)
