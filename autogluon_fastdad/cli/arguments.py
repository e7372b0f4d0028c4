"""The commands and their flags. A flag has the name of the library's argument."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Collection
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from autogluon_fastdad.cli import commands
from autogluon_fastdad.export.wheel.targets import TARGETS
from autogluon_fastdad.files.options import add_csv_arguments
from autogluon_fastdad.files.source import STANDARD_STREAM

ROWS_HELP = "a CSV, xlsx or Parquet file, or - for CSV on standard input"
MODEL_HELP = "a model's name; by default the first student of the latest distill"


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)  # a flag added later must not break an abbreviation

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastdad: error: {message}. See `{self.prog} --help`.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="fastdad", description="Distill a table or a predictor, judge the student, and ship it.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('autogluon-fastdad')}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[..., int | None], *, takes_predictor: bool = True) -> argparse.ArgumentParser:
        own = subparsers.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        own.set_defaults(run=run)
        if takes_predictor:
            own.add_argument("predictor", metavar="PREDICTOR", type=Path, help="a predictor's folder")
        own.add_argument("--traceback", action="store_true", help="show where an error arose")
        add_csv_arguments(own)
        return own

    fit = command(commands.fit, takes_predictor=False)
    fit.add_argument("file", metavar="FILE", type=Path, help=f"labelled rows: {ROWS_HELP}")
    fit.add_argument("folder", metavar="FOLDER", type=Path, help="a new folder for the predictor")
    fit.add_argument("--label", help="the column to predict")
    fit.add_argument("--problem-type", choices=("classification", "regression"), help="by default the labels decide")
    fit.add_argument("--eval-metric", help="one of AutoGluon's; by default log_loss or root_mean_squared_error")
    fit.add_argument("--presets", help="AutoGluon's preset for the teacher; by default it is a blend of our own")
    fit.add_argument("--weight", help="the column of sample weights")
    fit.add_argument("--group", help="the column whose values must not be split between folds")
    fit.add_argument("--text", nargs="*", default=[], help="columns that are codes, however numeric they look")
    _add_distill_arguments(fit, without=("train-data", "teacher"))

    _add_distill_arguments(command(commands.distill))

    report = command(commands.report)
    report.add_argument("--data", type=Path, help=f"labelled test rows: {ROWS_HELP}")
    report.add_argument("--output", type=Path, help="write every column to this CSV or Parquet file")

    audit = command(commands.audit)
    audit.add_argument("rows", metavar="ROWS", type=Path, help=ROWS_HELP)
    audit.add_argument("--model", help=f"an export's path, or {MODEL_HELP}")
    audit.add_argument("--against", help="the model in service: an export's path, or a model's name")
    audit.add_argument("--check", action="store_true", help="exit with 1 if the audit does not pass")
    audit.add_argument("--output", type=Path, help="also write this HTML page, or JSON if the name ends in .json")

    export = command(commands.export)
    export.add_argument("out", metavar="OUT", type=Path, help="a file that ends in .onnx, or a folder for another form")
    form = export.add_mutually_exclusive_group()
    form.add_argument("--c", action="store_true", help="write C source")
    form.add_argument("--wheel", action="store_true", help="write a wheel with no dependencies")
    form.add_argument("--js", action="store_true", help="write an npm package with no dependencies")
    form.add_argument("--jar", action="store_true", help="write a jar with no dependencies")
    export.add_argument("--target", choices=TARGETS, help="the wheel's kind of machine; by default this one")
    export.add_argument("--precision", choices=("float32", "int8"), help="of a network, in C, a wheel or a jar")
    export.add_argument("--model", help=MODEL_HELP)
    export.add_argument("--name", help="of the C files or of the package; by default student")
    export.add_argument("--version", help="of the package; by default one that rises with each distillation")
    export.add_argument("--data", type=Path, help=f"rows to check the export on: {ROWS_HELP}")

    predict = command(commands.predict, takes_predictor=False)
    predict.add_argument("source", metavar="MODEL", type=Path, help="a predictor's folder, or an export")
    predict.add_argument("rows", metavar="ROWS", type=Path, help=ROWS_HELP)
    predict.add_argument(
        "--output", type=Path, default=Path(STANDARD_STREAM), help="a CSV or Parquet file; by default standard output"
    )
    predict.add_argument("--model", help=f"in a predictor's folder, {MODEL_HELP}")
    predict.add_argument(
        "--keep", nargs="+", action="extend", default=[], metavar="COLUMN", help="copy these columns, such as a key"
    )
    predict.add_argument("--reasons", type=int, metavar="K", help="add the K columns that moved each answer most")
    predict.add_argument("--interval", type=float, metavar="COVERAGE", help='add "low" and "high", for 0.5 to 0.99')
    predict.add_argument("--unusual", action="store_true", help="name the columns whose value is unlike training's")
    predict.add_argument("--n-threads", type=int, help="for a wheel; by default all the cores")
    return parser


def _add_distill_arguments(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    group = parser.add_argument_group("arguments of predictor.distill", argument_default=argparse.SUPPRESS)
    flags: dict[str, tuple[Callable[[str], Any], str]] = {
        "time-limit": (float, "seconds for the whole call"),
        "hyperparameters": (_json_or_name, 'the students, as JSON such as {"GBM": {}}, or a preset\'s name'),
        "teacher": (str, "the model to learn from; by default the best"),
        "latency-limit": (float, "seconds for one row in the compiled export"),
        "size-limit": (float, "bytes of an export"),
        "infer-limit": (float, "seconds a row in a batch, through the predictor"),
        "train-data": (Path, "labelled rows, in place of the stored ones"),
        "tuning-data": (Path, "labelled rows to score the students on"),
        "augmentation-data": (Path, "real rows with no labels, for the teacher to label"),
        "augment-args": (_json, 'JSON such as {"size_factor": 5}'),
        "rounds": (int, "full Gibbs sweeps for each synthetic row"),
        "holdout-frac": (float, "the share of rows held out"),
        "teacher-preds": (lambda text: None if text.lower() == "none" else text, "soft, hard, onehot or none"),
        "models-name-suffix": (str, "added to the students' names"),
        "random-state": (int, "the seed"),
        "num-cpus": (_auto_or(int), "a number, or auto"),
        "num-gpus": (_auto_or(float), "a number, or auto"),
        "engine": (str, "local or ray"),
        "verbosity": (int, "from 0, which is silent, to 4"),
    }
    flags = {name: flag for name, flag in flags.items() if name not in without}
    actions = [group.add_argument(f"--{name}", type=read, help=text) for name, (read, text) in flags.items()]
    actions += [
        group.add_argument("--augmentation", "--augment-method", help="gibbs, as by default, or another augmenter"),
        group.add_argument(
            "--extend-teacher",
            action=argparse.BooleanOptionalAction,
            help="blend the teacher with plain models, as by default",
        ),
        group.add_argument("--columns", nargs="+", action="extend", help="the only columns that students may read"),
        group.add_argument(
            "--monotone", nargs="+", action="extend", type=_directions, metavar="COLUMN=SIGN", help="such as price=-1"
        ),
    ]
    parser.set_defaults(passed_on=[action.dest for action in actions])


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not JSON: {error}") from error


def _json_or_name(text: str) -> Any:
    return text if text.isidentifier() else _json(text)


def _auto_or(read: Callable[[str], Any]) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        return text if text == "auto" else read(text)

    return number


def _directions(text: str) -> dict[str, int]:
    if text.startswith("{") and isinstance(given := _json(text), dict):
        return given
    name, _, sign = text.rpartition("=")
    if not name or sign.strip() not in ("1", "+1", "-1"):
        raise argparse.ArgumentTypeError(f"each must be COLUMN=1 or COLUMN=-1, not {text!r}")
    return {name: int(sign)}
