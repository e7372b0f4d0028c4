import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from autogluon_fastdad import export_c, export_wheel
from autogluon_fastdad.export.c import writer
from autogluon_fastdad.export.c.source import c_files
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.form.passes import int8
from autogluon_fastdad.export.verify import disagreements
from autogluon_fastdad.export.wheel.loading import imported
from tests.export.support import library_of, packed_for_c, quick_students, source_of
from tests.support import error, fit, mixed_table

NETWORK = {"d_layers": [70, 40, 24], "max_epochs": 8}
ROWS = mixed_table("multiclass", 150, seed=1)


@pytest.fixture(scope="module")
def distilled(tmp_path_factory):
    predictor = fit(mixed_table("multiclass"), "multiclass", path=tmp_path_factory.mktemp("int8"))
    students = {"MLPPLUS": NETWORK, "PNN": NETWORK, "GBM": {"num_boost_round": 5}}
    quick_students(predictor, hyperparameters=students)
    return predictor


@given(st.integers(0, 2**32 - 1), st.integers(1, 100), st.sampled_from([0.0, 1.0, -5.0]))
def test_no_sum_of_eight_products_leaves_16_bits_and_no_weight_moves_by_over_half_a_step(seed, n_inputs, mean):
    weight = np.random.default_rng(seed).normal(mean, size=(n_inputs, 3))
    layer = int8._layer(form.Dense(weight, np.zeros(3)))
    assert (np.abs(layer.weight * layer.scale - weight) <= 0.5001 * layer.scale).all()
    words = int8.in_words(layer.weight).astype(int)
    for first in range(0, len(words), 4):
        for pair in (words[first : first + 4, :2], words[first : first + 4, 2:]):
            assert max(pair.clip(min=0).sum(axis=(0, 1)).max(), -pair.clip(max=0).sum(axis=(0, 1)).min()) * 127 < 2**15


@pytest.mark.slow
@pytest.mark.parametrize("model", ["MLPPlus_DSTL", "PNN_DSTL"])
def test_every_path_follows_the_rounded_reference_and_answers_a_row_as_in_a_batch(distilled, model):
    exact = source_of(distilled, model)
    source = replace(exact, spec=int8.rounded(exact.spec))
    library, expected = library_of(source), source.reference(ROWS)
    assert 1e-4 < np.median(disagreements(distilled, exact.reference(ROWS), expected)) < 0.01
    for path in range(1, library.fastest_path + 1):
        found = library.predict(packed_for_c(source, ROWS), path)
        assert np.quantile(disagreements(distilled, found, expected), 0.9) < 2e-6
        alone = [library.predict(packed_for_c(source, ROWS[at : at + 1]), path)[0] for at in range(40)]
        np.testing.assert_allclose(alone, found[:40], atol=1e-6)


@pytest.mark.slow
def test_the_stated_score_moves_as_the_score_of_the_given_rows_does(distilled):
    with imported(export_wheel(distilled, "dist", "MLPPlus_DSTL", data=ROWS, precision="int8")) as model:
        found, described = model.predict_proba(ROWS), model.metadata
    own = -np.log([found.loc[at, label] for at, label in ROWS["y"].items()]).mean()
    change = error(distilled, "MLPPlus_DSTL", ROWS) - own
    unrounded = json.loads((export_c(distilled, "c", "MLPPlus_DSTL") / "student.json").read_text())
    assert (described["precision"], unrounded["precision"]) == ("int8", "float32")
    assert abs(change) > 1e-5
    stated = described["provenance"]["score"]["value"] - unrounded["provenance"]["score"]["value"]
    assert stated == pytest.approx(change, rel=0.2)


@pytest.mark.slow
def test_code_that_was_not_rounded_fails_the_check(distilled, monkeypatch):
    exact = source_of(distilled, "MLPPlus_DSTL").spec
    monkeypatch.setattr(writer, "c_files", lambda _, name: c_files(exact, name))
    with pytest.raises(RuntimeError, match="differs from its reference"):
        export_c(distilled, "c", "MLPPlus_DSTL", precision="int8")
    assert not Path("c").exists()


@pytest.mark.parametrize(
    ("precision", "message"), [("int8", "LightGBM_DSTL is made of trees"), ("int4", "precision must be one of")]
)
def test_what_cannot_be_rounded_is_refused(distilled, precision, message):
    with pytest.raises(ValueError, match=message):
        export_wheel(distilled, "dist", "LightGBM_DSTL", precision=precision)
