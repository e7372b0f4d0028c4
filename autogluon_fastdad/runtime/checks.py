"""Checks of user options. Each error states the rule, then the offending value."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from importlib.util import find_spec
from numbers import Integral, Real


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}")


def check_installed(package: str, *, needed_by: str, extra: str | None = None) -> None:
    if find_spec(package) is None:
        extra = extra or package
        raise ImportError(f'{needed_by} needs the {extra} extra: in the project\'s folder, pip install ".[{extra}]"')


def check_keys(name: str, given: Iterable[object], valid: Collection[str]) -> None:
    unknown = [key for key in given if key not in valid]
    if unknown:
        raise ValueError(f"{name} takes the keys {sorted(valid)}, not {unknown}")


def check_count(name: str, value: object, *, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def check_number(name: str, value: object, *, allow_zero: bool = False, below: float = math.inf) -> None:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < below or (allow_zero and number == 0)):
        lower = "of at least 0" if allow_zero else "above 0"
        upper = "" if math.isinf(below) else f" and below {below:g}"
        raise ValueError(f"{name} must be a finite number {lower}{upper}, not {value!r}")
