"""The networks that add most to AutoGluon's default ensemble, and adding them to any hyperparameters."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from autogluon.tabular.configs.hyperparameter_configs import get_hyperparameter_config

TIME_SHARE = 0.3
"""Of the time that is left, the most that one network takes, so that the trees after it still get their turn."""


def _config(name: str, priority: int, **options: Any) -> dict[str, Any]:
    return {**options, "ag_args": {"name_suffix": name, "priority": priority}, "ag.max_time_limit_ratio": TIME_SHARE}


# `benchmarks.networks.portfolio` chose the first two.
# The third is for large tables with little noise, which dropout blurs.
# AutoGluon's own priorities are 90 for LightGBM, 80 for forests, 70 for CatBoost, 40 for XGBoost and 25 for NN_TORCH.
PORTFOLIO: list[tuple[str, dict[str, Any]]] = [
    ("MLPPLUS", _config("_Members", 85)),
    ("PNN", _config("_Linear", 65, numeric_embedding="linear", optimizer="soap", ghost_size=256, dropout=0.125)),
    (
        "MLPPLUS",
        _config(
            "_Annealed",
            35,
            n_members=1,
            dropout=0.0,
            gate_init="open",
            ghost_size=256,
            schedule="cosine",
            learning_rate=0.01,
            max_epochs=60,
            patience=60,
            average_weights=False,
        ),
    ),
]


def with_networks(hyperparameters: str | Mapping[Any, Any] = "default") -> dict[Any, Any]:
    """Add a portfolio of this plugin's networks to the models that ``TabularPredictor.fit`` trains.

    Parameters
    ----------
    hyperparameters : str or dict
        What ``fit`` takes as ``hyperparameters``: a name such as ``"default"`` or ``"zeroshot"``, or a dict, which may
        be keyed by stack level. It is not changed.

    Returns
    -------
    dict
        The same models, and the portfolio in docs/networks.md. Under a time limit, the most useful come first.

    Examples
    --------
    >>> sorted(with_networks({"GBM": {}}))
    ['GBM', 'MLPPLUS', 'PNN']
    """
    if isinstance(hyperparameters, str):
        hyperparameters = _named(hyperparameters)
    if not isinstance(hyperparameters, Mapping):
        raise TypeError(f'hyperparameters must be a name such as "default", or a dict, not {hyperparameters!r}')
    models = copy.deepcopy(dict(hyperparameters))
    if any(isinstance(key, int) or key == "default" for key in models):
        return {level: with_networks(of_level) for level, of_level in models.items()}
    for key, config in PORTFOLIO:
        configs = models.get(key, [])
        configs = configs if isinstance(configs, list) else [configs]
        models[key] = configs if config in configs else [*configs, copy.deepcopy(config)]
    return models


def _named(name: str) -> dict[Any, Any]:
    try:
        return get_hyperparameter_config(name)
    except ValueError as error:
        raise ValueError(
            f'{error} A quality such as "best_quality" goes to fit(presets=...), with with_networks("zeroshot").'
        ) from None
