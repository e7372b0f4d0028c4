"""An export replaces its own predecessor, and loses no other file."""

import json
import shutil
from pathlib import Path

import pytest
from autogluon.tabular import TabularPredictor
from hypothesis import given
from hypothesis import strategies as st

from autogluon_fastdad import export_c, export_js, export_onnx, export_wheel
from autogluon_fastdad.export.js.releases import check_version
from autogluon_fastdad.export.versions import precedence
from tests.export.support import quick_students
from tests.support import REPOSITORY, fit, mixed_table

pytestmark = pytest.mark.slow


def export_graph(predictor, folder, name="student"):
    return export_onnx(predictor, Path(folder, f"{name}.onnx"))


EXPORTS = [export_wheel, export_js, export_c, export_graph]


def with_student(predictor):
    quick_students(predictor, hyperparameters={"GBM": {"num_boost_round": 2}})
    return predictor


@pytest.fixture(scope="module")
def january(tmp_path_factory):
    return with_student(fit(mixed_table(), path=tmp_path_factory.mktemp("january")))


@pytest.fixture(scope="module")
def february(tmp_path_factory):
    return with_student(fit(mixed_table(seed=1), path=tmp_path_factory.mktemp("february")))


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    predictor = TabularPredictor("x", path=str(tmp_path_factory.mktemp("stranger")), verbosity=0)
    return with_student(predictor.fit(mixed_table(), hyperparameters={"GBM": {"num_boost_round": 2}}, num_cpus=1))


def contents(folder="."):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def assert_refused(export, message):
    before = contents()
    with pytest.raises(ValueError, match=message):
        export()
    assert contents() == before


@pytest.mark.parametrize("export", EXPORTS)
def test_a_model_replaces_its_predecessor_and_no_model_of_another_label(january, february, stranger, export):
    export(january, ".")
    first = contents()
    assert_refused(lambda: export(stranger, "."), "predicts 'y', and not 'x'")
    export(february, ".")
    assert len(contents()) == len(first)
    assert contents() != first


@pytest.mark.parametrize(("export", "early"), [(export_wheel, "2.0.0rc1"), (export_js, "2.0.0-rc.1")])
def test_a_higher_version_and_a_renamed_copy_are_kept(january, export, early):
    highest = export(january, ".", version="2.0.0")
    copy = shutil.copy(highest, highest.name.replace("2.0.0", "backup"))
    lower = export(january, ".", version=early)
    assert set(contents()) == {highest.name, copy, lower.name}
    later = export(january, ".", version="10.0.0")
    assert set(contents()) == {later.name, copy}


@pytest.mark.parametrize("export", EXPORTS)
def test_a_users_own_file_is_kept_even_beside_the_rest_of_an_export(january, export):
    version = {"version": "1.0.0"} if export in (export_wheel, export_js) else {}
    export(january, ".", **version)
    for name, content in contents().items():
        Path(name).write_text('{"mine": true}')
        assert_refused(lambda: export(january, ".", **version), "is in the way")
        Path(name).write_bytes(content)


@pytest.mark.parametrize(("first", "second"), [(export_c, export_graph), (export_graph, export_c)])
def test_c_and_onnx_share_a_description_only_of_one_model(january, february, first, second):
    first(january, ".")
    assert_refused(lambda: second(february, "."), "student.json describes student")
    second(january, ".")
    assert set(contents()) == {"student.c", "student.h", "student.json", "student.onnx"}


def test_an_export_of_a_later_format_is_kept_and_an_empty_file_is_not(january):
    Path("student.onnx").touch()
    export_graph(january, ".")
    Path("student.json").write_text(json.dumps({**json.loads(Path("student.json").read_bytes()), "format_version": 99}))
    assert_refused(lambda: export_graph(january, "."), "later release")


@pytest.mark.parametrize(
    ("version", "kind", "export"),
    [(2, "wheel", export_wheel), (2, "c", export_c), (3, "wheel", export_wheel), (3, "js", export_js)],
)
def test_an_export_of_an_older_format_is_known_as_a_predecessor(january, version, kind, export):
    shutil.unpack_archive(REPOSITORY / "tests" / "saved" / f"exports_{version}.zip")
    folder = f"LightGBM_DSTL_{kind}"
    before = contents(folder)
    if kind == "wheel" and not export(january, "own").name.endswith("manylinux2014_x86_64.whl"):
        pytest.skip("the saved wheels are for x86-64 Linux")
    export(january, folder)
    assert len(contents(folder)) == len(before)
    assert not set(contents(folder).values()) & set(before.values())


@given(st.permutations(range(9)))
def test_npm_versions_sort_by_the_rules_of_semantic_versioning(order):
    rising = ["1.0.0-9", "1.0.0-10", "1.0.0-a", "1.0.0-a.1", "1.0.0-a.b", "1.0.0-b-1", "1.0.0", "1.2.0", "1.10.0"]
    for version in rising:
        check_version(version)
    assert sorted((rising[at] for at in order), key=precedence) == rising


@pytest.mark.parametrize("version", ["1.0.0-rc..1", "1.0.0-", "1.0.0-rc.", "1.0.0-01", "01.0.0", "1.0.0-" + "a" * 300])
def test_a_version_that_npm_refuses_is_refused(january, version):
    assert_refused(lambda: export_js(january, ".", version=version), "version must")
