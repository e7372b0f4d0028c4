"""A student checked against its teacher on new rows, which need no labels."""

from __future__ import annotations

import math
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from scipy.stats import beta

from autogluon_fastdad.evaluation.comparison import Z
from autogluon_fastdad.evaluation.paired import PairedScores
from autogluon_fastdad.evaluation.rules import check_again, in_words
from autogluon_fastdad.evaluation.shift import profile_of, shift_of
from autogluon_fastdad.evaluation.slices import worst_slices
from autogluon_fastdad.host.models import own_plain_model
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.host.verbosity import at_verbosity
from autogluon_fastdad.runtime.files import write_whole

CHUNK_ROWS = 50_000
N_RESAMPLES = 400


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """What ``audit`` found. docs/shipping.md describes each attribute."""

    model: str
    teacher: str
    n_rows: int
    metric: str
    classifies: bool
    agreement: float
    agreement_low: float
    flags_kept: float
    n_flags: int
    slices: pd.DataFrame
    shift: pd.DataFrame
    scores: pd.DataFrame | None
    verdict: str | None
    rules: pd.DataFrame

    def to_html(self, path: str | Path) -> Path:
        """Write one page that needs no other file, and return its path."""
        template = files(__package__).joinpath("audit.html").read_text(encoding="utf-8")
        page = jinja2.Environment(autoescape=True).from_string(template).render(audit=self, findings=self._findings())
        write_whole({Path(path): page.encode()})
        return Path(path)

    def __repr__(self) -> str:
        title = f"Audit of {self.model} against {self.teacher}, on {self.n_rows:,} rows"
        return "\n".join([title, *(f"- {finding}" for finding in self._findings())])

    def _findings(self) -> list[str]:
        found = [] if self.verdict is None else [f"Verdict on these labels: {self.verdict}."]
        share = f"gives the teacher's class on {self.agreement:.1%} of the rows"
        if not self.classifies:
            share = f"explains {self.agreement:.1%} of the variance of the teacher's predictions"
        found.append(f"The student {share}. With 95% confidence, the agreement is at least {self.agreement_low:.1%}.")
        if self.n_flags:
            found.append(f"The student keeps {self.flags_kept:.1%} of the teacher's {self.n_flags:,} positive flags.")
        if len(self.slices) and (worst := self.slices.iloc[0])["agreement"] < 1:
            found.append(
                f"They differ most where {worst['column']} is {worst['slice']}: "
                f"{worst['agreement']:.1%} agreement on {worst['n_rows']:,} rows."
            )
        found += [f"The rule {in_words(rule)}." for rule in self.rules.to_dict("records")]
        moved = [str(column) for column in self.shift.loc[self.shift["has_moved"], "column"]]
        if moved:
            more = f" and {len(moved) - 5} more" if len(moved) > 5 else ""
            found.append(f"These columns have moved since training: {', '.join(moved[:5])}{more}.")
        else:
            found.append("No column has clearly moved since training.")
        if self.scores is None:
            return [*found, "The rows have no labels, so nothing here says whether the teacher itself is still right."]
        scores = ", ".join(f"{row.role} {row.score:.4g}" for row in self.scores.itertuples())
        return [*found, f"Scores by {self.metric}, higher being better: {scores}."]


