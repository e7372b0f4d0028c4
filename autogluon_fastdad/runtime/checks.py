"""Checks of user options. Each error states the rule, then the offending value."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from numbers import Integral, Real

MAX_LISTED_KEYS = 12


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}")


def check_installed(package: str, *, needed_by: str, extra: str | None = None) -> None:
    if find_spec(package) is None:
        extra = extra or package
        raise ImportError(f'{needed_by} needs the {extra} extra: in the project\'s folder, pip install ".[{extra}]"')


def check_keys(name: str, given: Iterable[object], valid: Collection[str]) -> None:
    if not (unknown := [key for key in given if key not in valid]):
        return
    if len(valid) <= MAX_LISTED_KEYS:
        raise ValueError(f"{name} takes the keys {sorted(valid)}, not {unknown}")
    nearest = get_close_matches(str(unknown[0]), sorted(valid), n=3, cutoff=0)
    raise ValueError(f"{name} takes {len(valid)} keys, such as {nearest}, but not {unknown}")


def check_count(name: str, value: object, *, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def check_number(name: str, value: object, *, allow_zero: bool = False, below: float = math.inf) -> None:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < below or (allow_zero and number == 0)):
        lower = "of at least 0" if allow_zero else "above 0"
        upper = "" if math.isinf(below) else f" and below {below:g}"
        raise ValueError(f"{name} must be a finite number {lower}{upper}, not {value!r}")
