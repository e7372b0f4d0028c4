"""What adding the three networks does to a bagged GBM + CAT + NN_TORCH ensemble."""

from __future__ import annotations

import tempfile
from functools import partial
from typing import Any

from autogluon.tabular import TabularPredictor

from benchmarks.networks import NETWORKS, OTHER_TABLES
from benchmarks.results import Results, benchmark_parser, show
from benchmarks.scoring import error_of
from benchmarks.tables import LABEL, Table, split_table

BUILT_IN = ("GBM", "CAT", "NN_TORCH")
MAX_TRAIN_ROWS = 2000
N_FOLDS = 3
SECONDS_PER_FAMILY = 15


def run(table: Table) -> dict[str, Any]:
    settings = {
        "num_cpus": 1,
        "calibrate": False,
        "fit_weighted_ensemble": False,
        "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local", "ag.max_time_limit": SECONDS_PER_FAMILY},
    }
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(LABEL, table.problem_type, table.metric, path=folder, verbosity=0)
        predictor.fit(table.train, hyperparameters={key: {} for key in BUILT_IN}, num_bag_folds=N_FOLDS, **settings)
        built_in = predictor.model_names()
        predictor.fit_extra({key: {} for key in NETWORKS}, **settings)
        everything = predictor.model_names()
        without, with_ours = (
            error_of(predictor, predictor.fit_weighted_ensemble(models, name_suffix=suffix)[0], table.test)
            for models, suffix in ((built_in, "BuiltIn"), (everything, "All"))
        )
    return {"built_in": without, "with_networks": with_ours, "ratio": with_ours / without, "models": len(everything)}


def main() -> None:
    arguments = benchmark_parser(__doc__, list(OTHER_TABLES)).parse_args()
    results = Results(arguments.cache, "ensembles")
    for name in arguments.tables:
        results.measure(partial(run, split_table(arguments.data, name, max_train_rows=MAX_TRAIN_ROWS)), table=name)
    show("Test RMSE or log loss", results.frame())


if __name__ == "__main__":
    main()
