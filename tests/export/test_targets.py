"""Wheels for other machines, and the ARM code under an emulator."""

import sysconfig
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from packaging import tags
from packaging.utils import parse_wheel_filename

from autogluon_fastdad import export_wheel
from autogluon_fastdad.export.c.source import c_files
from autogluon_fastdad.export.form.passes import int8
from autogluon_fastdad.export.verify import disagreements
from autogluon_fastdad.export.wheel.extension import write_sources
from tests.export.support import COMPILER, STRICT, installed, quick_students, run, source_of
from tests.support import fit, skewed_prices

pytestmark = pytest.mark.slow

ELF_X86, ELF_ARM, MACH_O_ARM = (18, b"\x3e\x00"), (18, b"\xb7\x00"), (0, b"\xcf\xfa\xed\xfe\x0c\x00\x00\x01")
TARGETS = {
    "linux-aarch64": ("manylinux2014_aarch64", ELF_ARM),
    "musl-x86_64": ("musllinux_1_2_x86_64", ELF_X86),
    "musl-aarch64": ("musllinux_1_2_aarch64", ELF_ARM),
    "macos-arm64": (next(tags.mac_platforms((11, 0), "arm64")), MACH_O_ARM),
}


@pytest.fixture(scope="module")
def numeric(tmp_path_factory):
    predictor = fit(skewed_prices(400), "regression", path=tmp_path_factory.mktemp("numeric"))
    students = {"MLPPLUS": {"d_layers": [70, 40], "max_epochs": 3}, "GBM": {"num_boost_round": 20}}
    quick_students(predictor, hyperparameters=students)
    return predictor


def test_each_target_gets_its_tag_and_its_binary_and_replaces_no_other(numeric):
    for target, (platform, (at, header)) in TARGETS.items():
        wheel = export_wheel(numeric, "dist", "LightGBM_DSTL", target=target)
        assert parse_wheel_filename(wheel.name)[3] & set(tags.cpython_tags((3, 12), platforms=[platform]))
        with zipfile.ZipFile(wheel) as archive:
            [binary] = [archive.read(name) for name in archive.namelist() if name.endswith(".abi3.so")]
        assert binary[at:].startswith(header)
        assert (b"GLIBC" in binary) == target.startswith("linux")
    assert len(list(Path("dist").iterdir())) == len(TARGETS)


def test_an_unknown_target_is_refused(numeric):
    with pytest.raises(ValueError, match=r"target must be one of .*'linux-aarch64'.* not 'arm'"):
        export_wheel(numeric, "dist", target="arm")


@pytest.mark.parametrize(("model", "is_rounded"), [("LightGBM", False), ("MLPPlus", False), ("MLPPlus", True)])
def test_every_arm_path_follows_the_reference(numeric, model, is_rounded):
    source, rows = source_of(numeric, f"{model}_DSTL"), skewed_prices(70, seed=1)
    source = replace(source, spec=int8.rounded(source.spec)) if is_rounded else source
    for file, text in c_files(source.spec, "student").items():
        Path(file).write_text(text)
    source.packed(rows)["numbers"].tofile("rows.bin")
    driver = Path(__file__).with_name("every_path.c")
    run(installed("aarch64-linux-gnu-gcc"), *STRICT, "-O2", "-static", "-I.", driver, "student.c", "-o", "arm", "-lm")
    for cpu, n_paths in (("max", 4), ("cortex-a53", 3)):  # the second has no dot product
        run(installed("qemu-aarch64"), "-cpu", cpu, "./arm", "rows.bin", "outputs.bin")
        for found in np.fromfile("outputs.bin", np.float32).reshape(2 * n_paths, len(rows)):
            assert np.quantile(disagreements(numeric, found, source.reference(rows)), 0.9 if is_rounded else 1) < 2e-5


def test_the_declared_abi_is_that_of_pythons_own_header(numeric):
    headers = Path(sysconfig.get_path("include"))
    if not (headers / "Python.h").exists():
        pytest.skip("Python's headers are not installed")
    write_sources(source_of(numeric, "LightGBM_DSTL").spec, Path())
    layout = (
        "sizeof(PyObject), offsetof(PyObject, ob_type), sizeof(PyMethodDef), sizeof(PyModuleDef), "
        "offsetof(PyModuleDef, m_size), offsetof(PyModuleDef, m_clear), (size_t)METH_O, (size_t)METH_VARARGS"
    )
    Path("layout.c").write_text(
        f'#include <stdio.h>\n#include "stable_abi.h"\nint main(void) {{ printf("{"%zu " * 8}", {layout}); }}\n'
    )
    with_header, printed = ["-DPy_LIMITED_API=0x030A0000", "-I", headers, "-include", "Python.h"], []
    for options in (with_header, []):
        run(*COMPILER, *options, "-O1", "layout.c", "-o", "layout")
        printed.append(run("./layout"))
    assert printed[0] == printed[1]
    run(*COMPILER, *STRICT, "-fsyntax-only", "module.c")
