import pickle
import pickletools
from pathlib import Path

import pytest

from autogluon_fastdad import GibbsSampler
from autogluon_fastdad.runtime import saved
from tests.support import QUICK_STUDENTS, distill, mixed_table

# Saved files name these modules, so moving a class out of one breaks them.
PICKLED_MODULES = {
    "columns.codecs",
    "columns.features",
    "columns.scaling",
    "columns.targets",
    "columns.tree_input",
    "gibbs.sampler",
    "nets.embeddings",
    "nets.estimator",
    "nets.options",
    "students.catboost",
    "students.forests",
    "students.lightgbm",
    "students.networks",
    "students.nn_torch",
}


def test_saved_files_name_only_the_known_modules(predictor):
    distill(predictor, QUICK_STUDENTS, n_synthetic=50)
    pickles = [path.read_bytes() for path in Path(predictor.path).rglob("*.pkl")]
    pickles.append(pickle.dumps(GibbsSampler().fit(mixed_table(n_rows=30))))
    texts = {
        argument for content in pickles for _, argument, _ in pickletools.genops(content) if isinstance(argument, str)
    }
    prefix = "autogluon_fastdad."
    assert {text.removeprefix(prefix) for text in texts if text.startswith(prefix)} == PICKLED_MODULES


def test_state_from_a_newer_release_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(saved, "FORMAT_VERSION", saved.FORMAT_VERSION + 1)
        content = pickle.dumps(GibbsSampler())
    with pytest.raises(ValueError, match=r"saved in format version 2.*Upgrade"):
        pickle.loads(content)
