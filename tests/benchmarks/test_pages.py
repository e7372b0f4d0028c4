import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.pages import tabarena
from benchmarks.pages.making import REPORTS, page_names, recorded, render
from benchmarks.pages.markdown import rounded, spread, table
from tests.support import REPOSITORY


@pytest.mark.parametrize("name", page_names())
def test_a_committed_page_is_what_its_template_and_the_records_give(name):
    page = (REPORTS / f"{name}.md").read_text(encoding="utf-8")
    assert page == render(name), f"Edit benchmarks/pages/{name}.md.jinja, and run `python -m benchmarks.pages`."


def test_every_page_has_a_template():
    assert sorted(path.stem for path in REPORTS.glob("*.md")) == page_names()


def test_a_page_reads_the_last_run_of_the_default_recipe(tmp_path):
    runs = [({}, 1), ({}, 2), ({"least_work": 5}, 3)]
    lines = [json.dumps({"key": {"table": "a", "seed": 0, "set": changes}, "error": error}) for changes, error in runs]
    (tmp_path / "trial.jsonl").write_text("\n".join(lines))
    assert recorded("trial", folder=tmp_path)["error"].tolist() == [2]
    assert recorded("trial", with_changed_recipes=True, folder=tmp_path)["error"].tolist() == [2, 3]
    with pytest.raises(FileNotFoundError, match="Run its benchmark"):
        recorded("another", folder=tmp_path)


@pytest.mark.parametrize(
    ("value", "text"), [(43_412, "43,000"), (9.96, "10"), (0.3, "0.30"), (-0.00456, "-0.0046"), (0, "0"), (np.nan, "")]
)
def test_a_number_keeps_two_significant_digits(value, text):
    assert rounded(value) == text


def test_a_table_starts_with_its_index_and_leaves_a_missing_cell_empty():
    frame = pd.DataFrame({"Time": [spread(pd.Series([1, 2, 40])), None]}, pd.Index(["a", "b"], name="Table"))
    assert table(frame).splitlines() == ["| Table | Time |", "| --- | --- |", "| a | 2.0 (1.0 to 40) |", "| b |  |"]


def test_the_readmes_headline_is_what_the_records_give():
    readme, excesses = (REPOSITORY / "README.md").read_text(encoding="utf-8"), tabarena.excesses()[tabarena.OWN]
    medians = tabarena.excesses_by_seed()[tabarena.OWN].loc[tabarena.USES["Reporting"]].median()
    assert f"a median {excesses.median():.1%} of the error" in readme
    assert f"three seeds give medians of {medians.min():.1%} to {medians.max():.1%}" in readme
    assert f"The worst table is {excesses.max():.0%} behind" in readme
