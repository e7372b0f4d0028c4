import io
import itertools
import math
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit

from autogluon_fastdad import explain, export_wheel, plot_explanation
from autogluon_fastdad.cli.main import main
from autogluon_fastdad.columns.background import background_of
from autogluon_fastdad.columns.targets import LabelledRows
from autogluon_fastdad.export.form import reference
from autogluon_fastdad.export.form import spec as form
from autogluon_fastdad.export.wheel.loading import imported
from autogluon_fastdad.rows.tables import Table
from tests.export.every_column import training_table
from tests.export.support import library_of, notes, quick_students, source_of
from tests.support import distill, fit, hard_table, mixed_table

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Column")]

NAME = "$x_1$ =cmd"
TABLE = mixed_table().rename(columns={"x": NAME}).assign(constant=1)


def explained_answers(spec, outputs, chosen):
    if isinstance(spec.answers, form.ValueAnswers):
        return outputs[:, outputs.shape[1] // 2].astype(float)
    return np.log(outputs[:, chosen].astype(float) / np.delete(outputs, chosen, axis=1).sum(axis=1))


def walked_slowly(source, row):
    """Each walk and its reverse, with every step made from scratch by the reference."""
    spec, background, packed = source.spec, source.spec.background, source.packed(row)
    own = np.hstack(reference.features(spec, packed))[0]
    outputs, by_column = reference.predict(spec, packed), spec.features_by_column()
    chosen = 1 if outputs.shape[1] == 2 else outputs.argmax()
    counts = [at for at, feature in enumerate(spec.numbers) if isinstance(feature, form.NgramCount)]
    first_string, values, starts = len(spec.inputs["numbers"]), np.zeros(len(spec.columns)), []
    for start, forward in enumerate(background.orders):
        for order in (forward, forward[::-1]):
            steps = np.tile(np.append(background.numbers[start], background.codes[start]), (len(order) + 1, 1))
            texts = np.tile(background.strings[start], (len(steps), 1))
            for step, column in enumerate(order, 1):
                steps[step:, by_column[column]] = own[by_column[column]]
                if spec.columns[column].input == "strings":
                    texts[step:, column - first_string] = packed["strings"][0, column - first_string]
            mixed = {name: np.repeat(cells, len(steps), axis=0) for name, cells in packed.items()} | {"strings": texts}
            steps[:, counts] = reference.features(spec, mixed)[0][:, counts]
            found = reference.from_features(
                spec, steps[:, : len(spec.numbers)], np.int64(steps[:, len(spec.numbers) :])
            )
            answers = explained_answers(spec, found, chosen)
            values[order] += np.diff(answers)
            starts.append(answers[0])
    return np.append(np.mean(starts), values / len(starts))


@pytest.mark.parametrize(
    ("problem_type", "model"),
    [
        ("binary", "LightGBM"),
        ("binary", "RandomForest"),
        ("multiclass", "CatBoost"),
        ("multiclass", "MLPPlus"),
        ("regression", "AutoInt"),
        ("quantile", "PNN"),
    ],
)
def test_the_values_are_those_of_a_slow_walk_and_sum_to_the_answer(taught, problem_type, model):
    source = source_of(taught(problem_type), f"{model}_DSTL")
    rows, columns = hard_table(problem_type, seed=1).assign(note=notes(500, seed=1))[:6], source.spec.columns
    library, expected, outputs = library_of(source), walked_slowly(source, rows[:1]), source.expected(rows)
    chosen = [1] * len(rows) if outputs.shape[1] == 2 else outputs.argmax(axis=1)
    answers = [explained_answers(source.spec, outputs, one)[at] for at, one in enumerate(chosen)]
    for path in range(1, library.fastest_path + 1):
        found = library.explain_text(Table(rows, columns), columns, path)
        np.testing.assert_allclose(found[0], expected, atol=2e-4)
        np.testing.assert_allclose(found.sum(axis=1), answers, rtol=1e-6, atol=1e-4)


def test_two_texts_and_every_other_kind_of_column_are_each_one_column(served):
    rows, columns = training_table().drop(columns="y")[:1], served.source.spec.columns
    found = served.library.explain_text(Table(rows, columns), columns)[0]
    np.testing.assert_allclose(found, walked_slowly(served.source, rows), atol=1e-5)
    assert sorted(column.name for column in columns) == sorted(rows)
    assert any(served.source.spec.background.strings.ravel())


def test_the_values_are_near_exact_shapley_values_over_real_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 4)), columns=list("abcd"))
    table["y"] = 2 * table["a"] + table["b"] * (table["c"] > 0) + table["c"].abs()
    predictor = fit(table, "regression")
    [student], rows, others = quick_students(predictor), table[:20], table[20:320].drop(columns="y")
    worth = {}
    for taken in itertools.product([False, True], repeat=4):
        mixed = np.where(taken, rows.to_numpy()[:, None, :4], others.to_numpy()).reshape(-1, 4)
        found = predictor.predict(pd.DataFrame(mixed, columns=list("abcd")), model=student)
        worth[taken] = found.to_numpy().reshape(len(rows), -1).mean(axis=1)
    exact = np.zeros((len(rows), 4))
    for taken, column in itertools.product(worth, range(4)):
        if not taken[column]:
            gain = worth[(*taken[:column], True, *taken[column + 1 :])] - worth[taken]
            exact[:, column] += gain / (4 * math.comb(3, sum(taken)))
    found = explain(predictor, rows).values[list("abcd")].to_numpy()
    assert np.square(found - exact).sum() < 0.02 * np.square(exact).sum()


