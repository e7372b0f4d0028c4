"""A student or its export, judged on new rows beside its teacher and the model that it would replace."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autogluon_fastdad.evaluation.agreement import changed_decisions, lower_bound
from autogluon_fastdad.evaluation.audit_result import Audit
from autogluon_fastdad.evaluation.audited import Audited, of_model, opened
from autogluon_fastdad.evaluation.comparison import BEATS, TOO_FEW_ROWS
from autogluon_fastdad.evaluation.coverage import by_coverage, coverage_of, unusual_shares
from autogluon_fastdad.evaluation.failures import Evidence, by_rules, failures, is_too_good
from autogluon_fastdad.evaluation.labels import Labels, labels_to_score
from autogluon_fastdad.evaluation.paired import PairedScores
from autogluon_fastdad.evaluation.rules import check_again
from autogluon_fastdad.evaluation.shift import shift_since_training
from autogluon_fastdad.evaluation.slices import worst_slices
from autogluon_fastdad.evaluation.totals import totals, what_is_summed
from autogluon_fastdad.host.models import own_plain_model
from autogluon_fastdad.host.predictor import Fitted, Host
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.recipe import default_recipe

EXPLAINED_CELLS = 20_000
EXPLAINED_ROW_BOUNDS = (20, 200)
"""A wide table explains fewer rows, so that an audit does not wait on them."""


def audit(
    predictor: Fitted,
    data: pd.DataFrame | str | Path,
    model: str | Path | None = None,
    *,
    against: str | Path | None = None,
) -> Audit:
    """Judge whether a student, or the file that was exported from it, is fit to ship.

    Parameters
    ----------
    predictor : TabularPredictor, DistilledClassifier or DistilledRegressor
        A distilled predictor that still has the teacher.
    data : DataFrame or path
        Raw rows that were not trained on. Without labels, only agreement and the inputs can be judged.
    model : str or path, optional
        A student's name or an export's path. The default is the first student of the latest ``distill``.
    against : str or path, optional
        The model in service, in either form. An export can come from another predictor.

    Returns
    -------
    Audit
        A frozen result with ``passed``, ``failures``, ``to_html(path)`` and ``to_json(path)``. docs/audit.md
        describes all that it holds.

    Examples
    --------
    >>> result = audit(predictor, test)
    >>> result.passed, result.failures
    (True, [])
    >>> result.to_html("audit.html").name
    'audit.html'
    """
    host = Host(predictor, "audit")
    with ExitStack() as stack, at_verbosity(min(host.predictor.verbosity, 1)):
        student = stack.enter_context(opened(host, host.models.first_student() if model is None else model, "model"))
        models = {"teacher": _teacher_of(host, student), "student": student}
        if against is not None:
            models["predecessor"] = stack.enter_context(opened(host, against, "against"))
        others = [column for one in models.values() if one.export for column in one.export.columns]
        raw, records = host.rows.raw(data, "data", others), host.models.distillation_records()
        plain = student.record and own_plain_model(student.record, records)
        if (
            plain
            and host.predictor.label in raw
            and plain in set(host.models.usable()) - {models["teacher"].name, student.name}
        ):
            models["undistilled"] = of_model(host, plain)
        return _judged(host, raw, models)


def _teacher_of(host: Host, student: Audited) -> Audited:
    if student.export is None and student.record is None:
        students = list(host.models.distillation_records())
        raise ValueError(f"model must be one of this predictor's students, {students}, not {student.name!r}")
    teacher = (student.record and student.record.teacher) or host.models.default_teacher()
    if teacher not in host.models.usable():
        raise ValueError(f"An audit needs the teacher, and {teacher} has been deleted. Audit the full predictor.")
    return of_model(host, teacher)


def _judged(host: Host, raw: pd.DataFrame, models: dict[str, Audited]) -> Audit:
    student, names = models["student"], {role: one.name for role, one in models.items()}
    answers = {role: one.answer(raw) for role, one in models.items()}
    judged = {role: one.decided if host.metric.needs_classes else one.predictions for role, one in answers.items()}
    students, teachers = answers["student"].decided, answers["teacher"].decided
    rivals: dict[str, np.ndarray] = {
        role: answers[role].decided for role in ("predecessor", "teacher") if role in answers
    }
    records = [one.record for one in (student, models.get("predecessor")) if one and one.record]
    labels = labels_to_score(host, raw, list(judged.values()), records)
    scores = None if labels is None else _paired_scores(host, labels, judged)
    leak = None if labels is None else _leak(host, names["teacher"], labels, scores)

    n_explained = int(np.clip(EXPLAINED_CELLS // raw.shape[1], *EXPLAINED_ROW_BOUNDS))
    contributions = student.contributions(host, raw.sample(min(len(raw), n_explained), random_state=0))
    shift = shift_since_training(host, raw, student.record)
    shift["is_read"] = shift["column"].map(str).isin(student.read_columns(host, contributions))
    evidence = Evidence(
        recipe=default_recipe(),
        names=names,
        metric=host.metric.name,
        scores=None if leak else scores,
        stated=_stated_score(host, student.provenance),
        n_rows_behind_a_value=None if host.classifies else student.provenance.get("training_rows", {}).get("count"),
        has_beaten_the_teacher=_has_beaten_its_teacher(host, student),
        stated_agreement=student.provenance.get("agreement"),
        disagreement=host.metric.disagreement(students, teachers),
        fidelity={role: host.metric.fidelity(judged["student"], judged[role]) for role in rivals},
        moved=_moved(host, shift[shift["is_read"]]),
        moved_where_labelled=_moved(host, _shift_where_labelled(host, raw, labels, student, shift)),
    )
    rules, used = check_again(host, student, raw), set(map(str, host.predictor.features("original")))
    columns, sizes = raw[[column for column in raw if str(column) in used]], contributions.abs().mean()
    sums, verdict, coverage = None, None, None
    if labels is not None:
        at = labels.positions
        sums = totals(host, raw, columns.iloc[at], labels.rows, answers["student"].predictions[at])
        verdict = TOO_FEW_ROWS if scores is None else scores.verdict("student", "teacher", "undistilled")
        if len(at) and (found := student.bounds(host, raw.iloc[at], answers["student"].predictions[at])):
            coverage = coverage_of(found[0], labels, found[1])
    return Audit(
        model=student.name,
        teacher=names["teacher"],
        against=names.get("predecessor"),
        n_rows=len(raw),
        n_learnt_rows=0 if labels is None else labels.n_learnt,
        wild_labels=pd.DataFrame(columns=["row", "label"]) if labels is None else labels.wild,
        metric=host.metric.name,
        classifies=host.classifies,
        failures=[*filter(None, [leak]), *failures(evidence), *by_coverage(coverage), *by_rules(rules)],
        agreement=float(1 - evidence.disagreement.mean()),
        agreement_low=lower_bound(evidence.disagreement, classifies=host.classifies),
        fidelity=evidence.fidelity["teacher"],
        flags_kept=host.metric.flags_kept(students, teachers),
        flags_added=1 - host.metric.flags_kept(teachers, students),
        n_flags=int(teachers.sum()) if host.problem_type == "binary" else 0,
        changes=changed_decisions(host, students, rivals),
        slices=worst_slices(columns, evidence.disagreement, None if host.classifies else students - teachers),
        shift=shift,
        unusual=unusual_shares(student.described_columns(host), raw),
        coverage=coverage,
        reasons=sizes.sort_values(ascending=False, kind="stable").rename_axis("column").reset_index(name="size"),
        scores=None if scores is None else scores.table(names),
        score_constant=None if scores is None else scores.comparison.constant.score,
        totals=sums,
        totals_of=what_is_summed(host, raw),
        stated=evidence.stated,
        verdict=None if leak else verdict,
        rules=rules,
        provenance=student.provenance,
    )


def _paired_scores(host: Host, labels: Labels, predictions: dict[str, np.ndarray]) -> PairedScores | None:
    """There are none if the metric is not defined for these labels, as ROC AUC is not for one class."""
    scored = {role: found[labels.positions] for role, found in predictions.items()}
    if np.isnan(host.metric.score_or_nan(labels.rows, scored["teacher"])):
        return None
    return PairedScores(host, labels.rows, labels.groups, scored)


def _shift_where_labelled(
    host: Host, raw: pd.DataFrame, labels: Labels | None, student: Audited, shift: pd.DataFrame
) -> pd.DataFrame:
    if labels is None or len(labels.positions) == len(raw):
        return shift
    return shift_since_training(host, raw.iloc[labels.positions].reset_index(drop=True), student.record)


def _moved(host: Host, shift: pd.DataFrame) -> list[str]:
    """New rows always have later dates, so those do not count."""
    dates = {host.watched_features().get(name) for name in host.features_of_type(["datetime_as_int"])}
    return [str(column) for column in shift.loc[shift["has_moved"], "column"] if column not in dates]


def _leak(host: Host, teacher: str, labels: Labels, scores: PairedScores | None) -> str | None:
    """The failure of an audit whose scores rest on training rows."""
    if labels.are_mostly_learnt:
        return "The models have learnt these rows in training, so their scores say nothing of new ones."
    if scores is None or labels.n_learnt is not None:
        return None
    # The training rows are gone. Keeping their hashes would let anyone with a deployment clone test for a row.
    records = host.models.distillation_records().values()
    stated = [record.measurements[teacher] for record in records if teacher in record.measurements]
    if stated and is_too_good(scores.estimates["teacher"], stated[-1]):
        return (
            "The teacher scores clearly above its stated interval, as on rows that it has learnt, and only a predictor "
            "that still has its training rows can rule that out."
        )
    return None


def _stated_score(host: Host, provenance: dict[str, Any]) -> dict[str, Any] | None:
    stated, is_same_metric = provenance.get("score"), provenance.get("metric", host.metric.name) == host.metric.name
    return stated if stated and is_same_metric and stated["low"] is not None else None


def _has_beaten_its_teacher(host: Host, student: Audited) -> bool:
    """Where a plain model is better still, the verdict says only that. The stated scores then tell."""
    if (stated := _stated_score(host, student.provenance)) is None:
        return False
    teacher = student.record and student.record.measurements.get(str(student.record.teacher))
    return stated.get("verdict") == BEATS or bool(teacher and stated["low"] > teacher.score_high)
