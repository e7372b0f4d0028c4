"""The gate study of Fiedler (2021), section 5: read the Leaky Gates, drop the columns they block, and refit.

The paper uses the UCI Spambase table (Hopkins, Reeber, Forman and Suermondt). Give a copy of it:

    python examples/gate_study.py spambase.csv --label target
"""

from __future__ import annotations

import argparse
import tempfile

import pandas as pd
from autogluon.tabular import TabularPredictor
from sklearn.model_selection import train_test_split

from autogluon_fastdad import gate_report, plot_gates
from autogluon_fastdad.files.options import CsvOptions, add_table_arguments
from autogluon_fastdad.files.reader import read_table

# With no embedding each gate unit sees one column, so its decisions can be read directly.
UNEMBEDDED = {"MLPPLUS": {"recipe": "paper", "numeric_embedding": "none", "batch_size": 1024}}


def fit(train: pd.DataFrame, label: str, folder: str) -> TabularPredictor:
    predictor = TabularPredictor(label, problem_type="binary", eval_metric="roc_auc", path=folder, verbosity=0)
    return predictor.fit(train, hyperparameters=UNEMBEDDED, holdout_frac=15 / 80, fit_weighted_ensemble=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_table_arguments(parser)
    parser.add_argument("--plot", default="gates.png", help="where to save the picture")
    arguments = parser.parse_args()
    if arguments.file is None:
        parser.error("give a table with two classes")
    try:
        table, label = read_table(arguments.file, arguments.label, CsvOptions.from_arguments(arguments))
    except ValueError as error:
        parser.exit(2, f"{error}\n")
    train, test = train_test_split(table, test_size=0.2, stratify=table[label], random_state=0)

    with tempfile.TemporaryDirectory() as folder:
        predictor = fit(train, label, f"{folder}/all")
        report = gate_report(predictor, "MLPPlus", train)
        print(report.to_string(float_format="{:.1%}".format))
        plot_gates(report, path=arguments.plot)
        print(f"\nTest AUROC with every column: {predictor.evaluate(test)['roc_auc']:.4f}")
        candidates = [column for column in report.index[report["drop_candidate"]] if column in train]
        if not candidates:
            print("Every column gets through a gate, so none is a candidate to drop.")
            return
        without = fit(train.drop(columns=candidates), label, f"{folder}/fewer")
        print(f"Test AUROC without {candidates}: {without.evaluate(test)['roc_auc']:.4f}")


if __name__ == "__main__":
    main()
