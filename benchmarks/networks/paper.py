"""The networks beside their peers, under the five-fold 65/15/20 protocol of Fiedler (2021)."""

from __future__ import annotations

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from autogluon.tabular import TabularPredictor
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from benchmarks.harness.command import benchmark_parser, show
from benchmarks.harness.records import Records
from benchmarks.harness.tables import LABEL, read_table
from benchmarks.harness.teachers import one_member

# Percent AUROC in the paper's Table 2, each tuned with 20 trials a fold: MLP+, PNN, AutoInt.
PAPER = {
    "qsar_bio": (92.4, 92.4, 92.9),
    "seismicbumps": (74.3, 75.8, 75.8),
    "jasmine": (85.9, 86.2, 86.3),
    "spambase": (98.3, 98.3, 98.6),
    "blastchar": (84.7, 84.7, 84.7),
    "shrutime": (86.2, 86.4, 86.6),
    "1995_income": (91.5, 91.3, 91.9),
    "bank_marketing": (93.7, 93.5, 93.8),
    "dota2games": (63.4, 63.3, 63.4),
}
NETWORKS = ("MLPPLUS", "PNN", "AUTOINT")
SMALL_TABLES = ("qsar_bio", "seismicbumps", "jasmine", "spambase")
# Regression, then multiclass, with the folds run of each. These are capped at MAX_OTHER_ROWS.
OTHER_TABLES = {"concrete": 3, "wine": 3, "kin8nm": 1, "vehicle": 3, "mfeat-factors": 1, "jungle-chess": 1}
MAX_OTHER_ROWS = 10_000

MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    **{key: (key, {}) for key in (*NETWORKS, "NN_TORCH", "GBM")},
    "MLPPLUS, one member": ("MLPPLUS", {"n_members": 1}),
    "AUTOINT, one member, every column": ("AUTOINT", {"n_members": 1, "max_tokens": None}),
    "no gates": ("MLPPLUS", {"n_members": 1, "use_gates": False}),
    "no gates, no skip": ("MLPPLUS", {"n_members": 1, "use_gates": False, "use_skip": False}),
}
ONLY_ON_SMALL_TABLES = ("no gates", "no gates, no skip")
METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "root_mean_squared_error"}


def fold_parts(frame: pd.DataFrame, problem_type: str, fold: int) -> list[pd.DataFrame]:
    """Training, validation and test rows."""
    classifies = problem_type != "regression"
    splitter = (StratifiedKFold if classifies else KFold)(5, shuffle=True, random_state=0)
    rest, test = (frame.iloc[rows] for rows in list(splitter.split(frame, frame[LABEL]))[fold])
    classes = rest[LABEL] if classifies else None
    return [*train_test_split(rest, test_size=15 / 80, stratify=classes, random_state=fold), test]


def load(folder: Path, name: str) -> tuple[pd.DataFrame, str]:
    frame, problem_type = read_table(folder, name)
    if name not in PAPER and len(frame) > MAX_OTHER_ROWS:
        frame = frame.sample(MAX_OTHER_ROWS, random_state=0)
    return frame, problem_type


def run_fold(frame: pd.DataFrame, problem_type: str, fold: int, key: str, params: dict[str, Any]) -> dict[str, Any]:
    train, validation, test = fold_parts(frame, problem_type, fold)
    metric = METRICS[problem_type]
    if params.get("n_members") == 1:
        params = {**one_member(problem_type), **params}
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(LABEL, problem_type=problem_type, eval_metric=metric, path=folder, verbosity=0)
        started = time.process_time()
        predictor.fit(
            train, validation, hyperparameters={key: params}, fit_weighted_ensemble=False, calibrate=False, num_cpus=1
        )
        seconds = time.process_time() - started
        validation_score, test_score = (abs(predictor.evaluate(rows)[metric]) for rows in (validation, test))
    return {"validation": validation_score, "test": test_score, "cpu_seconds": seconds}


def summarize(results: pd.DataFrame) -> None:
    means = results.pivot_table(index="table", columns="model", values="test")
    auroc = 100 * means.reindex(list(PAPER)).dropna(how="all")
    auroc = auroc.join(pd.DataFrame(PAPER, index=[f"paper {key}" for key in NETWORKS]).T)
    auroc.loc["mean, small tables"] = auroc.reindex(list(SMALL_TABLES)).mean(skipna=False)
    auroc.loc["mean"] = auroc.iloc[:-1].mean(skipna=False)
    show("Test AUROC, percent", auroc)

    errors = means.reindex(list(OTHER_TABLES)).dropna(how="all").dropna(how="all", axis="columns")
    if "NN_TORCH" in errors:
        errors.loc["median ratio to NN_TORCH"] = errors.div(errors["NN_TORCH"], axis="index").median()
        show("Test RMSE or log loss", errors)

    seconds = results.pivot_table(index="table", columns="model", values="cpu_seconds", aggfunc="sum")
    if "NN_TORCH" in seconds:
        seconds.loc["total, as a ratio to NN_TORCH"] = seconds.sum(skipna=False) / seconds["NN_TORCH"].sum()
    show("CPU seconds of fit, over all folds", seconds)


def main() -> None:
    parser = benchmark_parser(__doc__, [*PAPER, *OTHER_TABLES])
    parser.add_argument("--models", nargs="*", default=list(MODELS), choices=MODELS)
    arguments = parser.parse_args()
    records = Records("networks_paper", arguments)
    for name in arguments.tables:
        frame, problem_type = load(arguments.data, name)
        for fold in range(1 if name == "dota2games" else OTHER_TABLES.get(name, 5)):
            for model in arguments.models:
                if name in SMALL_TABLES or model not in ONLY_ON_SMALL_TABLES:
                    run = partial(run_fold, frame, problem_type, fold, *MODELS[model])
                    records.measure(run, table=name, fold=fold, model=model)
    summarize(records.frame())


if __name__ == "__main__":
    main()
