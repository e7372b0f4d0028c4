import dataclasses
import logging
import shutil

import pytest
from autogluon.tabular import TabularPredictor
from hypothesis import HealthCheck, settings

import tests.speed  # noqa: F401
from autogluon_fastdad import recipe
from tests.support import fit, mixed_table

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """AutoGluon writes to the current folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def fitted_once(tmp_path_factory):
    folders = {}

    def folder_of(problem_type, bagged):
        if (problem_type, bagged) not in folders:
            path = tmp_path_factory.mktemp(problem_type)
            folders[problem_type, bagged] = fit(mixed_table(problem_type), problem_type, path=path, bagged=bagged).path
        return folders[problem_type, bagged]

    return folder_of


@pytest.fixture
def predictor_for(fitted_once, tmp_path):
    """A private copy of a predictor fitted to ``mixed_table``."""

    def copy(problem_type="binary", bagged=False):
        target = tmp_path / f"predictor-{len(list(tmp_path.iterdir()))}"
        return TabularPredictor.load(str(shutil.copytree(fitted_once(problem_type, bagged), target)), verbosity=0)

    return copy


@pytest.fixture
def predictor(predictor_for):
    return predictor_for("binary")


@pytest.fixture
def log(caplog):
    """AutoGluon's logger does not propagate, so listen to it directly."""
    logger = logging.getLogger("autogluon")
    logger.addHandler(caplog.handler)
    yield caplog
    logger.removeHandler(caplog.handler)


@pytest.fixture
def set_recipe(monkeypatch):
    return lambda **changes: monkeypatch.setattr(recipe, "DEFAULT", dataclasses.replace(recipe.DEFAULT, **changes))


@pytest.fixture
def whole_budget(set_recipe):
    """For a call whose plain models and default students must be as good as a user's."""
    set_recipe(least_work=recipe.Recipe().least_work)


@pytest.fixture
def datasets(monkeypatch):
    """The rows that each distillation first handed to its students."""
    from autogluon_fastdad.distill import selection

    seen, train_students = [], selection.train_students

    def spy(fitter, students, rows, *rest):
        seen.append(rows.dataset)
        return train_students(fitter, students, rows, *rest)

    monkeypatch.setattr(selection, "train_students", spy)
    return seen


@pytest.fixture(scope="module")
def quick_attention():
    """The paper's network and batches of 16 take minutes. Two blocks run the same code, and learn sooner like this."""
    from autogluon_fastdad.gibbs import attention

    paper_options = attention.AttentionNetwork.training_options

    def quick_options(self, n_rows):
        n_epochs = 22 if n_rows > 1000 else 2
        quick = {"batch_size": 64, "learning_rate": 0.004, "schedule": "cosine", "max_epochs": n_epochs}
        return dataclasses.replace(paper_options(self, n_rows), **quick)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attention, "N_BLOCKS", 2)
        patch.setattr(attention, "N_COMPONENTS", 32)
        patch.setattr(attention.AttentionNetwork, "training_options", quick_options)
        yield
