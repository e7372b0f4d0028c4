"""The versions of an npm package and of a jar: numbers, and perhaps a pre-release after a hyphen."""

from __future__ import annotations

from datetime import datetime
from typing import Any


def precedence(version: str) -> tuple[Any, ...]:
    """A key that sorts versions as npm does. A release comes after its pre-releases."""
    parts = [(0, int(part)) if part.isdigit() else (1, part) for part in version.partition("-")[2].split(".")]
    return _release(version), "-" not in version, parts


def next_version(time: datetime, earlier: list[str]) -> str:
    """The year, the day and the millisecond of the distillation, or one more than the highest in the folder."""
    milliseconds = ((time.hour * 60 + time.minute) * 60 + time.second) * 1000 + time.microsecond // 1000
    own = (time.year, 100 * time.month + time.day, milliseconds)
    following = [(*release[:-1], release[-1] + 1) for release in map(_release, earlier)]
    return ".".join(map(str, max([own, *following])))


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.partition("-")[0].split(".")))
