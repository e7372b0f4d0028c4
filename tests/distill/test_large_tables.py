"""Limits, memory and many classes."""

import re
import resource

import numpy as np
import pandas as pd
import psutil
import pytest
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import GibbsSampler, recipe
from autogluon_fastdad.columns import limits
from autogluon_fastdad.distill import capacity, pipeline
from autogluon_fastdad.gibbs import sampler as sampler_module
from autogluon_fastdad.runtime import memory
from tests.processes import in_subprocess
from tests.support import distill, fit, mixed_table

on_linux = pytest.mark.skipif(not psutil.LINUX, reason="caps memory with RLIMIT_AS")


def cap_memory(spare_bytes):
    limit = psutil.Process().memory_info().vms + spare_bytes
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def distill_under_a_cap(path, spare_bytes, arguments):
    predictor = TabularPredictor.load(path, verbosity=0)
    recipe.DEFAULT = recipe.Recipe(max_size_factor=10_000, least_work=1e8)  # makes the default request a million rows
    cap_memory(spare_bytes)
    [student] = distill(
        predictor, hyperparameters={"GBM": {"num_boost_round": 3}}, **{"augmentation": "cutmix", **arguments}
    )
    return predictor._trainer.load_model(student).distillation["n_synthetic_rows"]


@pytest.mark.slow
@on_linux
def test_under_a_memory_cap_a_default_request_shrinks_and_finishes(predictor):
    _, n_synthetic = in_subprocess(distill_under_a_cap, predictor.path, 300_000_000, {"augment_args": {}})
    assert 50_000 < n_synthetic < 1_000_000


@on_linux
@pytest.mark.slow
def test_under_a_memory_cap_a_chosen_number_of_rows_is_streamed(predictor):
    assert in_subprocess(distill_under_a_cap, predictor.path, 260_000_000, {"n_synthetic": 400_000})[1] == 400_000


@on_linux
@pytest.mark.parametrize(
    ("spare_bytes", "arguments", "message"),
    [
        (
            400_000_000,
            {"augmentation": "ctgan", "n_synthetic": 5_000_000},
            "5,000,000 synthetic rows would take .* ask for at most",
        ),
        (
            400_000_000,
            {"augmentation": "ctgan", "augment_args": {"size_factor": 2000}},
            "800,000 synthetic rows would take",
        ),
        (120_000_000, {}, "400 real rows alone would take"),
    ],
)
def test_under_a_memory_cap_what_cannot_fit_is_refused(predictor, spare_bytes, arguments, message):
    _, outcome = in_subprocess(distill_under_a_cap, predictor.path, spare_bytes, arguments)
    assert isinstance(outcome, ValueError)
    assert re.search(message, str(outcome))


def test_a_shrunk_request_says_so(predictor, monkeypatch, datasets, log):
    monkeypatch.setattr(capacity, "available_bytes", lambda: 178_000_000)
    distill(predictor, augment_args={}, verbosity=1)
    n_synthetic = datasets[0].n_synthetic
    assert 0 < n_synthetic < 10_000
    assert f"Making at most {n_synthetic:,}." in log.text


def test_autogluons_own_memory_limit_counts(predictor, monkeypatch):
    monkeypatch.setenv("AG_MEMORY_LIMIT_IN_GB", "0.1")
    with pytest.raises(ValueError, match="real rows alone"):
        distill(predictor)


@pytest.mark.parametrize(("limit", "is_room"), [("max", True), ("1000000", False)])
def test_a_containers_limit_counts(monkeypatch, tmp_path, limit, is_room):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [tmp_path / "memory.max"])
    assert (memory.available_bytes() > 0) == is_room


def test_a_sampler_refuses_more_rows_than_memory_holds():
    with pytest.raises(ValueError, match=r"10,000,000,000,000 rows would take .* Ask for at most"):
        GibbsSampler().fit(mixed_table(n_rows=30)).sample(10**13)


def test_too_many_columns_or_classes_are_refused(predictor_for, monkeypatch):
    with pytest.raises(ValueError, match=r"at most 5,000 columns .* not 5,001"):
        GibbsSampler().fit(pd.DataFrame(np.eye(3, 5001)))
    predictor = predictor_for("multiclass")
    monkeypatch.setattr(limits, "MAX_MODELLED_COLUMNS", 6)
    monkeypatch.setattr(pipeline, "load_teacher", lambda *_: pytest.fail("work began"))
    with pytest.raises(ValueError, match=r"at most 6 columns .* not 7"):
        distill(predictor, augmentation="cutmix")
    monkeypatch.setattr(limits, "MAX_CLASSES", 2)
    with pytest.raises(ValueError, match=r"At most 2 classes .* not 3"):
        distill(predictor)


def test_a_large_table_is_modelled_from_a_random_part_and_seeds_name_its_rows(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SEED_CELLS", 400)
    fitted_sizes, fit_conditionals = [], sampler_module.fit_conditionals
    monkeypatch.setattr(
        sampler_module,
        "fit_conditionals",
        lambda network, rows, *rest, **more: (
            fitted_sizes.append(len(rows)) or fit_conditionals(network, rows, *rest, **more)
        ),
    )
    table = pd.DataFrame({"sorted": np.arange(5000.0), "name": [f"row {i}" for i in range(5000)]})
    rows, seeds = GibbsSampler().fit(table).sample_chunk(range(1000))
    assert fitted_sizes == [200]
    assert rows["sorted"].mean() == pytest.approx(2500, abs=300)
    assert list(rows["name"]) == list(table["name"][seeds])  # a level seen once stays with its seed row


def test_weights_follow_their_rows_when_a_large_table_is_thinned(monkeypatch, datasets):
    monkeypatch.setattr(limits, "MAX_SEED_CELLS", 700)
    predictor = fit(mixed_table().assign(w=lambda rows: np.exp(rows["x"])), sample_weight="w")
    distill(predictor, augmentation="spunge", augment_args={"size_factor": 2})
    synthetic = datasets[0].rows.take(slice(400, None))
    assert len(np.unique(synthetic.weights)) == 100
    assert np.isclose(synthetic.weights, np.exp(synthetic.features["x"])).mean() > 0.7  # the rest have a new x


@pytest.mark.slow
@pytest.mark.usefixtures("whole_budget")
def test_a_hundred_classes_get_one_network_that_learns_them():
    def clusters(seed):
        classes = np.arange(1200) % 100
        centres = np.random.default_rng(0).normal(size=(100, 6))
        noise = np.random.default_rng(seed).normal(0, 0.2, size=(1200, 6))
        return pd.DataFrame(centres[classes] + noise).add_prefix("x").assign(y=classes)

    predictor, test = fit(clusters(1), "multiclass", hyperparameters={"XT": {"n_estimators": 20}}), clusters(2)
    [student] = predictor.distill(augment_method="gibbs", augment_args={"size_factor": 1}, num_cpus=1)
    assert student == "MLPPlus_DSTL"
    assert (predictor.predict(test, model=student) == test["y"]).mean() > 0.9
