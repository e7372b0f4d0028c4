import dataclasses
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.metrics import r2_score

from autogluon_fastdad import audit
from autogluon_fastdad.students.lightgbm import LightGBMStudent
from tests.support import distill, error, fit, hard_table, mixed_table

MARKUP = "<script>alert('town')</script>"


def renamed(table):
    return table.assign(town=table["town"] + "<b>&amp;").rename(columns={"town": MARKUP})


TEST = renamed(mixed_table(n_rows=2000, seed=1))
UNLABELLED = TEST.drop(columns="y")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    predictor = fit(renamed(mixed_table()), path=tmp_path_factory.mktemp("audit"))
    distill(predictor, hyperparameters={"GBM": {"num_boost_round": 3}})
    distill(predictor, ["GBM", "XT"])
    predictor.save_space()
    return predictor


def test_without_labels_it_counts_agreement_and_flags_and_bounds_the_first(fitted):
    result = audit(fitted, UNLABELLED, "LightGBM_DSTL")
    students, teachers = (fitted.predict(TEST, model=model) for model in ("LightGBM_DSTL", None))
    n_equal = (students == teachers).sum()
    assert result.agreement == pytest.approx(n_equal / len(TEST))
    assert binom.sf(n_equal - 1, len(TEST), result.agreement_low) == pytest.approx(0.05)
    assert result.flags_kept == pytest.approx((students[teachers == "yes"] == "yes").mean())
    assert result.scores is None
    assert not result.shift["has_moved"].any()
    assert f"{result.agreement:.1%}" in repr(result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.agreement = 1


def test_no_disagreement_in_299_rows_means_under_one_percent(fitted):
    same = TEST[fitted.predict(TEST) == fitted.predict(TEST, model="LightGBM_DSTL")]
    assert (
        audit(fitted, same[:298], "LightGBM_DSTL").agreement_low
        < 0.99
        < audit(fitted, same[:299], "LightGBM_DSTL").agreement_low
    )


def test_labels_add_paired_scores_on_the_rows_that_have_them(fitted):
    partly = TEST.assign(y=TEST["y"].where(TEST.index % 2 == 1)).set_axis(["row"] * len(TEST))
    result = audit(fitted, partly, "LightGBM_DSTL")
    scores = result.scores.set_index("model")
    np.testing.assert_allclose(
        scores["score"], [-error(fitted, model, TEST[1::2]) for model in scores.index], rtol=1e-5
    )
    assert scores.loc["LightGBM_DSTL", "gap_high"] < 0
    assert (result.n_rows, result.verdict) == (len(TEST), "no better than a plain model")


def test_the_default_is_the_first_student_of_the_latest_call(predictor):
    distill(predictor, n_synthetic=100)
    first, _ = distill(predictor, ["CAT", "XT"], n_synthetic=100)
    assert audit(predictor, mixed_table(seed=1)).model == first


def test_the_worst_slice_is_where_the_student_was_broken(fitted, monkeypatch):
    predict = LightGBMStudent._predict_proba

    def broken(self, X, **kwargs):
        found = predict(self, X, **kwargs)
        return np.where(X["gappy"] > 1.1, 1 - found, found)

    monkeypatch.setattr(LightGBMStudent, "_predict_proba", broken)
    slices = audit(fitted, UNLABELLED, "LightGBM_2_DSTL").slices
    assert slices["agreement"].is_monotonic_increasing
    assert (slices.loc[0, "column"], slices.loc[0, "agreement"] < 0.2) == ("gappy", True)
    assert float(slices.loc[0, "slice"].removesuffix(" or more")) > 1.1


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("z", lambda values: values + 1),
        ("count", lambda values: values * 3),
        (MARKUP, lambda values: values.where(values.index % 2 == 0, "new")),
        ("x", lambda values: values.where(values.index % 3 > 0)),
    ],
)
def test_the_column_that_moved_comes_first(fitted, column, change):
    shift = audit(fitted, UNLABELLED.assign(**{column: change(TEST[column])})).shift
    assert sorted(shift["column"]) == sorted(UNLABELLED)
    assert shift.loc[shift["has_moved"], "column"].tolist() == [shift.loc[0, "column"]] == [column]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_page_needs_no_other_file_and_keeps_names_as_text(fitted):
    result = audit(fitted, TEST)
    slices = pd.DataFrame({"column": [MARKUP], "slice": ["größe <b>&amp;"], "n_rows": [40], "agreement": [0.5]})
    page = Page(dataclasses.replace(result, slices=slices).to_html("audit.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "b", "link", "img"}
    assert not page.attributes & {"src", "href"}
    for words in (MARKUP, "größe <b>&amp;", result.model, f"{result.agreement:.1%}", result.verdict):
        assert words in page.text


@pytest.mark.slow
@pytest.mark.parametrize("problem_type", ["multiclass", "regression", "quantile"])
def test_every_problem_type_and_kind_of_column_is_audited(problem_type):
    def table(seed):
        return hard_table(problem_type, seed).assign(
            note=[f"note number {i} of many" + "!" * (i % 5) for i in range(500)]
        )

    predictor, test = fit(table(0), problem_type), table(1).rename(columns=str)
    [student] = distill(predictor, n_synthetic=300)
    result = audit(predictor, test.assign(when=test["when"] + pd.Timedelta(days=2000)))
    assert result.shift.loc[0, "column"] == "when"
    assert set(result.shift["column"]) == set(predictor.features("original"))
    result = audit(predictor, test)
    assert 0.5 < result.agreement_low < result.agreement
    assert np.isnan(result.flags_kept)
    if problem_type != "multiclass":
        expected = r2_score(predictor.predict(test), predictor.predict(test, model=student))
        assert result.agreement == pytest.approx(expected, abs=1e-4)
    assert audit(predictor, test[:1]).to_html("one.html").stat().st_size > 1000


def test_a_mistake_is_named(fitted, predictor, tmp_path):
    clone = fitted.clone_for_deployment(str(tmp_path / "clone"), model="LightGBM_DSTL", return_clone=True)
    for arguments, message in [
        ((predictor, TEST), "no student"),
        ((fitted, TEST, "LightGBM"), "one of this predictor's students"),
        ((fitted, TEST.drop(columns="x")), r"lacks the columns \['x'\]"),
        ((fitted, TEST[:0]), "no rows"),
        ((clone, TEST), "needs the teacher"),
    ]:
        with pytest.raises(ValueError, match=message):
            audit(*arguments)
