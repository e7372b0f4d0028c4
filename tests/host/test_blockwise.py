import lightgbm
import numpy as np
import pytest

from autogluon_fastdad.host import blockwise
from autogluon_fastdad.host.predictor import Host
from tests.support import fit, mixed_table


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem_type", "settings", "is_blockwise"),
    [
        ("binary", {}, True),
        ("multiclass", {}, True),
        ("regression", {}, True),
        ("regression", {"objective": "poisson"}, False),
        ("binary", {"sigmoid": 2}, False),
    ],
)
def test_a_teacher_asked_in_blocks_answers_as_it_does_whole(monkeypatch, problem_type, settings, is_blockwise):
    monkeypatch.setattr(blockwise, "MIN_TREES", 1)
    monkeypatch.setattr(blockwise, "TREES_PER_BLOCK", 7)
    sizes, summed = [], blockwise.BlockwiseBooster._sum_of_blocks

    def spy(self, rows, n_threads):
        sizes.append(len(rows))
        return summed(self, rows, n_threads)

    monkeypatch.setattr(blockwise.BlockwiseBooster, "_sum_of_blocks", spy)
    teacher = {"GBM": {"num_boost_round": 40, **settings}}
    predictor = fit(mixed_table(problem_type), problem_type, bagged=True, hyperparameters=teacher)
    predictor.persist("all")
    host, rows = Host(predictor), predictor.transform_features(mixed_table(seed=1))
    found = host.models.loaded(predictor.model_best).for_many_rows()(rows)
    np.testing.assert_allclose(found, host.models.loaded(predictor.model_best)(rows), rtol=1e-6)
    assert (len(rows) in sizes) == is_blockwise
    assert isinstance(host.models.members("LightGBM_BAG_L1")[0].model, lightgbm.Booster)
