import inspect
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from autogluon.tabular import TabularPredictor

import autogluon_fastdad
from tests.support import REPOSITORY, run_python

pytestmark = pytest.mark.slow
IS_REGISTERED = """
from autogluon.tabular.registry import ag_model_registry
print("MLPPLUS" in ag_model_registry.keys)
"""


def empty_environment(folder):
    """A virtual environment that sees our dependencies, but runs none of their folder's start-up files."""
    venv.create(folder, symlinks=True)
    paths = sysconfig.get_paths(
        scheme="venv" if "venv" in sysconfig.get_scheme_names() else "posix_prefix",
        vars={"base": folder, "platbase": folder},
    )
    Path(paths["purelib"], "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return str(Path(paths["scripts"], "python"))


@pytest.mark.parametrize("way", ["folder", "editable", "wheel", "git"])
def test_every_kind_of_install_registers_with_no_import_of_ours(way, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(REPOSITORY / "autogluon_fastdad", source / "autogluon_fastdad")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, source)
    target = ["--editable", str(source)] if way == "editable" else [str(source)]
    if way == "wheel":
        subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True)
        target = [str(next(source.glob("dist/*.whl")))]
    if way == "git":
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add the package"]):
            subprocess.run(["git", *identity, *command], cwd=source, check=True)
        target = [f"git+{source.as_uri()}"]
    python = empty_environment(tmp_path / "env")
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    subprocess.run([python, "-m", "pip", "install", "-q", *offline, *target], check=True)

    code = IS_REGISTERED + "import sys; print(sys.modules['autogluon_fastdad'].__file__)"
    registered, location = run_python(code, python=python, PYTHONPATH="").stdout.split()
    assert registered == "True"
    assert Path(location).is_relative_to(source if way == "editable" else tmp_path / "env")


@pytest.mark.parametrize(
    ("first", "autoload"),
    [
        ("import autogluon_fastdad", "1"),
        ("import autogluon_fastdad.models.networks", "1"),
        ("import autogluon.tabular, autogluon_fastdad", "0"),
    ],
)
def test_any_order_of_imports_registers_without_a_warning(first, autoload):
    result = run_python(first + IS_REGISTERED, AUTOGLUON_FASTDAD_AUTOLOAD=autoload)
    assert result.stdout.strip() == "True"
    assert "plugin" not in result.stderr


def test_autoload_can_be_turned_off():
    assert run_python(IS_REGISTERED, AUTOGLUON_FASTDAD_AUTOLOAD="0").stdout.strip() == "False"


def test_registering_imports_no_heavy_library():
    heavy = "{'torch', 'lightgbm', 'catboost', 'ray', 'matplotlib', 'onnx', 'onnxruntime'}"
    code = f"import sys; assert 'autogluon' not in sys.modules{IS_REGISTERED}print({heavy} & set(sys.modules))"
    assert run_python(code).stdout.split() == ["True", "set()"]


def test_another_package_registers_through_the_group_and_a_broken_one_only_warns(tmp_path):
    (tmp_path / "other.py").write_text("def register(): print('other ran')\ndef broken(): raise OSError('no disk')")
    metadata = tmp_path / "other-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: other\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[autogluon.tabular.plugins]\nbad = other:broken\ngood = other:register\n"
    )
    result = run_python(IS_REGISTERED, PYTHONPATH=str(tmp_path))
    assert result.stdout.splitlines() == ["other ran", "True"]
    assert "'bad' failed to load: OSError('no disk')" in result.stderr


def test_registering_twice_wraps_distill_once():
    autogluon_fastdad.register()
    assert not hasattr(TabularPredictor.distill.stock_distill, "stock_distill")


def test_the_signature_keeps_the_stock_arguments_and_adds_keywords():
    stock = list(inspect.signature(TabularPredictor.distill.stock_distill).parameters.values())
    ours = list(inspect.signature(TabularPredictor.distill).parameters.values())
    assert ours[: len(stock)] == stock
    assert {parameter.kind for parameter in ours[len(stock) :]} == {inspect.Parameter.KEYWORD_ONLY}


def test_a_stock_call_gives_what_it_gives_without_the_plugin(predictor_for):
    code = """
import numpy as np
from autogluon.tabular import TabularPredictor
from tests.support import mixed_table
predictor = TabularPredictor.load({!r}, verbosity=0)
np.random.seed(0)
names = predictor.distill(hyperparameters={{"GBM": {{"num_boost_round": 5}}}}, augment_args={{"size_factor": 1}})
print(names, predictor.predict(mixed_table("regression", 20), model=names[0]).tolist())
"""
    with_plugin, without = (
        run_python(
            code.format(predictor_for("regression").path), PYTHONPATH=str(REPOSITORY), AUTOGLUON_FASTDAD_AUTOLOAD=on
        )
        for on in "10"
    )
    assert "WeightedEnsemble_L2_DSTL" in without.stdout
    assert with_plugin.stdout == without.stdout
