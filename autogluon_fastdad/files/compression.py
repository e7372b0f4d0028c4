"""A file's bytes, through the compression that its name states."""

from __future__ import annotations

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
"""These can be written as well as read."""
TAR_ENDINGS = (".tar", *(f".tar{suffix}" for suffix in OPENERS))
DAMAGE = (EOFError, OSError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


@contextmanager
def decompressed(path: Path) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    if path.name.lower().endswith(TAR_ENDINGS):
        with tarfile.open(path) as tar:
            yield _only([tar.extractfile(member) for member in tar if member.isfile()])
    elif suffix == ".zip":
        with zipfile.ZipFile(path) as archive, archive.open(_only(archive.namelist())) as file:
            yield file
    else:
        with pa.input_stream(path, "zstd") if suffix == ".zst" else OPENERS.get(suffix, open)(path, "rb") as file:
            yield file


def _only(members: list[Any]) -> Any:
    if len(members) != 1:
        raise OSError(f"an archive must hold one file, but it has {len(members)}")
    return members[0]
