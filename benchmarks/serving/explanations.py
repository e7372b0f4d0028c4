"""How near a wheel's explanations are to Shapley values over real rows, and how long they take beside two peers."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from autogluon_fastdad import export_wheel
from autogluon_fastdad.export.wheel.loading import imported
from benchmarks.harness.command import benchmark_parser, ranges, show
from benchmarks.harness.machine import cpu_seconds
from benchmarks.harness.records import Records
from benchmarks.serving.speed import microseconds_each
from benchmarks.serving.students import BOTH_KINDS, TABLES, Served

N_BACKGROUND_ROWS = 300
N_EXPLAINED_ROWS = 100
N_TEACHER_ROWS = 20
SHAP_BACKGROUND_ROWS = 100
SMALLEST_PROBABILITY = 1e-7

Answer = Callable[[pd.DataFrame], Any]


def on_explained_scale(answers: Any) -> np.ndarray:
    """Each value, or each class's log-odds."""
    found = np.asarray(answers, np.float64)
    if found.ndim == 1:
        return found[:, None]
    others = found.sum(axis=1, keepdims=True) - found
    return np.log(found.clip(SMALLEST_PROBABILITY) / others.clip(SMALLEST_PROBABILITY))


def shapley_values(answer: Answer, rows: pd.DataFrame, background: pd.DataFrame) -> np.ndarray:
    """(rows, columns, outputs), from a random order and its reverse for each background row."""
    both, n_columns = pd.concat([background, rows], ignore_index=True), rows.shape[1]
    rng, starts, found = np.random.default_rng(0), np.tile(np.arange(len(background)), 2), []
    for row in range(len(background), len(both)):
        ranks = rng.permuted(np.tile(np.arange(n_columns), (len(background), 1)), axis=1)
        ranks = np.concatenate([ranks, n_columns - 1 - ranks])
        taken = np.where(ranks[:, None] < np.arange(n_columns + 1)[:, None], row, starts[:, None, None])
        mixed = pd.DataFrame({name: both[name].array.take(taken[..., at].ravel()) for at, name in enumerate(both)})
        steps = np.diff(on_explained_scale(answer(mixed)).reshape(len(starts), n_columns + 1, -1), axis=1)
        found.append(np.take_along_axis(steps, ranks[..., None], axis=1).mean(axis=0))
    return np.array(found)


def agreement(found: np.ndarray, truth: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
    found, truth = found[: len(truth)], truth[np.arange(len(truth)), :, outputs[: len(truth)]]
    tops = (np.argsort(-np.abs(values), axis=1)[:, :3] for values in (found, truth))
    return {
        "r2": float(1 - np.mean((found - truth) ** 2) / truth.var()),
        "top_three": float(np.mean([np.isin(true, own) for own, true in zip(*tops, strict=True)])),
    }


def shap_microseconds(served: Served) -> float:
    """One row through the teacher, with shap's defaults. It takes numbers, so it is given each cell's row number."""
    import shap

    rows = served.rows(SHAP_BACKGROUND_ROWS + 1)

    def answer(taken: np.ndarray) -> np.ndarray:
        mixed = {name: rows[name].array.take(taken[:, at].astype(int)) for at, name in enumerate(rows)}
        return on_explained_scale(teachers_answer(served)(pd.DataFrame(mixed)))[:, -1]

    numbers = np.repeat(np.arange(len(rows), dtype=float)[:, None], rows.shape[1], axis=1)
    explainer = shap.PermutationExplainer(answer, numbers[1:])
    explainer(numbers[:1], max_evals=2 * rows.shape[1] + 1, silent=True)  # which compiles its loops
    return 1e6 * cpu_seconds(partial(explainer, numbers[:1], silent=True))


def pred_contrib_microseconds(served: Served, name: str) -> float:
    model = served.predictor._trainer.load_model(name)
    matrix = model.tree_input.transform(model.preprocess(served.predictor.transform_features(served.rows(50))))
    return microseconds_each(partial(model.model.predict, pred_contrib=True, num_threads=1), list(matrix[:, None]), 3)


def teachers_answer(served: Served) -> Answer:
    return served.predictor.predict_proba if served.predictor.can_predict_proba else served.predictor.predict


def measure(served: Served, student: str, teachers: Callable[[], tuple[np.ndarray, float]]) -> dict[str, Any]:
    rows, name = served.rows(N_EXPLAINED_ROWS), served.names[student]
    with tempfile.TemporaryDirectory() as scratch, imported(export_wheel(served.predictor, scratch, name)) as module:
        answer = module.predict if module.classes is None else module.predict_proba
        (base, values), answers = module.explain(rows), on_explained_scale(answer(rows))
        outputs = answers.argmax(axis=1) if answers.shape[1] != 2 else np.ones(len(rows), int)
        found, records = values.reindex(columns=rows.columns, fill_value=0).to_numpy(), rows.to_dict("records")
        answers = answers[np.arange(len(rows)), outputs]
        is_exact = np.abs(answers) < (np.inf if module.classes is None else 4)  # float32 probabilities lose the rest
        return {
            "columns": len(module.columns),
            "own": agreement(found, shapley_values(answer, rows, background_of(served)), outputs),
            "teacher": agreement(found, teachers()[0], outputs),
            "sum_error": float(np.abs(base + found.sum(axis=1) - answers)[is_exact].max() / np.abs(answers).mean()),
            "explain_us": microseconds_each(module.explain, records, 5),
            "predict_us": microseconds_each(module.predict, records),
            "shap_us": teachers()[1],
            "pred_contrib_us": pred_contrib_microseconds(served, name) if student == "LightGBM" else None,
        }


def background_of(served: Served) -> pd.DataFrame:
    return served.table.train.drop(columns=served.predictor.label).sample(N_BACKGROUND_ROWS, random_state=0)


def teachers_values(served: Served) -> tuple[np.ndarray, float]:
    found = shapley_values(teachers_answer(served), served.rows(N_TEACHER_ROWS), background_of(served))
    return found, shap_microseconds(served)


def main() -> None:
    arguments = benchmark_parser(__doc__, TABLES).parse_args()
    records = Records("explanations", arguments)
    with threadpool_limits(1):
        for name in arguments.tables:
            served = Served.cached(name, arguments)
            teachers = cache(partial(teachers_values, served))
            for student in BOTH_KINDS:
                records.measure(partial(measure, served, student, teachers), table=name, student=student)
    frame = records.frame().eval("predictions = explain_us / predict_us").eval("times_shap = shap_us / explain_us")
    show("Every student", frame)
    show("Over the tables", ranges(frame, "student"))


if __name__ == "__main__":
    main()
