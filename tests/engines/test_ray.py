"""The Ray engine, on a real cluster of two nodes with one CPU each. ``loopback.py`` keeps it on this machine."""

import os
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from autogluon.tabular import TabularPredictor

from autogluon_fastdad import GibbsSampler
from autogluon_fastdad.distill import stream
from autogluon_fastdad.engines.catalog import open_engine
from autogluon_fastdad.engines.chunks import chunk_ranges
from autogluon_fastdad.gibbs import sampler as sampler_module
from autogluon_fastdad.runtime.deadline import Deadline
from tests.support import SMALL_NET, distill, error, fit, mixed_table, outputs

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.slow
NETWORKS = dict.fromkeys(("MLPPLUS", "PNN", "AUTOINT"), SMALL_NET)
TEST = mixed_table(seed=1)


def bagged_networks(strategy, **arguments):
    return TabularPredictor("y", eval_metric="log_loss", verbosity=0).fit(
        mixed_table(),
        hyperparameters=NETWORKS,
        num_bag_folds=2,
        ag_args_ensemble={"fold_fitting_strategy": strategy},
        raise_on_model_failure=True,
        **arguments,
    )


def test_with_no_cluster_it_starts_one_on_loopback_and_stops_it():
    with open_engine("ray", n_cpus=1) as engine:
        assert list(engine.map(lambda rows: sum(rows), [], [range(3), range(3, 5)], Deadline())) == [3, 7]
        assert [(node["NodeManagerAddress"], node["Resources"]["CPU"]) for node in ray.nodes()] == [("127.0.0.1", 1)]
    assert not ray.is_initialized()


@pytest.fixture(scope="class")
def cluster():
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 200_000_000}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    try:
        cluster.add_node(**node)
        ray.init(address=cluster.address, log_to_driver=False)
        yield cluster
    finally:
        ray.shutdown()
        cluster.shutdown()


@pytest.mark.usefixtures("cluster")
class TestOnTwoNodes:
    def test_both_nodes_work_and_each_worker_unpacks_a_shared_part_once(self, tmp_path):
        class Counted:
            def __reduce__(self):
                return (lambda: open(tmp_path / "unpacked", "a").write(f"{os.getpid()}\n")), ()

        def work(_, rows):
            node = ray.get_runtime_context().get_node_id()
            (tmp_path / f"node-{node}").touch()
            for _ in range(1200):  # hold this node's one CPU until the other has work too
                if len(list(tmp_path.glob("node-*"))) == 2:
                    break
                time.sleep(0.05)
            return node, str(os.getpid()), rows.start

        with open_engine("ray") as engine:
            part = Counted()
            results = [row for _ in range(2) for row in engine.map(work, [part], chunk_ranges(9, size=1), Deadline())]
        nodes, workers, starts = zip(*results, strict=True)
        assert starts == (*range(9), *range(9))
        assert len(set(nodes)) == 2
        assert sorted((tmp_path / "unpacked").read_text().split()) == sorted(set(workers))
        assert ray.is_initialized()

    def test_a_passed_deadline_keeps_the_first_chunk_and_drops_the_unfinished(self):
        def work(rows):
            for _ in range(6000 * rows.start):
                time.sleep(0.01)
            return rows.start

        with open_engine("ray") as engine:
            assert list(engine.map(work, [], chunk_ranges(50, size=1), Deadline(0))) == [0]

    def test_a_sampler_gives_the_same_rows_on_either_engine(self, monkeypatch):
        monkeypatch.setattr(sampler_module, "MAX_CHUNK_ROWS", 500)
        sampler = GibbsSampler().fit(mixed_table(n_rows=200))
        pd.testing.assert_frame_equal(sampler.sample(2200, engine="ray"), sampler.sample(2200))

    @pytest.mark.parametrize("augmentation", ["gibbs", "munge"])
    def test_workers_need_no_folder_and_give_the_same_dataset(self, augmentation, datasets, monkeypatch):
        predictor = fit(mixed_table(), bagged=True, hyperparameters={"GBM": {}, "MLPPLUS": SMALL_NET})
        arguments = {"augmentation": augmentation, "n_synthetic": 3000, "augmentation_data": TEST}
        [local], label = distill(predictor, **arguments), stream.RowStream.label

        def label_without_the_folder(self, rows, deadline):
            shutil.move(predictor.path, "hidden")
            try:
                return label(self, rows, deadline)
            finally:
                shutil.move("hidden", predictor.path)

        monkeypatch.setattr(stream.RowStream, "label", label_without_the_folder)
        [remote] = distill(predictor, engine="ray", **arguments)
        pd.testing.assert_frame_equal(datasets[1].rows.features, datasets[0].rows.features)
        np.testing.assert_array_equal(outputs(predictor, TEST, remote), outputs(predictor, TEST, local))

    def test_a_killed_workers_chunk_is_done_again(self, predictor, datasets, monkeypatch, tmp_path):
        marker = tmp_path / "killed"

        def dying_once(teacher, source, rows):
            if not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return stream.label_chunk(teacher, source, rows)  # in the worker, this is the original

        distill(predictor)
        monkeypatch.setattr(stream, "label_chunk", dying_once)
        distill(predictor, engine="ray")
        assert marker.exists()
        np.testing.assert_array_equal(datasets[1].rows.labels, datasets[0].rows.labels)

    def test_an_error_in_a_worker_reaches_the_caller(self):
        with open_engine("ray") as engine, pytest.raises(ValueError, match="invalid literal"):
            list(engine.map(lambda rows: int("seven"), [], [range(1)], Deadline()))

    def test_the_networks_are_bagged_in_parallel(self):
        predictor = bagged_networks("parallel_local", num_cpus=2)
        for name in ("MLPPlus", "PNN", "AutoInt"):
            assert error(predictor, f"{name}_BAG_L1", TEST) < 0.6

    def test_dynamic_stacking_finds_the_string_keys_inside_its_worker(self):
        in_a_worker = {"memory_safe_fits": True, "clean_up_fits": False, "enable_ray_logging": False}
        predictor = bagged_networks(
            "sequential_local", num_cpus=1, num_stack_levels=1, dynamic_stacking=True, ds_args=in_a_worker
        )
        fitted_in_the_worker = {path.name for path in Path(predictor.path).glob("ds_sub_fit/*/models/*")}
        assert {"MLPPlus_BAG_L2", "PNN_BAG_L2", "AutoInt_BAG_L2"} <= fitted_in_the_worker
        assert error(predictor, None, TEST) < 0.6
