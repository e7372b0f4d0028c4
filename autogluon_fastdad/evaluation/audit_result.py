"""What an audit found: as text, as a page and as JSON."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from autogluon_fastdad.evaluation.failures import some_of
from autogluon_fastdad.evaluation.rules import in_words
from autogluon_fastdad.runtime.files import write_whole


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """docs/audit.md describes each attribute."""

    model: str
    teacher: str
    against: str | None
    n_rows: int
    n_learnt_rows: int | None
    wild_labels: pd.DataFrame
    metric: str
    classifies: bool
    failures: list[str]
    agreement: float
    agreement_low: float
    fidelity: float
    flags_kept: float
    flags_added: float
    n_flags: int
    changes: pd.DataFrame
    slices: pd.DataFrame
    shift: pd.DataFrame
    unusual: pd.DataFrame
    coverage: dict[str, Any] | None
    reasons: pd.DataFrame
    scores: pd.DataFrame | None
    score_constant: float | None
    totals: pd.DataFrame | None
    totals_of: str
    stated: dict[str, Any] | None
    verdict: str | None
    rules: pd.DataFrame
    provenance: dict[str, Any]

    @property
    def passed(self) -> bool:
        return not self.failures

    def to_html(self, path: str | Path) -> Path:
        """Write one page that needs no other file, and return its path."""
        template = files(__package__).joinpath("audit.html").read_text(encoding="utf-8")
        page = (
            jinja2.Environment(autoescape=True)
            .from_string(template)
            .render(audit=self, findings=self._findings(), amount=as_amount)
        )
        write_whole({Path(path): page.encode(errors="backslashreplace")})
        return Path(path)

    def to_json(self, path: str | Path) -> Path:
        """Write every attribute, with each frame as a list of objects, and return the path."""
        found = pd.Series({"passed": self.passed, **vars(self), "findings": self._findings()}, dtype=object)
        plain = json.loads(found.map(_as_records).to_json(double_precision=15, default_handler=str))  # NaN is null
        write_whole({Path(path): f"{json.dumps(plain, indent=2)}\n".encode()})
        return Path(path)

    def __repr__(self) -> str:
        title = f"{'Passed' if self.passed else 'FAILED'}: the audit of {self.model}, on {self.n_rows:,} rows"
        return "\n".join([title, *(f"! {one}" for one in self.failures), *(f"- {one}" for one in self._findings())])

    def _findings(self) -> list[str]:
        return [*self._on_labels(), *self._on_totals(), *self._on_agreement(), *self._on_rules_and_inputs()]

    def _on_labels(self) -> list[str]:
        if self.scores is None:
            lack = "The rows have no labels" if self.totals is None else f"These labels give no {self.metric}"
            return [f"{lack}, so only agreement and the inputs could be judged, and no more."]
        scores = ", ".join(f"{row.role} {row.score:.4g}" for row in self.scores.itertuples())
        found = [f"Scores by {self.metric}, higher being better: {scores}, a constant {self.score_constant:.4g}."]
        kept = self.scores.set_index("role").at["student", "gain_kept"]
        if math.isnan(kept):
            found.append("The teacher is no better than a constant on these labels.")
        else:
            found.append(f"The student has {max(kept, 0):.0%} of the teacher's gain over a constant.")
        if len(self.wild_labels):
            named = some_of([f"{row.label:.10g} at position {row.row}" for row in self.wild_labels.itertuples()])
            found.append(f"The scores and totals leave out labels that are far from every answer: {named}.")
        if self.verdict is not None:
            found.append(f"Beside {self.teacher} on these labels: {self.verdict}.")
            if self.n_learnt_rows is None:
                found.append("The predictor no longer has its training rows, so none could be left out of the scores.")
            elif self.n_learnt_rows:
                found.append(f"The scores leave out {self.n_learnt_rows:,} training rows.")
        if self.stated is None:
            found.append("The model states no interval by this metric, so its score is not checked against one.")
        else:
            found.append("Its stated score is {value:.4g}, from {low:.4g} to {high:.4g}.".format_map(self.stated))
        return found

    def _on_totals(self) -> list[str]:
        if self.totals is None:
            return []
        whole = self.totals.iloc[0]
        predicted, actual, margin = (as_amount(whole[name]) for name in ("predicted", "actual", "margin"))
        found = [
            f"The student predicts {predicted} for {self.totals_of}. It is {actual}, give or take {margin} for noise."
        ]
        if coverage := self.coverage:
            found.append(
                f"Its {coverage['asked']:.0%} intervals hold {coverage['covered']:.1%} of the labels, and their median "
                f"width is {as_amount(coverage['median_width'])}."
            )
        return found

    def _on_agreement(self) -> list[str]:
        share = f"gives the teacher's class on {self.agreement:.1%} of the rows"
        if not self.classifies:
            share = f"explains {max(self.agreement, 0):.1%} of the variance of the teacher's predictions"
        found = [f"The student {share}."]
        if self.agreement_low > 0:
            found[0] += f" With 95% confidence, the agreement is at least {self.agreement_low:.1%}."
        if self.n_flags:
            found.append(f"The student keeps {self.flags_kept:.1%} of the teacher's {self.n_flags:,} positives.")
        if self.flags_added > 0:
            found.append(f"Of the student's own positives, {self.flags_added:.1%} are not the teacher's.")
        if self.against is not None:
            n_changed = self.changes.loc[self.changes["against"] == "predecessor", "n_rows"].sum()
            found.append(f"It changes the answer of {self.against} on {n_changed:,} rows.")
        if len(self.slices) and (worst := self.slices.iloc[0])["agreement"] < 1:
            size = f"{worst['agreement']:.1%} agreement"
            if not self.classifies:
                size = f"a mean difference of {as_amount(worst['difference'])}"
            found.append(
                f"Student and teacher differ most where {worst['column']} is {worst['slice']}: "
                f"{size} on {worst['n_rows']:,} rows."
            )
        return found

    def _on_rules_and_inputs(self) -> list[str]:
        found = [f"The rule {in_words(rule)}." for rule in self.rules.to_dict("records") if rule["holds"]]
        if len(self.unusual):
            shares = some_of([f"{row.column} {100 * row.share:.3g}%" for row in self.unusual.itertuples()])
            found.append(
                f"These shares of the rows have a value far outside training's range, or an unseen level: {shares}."
            )
        moved = self.shift[self.shift["has_moved"]]
        for is_read, ending in ((True, ""), (False, ", but the student does not read them")):
            if names := [str(column) for column in moved.loc[moved["is_read"] == is_read, "column"]]:
                found.append(f"These columns have moved since training{ending}: {some_of(names)}.")
        return found if len(moved) else [*found, "No column has clearly moved since training."]


def as_amount(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def _as_records(value: Any) -> Any:
    return value.to_dict("records") if isinstance(value, pd.DataFrame) else value
