"""The students that the serving benchmark times. Each table's are distilled once, and kept."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

from autogluon_fastdad.host.models import PLAIN_MARK
from benchmarks.tables import Table
from benchmarks.teachers import TEACHERS, cached_teacher, working_copy

N_SYNTHETIC_ROWS = 12_000
# A network's speed does not depend on how long it was trained.
STUDENTS: dict[str, dict[str, Any]] = {
    "LightGBM": {"GBM": {}},
    "CatBoost": {"CAT": {}},
    "MLP+ 128-128-64": {"MLPPLUS": {"d_layers": [128, 128, 64], "max_epochs": 3}},
    "MLP+ 256-256-128": {"MLPPLUS": {"d_layers": [256, 256, 128], "max_epochs": 2}},
    "MLP+ 512-512-256": {"MLPPLUS": {"d_layers": [512, 512, 256], "max_epochs": 1}},
}


def cached_students(table: Table, teachers: Path, cache: Path) -> tuple[Path, dict[str, str]]:
    """The folder of a stack with its students, and each student's model name."""
    folder = cache / "served" / table.name
    finished = folder / "students.json"
    if not finished.exists():
        shutil.rmtree(folder, ignore_errors=True)
        hyperparameters: dict[str, list[dict[str, Any]]] = {}
        for number, student in enumerate(STUDENTS.values()):
            [(key, settings)] = student.items()
            hyperparameters.setdefault(key, []).append({**settings, "ag_args": {"name": f"Student{number}"}})
        with working_copy(cached_teacher(table, teachers)) as predictor:
            names = predictor.distill(
                augmentation="spunge",
                augment_args={"num_augmented_samples": N_SYNTHETIC_ROWS},
                teacher=TEACHERS["bagged"],
                hyperparameters=hyperparameters,
                num_cpus=1,
            )
            shutil.copytree(predictor.path, folder)
        ours = sorted(name for name in names if name.startswith("Student") and PLAIN_MARK not in name)
        finished.write_text(json.dumps(dict(zip(STUDENTS, ours, strict=True))))
    return folder, json.loads(finished.read_text())
