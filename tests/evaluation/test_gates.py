import numpy as np
import pytest
import torch

from autogluon_fastdad import gate_report, plot_gates
from tests.support import SMALL_NET, fit, mixed_table

TABLE = mixed_table()


@pytest.fixture
def with_set_gates():
    """An MLP+ whose gates see raw scaled numbers, and pass known sides of their medians. One member blocks all of x."""
    table = TABLE[["x", "z", "gappy", "y"]].rename(columns={"z": r"$\cost$"})
    predictor = fit(table, hyperparameters={"MLPPLUS": {**SMALL_NET, "numeric_embedding": "none", "n_members": 2}})
    predictor.persist(["MLPPlus"])
    block = predictor._trainer.load_model("MLPPlus").model.network.block
    block.main_gate.load_state_dict(
        {"weight": torch.tensor([1.0, 1, 0] * 2), "bias": torch.tensor([0.0, 99, -1, -99, 99, -1])}
    )
    block.skip_gate.load_state_dict({"weight": torch.tensor([-1.0, 1, 0]), "bias": torch.tensor([1e-6, 0, -1])})
    return predictor, table


def test_the_report_counts_what_each_gate_passes(with_set_gates):
    report = gate_report(with_set_gates[0], "MLPPlus", with_set_gates[1])
    assert list(report.index) == ["gappy", r"$\cost$", "x"]
    np.testing.assert_allclose(
        report[["main_gate", "skip_gate", "agreement"]], [[0, 0, 1], [1, 0.5, 0.5], [0.25, 0.5, 0.25]], atol=0.04
    )
    assert report["drop_candidate"].tolist() == [True, False, False]


def test_the_plot_draws_the_report_and_keeps_names_as_text(with_set_gates, tmp_path):
    predictor, table = with_set_gates
    report = gate_report(predictor, "MLPPlus", table)
    passed, agreed = plot_gates(predictor, "MLPPlus", table, path=tmp_path / "gates.png").axes
    np.testing.assert_allclose([bar.get_height() for bar in passed.containers[1]], 100 * report["skip_gate"])
    assert [label.get_text() for label in agreed.get_xticklabels()] == list(report.index)
    assert (tmp_path / "gates.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_bags_and_stackers_of_the_two_column_networks_report_three_gates():
    stacking = {"num_stack_levels": 1, "dynamic_stacking": False}
    predictor = fit(TABLE, bagged=True, hyperparameters={"PNN": SMALL_NET, "AUTOINT": SMALL_NET}, fit_args=stacking)
    report = gate_report(predictor, "AutoInt_BAG_L2", TABLE)
    assert list(report.columns) == ["main_gate", "skip_gate", "interaction_gate", "agreement", "drop_candidate"]
    assert set(report.index) == {*TABLE.columns.drop("y"), "PNN_BAG_L1", "AutoInt_BAG_L1"}
    assert len(plot_gates(gate_report(predictor, "PNN_BAG_L1", TABLE)).axes[0].containers) == 3


def test_a_model_without_gates_is_refused():
    predictor = fit(TABLE, hyperparameters={"GBM": {}, "MLPPLUS": {**SMALL_NET, "use_gates": False}})
    with pytest.raises(ValueError, match=r"\['MLPPlus'\], not 'LightGBM'"):
        gate_report(predictor, "LightGBM", TABLE)
    with pytest.raises(ValueError, match="use_gates=False"):
        gate_report(predictor, "MLPPlus", TABLE)
