"""A student or its export, judged on new rows beside its teacher and the model that it would replace."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

from autogluon_fastdad.columns.copies import learnt_rows
from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.evaluation import gate
from autogluon_fastdad.evaluation.agreement import changed_decisions, lower_bound
from autogluon_fastdad.evaluation.audit_result import Audit
from autogluon_fastdad.evaluation.audited import Answers, Audited, of_model, opened
from autogluon_fastdad.evaluation.paired import PairedScores
from autogluon_fastdad.evaluation.rules import check_again
from autogluon_fastdad.evaluation.shift import shift_since_training
from autogluon_fastdad.evaluation.slices import worst_slices
from autogluon_fastdad.host.models import own_plain_model
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.recipe import RECIPE

MAX_EXPLAINED_ROWS = 200


def audit(
    predictor: TabularPredictor,
    data: pd.DataFrame | str | Path,
    model: str | Path | None = None,
    *,
    against: str | Path | None = None,
) -> Audit:
    """Judge whether a student, or the file that was exported from it, is fit to ship.

    Parameters
    ----------
    predictor : TabularPredictor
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
    with ExitStack() as stack, at_verbosity(min(predictor.verbosity, 1)):
        student = stack.enter_context(opened(host, host.models.first_student() if model is None else model, "model"))
        models = {"teacher": _teacher_of(host, student), "student": student}
        if against is not None:
            models["predecessor"] = stack.enter_context(opened(host, against, "against"))
        others = [column for one in models.values() if one.export for column in one.export.columns]
        raw, records = host.rows.raw(data, "data", others), host.models.distillation_records()
        plain = student.record and own_plain_model(student.record, records)
        if (
            plain
            and predictor.label in raw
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
    scored, n_learnt, too_few_are_new = _scored_positions(host, raw)
    answers = {role: one.answer(raw) for role, one in models.items()}
    students, teachers = answers["student"].decided, answers["teacher"].decided
    disagreement, shift = host.metric.disagreement(students, teachers), shift_since_training(host, raw, student.record)
    rules, stated = check_again(host, student, raw), _stated_score(host, student.provenance)

    paired = _paired(host, raw, scored, answers) if len(scored) else None
    leak = _leak(host, names["teacher"], paired, n_learnt, too_few_are_new)
    if leak:
        failures = [leak]
    elif paired is not None:
        failures = list(gate.by_labels(paired, stated, host.metric.name, names))
    else:
        dates = {host.watched_features().get(name) for name in host.features_of_type(["datetime_as_int"])}
        moved = [str(column) for column in shift.loc[shift["has_moved"], "column"] if column not in dates]
        failures = list(gate.without_labels(disagreement, student.provenance.get("agreement"), moved))

    used = set(map(str, host.predictor.features("original")))
    rivals: dict[str, np.ndarray] = {
        role: answers[role].decided for role in ("predecessor", "teacher") if role in answers
    }
    sizes = student.contributions(host, raw.sample(min(len(raw), MAX_EXPLAINED_ROWS), random_state=0)).abs().mean()
    return Audit(
        model=student.name,
        teacher=names["teacher"],
        against=names.get("predecessor"),
        n_rows=len(raw),
        n_learnt_rows=n_learnt,
        metric=host.metric.name,
        classifies=host.classifies,
        failures=[*failures, *gate.by_rules(rules)],
        agreement=float(1 - disagreement.mean()),
        agreement_low=lower_bound(disagreement, classifies=host.classifies),
        flags_kept=host.metric.flags_kept(students, teachers),
        flags_added=1 - host.metric.flags_kept(teachers, students),
        n_flags=int(teachers.sum()) if host.problem_type == "binary" else 0,
        changes=changed_decisions(host, students, rivals),
        slices=worst_slices(raw[[column for column in raw if str(column) in used]], disagreement),
        shift=shift,
        reasons=sizes.sort_values(ascending=False, kind="stable").rename_axis("column").reset_index(name="size"),
        scores=None if paired is None else paired.table(names),
        stated=stated,
        verdict=None if paired is None or leak else paired.verdict("student", "teacher", "undistilled"),
        rules=rules,
        provenance=student.provenance,
    )


def _scored_positions(host: Host, raw: pd.DataFrame) -> tuple[np.ndarray, int | None, bool]:
    """Of the labelled rows that training did not have, the number that it had if known, and whether too few remain."""
    label = host.predictor.label
    labelled = np.flatnonzero(raw[label].notna()) if label in raw else np.arange(0)
    if not len(labelled):
        return labelled, 0, False
    if not (stored := [rows for rows in host.rows.stored_if_any() if rows is not None]):
        return labelled, None, False
    new = labelled[~learnt_rows(LabelledRows.join(stored), host.rows.to_score(raw.iloc[labelled], "data")[0])]
    too_few = len(new) < min(RECIPE.min_scoring_rows, len(labelled) / 2)
    return labelled if too_few else new, len(labelled) - len(new), too_few


def _leak(
    host: Host, teacher: str, paired: PairedScores | None, n_learnt: int | None, too_few_are_new: bool
) -> str | None:
    """The failure of an audit whose scores rest on training rows."""
    if too_few_are_new:
        return "The models have learnt these rows in training, so their scores say nothing of new ones."
    if paired is None or n_learnt is not None:
        return None
    # The training rows are gone. Keeping their hashes would let anyone with a deployment clone test for a row.
    records = host.models.distillation_records().values()
    stated = [record.measurements[teacher] for record in records if teacher in record.measurements]
    if stated and gate.is_too_good(paired.estimates["teacher"], stated[-1]):
        return (
            "The teacher scores clearly above its stated interval, as on rows that it has learnt, and only a predictor "
            "that still has its training rows can rule that out."
        )
    return None


def _paired(host: Host, raw: pd.DataFrame, scored: np.ndarray, answers: dict[str, Answers]) -> PairedScores:
    found = {role: one.decided if host.metric.needs_classes else one.predictions for role, one in answers.items()}
    return PairedScores(host, *host.rows.to_score(raw.iloc[scored], "data"), {r: p[scored] for r, p in found.items()})


def _stated_score(host: Host, provenance: dict[str, Any]) -> dict[str, Any] | None:
    stated, is_same_metric = provenance.get("score"), provenance.get("metric", host.metric.name) == host.metric.name
    return stated if stated and is_same_metric and stated["low"] is not None else None
