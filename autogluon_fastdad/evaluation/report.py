"""Teacher, students and the best undistilled model, side by side."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from autogluon_fastdad.evaluation.figures import COLOURS, as_text, finish, new_figure
from autogluon_fastdad.evaluation.measure import predict_and_time
from autogluon_fastdad.evaluation.paired import PairedScores
from autogluon_fastdad.evaluation.rules import in_words
from autogluon_fastdad.host.models import own_plain_model
from autogluon_fastdad.host.predictor import Fitted, Host
from autogluon_fastdad.host.record import Record
from autogluon_fastdad.runtime.checks import check_choice
from autogluon_fastdad.runtime.log import logger

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARKERS = {"teacher": "*", "student": "o", "undistilled": "s"}
LATENCIES = {"latency_one_row": "Latency of one row (seconds)", "latency_batch": "Latency in a batch (seconds a row)"}
COLUMNS = [
    "model",
    "role",
    "score_val",
    "score_low",
    "score_high",
    "score_method",
    "score_test",
    "score_constant",
    "gain_kept",
    "verdict",
    "agreement",
    "flags_kept",
    "threshold",
    "gap_closed",
    *LATENCIES,
    "speedup_one_row",
    "speedup_batch",
    "size_bytes",
    "teacher",
    "teacher_saw_validation",
    "rules",
]
NOT_COMPARABLE = " (other rows: not comparable)"
SCORES = ("score_val", "score_test")
PRINTED_COLUMNS = [
    "model",
    "role",
    "score_val",
    "score_low",
    "score_high",
    "score_test",
    "gain_kept",
    "agreement",
    "speedup_one_row",
]


class Report(pd.DataFrame):
    """A frame that prints its chief columns and its verdicts, where pandas would cut them out of the middle."""

    def __repr__(self) -> str:
        if not {"model", "verdict", "score_constant"} <= set(self):
            return super().__repr__()
        constant = self["score_constant"].dropna()
        lines = [
            f"Scores are {self.attrs.get('metric')}, and higher is better."
            + (f" A constant scores {constant.iloc[0]:.4g}." if len(constant) else ""),
            self.filter(PRINTED_COLUMNS).to_string(index=False, float_format="{:.4g}".format, na_rep=""),
            *(f"The verdict on {row.model}: {row.verdict}." for row in self.dropna(subset="verdict").itertuples()),
        ]
        if self.filter(SCORES).isna().all(axis=None):
            lines.append("No score is stated, so pass labelled rows to get one.")
        return "\n".join(lines)


def distill_report(predictor: Fitted, data: pd.DataFrame | str | None = None) -> pd.DataFrame:
    """A row for the teacher, each student and the best undistilled single model.

    Parameters
    ----------
    predictor : TabularPredictor, DistilledClassifier or DistilledRegressor
        A fitted predictor.
    data : DataFrame or path, optional
        Labelled test rows. With them there is a ``score_test``, and verdict, agreement, gap and latency are
        measured on them now. Without, those are as ``distill`` measured them at the time.

    Returns
    -------
    DataFrame
        Scores are the predictor's metric, higher being better. Latencies are seconds a row, without
        the feature transform. docs/report.md describes every column.

    Examples
    --------
    >>> distill_report(predictor, test)["role"].unique().tolist()
    ['teacher', 'student', 'undistilled']
    """
    host = Host(predictor, "distill_report")
    report = _recorded(host)
    if data is not None:
        report = _measured(host, report, data)
    score = report["score_val" if data is None else "score_test"]

    singles = report[report["role"].eq("undistilled") | report.pop("is_single_teacher")]
    best_single = singles.sort_values(["is_comparable", "score_val"]).index[-1] if len(singles) else None
    report = report[report["role"].ne("undistilled") | (report.index == best_single)].copy()
    plain = np.nan if best_single is None else score[best_single]
    gap = report["teacher"].map(score) - plain
    report["gap_closed"] = ((score - plain) / gap).where(gap > 0)
    teachers_gain = report["teacher"].map(score) - report["score_constant"]
    report["gain_kept"] = ((score - report["score_constant"]) / teachers_gain).where(teachers_gain > 0)
    if data is None:
        report["gap_closed"] = report["gap_closed"].where(report["is_comparable"], report["own_gap_closed"])
        report["gain_kept"] = report["gain_kept"].where(report["is_comparable"])
    report["threshold"] = np.nan if host.metric.threshold is None else host.metric.threshold
    for size in ("one_row", "batch"):
        report[f"speedup_{size}"] = report["teacher"].map(report[f"latency_{size}"]) / report[f"latency_{size}"]
    report["size_bytes"] = [host.models.size_in_bytes(model) for model in report.index]

    report["order"] = report["role"].map(list(MARKERS).index)
    report = report.sort_values(["order", "is_comparable", "score_val"], ascending=[True, False, False]).reset_index(
        names="model"
    )
    report = Report(report[[column for column in COLUMNS if column in report]])
    report.attrs["metric"] = host.metric.name
    return report


def _recorded(host: Host) -> pd.DataFrame:
    records = host.models.distillation_records()
    taught = {name: record for name, record in records.items() if record.teacher is not None}
    if not taught:
        raise ValueError('This predictor has no student to report on. Call distill(augment_method="gibbs") first.')
    latest = list(taught.values())[-1]
    taught = {name: record for name, record in taught.items() if name != record.undistilled} or taught
    untaught = {name: record for name, record in records.items() if record.teacher is None}
    plain = own_plain_model(latest, records)
    undistilled = {**({plain: latest} if plain else {}), **untaught}
    if untaught and plain not in records:  # in format 1 it is the predictor's own, which may be a bag
        undistilled = untaught
    teachers = {str(record.teacher): record for record in taught.values()}

    rows: dict[str, dict[str, Any]] = {}
    for role, models in (("undistilled", undistilled), ("student", taught), ("teacher", teachers)):
        for name, record in models.items():
            rows[name] = {
                **vars(record.measurements[name]),
                "role": role,
                "teacher": name if role == "teacher" else record.teacher or latest.teacher,
                "teacher_saw_validation": record.teacher_saw_validation,
                "is_single_teacher": role == "teacher" and name in undistilled,
                "rules": "; ".join(map(in_words, records[name].rules)) if role != "teacher" and name in records else "",
                "own_gap_closed": _own_gap_closed(record, name),
            }
    report = pd.DataFrame.from_dict(rows, orient="index").astype({"agreement": float})
    report["is_comparable"] = report["scoring_rows"] == rows[str(latest.teacher)]["scoring_rows"]
    if others := report.index[~report["is_comparable"]].tolist():
        report.loc[others, "score_method"] += NOT_COMPARABLE
        logger.warning(
            f"The score_val of {others} is from other rows than the latest call's, so it is not comparable. "
            "Pass data to compare all on the same rows."
        )
    return report


def _own_gap_closed(record: Record, model: str) -> float:
    """Against the teacher and the plain model of the same call."""
    if record.teacher is None or record.undistilled is None:
        return np.nan
    own, teacher, plain = (record.measurements[name].score_val for name in (model, record.teacher, record.undistilled))
    return (own - plain) / (teacher - plain) if teacher > plain else np.nan


def _measured(host: Host, report: pd.DataFrame, data: pd.DataFrame | str) -> pd.DataFrame:
    raw = host.rows.raw(data, "data")
    rows, groups = host.rows.to_score(raw, "data")
    usable, records = host.models.usable(), host.models.distillation_records()  # a deployment clone has no teacher
    plain = {name: own_plain_model(records[name], records) for name in report.index[report["role"] == "student"]}
    names = [name for name in dict.fromkeys([*report.index, *plain.values()]) if name in usable]
    found = {
        name: predict_and_time(host.for_raw_rows(name), raw)
        if host.models.reads_raw_rows(name)
        else predict_and_time(host.models.loaded(name), rows.features)
        for name in names
    }
    paired = PairedScores(host, rows, groups, {name: predictions for name, (predictions, _) in found.items()})
    report = report.assign(score_test=np.nan, agreement=np.nan, flags_kept=np.nan, verdict=None)
    report["score_constant"] = paired.comparison.constant.score
    for name in report.index.intersection(names):
        predictions, latency = found[name]
        report.loc[name, ["score_test", *LATENCIES]] = [paired.estimates[name].score, *latency]
        if (teacher := report.loc[name, "teacher"]) in found:
            report.loc[name, "agreement"] = host.metric.agreement(predictions, found[teacher][0])
            report.loc[name, "flags_kept"] = host.metric.flags_kept(predictions, found[teacher][0])
            if name in plain:
                report.loc[name, "verdict"] = paired.verdict(name, teacher, plain[name])
    return report


def plot_distillation(
    report: pd.DataFrame | Fitted,
    data: pd.DataFrame | str | None = None,
    *,
    latency: str = "latency_one_row",
    path: str | Path | None = None,
) -> Figure:
    """Draw score against latency as in Figure S1 of Fakoor et al. (2020).

    Parameters
    ----------
    report : DataFrame, TabularPredictor or one of our estimators
        The frame from ``distill_report``, or a predictor to report on.
    data : DataFrame or path, optional
        With a predictor, labelled test rows.
    latency : {"latency_one_row", "latency_batch"}
        The column on the horizontal axis.
    path : path, optional
        Where to save the picture.

    Examples
    --------
    >>> plot_distillation(predictor, path="students.png").axes[0].get_xscale()
    'log'
    """
    check_choice("latency", latency, LATENCIES)
    if not isinstance(report, pd.DataFrame):
        report = distill_report(report, data)
    score, rows = ("score_test", "Test") if "score_test" in report else ("score_val", "Validation")
    figure = new_figure(7.5, 4.2)
    axes = figure.subplots()
    for (role, marker), colour in zip(MARKERS.items(), COLOURS, strict=True):
        models = report[report["role"] == role]
        if len(models):
            size = 220 if role == "teacher" else 60
            axes.scatter(models[latency], models[score], s=size, marker=marker, color=colour, label=role, zorder=3)
    for teacher_score in report.loc[report["role"] == "teacher", score].dropna():
        axes.axhline(teacher_score, color=COLOURS[0], linewidth=0.8, linestyle=":")
    axes.set(xscale="log", xlabel=LATENCIES[latency])
    axes.set_ylabel(f"{rows} {report.attrs.get('metric', 'score')} (higher is better)", parse_math=False)
    axes.margins(x=0.35, y=0.15)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    _label_points(figure, report.dropna(subset=score).sort_values(score), latency, score)
    return finish(figure, path)


def _label_points(figure: Figure, report: pd.DataFrame, x: str, y: str) -> None:
    """Each name goes beside its point, moved up until it is clear of the names placed before."""
    [axes] = figure.axes
    placed: list[Any] = []
    figure.draw_without_rendering()
    for _, row in report.iterrows():
        label = axes.annotate(
            as_text(row["model"]), (row[x], row[y]), (8, 3), textcoords="offset points", fontsize=8, parse_math=False
        )
        while label.get_window_extent().count_overlaps(placed):
            label.xyann = (8, label.xyann[1] + 2)
        placed.append(label.get_window_extent())
