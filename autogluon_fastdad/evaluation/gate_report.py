"""What the Leaky Gates of a predictor's network pass, column by column."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from autogluon_fastdad.evaluation.figures import COLOURS, as_text, finish, new_figure
from autogluon_fastdad.host.predictor import Fitted, Host
from autogluon_fastdad.models.adapter import NetworkModel
from autogluon_fastdad.nets.gates import GATES, gate_shares

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LABELLED_COLUMNS = 120


def gate_report(predictor: Fitted, model: str, data: pd.DataFrame | str) -> pd.DataFrame:
    """Show how much of each input column the Leaky Gates pass.

    Parameters
    ----------
    predictor : TabularPredictor, DistilledClassifier or DistilledRegressor
        A fitted predictor.
    model : str
        The name of an MLP+, PNN or AutoInt model or student. A bag gives the mean over its folds.
    data : DataFrame or path
        Raw rows, as for ``predict``.

    Returns
    -------
    DataFrame
        A row for each of the model's input columns, with the most agreement first. ``main_gate``,
        ``skip_gate`` and ``interaction_gate``, where the network has them, are the shares of values passed,
        from 0 to 1. ``agreement`` is the share that all gates treat alike. ``drop_candidate`` marks a
        column of which no gate passes anything.

    Examples
    --------
    >>> gate_report(predictor, "MLPPlus_DSTL", test).columns.tolist()
    ['main_gate', 'agreement', 'drop_candidate']
    """
    host = Host(predictor, "gate_report")
    networks = [name for name in host.models.usable() if issubclass(host.models.inner_class(name), NetworkModel)]
    if model not in networks:
        raise ValueError(
            f"model must be one of this predictor's MLP+, PNN or AutoInt models, {networks}, not {model!r}"
        )
    members = host.models.members(model)
    if not members[0].model.options.use_gates:
        raise ValueError(f"{model} was fitted with use_gates=False, so it has no gates")
    features = host.predictor.transform_features(host.rows.raw(data, "data"), model=model)

    shares = pd.concat([gate_shares(member.model, member.preprocess(features)) for member in members])
    report = shares.groupby("column", sort=False).mean()
    report["drop_candidate"] = report.drop(columns="agreement").eq(0).all(axis="columns")
    return report.sort_values("agreement", ascending=False, kind="stable")


def plot_gates(
    report: pd.DataFrame | Fitted,
    model: str | None = None,
    data: pd.DataFrame | str | None = None,
    *,
    path: str | Path | None = None,
) -> Figure:
    """Draw a gate report as in Figure 4 of Fiedler (2021).

    Parameters
    ----------
    report : DataFrame, TabularPredictor or one of our estimators
        The frame from ``gate_report``, or a predictor to report on.
    model, data : optional
        With a predictor, as for ``gate_report``.
    path : path, optional
        Where to save the picture.

    Examples
    --------
    >>> plot_gates(predictor, "MLPPlus_DSTL", test, path="gates.png").axes[0].get_ylabel()
    'Values passed (%)'
    """
    if not isinstance(report, pd.DataFrame):
        if model is None or data is None:
            raise TypeError("With a predictor, plot_gates also needs model and data")
        report = gate_report(report, model, data)
    gates = [name for name in GATES if name in report]
    places, width = np.arange(len(report)), 0.8 / len(gates)
    figure = new_figure(min(max(7.0, 1.5 + 0.19 * len(report)), 24), 6.5)
    passed, agreed = figure.subplots(2, sharex=True, height_ratios=[3, 2])

    for position, gate in enumerate(gates):
        offset = (position - (len(gates) - 1) / 2) * width
        passed.bar(places + offset, 100 * report[gate], width, color=COLOURS[position], label=gate.replace("_", " "))
    candidates = places[report["drop_candidate"].to_numpy()]
    if len(candidates):
        passed.plot(candidates, np.full(len(candidates), 4), "x", color="black", label="candidate to drop")
    passed.set(ylabel="Values passed (%)", ylim=(0, 102))
    passed.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
    agreed.bar(places, 100 * report["agreement"], 0.8, color="dimgray")
    agreed.set(ylabel="Gates agree (%)", ylim=(0, 102), xlabel="Input column", xlim=(-0.8, len(report) - 0.2))
    if len(report) <= MAX_LABELLED_COLUMNS:
        agreed.set_xticks(places, [as_text(name) for name in report.index], rotation=90, fontsize=8, parse_math=False)
    return finish(figure, path)
