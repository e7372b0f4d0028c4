"""Routing the calls to a predictor that are ours."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from autogluon.tabular import TabularPredictor

from autogluon_fastdad.distill.options import ADDED_ARGUMENTS, AUGMENTATIONS, DistillOptions
from autogluon_fastdad.host.thresholds import best_threshold, record_without_validation
from autogluon_fastdad.runtime.deadline import Deadline

STOCK_METHODS = ("spunge", "munge", None)

ADDED_HELP = """
        With autogluon-fastdad
        ----------------------
        A call with `augment_method="gibbs"` or `augmentation=` runs FAST-DAD, and returns single-model
        students, best first. It also takes these keywords: {keywords}.
        See docs/distill.md in autogluon-fastdad.
"""


def route_calls() -> None:
    if not hasattr(TabularPredictor.distill, "stock_distill"):
        TabularPredictor.distill = _route_distill(TabularPredictor.distill)
        TabularPredictor.calibrate_decision_threshold = _route_calibration(
            TabularPredictor.calibrate_decision_threshold
        )


def _route_distill(stock: Callable[..., list[str]]) -> Callable[..., list[str]]:
    stock_signature = inspect.signature(stock)

    @functools.wraps(stock)
    def distill(self: TabularPredictor, *args: Any, **kwargs: Any) -> list[str]:
        added = {name: kwargs.pop(name) for name in ADDED_ARGUMENTS if name in kwargs}
        given = stock_signature.bind(self, *args, **kwargs).arguments
        del given["self"]
        if added.get("augmentation") is None and given.get("augment_method") != "gibbs":
            _check_stock_call(given, added)
            return stock(self, *args, **kwargs)

        options = DistillOptions.from_call({**given, **added})
        deadline = Deadline(options.time_limit)  # importing torch and the tree libraries counts too
        from autogluon_fastdad.distill.pipeline import distill as run_pipeline

        return run_pipeline(self, options, deadline)

    added_parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in ADDED_ARGUMENTS.items()
    ]
    distill.__doc__ = (stock.__doc__ or "") + ADDED_HELP.format(keywords=", ".join(ADDED_ARGUMENTS))
    distill.__dict__["stock_distill"] = stock
    distill.__dict__["__signature__"] = stock_signature.replace(
        parameters=[*stock_signature.parameters.values(), *added_parameters]
    )
    return distill


def _route_calibration(stock: Callable[..., float]) -> Callable[..., float]:
    stock_signature = inspect.signature(stock)

    @functools.wraps(stock)
    def calibrate_decision_threshold(self: TabularPredictor, *args: Any, **kwargs: Any) -> float:
        given = stock_signature.bind(self, *args, **kwargs).arguments
        del given["self"]
        record = (
            None if given.pop("data", None) is not None else record_without_validation(self, given.pop("model", "best"))
        )
        if record is None:
            return stock(self, *args, **kwargs)
        if record.classes is None:  # saved in format 1, whose students copy the teacher's probabilities
            return stock(self, model=record.teacher or "best", **given)
        return best_threshold(self, record.classes, given.pop("metric", None), **given)

    return calibrate_decision_threshold


def _check_stock_call(given: dict[str, Any], added: dict[str, Any]) -> None:
    """Explain the two mistakes on which AutoGluon's own ``distill`` would fail anyway, later and less clearly."""
    method = given.get("augment_method")
    augments = given.get("augmentation_data") is None and given.get("teacher_preds", "soft") in ("soft", "hard")
    if augments and method not in STOCK_METHODS:
        raise ValueError(f"augment_method must be one of {['gibbs', *STOCK_METHODS]}, not {method!r}")
    ours = [name for name in added if name != "augmentation"]
    if ours:
        raise TypeError(f'{ours} need augment_method="gibbs", or augmentation= one of {list(AUGMENTATIONS)}')
