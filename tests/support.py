"""Small generated tables, and quick settings for the models."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

REPOSITORY = Path(__file__).parent.parent
# Another value gives other tables, to find a test that passes by luck.
TEST_SEED = int(os.environ.get("TEST_SEED", "0"))
METRICS = {"binary": "log_loss", "multiclass": "log_loss", "regression": "rmse", "quantile": "pinball_loss"}
QUANTILES = [0.1, 0.5, 0.9]
SMALL_NET = {"d_layers": [32, 16], "max_epochs": 12}
QUICK_STUDENTS = {
    "GBM": {"num_boost_round": 60},
    "CAT": {"iterations": 60, "depth": 4},
    "MLPPLUS": SMALL_NET,
    "PNN": SMALL_NET,
    "AUTOINT": SMALL_NET,
    "NN_TORCH": {"num_epochs": 12, "hidden_size": 32, "num_layers": 2},
    "RF": {"n_estimators": 12},
    "XT": {"n_estimators": 12},
}


def mixed_table(problem_type="binary", n_rows=500, seed=0):
    """Numbers, a count, a boolean, levels and missing values. The label depends on x, z and colour."""
    rng = np.random.default_rng(seed + 1000 * TEST_SEED)
    table = pd.DataFrame(
        {
            "x": rng.normal(size=n_rows),
            "z": rng.normal(size=n_rows),
            "count": rng.poisson(3, n_rows),
            "flag": rng.random(n_rows) < 0.3,
            "colour": rng.choice(["red", "green", "blue", None], n_rows, p=[0.4, 0.3, 0.2, 0.1]),
            "town": rng.choice([f"town {i}" for i in range(12)], n_rows),
            "gappy": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
        }
    )
    signal = 2 * table["x"] + table["z"].abs() + 1.5 * (table["colour"] == "red") + rng.normal(0, 0.5, n_rows)
    if problem_type == "binary":
        return table.assign(y=np.where(signal > 1.4, "yes", "no"))
    if problem_type == "multiclass":
        return table.assign(y=np.array(["low", "middle", "high"])[np.digitize(signal, [0.3, 2.4])])
    return table.assign(y=1000 + 10 * signal)


def noisy_classes(n_rows, seed=0, offset=0.0):
    rng = np.random.default_rng(seed + 1000 * TEST_SEED)
    table = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    return table.assign(y=(1.5 * table["a"] + offset + 1.2 * rng.logistic(size=n_rows) > 0).astype(int))


def skewed_prices(n_rows, seed=0):
    rng = np.random.default_rng(seed + 1000 * TEST_SEED)
    table = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    return table.assign(y=np.exp(2 + 1.5 * table["a"] + 0.5 * table["b"] + 0.6 * rng.normal(size=n_rows)))


def fit(table, problem_type="binary", *, path=None, bagged=False, hyperparameters=None, fit_args=None, **arguments):
    arguments.setdefault("eval_metric", METRICS[problem_type])
    if problem_type == "quantile":
        arguments["quantile_levels"] = QUANTILES
    predictor = TabularPredictor("y", problem_type=problem_type, path=path and str(path), verbosity=0, **arguments)
    return predictor.fit(
        table,
        hyperparameters=hyperparameters or {"GBM": {"num_boost_round": 80}},
        num_bag_folds=2 if bagged is True else int(bagged),
        num_cpus=1,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        raise_on_model_failure=True,
        **(fit_args or {}),
    )


def distill(predictor, students=("GBM",), n_synthetic=1200, **arguments):
    arguments.setdefault("hyperparameters", {key: QUICK_STUDENTS[key] for key in students})
    arguments.setdefault("augment_args", {"num_augmented_samples": n_synthetic})
    arguments.setdefault("augmentation", "gibbs")
    return predictor.distill(num_cpus=1, **arguments)


def error(predictor, model, table):
    return -predictor.evaluate(table, model=model, auxiliary_metrics=False)[predictor.eval_metric.name]


def outputs(predictor, table, model=None):
    """Probabilities where there are any, and otherwise predictions."""
    predict = predictor.predict_proba if predictor.can_predict_proba else predictor.predict
    return predict(table, model=model).to_numpy()


def run_python(code, *, python=sys.executable, **environment):
    result = subprocess.run([python, "-c", code], env={**os.environ, **environment}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def hard_table(problem_type="binary", seed=0):
    """``mixed_table``, with every other kind of column that an export must handle."""
    table, rng = mixed_table(problem_type, seed=seed), np.random.default_rng(seed + 100)
    x, gaps = table["x"], rng.random(len(table)) < 0.1
    when = pd.Timestamp("1970-01-01") + pd.to_timedelta((x * 5000).round(), unit="h")
    return table.assign(
        single=(x + rng.normal(size=len(x))).astype("float32"),
        zip=pd.Categorical((x * 2).round().astype(int) + 10_000),
        answer=np.where(x + rng.normal(size=len(x)) > 0, "ja", "nein"),
        maybe=pd.Series(table["z"] > 0, dtype=object).mask(gaps),
        two=np.where(table["z"].abs() > 1, 7, 3),
        when=when.mask(gaps),
        zoned=(when + pd.to_timedelta(table["count"], unit="D")).dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata"),
        written=(when + pd.Timedelta(days=400)).dt.strftime("%m/%d/%Y"),
        constant=1,
    )


def with_surprises(table):
    """Missing values and levels where training had none, fractions in a count, and extreme numbers."""
    table = table.astype({"count": float, "zip": float, "two": float})
    for offset, name in enumerate(["x", "count", "town", "zip", "answer", "two", "zoned", "written"]):
        table.loc[offset::23, name] = None
    for offset, (name, value) in enumerate({"town": "new", "zip": 5, "answer": "?", "two": 4, "count": 2.7}.items()):
        table.loc[offset::29, name] = value
    table.loc[100:103, "z"] = [np.inf, -np.inf, 1e300, -1e30]
    return table


def claims(n_rows, seed=0):
    """Yearly costs, of which five in six are 0. A perfect model has about 3% less RMSE than a constant."""
    rng = np.random.default_rng(seed + 1000 * TEST_SEED)
    table = pd.DataFrame({"age": rng.integers(18, 80, n_rows), "power": rng.uniform(40, 200, n_rows).round()})
    table["zone"] = rng.choice(["city", "town", "country"], n_rows)
    rate = 0.08 * np.exp(1.2 * (table["age"] < 28) + table["power"] / 250 + 0.5 * (table["zone"] == "city"))
    return table.assign(y=(rng.random(n_rows) < rate) * rng.gamma(0.7, 1500, n_rows))


def house_sales(n_rows, seed=0, currency=1.0):
    rng = np.random.default_rng(seed + 1000 * TEST_SEED)
    table = pd.DataFrame({"size": rng.uniform(40, 200, n_rows), "age": rng.uniform(0, 60, n_rows)})
    return table.assign(y=currency * (3 * table["size"] - table["age"] + 100 + rng.normal(0, 25, n_rows)))
