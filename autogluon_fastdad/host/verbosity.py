"""AutoGluon's log level, for the length of one call."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from autogluon.common.utils.log_utils import verbosity2loglevel

from autogluon_fastdad.runtime.progress import showing_progress

DETAIL = 15
"""The log level that AutoGluon shows from a verbosity of 3."""


@contextmanager
def at_verbosity(verbosity: int) -> Iterator[None]:
    host_logger = logging.getLogger("autogluon")
    level = host_logger.level
    host_logger.setLevel(verbosity2loglevel(verbosity))
    try:
        with showing_progress(verbosity >= 2):
            yield
    finally:
        host_logger.setLevel(level)
