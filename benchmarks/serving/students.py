"""The students that the benchmarks of exports use. Each table's are kept until the package's code changes."""

from __future__ import annotations

import argparse
import json
import logging
import shutil
import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd
from autogluon.tabular import TabularPredictor

from benchmarks.harness.records import source_digest
from benchmarks.harness.tables import Table, sampled_table
from benchmarks.harness.teachers import cached_preset, working_copy

TABLES = (
    *("adult", "bank_marketing", "bike_sharing", "jungle-chess"),
    *("melbourne_housing", "phoneme", "protein", "spambase"),
)
N_TRAIN_ROWS = 2000
N_SYNTHETIC_ROWS = 12_000
STUDENTS: dict[str, dict[str, Any]] = {
    "LightGBM": {"GBM": {}},
    "CatBoost": {"CAT": {}},
    "MLP+ 128": {"MLPPLUS": {"d_layers": [128, 128, 64], "max_epochs": 6}},
    "MLP+ 256": {"MLPPLUS": {"d_layers": [256, 256, 128], "max_epochs": 6}},
    "MLP+ 512": {"MLPPLUS": {"d_layers": [512, 512, 256], "max_epochs": 4}},
}
BOTH_KINDS = ("LightGBM", "MLP+ 256")


@dataclass(frozen=True)
class Served:
    table: Table
    predictor: TabularPredictor
    names: dict[str, str]
    """Each student's name in the predictor."""

    @classmethod
    def cached(cls, name: str, arguments: argparse.Namespace) -> Served:
        if arguments.set:
            raise SystemExit("The benchmarks of exports share their students, so they do not take --set.")
        logging.getLogger("autogluon").setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", "Column")
        table = sampled_table(arguments.data, name, N_TRAIN_ROWS)
        folder = arguments.cache / "served" / source_digest() / name
        if not (finished := folder / "students.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
            with working_copy(cached_preset(table, "medium_quality", arguments.cache)) as predictor:
                names = _distill(predictor)
                shutil.copytree(predictor.path, folder)
            finished.write_text(json.dumps(names))
        predictor = TabularPredictor.load(str(folder), verbosity=0)
        predictor.persist("all", max_memory=None)
        return cls(table, predictor, json.loads(finished.read_text()))

    def rows(self, n_rows: int) -> pd.DataFrame:
        """Test rows without their label, repeated if they are too few."""
        test = self.table.test.drop(columns=self.predictor.label)
        return test.iloc[[at % len(test) for at in range(n_rows)]].reset_index(drop=True)


def _distill(predictor: TabularPredictor) -> dict[str, str]:
    hyperparameters: dict[str, list[dict[str, Any]]] = {}
    for number, student in enumerate(STUDENTS.values()):
        [(key, settings)] = student.items()
        hyperparameters.setdefault(key, []).append({**settings, "ag_args": {"name": f"Student{number}"}})
    names = predictor.distill(
        augmentation="gibbs",
        augment_args={"num_augmented_samples": N_SYNTHETIC_ROWS},
        hyperparameters=hyperparameters,
        extend_teacher=False,
        num_cpus=1,
    )
    return dict(zip(STUDENTS, sorted(names), strict=True))
