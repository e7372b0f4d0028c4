"""Run a command, and turn a user's mistake into one line."""

from __future__ import annotations

import os
import signal
import sys
import warnings
from collections.abc import Sequence

from autogluon_fastdad.cli.arguments import build_parser

MISTAKE = 2
STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    # As an exception, a request to stop also removes any half-written file.
    stops = [number for number in STOPS if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    before = {number: signal.signal(number, lambda number, _: sys.exit(128 + number)) for number in stops}
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say("warning", message)
            return arguments.run(arguments) or 0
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
        for number, handler in before.items():
            signal.signal(number, handler)


def _say(level: str, message: object) -> None:
    print(f"fastdad: {level}:", *map(str.strip, str(message).splitlines()), file=sys.stderr)
