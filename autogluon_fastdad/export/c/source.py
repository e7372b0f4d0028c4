"""One header and one C file, from the runtime's files and a model's data."""

from __future__ import annotations

import ctypes
import re
import sys
from pathlib import Path

import numpy as np

from autogluon_fastdad.export.c.answers import write_answers, write_intervals
from autogluon_fastdad.export.c.data import Data
from autogluon_fastdad.export.c.explanations import write_background
from autogluon_fastdad.export.c.features import write_features
from autogluon_fastdad.export.c.networks import write_network
from autogluon_fastdad.export.c.trees import write_trees
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.metadata import metadata_of
from autogluon_fastdad.values.reader import MAX_TEXT_BYTES

RUNTIME = Path(__file__).parent / "runtime"
RUNTIME_NAME = "student"
"""The runtime's public names start with this, which an export's own name replaces."""
ALIGNMENT_BYTES = 64
USED_BY_C_LIBRARIES = (
    "aio atomic cnd cond fanotify inotify mtx mutex obstack res rwlock sem sema "
    "assert complex cpuid ctype errno features fenv float immintrin inttypes limits locale math signal stdarg stdbool "
    "stddef stdint stdio stdlib string strings time unistd wchar"
)


def check_name(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z]([A-Za-z0-9_]{0,62}[A-Za-z0-9])?", name):
        raise ValueError(
            "name must have at most 64 ASCII letters, digits and underscores, start with a letter and not end with an "
            f"underscore, but it is {name!r}"
        )


def check_c_name(name: str) -> None:
    """A linker would take one ``sem_init`` for the other, and a compiler one ``math.h``."""
    check_name(name)
    is_loaded = sys.platform != "win32" and hasattr(ctypes.CDLL(None), f"{name}_init")
    if is_loaded or name.lower() in USED_BY_C_LIBRARIES.split() or name.startswith(("pthread_", "posix_")):
        raise ValueError(f"name must not be one that the C library uses for a function or a header, as {name!r} is")


def c_files(spec: form.Spec, name: str) -> dict[str, str]:
    """From each file's name to its text."""
    data, model = Data(), spec.model
    write_features(data, spec)
    try:
        n_rows, raw_stride = (
            write_network(data, spec, model) if isinstance(model, form.Network) else write_trees(data, spec, model)
        )
    except form.NotExportable as error:
        raise ValueError(f"Cannot export {spec.name}: {error}") from error
    if spec.precision != "int8":
        data.files |= {"byte_kernels.c": "", "dot_path.c": ""}
    write_answers(data, spec.answers, spec.n_raw)
    write_intervals(data, spec.intervals)
    write_background(data, spec)
    row_bytes = [output.row_bytes for output in spec.outputs]
    data.array("output_bytes", row_bytes, np.uint32)
    data.define(BLOCK_ROWS=n_rows, RAW_STRIDE=raw_stride, MOST_OUTPUT_BYTES=max(row_bytes))
    data.strings(f"const char *const {name}_column_names[]", [column.name for column in spec.columns])
    data.strings(f"const char *const {name}_output_names[]", map(str, metadata_of(spec)["outputs"]))

    sizes, needed = Data(), data.scratch
    constants = {
        **{f"N_{packed.upper()}": len(columns) for packed, columns in spec.inputs.items()},
        "N_COLUMNS": len(spec.columns),
        "N_FEATURES": len(spec.numbers) + len(spec.codes) + 1,
        "N_OUTPUTS": spec.n_outputs,
        "N_NAMED_OUTPUTS": len(spec.outputs),
        **{f"OUTPUT_{output.name.upper()}": position for position, output in enumerate(spec.outputs)},
        "MAX_TEXT_BYTES": MAX_TEXT_BYTES,
        "WORKSPACE_DOUBLES": n_rows * len(spec.numbers) + max(needed["doubles"], n_rows),
        "WORKSPACE_INTEGERS": n_rows * len(spec.codes) + max(needed["integers"], n_rows),
        "WORKSPACE_FLOATS": n_rows * raw_stride + needed["floats"] + ALIGNMENT_BYTES // 4,
        "WORKSPACE_BYTES": needed["bytes"] + ALIGNMENT_BYTES,
    }
    sizes.define(**{f"{name.upper()}_{constant}": value for constant, value in constants.items()})
    generated = {"data.c": data.text(), "sizes.c": sizes.text()}

    def expanded(file: str) -> str:
        text = (RUNTIME / file).read_text(encoding="utf-8")
        text = re.sub(
            r"\b(student|STUDENT)(?=_|\.h|\.json)", lambda match: name if match[0].islower() else name.upper(), text
        )
        return re.sub(r'^#include "(\w+\.c)"$', lambda match: included(match[1]), text, flags=re.MULTILINE)

    def included(file: str) -> str:
        chosen = data.files.get(file, file)
        return generated[file] if file in generated else expanded(chosen) if chosen else ""

    return {f"{name}.{suffix}": expanded(f"{RUNTIME_NAME}.{suffix}") for suffix in ("c", "h")}
