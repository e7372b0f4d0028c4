"""Makes each page of reports/ from its template and the records.

The template ``NAME.md.jinja`` gives the page ``NAME.md``. If a module ``NAME.py`` stands beside it, the template knows
that module as ``page``, and the module's ``draw(folder)``, if it has one, makes the page's pictures.
"""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from types import ModuleType

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from benchmarks.harness.records import RECORDS, as_frame, read_records
from benchmarks.pages.markdown import rounded, spread, table

TEMPLATES = Path(__file__).parent
REPORTS = TEMPLATES.parent / "reports"
SUFFIX = ".md.jinja"


def page_names() -> list[str]:
    return sorted(path.name.removesuffix(SUFFIX) for path in TEMPLATES.glob(f"*{SUFFIX}"))


def recorded(name: str, *, with_changed_recipes: bool = False, folder: Path = RECORDS) -> pd.DataFrame:
    """Return a benchmark's records. Runs with ``--set`` are left out unless asked for, since they are no default's."""
    records = [record for record in read_records(name, folder) if with_changed_recipes or not record["key"]["set"]]
    if not records:
        raise FileNotFoundError(f"A page needs records that {folder / name}.jsonl does not hold. Run its benchmark.")
    return as_frame(records)


def provenance(*names: str) -> str:
    """Name the commits and the processors of some benchmarks' records, so that a page shows when they are mixed."""
    found = pd.concat([recorded(name)[["commit", "processor"]] for name in names]).drop_duplicates()
    commits = found.groupby("processor", sort=False)["commit"].agg(lambda own: ", ".join(f"`{one}`" for one in own))
    return ", and ".join(f"on {processor}, at {listed}" for processor, listed in commits.items())


def render(name: str) -> str:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES), undefined=StrictUndefined, keep_trailing_newline=True, trim_blocks=True
    )
    environment.filters |= {"table": table, "rounded": rounded, "spread": spread}
    return environment.get_template(name + SUFFIX).render(page=_module(name), recorded=recorded, provenance=provenance)


def write(name: str) -> None:
    (REPORTS / f"{name}.md").write_text(render(name), encoding="utf-8")
    if draw := getattr(_module(name), "draw", None):
        draw(REPORTS)


def _module(name: str) -> ModuleType | None:
    return import_module(f"{__package__}.{name}") if (TEMPLATES / f"{name}.py").exists() else None
