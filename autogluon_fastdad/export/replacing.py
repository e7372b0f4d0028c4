"""Which files a new export may replace: only those of its own predecessor.

That is an export which this package wrote, under the same name, for the same label, and with no higher version.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from autogluon_fastdad.export.form.spec import Spec
from autogluon_fastdad.export.metadata import FORMAT_VERSION, as_json, metadata_of

WAY_OUT = "Export under another name or to another folder, or delete it."


def check_predecessor(path: Path, described: dict[str, Any], spec: Spec) -> None:
    """Refuse an export of the same name that is not an earlier release of this model."""
    if described["label"] != spec.label:
        raise ValueError(f"{path} is an export that predicts {described['label']!r}, and not {spec.label!r}. {WAY_OUT}")
    if described["format_version"] > FORMAT_VERSION:
        raise ValueError(f"{path} was written by a later release of autogluon-fastdad. {WAY_OUT}")


def check_free(paths: Iterable[Path], replaced: Iterable[Path]) -> None:
    """Refuse to write over any other file. An empty one, as ``tempfile`` makes, has nothing to lose."""
    for path in sorted(set(paths) - set(replaced)):
        if path.exists() and (not path.is_file() or path.stat().st_size):
            raise ValueError(f"{path} is in the way, and is not an earlier export of this model. {WAY_OUT}")


def replaced_description(path: Path, spec: Spec, *, shared_with: Path) -> tuple[Path, ...]:
    """``NAME.json``, if it is a predecessor's. It can also describe ``shared_with``, and must then stay true of it."""
    if (described := _description_in(path)) is None:
        return ()
    check_predecessor(path, described, spec)
    own = json.loads(as_json(metadata_of(spec)))
    if shared_with.exists() and any(described.get(key) != value for key, value in own.items()):
        raise ValueError(f"{path} describes {shared_with}, which is not the model that is now exported. {WAY_OUT}")
    return (path,)


def _description_in(path: Path) -> dict[str, Any] | None:
    try:
        described = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    is_ours = isinstance(described, dict) and {"format_version", "inputs", "label"} <= described.keys()
    return described if is_ours else None
