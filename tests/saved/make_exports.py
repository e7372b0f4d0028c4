"""Save the current export format's fixtures: ``python -m tests.saved.make_exports``. None is ever remade."""

import json
import shutil
import tempfile
from pathlib import Path

import autogluon_fastdad
from tests.support import distill, fit, hard_table, outputs

COLUMNS = ["x", "count", "flag", "colour", "town", "gappy", "when", "y"]
STUDENTS = {
    "MLPPLUS": {"d_layers": [6], "d_embedding": 2, "n_bins": 4, "max_epochs": 30},
    "GBM": {"num_boost_round": 8},
}


def training_rows():
    return hard_table("multiclass")[COLUMNS]


def main():
    rows = hard_table("multiclass", seed=1)[COLUMNS].iloc[:20]
    with tempfile.TemporaryDirectory() as scratch:
        folder, expected = Path(scratch, "exports"), {}
        predictor = fit(training_rows(), "multiclass", path=Path(scratch, "predictor"))
        for student in distill(predictor, hyperparameters=STUDENTS, n_synthetic=500):
            for kind in ("wheel", "c", "js", "jar"):
                if export := getattr(autogluon_fastdad, f"export_{kind}", None):  # older formats had fewer kinds
                    export(predictor, folder / f"{student}_{kind}", model=student)
                    expected[f"{student}_{kind}"] = outputs(predictor, rows, student).tolist()
        rows.to_csv(folder / "rows.csv", index=False)
        (folder / "expected.json").write_text(json.dumps(expected))
        version = json.loads(next(folder.glob("*_c/*.json")).read_bytes())["format_version"]
        if (target := Path(__file__).parent / f"exports_{version}.zip").exists():
            raise SystemExit(f"{target.name} exists. A changed format needs a new FORMAT_VERSION.")
        shutil.make_archive(str(target.with_suffix("")), "zip", folder)


if __name__ == "__main__":
    main()
