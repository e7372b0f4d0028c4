"""Register with AutoGluon: add our models to its registry, and route the calls that are ours."""

from __future__ import annotations


def register() -> None:
    """Make the plugin's models and ``distill`` options available. Safe to call twice.

    Examples
    --------
    >>> from autogluon.tabular.registry import ag_model_registry
    >>> register()
    >>> "MLPPLUS" in ag_model_registry.keys
    True
    """
    # Importing AutoGluon calls this function, so it must exist by then.
    from autogluon.tabular.registry import ag_model_registry

    from autogluon_fastdad.distill.routing import route_calls
    from autogluon_fastdad.host.publishing import keep_students_on_save
    from autogluon_fastdad.host.transform import refuse_wrapped_integers, remember_other_values
    from autogluon_fastdad.models.networks import AutoIntModel, MLPPlusModel, PNNModel

    for model in (MLPPlusModel, PNNModel, AutoIntModel):
        if not ag_model_registry.exists(model):
            ag_model_registry.add(model)
    remember_other_values()
    refuse_wrapped_integers()
    keep_students_on_save()
    route_calls()
