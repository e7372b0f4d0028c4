"""Save a student's wheel as an MLflow model. The wheel must be installed here, as must MLflow.

pip install mlflow dist/pricing-*.whl
python mlflow_model.py dist/pricing-*.whl pricing-model
"""

from __future__ import annotations

import importlib
import shutil
import sys
import zipfile
from pathlib import Path
from typing import Any

import mlflow


def main(wheel: Path, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        name = archive.namelist()[0].partition("/")[0]

    class Student(mlflow.pyfunc.PythonModel):
        def predict(self, context: Any, model_input: Any, params: Any = None) -> Any:
            return importlib.import_module(name).predict(model_input)

    mlflow.pyfunc.save_model(folder, python_model=Student(), pip_requirements=[f"wheels/{wheel.name}"])
    (folder / "wheels").mkdir()
    shutil.copy(wheel, folder / "wheels")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
