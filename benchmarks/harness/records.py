"""A benchmark's records, as committed JSON lines. Each says what made it, so a stale one is never taken for new."""

from __future__ import annotations

import argparse
import ast
import hashlib
import json
import platform
import subprocess
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd

import autogluon_fastdad
from autogluon_fastdad import recipe

RECORDS = Path(__file__).parents[1] / "records"
PACKAGE = Path(autogluon_fastdad.__file__).parent


def add_record_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="change a value of the recipe")
    parser.add_argument("--stale", choices=["rerun", "keep"], help="what to do with a record that other code made")
    parser.add_argument("--records", type=Path, default=RECORDS, help="the folder of the records")


def read_records(name: str, folder: Path = RECORDS) -> list[dict[str, Any]]:
    """Of several runs under one key, only the last."""
    path = folder / f"{name}.jsonl"
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return list({json.dumps(record["key"], sort_keys=True): record for record in map(json.loads, lines)}.values())


def as_frame(records: list[dict[str, Any]]) -> pd.DataFrame:
    """Each record is a row. The parts of its key are columns, and a nested value's column is named ``outer.inner``."""
    rows = [{**record["key"], **record} for record in records]
    frame = pd.json_normalize([{name: row[name] for name in row if name not in ("key", "set")} for row in rows])
    return frame.assign(set=[row["set"] for row in rows])


class Records:
    """An interrupted benchmark goes on where it stopped."""

    def __init__(self, name: str, arguments: argparse.Namespace) -> None:
        self._name, self._folder, self._stale = name, arguments.records, arguments.stale
        self.changes = {key: _literal(value) for key, _, value in (text.partition("=") for text in arguments.set)}
        if unknown := sorted(self.changes.keys() - vars(recipe.DEFAULT).keys()):
            raise SystemExit(f"--set takes the names in autogluon_fastdad/recipe.py, not {unknown}")
        self._recipe = replace(recipe.DEFAULT, **self.changes)
        self._made_by = {"commit": _commit(), "source": source_digest(), "processor": _processor()}
        self._of_this_run: list[dict[str, Any]] = []

    def measure(self, run: Callable[[], dict[str, Any]], *, seed: int = 0, **key: Any) -> dict[str, Any]:
        """Return the record of the key, the seed and the changes to the recipe. If it is missing, ``run`` makes it."""
        key = json.loads(json.dumps({**key, "seed": seed, "set": self.changes}))  # as it is read back, with lists
        for earlier in (record for record in read_records(self._name, self._folder) if record["key"] == key):
            if earlier["source"] == self._made_by["source"] or self._stale == "keep":
                self._of_this_run.append(earlier)
                return earlier
            if self._stale is None:
                raise SystemExit(
                    f"The record of {key} is from {earlier['commit']}. Pass --stale rerun or --stale keep."
                )
        with mock.patch.object(recipe, "DEFAULT", self._recipe):
            found = run()
        self._folder.mkdir(parents=True, exist_ok=True)
        line = json.dumps({"key": key, **self._made_by, "recipe": self._saved_recipe(), **found})
        with (self._folder / f"{self._name}.jsonl").open("a", encoding="utf-8") as file:
            print(line, file=file)
        print(json.dumps({**key, **found}), flush=True)
        self._of_this_run.append(json.loads(line))
        return self._of_this_run[-1]

    def frame(self) -> pd.DataFrame:
        """It holds only what this run has measured or accepted, so a summary never mixes in a stale record."""
        return as_frame(self._of_this_run)

    def _saved_recipe(self) -> str:
        """Many records share a recipe, so each names a file that holds all its values."""
        text = json.dumps(asdict(self._recipe), indent=1) + "\n"
        path = self._folder / "recipes" / f"{hashlib.sha256(text.encode()).hexdigest()[:10]}.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path.stem


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        raise SystemExit(f"--set takes NAME=VALUE with a Python literal as the value, not {text!r}") from None


def _commit() -> str:
    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=PACKAGE, capture_output=True, text=True, check=True).stdout

    return git("rev-parse", "--short", "HEAD").strip() + ("+changes" if git("status", "--porcelain", ".") else "")


def source_digest() -> str:
    """A commit that changes only docs or records leaves earlier records fresh."""
    files = sorted(path for path in PACKAGE.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:10]


def _processor() -> str:
    """A virtual machine often names only the brand, so the family and the model are added."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    found = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    if "model name" not in found:
        return platform.processor() or platform.machine()
    return f"{found['model name']}, family {found.get('cpu family')}, model {found.get('model')}"
