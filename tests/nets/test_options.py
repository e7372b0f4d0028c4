import pickle
from dataclasses import asdict

import pytest

from autogluon_fastdad import AutoIntModel, MLPPlusModel, PNNModel
from autogluon_fastdad.nets.options import AutoIntOptions, NetworkOptions
from tests.support import mixed_table


@pytest.mark.parametrize("model_class", [MLPPlusModel, PNNModel, AutoIntModel])
def test_an_options_class_shows_the_defaults_that_fit_uses(model_class):
    rows = mixed_table()
    model = model_class(path="", name="network", problem_type="binary")
    model.initialize(X=rows.drop(columns="y"), y=rows["y"])
    assert asdict(model_class.options_class()).items() <= model.params.items()


def saved_without(options, *names):
    for name in names:
        del vars(options)[name]
    return pickle.loads(pickle.dumps(options))


def test_options_that_an_older_network_lacks_take_the_values_that_it_was_built_with():
    found = saved_without(AutoIntOptions(dropout=0.1), "optimizer", "n_members", "level_shrinkage", "max_tokens")
    assert found == AutoIntOptions(dropout=0.1, optimizer="adamw", n_members=1, level_shrinkage=0, max_tokens=None)


def test_options_that_were_saved_are_kept():
    assert vars(saved_without(NetworkOptions(n_members=3))) == vars(NetworkOptions(n_members=3))