@pytest.fixture(scope="module")
def ruled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ruled")
    predictor = fit(TABLE, path=folder / "predictor")
    distill(predictor, monotone={"z": 1}, columns=[NAME, "z", "colour", "gappy"])
    wheel = export_wheel(predictor, folder)
    with imported(wheel) as module:
        yield predictor, module, wheel


def test_a_row_gets_the_same_reasons_alone_in_any_batch_and_from_its_predictor(ruled):
    predictor, model, _ = ruled
    rows = TABLE.drop(columns="y")[:40]
    each = [model.explain(row) for row in rows.to_dict("records")]
    sizes = np.abs(list(each[0].values.values()))
    assert sorted(sizes, reverse=True) == list(sizes)
    assert pickle.loads(pickle.dumps(each[0])) == each[0]
    assert model.explain(rows.to_dict("records")) == ([one.base for one in each], [one.values for one in each])
    base, values = model.explain(rows, n_threads=2)
    assert values.to_dict("records") == [one.values for one in each]
    assert sorted(values) == sorted(rows)
    np.testing.assert_allclose(base + values.sum(axis=1), logit(model.predict_proba(rows)["yes"]), atol=1e-3)
    pd.testing.assert_frame_equal(explain(predictor, rows).values, values)
    assert model.explain(rows[:0]).values.shape == (0, len(rows.columns))


def test_an_unused_column_gets_zero_and_a_monotone_one_follows_its_rule(ruled):
    swept = TABLE.iloc[np.repeat(range(20), 30)].assign(z=np.tile(np.linspace(-3, 3, 30), 20))
    values = ruled[1].explain(swept).values
    assert not values[["count", "flag", "town", "constant"]].any(axis=None)
    steps = np.diff(values["z"].to_numpy().reshape(20, 30))
    assert steps.min() >= 0 < steps.max()


def test_the_reasons_outlive_the_stored_rows(ruled):
    predictor, model, _ = ruled
    row, clone = TABLE.iloc[0].to_dict(), predictor.clone("clone", return_clone=True)
    clone.save_space()
    assert explain(clone, row) == model.explain(row)


def test_the_background_has_each_columns_quantiles_and_no_real_row():
    rows = pd.DataFrame({"a": np.arange(1600.0), "b": np.arange(1600.0), "c": np.arange(1600.0)})
    found = pd.DataFrame(background_of(LabelledRows(rows, np.zeros(1600)), [["a"], ["b"], ["c"]], []))
    np.testing.assert_allclose(found.mean(), rows.mean(), atol=1)
    assert (found.nunique(axis=1) > 1).all()


