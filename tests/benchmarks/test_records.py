import argparse
import json
import pkgutil
import sys
from importlib import import_module

import pytest

import benchmarks
from benchmarks.harness.records import Records, add_record_arguments, read_records

MODULES = [
    module.name
    for module in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")
    if module.name.split(".")[1] not in ("harness", "pages")
]


def records_in(folder, *flags):
    parser = argparse.ArgumentParser()
    add_record_arguments(parser)
    return Records("trial", parser.parse_args(["--records", str(folder), *flags]))


@pytest.fixture
def stale(tmp_path):
    """The folder holds one record, which other code made."""
    record = {"key": {"table": "a", "seed": 0, "set": {}}, "commit": "1234567", "source": "other", "error": 1}
    (tmp_path / "trial.jsonl").write_text(json.dumps(record) + "\n")
    return tmp_path


def test_a_second_run_measures_only_what_is_missing(tmp_path):
    records_in(tmp_path).measure(lambda: {"error": 1}, table="a")
    again = records_in(tmp_path)
    for table, seed in [("a", 0), ("a", 1), ("b", 0)]:
        again.measure(lambda: {"error": 2}, table=table, seed=seed)
    assert again.frame()[["table", "seed", "error"]].to_numpy().tolist() == [["a", 0, 1], ["a", 1, 2], ["b", 0, 2]]


def test_a_stale_record_stops_the_run(stale):
    with pytest.raises(SystemExit, match=r"1234567.*--stale"):
        records_in(stale).measure(lambda: {"error": 2}, table="a")


@pytest.mark.parametrize(("choice", "error"), [("keep", 1), ("rerun", 2)])
def test_a_stale_record_is_kept_or_replaced_as_asked(stale, choice, error):
    assert records_in(stale, "--stale", choice).measure(lambda: {"error": 2}, table="a")["error"] == error
    assert [record["error"] for record in read_records("trial", stale)] == [error]


def test_a_summary_holds_no_record_that_the_run_did_not_ask_for(stale):
    records = records_in(stale)
    records.measure(lambda: {"error": 2}, table="b")
    assert records.frame()["table"].tolist() == ["b"]


@pytest.mark.slow
def test_every_benchmark_starts_and_takes_the_options_of_the_records(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["benchmark", "--help"])
    scripts = [module for module in map(import_module, MODULES) if hasattr(module, "main")]
    assert scripts
    for script in scripts:
        with pytest.raises(SystemExit):
            script.main()
        assert "--stale" in capsys.readouterr().out, script.__name__
