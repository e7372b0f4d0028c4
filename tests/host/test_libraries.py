"""What the plugin must not assume of AutoGluon, torch and LightGBM."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from autogluon.features.generators import IdentityFeatureGenerator

from autogluon_fastdad import export_onnx
from autogluon_fastdad.distill.options import DistillOptions
from autogluon_fastdad.distill.run import Run
from autogluon_fastdad.distill.split import split_rows
from autogluon_fastdad.distill.teacher import load_teacher
from autogluon_fastdad.export.onnx import writer
from autogluon_fastdad.host import models
from autogluon_fastdad.host.folds import Validation
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.nets.estimator import NetworkEstimator
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.files import can_end_a_name
from autogluon_fastdad.runtime.torch_state import deterministic_algorithms
from tests.support import SMALL_NET, distill, error, fit, mixed_table, outputs


def teacher_of(predictor, **options):
    run = Run(Host(predictor), DistillOptions(**options))
    return load_teacher(run, split_rows(run.host, run.options, run.teacher_name), Deadline())


def test_boosting_goes_on_after_a_round_whose_columns_had_no_split():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"rare {at}": (np.arange(400) % 100 == at) * rng.normal(size=400) for at in range(9)})
    table = table.assign(x=rng.normal(size=400)).assign(y=lambda rows: rows["x"])
    predictor = fit(table, "regression")
    settings = {"feature_fraction": 0.2, "min_data_in_leaf": 20, "num_boost_round": 100}
    [student] = distill(predictor, hyperparameters={"GBM": settings}, augmentation="none", augment_args=None)
    assert error(predictor, student, table) < 0.3


def test_a_gpu_that_torch_counts_but_cannot_use_is_left_alone(predictor, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert distill(predictor, n_synthetic=50) == ["LightGBM_DSTL"]
    with pytest.raises(ValueError, match="0 usable GPUs"):
        distill(predictor, num_gpus=1)


def test_a_teacher_for_ray_workers_leaves_the_gpu_and_the_users_copy_stays_there(monkeypatch):
    predictor = fit(mixed_table(), bagged=True, hyperparameters={"MLPPLUS": {**SMALL_NET, "max_epochs": 1}})
    predictor.persist()
    monkeypatch.setattr(NetworkEstimator, "move_to", lambda self, device: setattr(self, "device", device))
    own = Host(predictor).models.members("MLPPlus_BAG_L1")
    for fold in own:
        fold.set_device("cuda")
    sent = teacher_of(predictor, teacher="MLPPlus_BAG_L1", engine="ray").model.trainer.models["MLPPlus_BAG_L1"]
    assert [fold.device for fold in (*own, *sent.models)] == ["cuda", "cuda", "cpu", "cpu"]


def test_deterministic_algorithms_are_borrowed_and_given_back():
    with deterministic_algorithms():
        assert torch.is_deterministic_algorithms_warn_only_enabled()
        with deterministic_algorithms():
            pass
        assert torch.are_deterministic_algorithms_enabled()
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_teacher_too_large_for_memory_is_read_fold_by_fold_and_answers_alike(predictor_for, monkeypatch):
    predictor, rows = predictor_for(bagged=True), mixed_table(seed=1)
    monkeypatch.setattr(models, "available_bytes", lambda: 1000)
    teacher = teacher_of(predictor)
    features = predictor.transform_features(rows)
    np.testing.assert_allclose(teacher(features), outputs(predictor, rows)[:, 1], rtol=1e-6)
    assert teacher.one_fold()(features).shape == (len(rows),)
    assert teacher.model.trainer.models["LightGBM_BAG_L1"].models == ["S1F1", "S1F2"]


def test_a_bags_out_of_fold_predictions_get_its_calibration(predictor_for):
    predictor = predictor_for(bagged=True)
    bag = predictor._trainer.load_model("LightGBM_BAG_L1")
    bag.temperature_scalar = 2.0
    bag.save()
    raw = predictor._trainer.get_model_oof(bag.name).astype(float)
    expected = raw**0.5 / (raw**0.5 + (1 - raw) ** 0.5)
    np.testing.assert_allclose(Validation(predictor, bag.name).unseen_predictions(), expected, atol=1e-4)


def test_a_students_own_feature_generator_cannot_hide_a_monotone_column(predictor):
    own = {"ag.model_specific_feature_generator_kwargs": {"feature_generators": [(IdentityFeatureGenerator, {})]}}
    with pytest.raises(ValueError, match="feature generator of its own"):
        distill(predictor, hyperparameters={"GBM": {"num_boost_round": 5, **own}}, monotone={"x": 1})


def test_a_models_size_counts_weights_in_other_files_but_not_its_predictions(predictor_for):
    predictor = predictor_for(bagged=True)
    folder, size = Path(predictor.path, "models", "LightGBM_BAG_L1"), Host(predictor).models.size_in_bytes
    before = size(folder.name)
    (folder / "S1F1" / "weights.pt").write_bytes(bytes(5000))
    (folder / "utils" / "more_predictions.pkl").write_bytes(bytes(70))
    assert size(folder.name) == before + 5000


@pytest.mark.parametrize("key", ["GBM", "CAT", "MLPPLUS"])
def test_the_threads_of_training_do_not_bind_the_machine_that_serves(predictor, key):
    student = predictor._trainer.load_model(distill(predictor, [key], augmentation="none", augment_args=None)[0])
    holder = student.model if key == "MLPPLUS" else student
    holder.n_threads = 96
    assert pickle.loads(pickle.dumps(holder)).n_threads == 0


def test_numpys_integers_are_counts(predictor):
    counts = {"num_cpus": np.int64(1), "num_gpus": np.int64(0), "random_state": np.int64(3), "rounds": np.int64(1)}
    students = {"GBM": {"num_boost_round": np.int64(9)}, "CAT": {"iterations": 9}, "MLPPLUS": SMALL_NET}
    size = {"num_augmented_samples": np.int64(50)}
    assert len(predictor.distill(augment_method="gibbs", hyperparameters=students, augment_args=size, **counts)) == 3


def test_a_suffix_must_make_a_folders_name_on_this_system(monkeypatch):
    suffixes = ["v1.2", "12:30", "end.", "a/b", "a\0", "é" * 101]
    monkeypatch.setattr(sys, "platform", "linux")
    assert list(filter(can_end_a_name, suffixes)) == ["v1.2", "12:30", "end."]
    monkeypatch.setattr(sys, "platform", "win32")
    assert list(filter(can_end_a_name, suffixes)) == ["v1.2"]


def test_a_model_too_large_for_one_onnx_file_is_refused_with_its_size(predictor, monkeypatch):
    distill(predictor, n_synthetic=50)
    monkeypatch.setattr(writer, "onnx_bytes", lambda spec: 2.5e9)
    with pytest.raises(ValueError, match=r"about 2\.50 GB.*size_limit"):
        export_onnx(predictor, "model.onnx")
