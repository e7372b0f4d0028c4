"""The models behind the keys ``"MLPPLUS"``, ``"PNN"`` and ``"AUTOINT"`` (Fiedler, 2021).

Their default search spaces are the paper's Table 7.
"""

from __future__ import annotations

from typing import Any

from autogluon.common.space import Categorical

from autogluon_fastdad.models.adapter import NetworkModel
from autogluon_fastdad.nets.options import FOUR_MEMBERS, AutoIntOptions, NetworkOptions, PNNOptions


def _shared_search_space() -> dict[str, Any]:
    return {
        "d_layers": Categorical(
            (256, 192, 128, 64), (512, 256, 128, 64), (512, 256, 128, 64, 32), (1024, 512, 256, 128)
        ),
        "dropout": Categorical(0.25, 0.0, 0.5, 0.75),
        "learning_rate": Categorical(0.01, 0.1, 0.001),
        "n_members": 1,
        "level_shrinkage": 0,
        "optimizer": "adamw",
        "schedule": "step",
        "step_epochs": Categorical(10, 15, 20),
        "d_embedding": Categorical(8, 16, 32),
    }


class MLPPlusModel(NetworkModel):
    """MLP+: an MLP with Ghost Batch Norm, and a skip layer, each behind a Leaky Gate.

    Parameters
    ----------
    hyperparameters : dict, optional
        The options in docs/networks.md. ``TabularPredictor.fit`` passes them on.

    Examples
    --------
    >>> fitted = TabularPredictor("y", verbosity=0).fit(train, hyperparameters={"MLPPLUS": {"max_epochs": 2}})
    >>> fitted.model_names()[0]
    'MLPPlus'
    """

    ag_key = "MLPPLUS"
    ag_name = "MLPPlus"
    ag_priority = 55
    options_class = NetworkOptions
    default_recipe = FOUR_MEMBERS

    def _get_default_searchspace(self) -> dict[str, Any]:
        return _shared_search_space()


class PNNModel(NetworkModel):
    """PNN: one MLP+ on products of the columns' vectors, beside one on the vectors themselves.

    Parameters
    ----------
    hyperparameters : dict, optional
        The options in docs/networks.md. ``TabularPredictor.fit`` passes them on.

    Examples
    --------
    >>> fitted = TabularPredictor("y", verbosity=0).fit(train, hyperparameters={"PNN": {"max_epochs": 2}})
    >>> fitted.model_names()[0]
    'PNN'
    """

    ag_key = "PNN"
    ag_name = "PNN"
    ag_priority = 45
    options_class = PNNOptions

    def _get_default_searchspace(self) -> dict[str, Any]:
        return {
            **_shared_search_space(),
            "product": Categorical("both", "inner", "outer"),
            "d_product": Categorical(40, 20, 80, 120),
        }


class AutoIntModel(NetworkModel):
    """AutoInt: one MLP+ on self-attention between the columns' vectors, beside one on the vectors themselves.

    Parameters
    ----------
    hyperparameters : dict, optional
        The options in docs/networks.md. ``TabularPredictor.fit`` passes them on.

    Examples
    --------
    >>> fitted = TabularPredictor("y", verbosity=0).fit(train, hyperparameters={"AUTOINT": {"max_epochs": 2}})
    >>> fitted.model_names()[0]
    'AutoInt'
    """

    ag_key = "AUTOINT"
    ag_name = "AutoInt"
    ag_priority = 35
    options_class = AutoIntOptions
    # It names `max_tokens`, so that a model saved before that option is refitted without it.
    default_recipe = {
        kind: {**defaults, "max_tokens": AutoIntOptions.max_tokens} for kind, defaults in FOUR_MEMBERS.items()
    }
    # One text column makes thousands of these, and attention over every column is quadratic in them.
    _default_auxiliary_params_extra = {"ignored_type_group_special": ["text_ngram"]}

    def _get_default_searchspace(self) -> dict[str, Any]:
        return {
            **_shared_search_space(),
            "d_attention": Categorical(8, 16, 32),
            "n_attention_layers": Categorical(3, 4),
            "n_heads": Categorical(2, 3),
            "attention_dropout": Categorical(0.0, 0.1),
            "attention_activation": Categorical("leaky_relu", None),
            "use_residual": Categorical(True, False),
        }
