"""What each command does. Its docstring is its help."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

import autogluon_fastdad as library
from autogluon_fastdad.cli.answers import Asked, answers
from autogluon_fastdad.cli.models import opened_model
from autogluon_fastdad.cli.outputs import check_output
from autogluon_fastdad.cli.predictors import default_model, load_predictor
from autogluon_fastdad.columns.intervals import COVERAGES
from autogluon_fastdad.files.expected import positions_of
from autogluon_fastdad.files.options import CsvOptions
from autogluon_fastdad.files.reader import read_table, stream_columns
from autogluon_fastdad.files.source import STANDARD_STREAM
from autogluon_fastdad.files.writer import check_format, write_rows
from autogluon_fastdad.runtime.checks import check_count
from autogluon_fastdad.runtime.deadline import Deadline
from autogluon_fastdad.runtime.files import check_new_folder

if TYPE_CHECKING:  # AutoGluon takes seconds to import, and a wheel answers without it
    import pandas as pd

    from autogluon_fastdad.host.files import TableFile
    from autogluon_fastdad.host.predictor import Host

FLAGS_OF_FORMS = {
    "onnx": (),
    "c": ("name", "precision"),
    "wheel": ("name", "version", "target", "precision"),
    "js": ("name", "version"),
    "jar": ("name", "version", "precision"),
}


def fit(arguments: argparse.Namespace) -> None:
    """Learn a table: fit a teacher, distill it, and save both in a new predictor's folder."""
    deadline = Deadline(getattr(arguments, "time_limit", None))  # reading the file and importing AutoGluon count too
    check_new_folder(arguments.folder)
    rows, label = read_table(arguments.file, arguments.label, CsvOptions.from_arguments(arguments))
    from autogluon_fastdad.cli.fitting import fit_folder

    passed_on = _passed_on(arguments, list(rows), partial(_file, arguments=arguments))
    print(fit_folder(rows, label, arguments, passed_on, deadline))


def distill(arguments: argparse.Namespace) -> None:
    """Train students, save them in the predictor, and print their names, the best first."""
    host = load_predictor(arguments.predictor)
    given = _passed_on(arguments, host.predictor.original_features, partial(_rows, host, arguments=arguments))
    print(*host.predictor.distill(**{"augmentation": "gibbs", "verbosity": 2, **given}), sep="\n")


def report(arguments: argparse.Namespace) -> None:
    """Compare the teacher, its students and the plain model."""
    check_output(arguments.output, [arguments.predictor, arguments.data], may_be_stream=True)
    check_format(arguments.output)
    host = load_predictor(arguments.predictor)
    found = library.distill_report(host.predictor, _rows(host, arguments.data, arguments))
    if arguments.output is not None:
        write_rows([pa.Table.from_pandas(found, preserve_index=False)], arguments.output)
    if str(arguments.output) != STANDARD_STREAM:
        print(found)


def audit(arguments: argparse.Namespace) -> int:
    """Judge a student or an export on new rows, beside its teacher and the model in service."""
    compared = [Path(given) for given in (arguments.model, arguments.against) if given is not None]
    check_output(arguments.output, [arguments.predictor, arguments.rows, *compared])
    predictor = load_predictor(arguments.predictor).predictor
    found = library.audit(predictor, _file(arguments.rows, arguments), arguments.model, against=arguments.against)
    if arguments.output is not None:
        (found.to_json if arguments.output.suffix.lower() == ".json" else found.to_html)(arguments.output)
    print(found)
    return int(arguments.check and not found.passed)


def export(arguments: argparse.Namespace) -> None:
    """Write a student as an ONNX file, C source, a wheel, an npm package or a jar, and print where it is."""
    form = next((form for form in ("c", "wheel", "js", "jar") if getattr(arguments, form)), "onnx")
    if (arguments.out.suffix.lower() == ".onnx") != (form == "onnx"):
        raise ValueError(
            f"OUT must end in .onnx, or be a folder given with --c, --wheel, --js or --jar, not {arguments.out}"
        )
    given = {flag: value for flag in FLAGS_OF_FORMS["wheel"] if (value := getattr(arguments, flag)) is not None}
    for flag in given.keys() - FLAGS_OF_FORMS[form]:
        raise ValueError(
            f"--{flag} needs " + " or ".join(f"--{to}" for to, own in FLAGS_OF_FORMS.items() if flag in own)
        )
    replaced = [arguments.out] if form == "onnx" else arguments.out.glob(f"{given.get('name', 'student')}[.-]*")
    for path in replaced:
        check_output(path, [arguments.predictor, arguments.data], is_export=True)
    host = load_predictor(arguments.predictor)
    given |= {"model": default_model(host, arguments.model), "data": _rows(host, arguments.data, arguments)}
    print(getattr(library, f"export_{form}")(host.predictor, arguments.out, **given))


def predict(arguments: argparse.Namespace) -> None:
    """Answer each row of a file: a column "prediction", one for each class or quantile, and any that a flag adds."""
    check_output(arguments.output, [arguments.source, arguments.rows], may_be_stream=True)
    check_format(arguments.output)
    for flag, value in (("--reasons", arguments.reasons), ("--n-threads", arguments.n_threads)):
        check_count(flag, 1 if value is None else value)
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if arguments.interval is not None and not COVERAGES[0] <= arguments.interval <= COVERAGES[-1]:
        raise ValueError(f"--interval must be from {COVERAGES[0]} to {COVERAGES[-1]}, not {arguments.interval:g}")
    options = CsvOptions.from_arguments(arguments)
    asked = Asked(list(dict.fromkeys(arguments.keep)), arguments.interval, arguments.unusual, arguments.reasons or 0)
    with opened_model(arguments.source, arguments.model, arguments.n_threads or n_cores or 1, asked) as model:
        if asked.n_reasons > len(model.read_columns):
            raise ValueError(
                f"--reasons must be at most {len(model.read_columns)}, the model's columns, not {asked.n_reasons}"
            )
        chunks = stream_columns(arguments.rows, model.columns, options, asked.kept)
        write_rows(answers(model, chunks, asked), arguments.output)


def _rows(host: Host, path: Path | None, arguments: argparse.Namespace) -> pd.DataFrame | None:
    return None if path is None else _file(path, arguments).read(host.predictor)


def _file(path: Path, arguments: argparse.Namespace) -> TableFile:
    from autogluon_fastdad.host.files import TableFile

    return TableFile(path, CsvOptions.from_arguments(arguments))


def _passed_on(arguments: argparse.Namespace, columns: list[Any], opened: Callable[[Path], Any]) -> dict[str, Any]:
    """The flags that were given, as arguments of ``distill``."""
    given = {name: getattr(arguments, name) for name in arguments.passed_on if name in arguments}
    for name in given.keys() & {"train_data", "tuning_data", "augmentation_data"}:
        given[name] = opened(given[name])
    if "columns" in given:
        given["columns"] = [_column_name(columns, name) for name in given["columns"]]
    if "monotone" in given:
        signs = {name: sign for part in given["monotone"] for name, sign in part.items()}
        given["monotone"] = {_column_name(columns, name): sign for name, sign in signs.items()}
    return given


def _column_name(columns: list[Any], typed: str) -> Any:
    """A name that matches no column is passed on, for the library to refuse."""
    found = positions_of(typed, columns)
    return columns[found[0]] if len(found) == 1 else typed
