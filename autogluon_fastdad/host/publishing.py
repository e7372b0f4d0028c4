"""Adding students to a saved predictor: the only change that we make to one."""

from __future__ import annotations

import functools
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from autogluon.common.savers import save_pkl
from autogluon.core.models import AbstractModel
from autogluon.tabular import TabularPredictor
from autogluon.tabular.trainer.abstract_trainer import AbstractTabularTrainer
from filelock import FileLock

from autogluon_fastdad.host.models import PLAIN_MARK, STUDENT_MARK
from autogluon_fastdad.runtime.files import replace_file

WRITE_PROBE_BYTES = 100_000
PUBLISHED = "_fastdad_published"
"""A trainer's attribute: the names of the models that each call added."""


def check_writable(predictor: TabularPredictor) -> None:
    """A read-only folder or a full disk should stop the call now, and not after training."""
    try:
        with tempfile.TemporaryFile(dir=predictor._trainer.path) as probe:
            probe.write(bytes(WRITE_PROBE_BYTES))
    except OSError as error:
        message = f"Students cannot be saved in the predictor's folder: {error.strerror}"
        raise OSError(error.errno, message, predictor.path) from error


@contextmanager
def publishing(predictor: TabularPredictor, models: Sequence[AbstractModel]) -> Iterator[None]:
    """Give the models names that are still free, run the block, and then add all of them or none.

    Another process, or another loaded copy, may have changed the folder, so its saved state is read under a lock.
    """
    trainer = predictor._trainer
    with _locked(trainer):
        saved = type(trainer).load(trainer.path, reset_paths=True)
        for model in models:
            if model.name in saved.model_graph:
                model.rename(_free_name(model.name, {*saved.model_graph, *(other.name for other in models)}))
        yield
        _add(predictor, saved, models)


def keep_students_on_save() -> None:
    """A copy that was loaded before a distillation would write its own list of models over the one with students."""
    stock = AbstractTabularTrainer.save
    if hasattr(stock, "__wrapped__"):
        return

    @functools.wraps(stock)
    def save(self: Any) -> None:
        folders = Path(self.path).glob(f"*{STUDENT_MARK}*")
        if (
            all(folder.name in self.model_graph for folder in folders)
            or not Path(self.path, self.trainer_file_name).exists()
        ):
            return stock(self)
        with _locked(self):
            saved, known = type(self).load(self.path, reset_paths=True), getattr(self, PUBLISHED, {})
            # A model of a call that this copy knows of is missing from it only because it was deleted.
            for call, names in getattr(saved, PUBLISHED, {}).items():
                for name in [] if call in known else names:
                    if name in saved.model_graph and name not in self.model_graph:
                        self.model_graph.add_node(name, **saved.model_graph.nodes[name])
            setattr(self, PUBLISHED, {**known, **getattr(saved, PUBLISHED, {})})
            return stock(self)

    AbstractTabularTrainer.save = save


@contextmanager
def _locked(trainer: Any) -> Iterator[None]:
    lock = Path(trainer.path, "distill.lock")
    with FileLock(lock):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows refuses, and there the library deletes it on release
                lock.unlink()


def _free_name(name: str, taken: set[str]) -> str:
    """Numbered as AutoGluon numbers: ``LightGBM_DSTL``, ``LightGBM_2_DSTL`` and so on."""
    stem, suffix = re.split(rf"(?:_\d+)?(?={STUDENT_MARK}|{PLAIN_MARK}|$)", name, maxsplit=1)
    return next(free for number in count(2) if (free := f"{stem}_{number}{suffix}") not in taken)


def _add(predictor: TabularPredictor, saved: Any, models: Sequence[AbstractModel]) -> None:
    """One rename publishes the models, so even a killed process leaves a whole predictor."""
    trainer, file = predictor._trainer, Path(saved.path, saved.trainer_file_name)
    partial, is_written, best = file.with_suffix(".partial"), False, predictor.model_best
    saved.model_best = saved.model_best or saved.get_model_best()
    setattr(saved, PUBLISHED, {**getattr(saved, PUBLISHED, {}), uuid.uuid4().hex: [model.name for model in models]})
    try:
        for model in models:
            model.save()
            saved.model_graph.add_node(model.name, **trainer._get_model_metadata(model, trainer.distill_stackname))
        save_pkl.save(path=str(partial), object=saved, verbose=False)
        is_written = True
        replace_file(partial, file)
    finally:
        if is_written and not partial.exists():
            trainer.model_graph = saved.model_graph
            setattr(trainer, PUBLISHED, getattr(saved, PUBLISHED))
            trainer.model_best = best if best in saved.model_graph else saved.model_best
        else:
            partial.unlink(missing_ok=True)
            for model in models:
                shutil.rmtree(model.path, ignore_errors=True)