def test_the_background_keeps_related_columns_related():
    a, noise, c = np.random.default_rng(0).normal(size=(3, 2000))
    rows = pd.DataFrame({"a": a, "b": 0.3 * noise - a, "c": c})
    found = pd.DataFrame(background_of(LabelledRows(rows, np.zeros(2000)), [["a"], ["b"], ["c"]], []))
    np.testing.assert_allclose(found.corr(), rows.corr(), atol=0.25)


def some_rows(rng, n_rows):
    features = pd.DataFrame({"a": rng.normal(size=n_rows), "b": rng.poisson(2, n_rows), "w": rng.poisson(1, n_rows)})
    features["c"] = pd.Categorical(rng.integers(4, size=n_rows))
    return LabelledRows(features.mask(rng.random(features.shape) < [0.1, 0, 0, 0.1]), rng.normal(size=n_rows))


@settings(max_examples=15)
@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 7, 300, 25_000]), st.booleans())
def test_the_background_is_the_same_for_any_order_of_the_rows(seed, n_rows, has_weights):
    rng = np.random.default_rng(seed)
    rows = replace(some_rows(rng, n_rows), weights=rng.exponential(size=n_rows) if has_weights else None)
    found = [background_of(rows.take(rng.permutation(n_rows)), [["a"], ["b"], ["c"]], ["w"]) for _ in range(2)]
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("period", [2, 3, 4])
def test_the_background_of_a_large_table_has_each_of_the_kinds_that_take_turns(period):
    rows = pd.DataFrame({"kind": np.arange(20_000 * period - period) % period})
    found = background_of(LabelledRows(rows, np.zeros(len(rows))), [["kind"]], [])["kind"]
    np.testing.assert_allclose(np.bincount(np.int64(found), minlength=period), 16 / period, atol=1)


def test_the_base_follows_weights_that_undo_a_down_sampling():
    table = mixed_table("regression", 5000)
    is_large = table["x"] > 1.3
    sample = table.assign(weight=np.where(is_large, 1.0, 10.0))[is_large | (table.index % 10 == 0)]
    predictor = fit(sample, "regression", sample_weight="weight")
    [student] = quick_students(predictor)
    everyone, sampled = (float(predictor.predict(rows, model=student).mean()) for rows in (table, sample))
    assert explain(predictor, table[:1]).base.item() == pytest.approx(everyone, abs=0.2 * (sampled - everyone))


@pytest.mark.parametrize("source", ["wheel", "predictor"])
def test_the_command_adds_the_largest_reasons_as_text(ruled, capfd, source):
    predictor, model, wheel = ruled
    TABLE[:30].to_csv("rows.csv")
    assert main(["predict", str(wheel if source == "wheel" else predictor.path), "rows.csv", "--reasons", "2"]) == 0
    found = pd.read_csv(io.StringIO(capfd.readouterr().out))
    assert list(found)[3:] == ["reason_1", "contribution_1", "reason_2", "contribution_2"]
    for row, answer in zip(TABLE[:30].to_dict("records"), found.itertuples(), strict=True):
        first, second, *_ = model.explain(row).values.items()
        assert (answer.reason_1, answer.reason_2) == (first[0], second[0])
        assert (answer.contribution_1, answer.contribution_2) == pytest.approx((first[1], second[1]), rel=1e-5)


def test_the_plots_show_one_rows_bars_and_many_rows_points_with_names_as_text(ruled):
    one = ruled[1].explain(TABLE.iloc[0].to_dict())
    [axes] = plot_explanation(one, "one.png").axes
    assert [bar.get_width() for bar in axes.patches] == list(one.values.values())
    labels = [(label.get_text(), label.get_parse_math()) for label in axes.get_yticklabels()]
    assert labels == [(name, False) for name in one.values]
    assert NAME in one.values
    assert Path("one.png").exists()
    for rows in (TABLE[:25], TABLE[:25].to_dict("records"), TABLE[:25].to_dict("list")):
        [axes] = plot_explanation(ruled[1].explain(rows)).axes
        assert len(axes.collections[0].get_offsets()) == 25 * len(one.values)
