"""Run a command, and turn a user's mistake into one line."""

from __future__ import annotations

import os
import signal
import sys
import warnings
from collections.abc import Sequence

from autogluon_fastdad.cli.arguments import build_parser

MISTAKE = 2


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    # As an exception, a request to stop also removes any half-written file.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say("warning", message)
            arguments.run(arguments)
    except BrokenPipeError:  # as after `| head`. Python would flush the closed pipe again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:  # AutoGluon and damaged files report a mistake with any type
        if arguments.traceback:
            raise
        is_explained = isinstance(error, (ValueError, OSError, ImportError))
        _say("error", error if is_explained else f"{type(error).__name__}: {error}")
        return MISTAKE
    finally:
        signal.signal(signal.SIGTERM, before)
    return 0


def _say(level: str, message: object) -> None:
    print(f"fastdad: {level}:", *map(str.strip, str(message).splitlines()), file=sys.stderr)
