"""Results kept as JSON lines, so that an interrupted benchmark goes on where it stopped."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

FIGURES = Path(__file__).parents[1] / "figures"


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
