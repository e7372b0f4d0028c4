"""A predictor needs a folder. One that nobody asked for lasts only as long as the predictor does."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path

from autogluon.tabular import TabularPredictor

from autogluon_fastdad.host.verbosity import at_verbosity

Files = dict[str, bytes]


def in_scratch_folder(make: Callable[[Path], TabularPredictor]) -> TabularPredictor:
    folder = Path(tempfile.mkdtemp(prefix="fastdad-"))
    try:
        predictor = make(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(predictor, _remove, folder, os.getpid())
    return predictor


def packed(predictor: TabularPredictor) -> Files:
    folder = Path(predictor.path)
    if not folder.is_dir():
        raise FileNotFoundError(f"The estimator cannot be pickled, since its folder {folder} has been removed")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def unpacked(files: Files) -> TabularPredictor:
    def load(folder: Path) -> TabularPredictor:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        with at_verbosity(0):  # loading sets the level of AutoGluon's log for the whole process
            return TabularPredictor.load(str(folder), require_version_match=False, require_py_version_match=False)

    return in_scratch_folder(load)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked process has a copy of the predictor, and shares its folder
        shutil.rmtree(folder, ignore_errors=True)
