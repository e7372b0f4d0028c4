"""Results kept as JSON lines, so that an interrupted benchmark goes on where it stopped."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

FIGURES = Path(__file__).parent / "figures"


class Results:
    def __init__(self, cache: Path, name: str) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        self.path = cache / f"{name}.jsonl"
        self.path.touch()

    def records(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.path.read_text().splitlines()]

    def frame(self) -> pd.DataFrame:
        return pd.json_normalize(self.records())

    def find(self, **key: Any) -> list[dict[str, Any]]:
        return [record for record in self.records() if key.items() <= record.items()]

    def measure(self, run: Callable[[], dict[str, Any]], **key: Any) -> None:
        """Store ``run()`` under ``key``, unless that is done."""
        if self.find(**key):
            return
        line = json.dumps({**key, **run()})
        with self.path.open("a") as file:
            file.write(line + "\n")
        print(line, flush=True)


def benchmark_parser(description: str | None, tables: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder of NAME.parquet tables and their manifest.csv")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for teachers and results")
    parser.add_argument("--tables", nargs="*", default=list(tables))
    return parser


def show(title: str, frame: pd.DataFrame) -> None:
    print(f"\n{title}\n{frame.to_string(float_format='{:.4g}'.format)}")
