import doctest
import inspect

import pytest
from autogluon.tabular import TabularPredictor

import autogluon_fastdad
from tests.export.support import with_a_jdk
from tests.support import distill, fit, mixed_table

PUBLIC = {name: getattr(autogluon_fastdad, name) for name in autogluon_fastdad.__all__}


@pytest.fixture(scope="module")
def given_names(tmp_path_factory):
    """What every example may use without making it."""
    train, test = mixed_table(), mixed_table(seed=1)
    predictor = fit(train, path=tmp_path_factory.mktemp("docstrings"))
    students = distill(predictor, ["GBM", "MLPPLUS"])
    return {
        "TabularPredictor": TabularPredictor,
        "train": train,
        "test": test,
        "predictor": predictor,
        "students": students,
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_names_example_runs(name, given_names):
    if name == "export_jar":
        with_a_jdk()
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {**PUBLIC, **given_names}, name, None, None)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if inspect.isfunction(value)])
def test_a_public_function_describes_each_parameter(name):
    lines = inspect.getdoc(PUBLIC[name]).splitlines()
    described = {word for line in lines if " : " in line for word in line.split(" : ")[0].split(", ")}
    assert set(inspect.signature(PUBLIC[name]).parameters) <= described
