"""What each command does. Its docstring is its help."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import autogluon_fastdad as library
from autogluon_fastdad.cli.models import default_model, load_predictor, opened_model
from autogluon_fastdad.cli.outputs import check_output
from autogluon_fastdad.host.predictor import Host
from autogluon_fastdad.tables.expected import columns_of_predictor, label_columns, positions_of
from autogluon_fastdad.tables.options import CsvOptions
from autogluon_fastdad.tables.reader import read_rows, stream_rows
from autogluon_fastdad.tables.source import STANDARD_STREAM
from autogluon_fastdad.tables.writer import write_rows

PRINTED_COLUMNS = [
    "model",
    "role",
    "score_val",
    "score_low",
    "score_high",
    "score_test",
    "agreement",
    "speedup_one_row",
]


def distill(arguments: argparse.Namespace) -> None:
    """Train students, save them in the predictor, and print their names, the best first."""
    host = load_predictor(arguments.predictor)
    given = {name: getattr(arguments, name) for name in arguments.passed_on if name in arguments}
    for name in given.keys() & {"train_data", "tuning_data", "augmentation_data"}:
        given[name] = _rows(host, given[name], arguments, needs_label=name != "augmentation_data")
    if "columns" in given:
        given["columns"] = [_column_name(host, name) for name in given["columns"]]
    if "monotone" in given:
        given["monotone"] = {
            _column_name(host, name): sign for part in given["monotone"] for name, sign in part.items()
        }
    print(*host.predictor.distill(**{"augmentation": "gibbs", "verbosity": 2, **given}), sep="\n")


def report(arguments: argparse.Namespace) -> None:
    """Compare the teacher, its students and the plain model."""
    check_output(arguments.output, [arguments.predictor, arguments.data], may_be_stream=True)
    host = load_predictor(arguments.predictor)
    found = library.distill_report(host.predictor, _rows(host, arguments.data, arguments, needs_label=True))
    if arguments.output is not None:
        write_rows([found], arguments.output)
    if str(arguments.output) != STANDARD_STREAM:
        print(f"Scores are {found.attrs['metric']}, and higher is better.")
        print(found.filter(PRINTED_COLUMNS).to_string(index=False, float_format="{:.4g}".format, na_rep=""))
        for student in found.dropna(subset="verdict").itertuples():
            print(f"{student.model}: {student.verdict}.")


def audit(arguments: argparse.Namespace) -> None:
    """Compare a student with its teacher on new rows, with or without labels."""
    check_output(arguments.output, [arguments.predictor, arguments.rows])
    host = load_predictor(arguments.predictor)
    found = library.audit(host.predictor, _rows(host, arguments.rows, arguments, needs_label=False), arguments.model)
    if arguments.output is not None:
        found.to_html(arguments.output)
    print(found)


def export(arguments: argparse.Namespace) -> None:
    """Write a student as an ONNX file, as C source or as a wheel, and print where it is."""
    is_onnx, to_folder = arguments.out.suffix.lower() == ".onnx", arguments.c or arguments.wheel
    if is_onnx == to_folder:
        raise ValueError(f"OUT must end in .onnx, or else be a folder given with --c or --wheel, not {arguments.out}")
    if is_onnx and arguments.name is not None:
        raise ValueError("--name needs --c or --wheel")
    if arguments.version is not None and not arguments.wheel:
        raise ValueError("--version needs --wheel")
    name, inputs = "student" if arguments.name is None else arguments.name, [arguments.predictor, arguments.data]
    for path in [arguments.out] if is_onnx else filter(Path.exists, arguments.out.glob(f"{name}[.-]*")):
        check_output(path, inputs)
    host = load_predictor(arguments.predictor)
    given = {"model": default_model(host, arguments.model), "data": _rows(host, arguments.data, arguments)}
    if is_onnx:
        print(library.export_onnx(host.predictor, arguments.out, **given))
    else:
        write = library.export_c if arguments.c else partial(library.export_wheel, version=arguments.version)
        print(write(host.predictor, arguments.out, name=name, **given))


def predict(arguments: argparse.Namespace) -> None:
    """Answer each row of a file: a column "prediction", and one for each class or quantile."""
    check_output(arguments.output, [arguments.source, arguments.rows], may_be_stream=True)
    options = CsvOptions.from_arguments(arguments)
    with opened_model(arguments.source, arguments.model) as model:
        write_rows(model.answers(stream_rows(arguments.rows, model.columns, options)), arguments.output)


def _rows(
    host: Host, path: Path | None, arguments: argparse.Namespace, *, needs_label: bool = False
) -> pd.DataFrame | None:
    if path is None:
        return None
    columns = [*columns_of_predictor(host), *label_columns(host, needs_label=needs_label)]
    return read_rows(path, columns, CsvOptions.from_arguments(arguments))


def _column_name(host: Host, typed: str) -> Any:
    """A name that matches no column is passed on, for the library to refuse."""
    names = host.predictor.original_features
    found = positions_of(typed, names)
    return names[found[0]] if len(found) == 1 else typed
