"""A package's files, run under Node."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

OLDEST_NODE = 18


def find_node() -> str | None:
    node = shutil.which("node")
    version = node and re.match(r"v(\d+)", subprocess.run([node, "--version"], capture_output=True, text=True).stdout)
    return node if version and int(version[1]) >= OLDEST_NODE else None


def evaluate(node: str, package: Path, expression: str, rows: Any) -> Any:
    """The expression may use ``model`` and ``rows``."""
    script = (
        f"import * as model from {json.dumps((package / 'index.js').resolve().as_uri())};"
        'import { text } from "node:stream/consumers"; const rows = JSON.parse(await text(process.stdin));'
        f"process.stdout.write(JSON.stringify({expression}));"
    )
    command = [node, "--input-type=module", "--eval", script]
    result = subprocess.run(command, input=json.dumps(rows), capture_output=True, text=True, encoding="utf-8")
    if result.returncode:
        raise RuntimeError(f"Node could not run the export:\n{result.stderr[-2000:]}")
    return json.loads(result.stdout)
