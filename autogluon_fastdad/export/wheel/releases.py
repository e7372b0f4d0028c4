"""A wheel's name and version, chosen so that pip replaces an older model and nothing else."""

from __future__ import annotations

import json
import keyword
import re
import sys
import zipfile
from datetime import datetime
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from autogluon_fastdad.export.c.source import check_name
from autogluon_fastdad.export.form.spec import Spec
from autogluon_fastdad.export.replacing import check_predecessor
from autogluon_fastdad.export.wheel.loading import GENERATOR, is_ours

SERVED_BESIDE = (
    "aiohttp anyio attrs celery cryptography dask django duckdb fastapi flask gradio grpc grpcio gunicorn h5py httpx "
    "jax kafka keras mlflow mypy numba onnx onnxruntime openpyxl pillow pip polars psycopg pydantic pyspark pytest ray "
    "redis setuptools shap sqlalchemy starlette statsmodels streamlit tensorflow transformers uvicorn werkzeug wheel "
    "xgboost"
)
"""Packages that a server may have, though the machine that exports has not."""


def check_wheel_name(name: str) -> None:
    check_name(name)
    wanted = canonicalize_name(name)
    owners = [found for found in metadata.distributions() if wanted in _top_level_names(found)]
    installed = [*metadata.distributions(name=name), *owners]
    is_installed = any(GENERATOR not in (found.read_text("WHEEL") or "") for found in installed)
    if (
        is_installed
        or wanted in SERVED_BESIDE.split()
        or keyword.iskeyword(name)
        or name.lower() in sys.stdlib_module_names
    ):
        raise ValueError(f"name must be free to import and to install, but Python or a package already uses {name!r}")


def _top_level_names(distribution: metadata.Distribution) -> set[str]:
    """Python 3.10's ``packages_distributions`` misses every package that has no top_level.txt."""
    listed = distribution.read_text("top_level.txt") or distribution.read_text("RECORD") or ""
    return set(map(canonicalize_name, set(re.findall(r"^\w+", listed, re.MULTILINE))))


def checked_version(version: object) -> str | None:
    try:
        return None if version is None else str(Version(version))  # type: ignore[arg-type]
    except (InvalidVersion, TypeError):
        raise ValueError(
            f'version must be text that pip takes, such as "2.1" or "2026.11.3", not {version!r}'
        ) from None


def earlier_wheels(folder: Path, name: str, platform_tag: str, spec: Spec) -> dict[Path, Version]:
    """This model's releases for this kind of machine. A copy that someone has renamed is not one."""
    found = {}
    for path in folder.glob(f"*-{platform_tag}.whl"):
        project, version = path.name.split("-")[:2]
        if canonicalize_name(project) != canonicalize_name(name) or not is_ours(path):
            continue
        with zipfile.ZipFile(path) as archive:
            files = archive.namelist()
            if f"{project}-{version}.dist-info/WHEEL" in files:
                [description] = [file for file in files if file.endswith("/metadata.json")]
                check_predecessor(path, json.loads(archive.read(description)), spec)
                found[path] = Version(version)
    return found


def next_version(time: datetime, digest: str, earlier: list[Version]) -> str:
    """The day of the distillation and its millisecond, unless the folder has reached that with another model.

    The digest makes pip replace an installed model that differs, even under the same version.
    """
    milliseconds = ((time.hour * 60 + time.minute) * 60 + time.second) * 1000 + time.microsecond // 1000
    own, latest = Version(f"{time.year}.{time.month}.{time.day}.{milliseconds}+h{digest}"), max(earlier, default=None)
    if latest is None or Version(own.public) > Version(latest.public):
        return str(own)
    if latest.local == own.local:
        return str(latest)
    return (
        f"{latest.epoch}!".removeprefix("0!")
        + ".".join(map(str, [*latest.release[:-1], latest.release[-1] + 1]))
        + f"+h{digest}"
    )