def audit(predictor: TabularPredictor, data: pd.DataFrame | str | Path, model: str | None = None) -> Audit:
    """Compare a student with its teacher on new rows, and those rows with the training rows.

    Parameters
    ----------
    predictor : TabularPredictor
        A distilled predictor that still has the teacher.
    data : DataFrame or path
        Raw rows that were not trained on. Labels are optional, and add paired scores.
    model : str, optional
        A student. The default is the first of the latest ``distill``.

    Returns
    -------
    Audit
        A frozen result with ``agreement``, ``agreement_low``, ``flags_kept``, ``slices``, ``shift``, ``scores``
        and ``to_html(path)``. docs/shipping.md describes each.

    Examples
    --------
    >>> result = audit(predictor, test.drop(columns="y"))
    >>> 0.8 < result.agreement_low < result.agreement
    True
    >>> result.to_html("audit.html").name
    'audit.html'
    """
    host = Host(predictor, "audit")
    model, records = host.models.first_student() if model is None else model, host.models.distillation_records()
    if model not in records:
        raise ValueError(f"model must be one of this predictor's students, {list(records)}, not {model!r}")
    record, usable = records[model], host.models.usable()
    teacher = record.teacher or host.models.default_teacher()
    if teacher not in usable:
        raise ValueError(f"An audit needs the teacher, and {teacher} has been deleted. Audit the full predictor.")
    raw = host.rows.raw(data, "data")
    has_label = raw[predictor.label].notna() if predictor.label in raw else pd.Series(False, raw.index)
    with at_verbosity(min(predictor.verbosity, 1)):
        features, _ = host.rows.unlabelled(raw, "data")
        labelled = raw[has_label] if has_label.any() else None
        rows, groups = (None, None) if labelled is None else host.rows.to_score(labelled, "data")
    models = {"teacher": teacher, "student": model}
    if rows is not None and (plain := own_plain_model(record, records)) in set(usable) - {teacher, model}:
        models["undistilled"] = plain
    predictions = {role: _predict(host, name, features) for role, name in models.items()}
    students, teachers = predictions["student"], predictions["teacher"]

    scores, judged = None, None
    if rows is not None:
        paired = PairedScores(
            host, rows, groups, {models[role]: found[has_label] for role, found in predictions.items()}
        )
        scores, judged = paired.table(models), paired.verdict(model, teacher, models.get("undistilled"))

    disagreement = host.metric.disagreement(students, teachers)
    profile = record.profile or profile_of(host.rows.stored("data")[0].features, host.watched_features())
    used = set(map(str, predictor.features("original")))
    return Audit(
        model=model,
        teacher=teacher,
        n_rows=len(raw),
        metric=host.metric.name,
        classifies=host.classifies,
        agreement=float(1 - disagreement.mean()),
        agreement_low=_lower_bound(disagreement, classifies=host.classifies),
        flags_kept=host.metric.flags_kept(students, teachers),
        n_flags=int(host.metric.answers(teachers).sum()) if host.problem_type == "binary" else 0,
        slices=worst_slices(raw[[column for column in raw if str(column) in used]], disagreement),
        shift=shift_of(features, profile),
        scores=scores,
        verdict=judged,
        rules=check_again(host, model, record.rules, raw),
    )


def _predict(host: Host, model: str, features: pd.DataFrame) -> np.ndarray:
    predict = host.models.loaded(model)
    return np.concatenate([predict(features.iloc[i : i + CHUNK_ROWS]) for i in range(0, len(features), CHUNK_ROWS)])


def _lower_bound(disagreement: np.ndarray, *, classifies: bool) -> float:
    """One-sided, at 95%: Clopper and Pearson's exact bound for classes, and the bootstrap-t for values."""
    n_rows, mean = len(disagreement), disagreement.mean()
    if classifies:
        n_different = disagreement.sum()
        return float(beta.ppf(0.05, n_rows - n_different, n_different + 1)) if n_different < n_rows else 0.0
    if not disagreement.std() > 0:
        return float(1 - mean)
    # Squared differences are very skewed, and a plain normal bound would be too kind.
    generator, n_drawn = np.random.default_rng(0), min(n_rows, CHUNK_ROWS)
    resamples = (generator.choice(disagreement, n_drawn) for _ in range(N_RESAMPLES))
    ratios = [(drawn.mean() - mean) * math.sqrt(n_drawn) / drawn.std() for drawn in resamples if drawn.std() > 0]
    return float(1 - mean + min(np.quantile(ratios, 0.05), -Z) * disagreement.std() / math.sqrt(n_rows))
