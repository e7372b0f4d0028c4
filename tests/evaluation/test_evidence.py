"""The gate passes on evidence: odd metrics, wild and scarce labels, learnt rows, and drift."""

import json

import numpy as np
import pandas as pd
import pytest
from autogluon.core.metrics import make_scorer
from hypothesis import given, settings
from hypothesis import strategies as st

from autogluon_fastdad import DistilledRegressor, audit, distill_report, export_onnx
from autogluon_fastdad.evaluation import comparison
from autogluon_fastdad.evaluation.shift import profile_of, shift_of
from tests.estimators.support import QUICK
from tests.support import distill, fit, house_sales, mixed_table, noisy_classes, outputs

TRAIN, NEW = house_sales(800), house_sales(500, seed=1)
UNTRAINED = {"GBM": {"num_boost_round": 3, "learning_rate": 0.1}}


@pytest.fixture(scope="module")
def prices(tmp_path_factory):
    predictor = fit(TRAIN, "regression", path=tmp_path_factory.mktemp("prices"), bagged=True)
    distill(predictor, n_synthetic=3000)
    return predictor


def with_label(rows, position, label):
    return rows.assign(y=rows["y"].mask(rows.index == position, label))


@pytest.mark.parametrize("placeholder", [99_999, -1000])
def test_a_placeholder_label_is_named_and_hides_no_failure(prices, placeholder):
    wrong = fit(house_sales(800, currency=0.8), "regression")
    distill(wrong)
    rows = with_label(NEW, 17, placeholder)
    spoilt, sound = audit(wrong, rows, against=export_onnx(prices, "in_service.onnx")), audit(prices, rows)
    assert any("behind its predecessor" in failure for failure in spoilt.failures)
    assert sound.passed
    for result in (spoilt, sound):
        assert result.wild_labels.to_numpy().tolist() == [[17, placeholder]]
        assert f"{placeholder} at position 17" in repr(result)


def test_many_far_labels_are_scored_and_fail(prices):
    result = audit(prices, NEW.assign(y=NEW["y"].mask(NEW.index < 50, 99_999)))
    assert (result.passed, len(result.wild_labels)) == (False, 0)


@pytest.mark.parametrize("n_labels", [0, 1, 30])
def test_the_inputs_are_judged_however_few_labels_there_are(prices, n_labels):
    rows = NEW.assign(y=NEW["y"][:n_labels])
    assert audit(prices, rows).passed
    assert "have moved: size" in " ".join(audit(prices, rows.assign(size=10 * rows["size"])).failures)


def test_labels_vouch_for_a_moved_input_only_on_rows_where_it_has_moved(prices):
    large = house_sales(4000, seed=2).query("size > 150")
    assert audit(prices, large).passed
    assert not audit(prices, large.drop(columns="y")).passed
    assert not audit(prices, pd.concat([NEW, large.drop(columns="y")])).passed


def test_a_moved_column_that_the_student_does_not_read_is_shown_and_fails_nothing():
    predictor = fit(noisy_classes(1000), bagged=True, hyperparameters={"LR": {}})
    distill(predictor, columns=["a", "b"])
    result = audit(predictor, noisy_classes(1000, seed=1).drop(columns="y").eval("c = c + 1"))
    assert result.passed
    assert "the student does not read them: c." in repr(result)


@pytest.mark.parametrize(
    "change", [lambda rows: rows, lambda rows: rows.round(2), lambda rows: rows.round({"size": 1})]
)
def test_a_few_training_rows_are_left_out_even_if_they_were_rounded(prices, change):
    assert audit(prices, pd.concat([change(TRAIN[:45]), NEW])).n_learnt_rows == 45
    assert audit(prices, change(NEW)).n_learnt_rows == 0


def test_rows_learnt_through_train_data_are_known_until_save_space_removes_every_row(tmp_path):
    predictor = fit(TRAIN, "regression", path=tmp_path / "predictor")
    distill(predictor, train_data=pd.concat([TRAIN, NEW]))
    result = audit(predictor, NEW)
    assert (result.passed, result.n_learnt_rows) == (False, len(NEW))
    predictor.save_space()
    a_label = NEW["y"].to_numpy()[:1].tobytes()
    assert not [file for file in (tmp_path / "predictor").rglob("*.pkl") if a_label in file.read_bytes()]


def absolute_error(labels, answers):
    return np.abs(labels - answers).mean()


def test_a_custom_loss_needs_no_optimum():
    metric = make_scorer("absolute", absolute_error, greater_is_better=False)  # its optimum is then 1
    predictor = fit(house_sales(800, currency=1e-4), "regression", eval_metric=metric)
    [good], [poor] = distill(predictor), distill(predictor, hyperparameters=UNTRAINED)
    rows = house_sales(1000, seed=1, currency=1e-4)
    assert audit(predictor, rows, good).passed
    result = audit(predictor, rows, poor)
    assert (result.passed, result.verdict) == (False, comparison.NO_BETTER)


def profit(labels, answers):
    return float(np.sum(answers * (5.0 * labels - 3)))


def test_a_sum_over_rows_compares_across_numbers_of_rows():
    predictor = fit(noisy_classes(1500), bagged=True, eval_metric=make_scorer("profit", profit, needs_class=True))
    [student], rows = distill(predictor), noisy_classes(6000, seed=1)
    for some in (rows, rows[:400]):
        result = audit(predictor, some)
        assert (result.metric, result.failures) == ("profit per row", [])
        own = predictor.evaluate(some, model=student, auxiliary_metrics=False)["profit"]
        assert result.scores.set_index("role").at["student", "score"] == pytest.approx(own / len(some))
    assert "stated interval" in audit(predictor, rows.assign(a=rows["b"])).failures[0]
    scores = predictor.leaderboard().set_index("model")["score_val"]
    assert scores[student] == pytest.approx(scores[predictor.model_best], rel=0.2)


@pytest.mark.parametrize("metric", ["f1", "roc_auc"])
def test_labels_of_one_class_are_too_few_to_tell(metric):
    predictor = fit(noisy_classes(1000), eval_metric=metric)
    distill(predictor)
    assert audit(predictor, noisy_classes(600, seed=1).assign(y=0)).verdict == comparison.TOO_FEW_ROWS


def test_the_totals_are_sums_in_all_by_tenth_and_by_slice(prices):
    result, answers = audit(prices, NEW), outputs(prices, NEW, "LightGBM_DSTL")
    totals = dict(list(result.totals.groupby("by")))
    wanted = [len(NEW), answers.sum(), NEW["y"].sum()]
    for part in (totals["all"], totals["tenth"], totals["slice"].query("column == 'age'")):
        np.testing.assert_allclose(part[["n_rows", "predicted", "actual"]].sum(), wanted, rtol=1e-5)
    assert totals["tenth"]["predicted"].iloc[-1] == pytest.approx(np.sort(answers)[-50:].sum(), rel=1e-5)
    assert result.score_constant == pytest.approx(-NEW["y"].std(ddof=0))
    assert result.to_html("audit.html").read_text().count("<circle") == 10
    assert len(json.loads(result.to_json("audit.json").read_text())["totals"]) == len(result.totals)


def test_the_totals_follow_the_weights_of_training_and_say_when_the_rows_lack_them():
    train, new = (house_sales(400, seed).assign(exposure=np.linspace(0.1, 1, 400)) for seed in (0, 1))
    model = DistilledRegressor(**QUICK).fit(train.drop(columns=["y", "exposure"]), train["y"], train["exposure"])
    answers, weighted = model.predict(new.drop(columns=["y", "exposure"])), audit(model, new)
    wanted = [answers @ new["exposure"], new["y"] @ new["exposure"]]
    np.testing.assert_allclose(weighted.totals.loc[0, ["predicted", "actual"]].tolist(), wanted, rtol=1e-5)
    assert weighted.totals_of == "the total, weighted by 'exposure'"
    assert "unweighted for lack of a column 'exposure'" in str(audit(model, new.drop(columns="exposure")))


def test_a_band_is_audited_by_its_coverage(predictor_for):
    predictor, rows = predictor_for("quantile"), mixed_table("quantile", seed=1)
    band = outputs(predictor, rows, distill(predictor)[0])
    whole = audit(predictor, rows).totals.iloc[0]
    assert (whole["predicted"], whole["actual"]) == pytest.approx((400, rows["y"].between(*band.T[[0, -1]]).sum()))


def test_rows_on_which_the_teacher_is_nearly_constant_give_figures_that_can_be_read(prices):
    alike = NEW.assign(size=100 + NEW["size"] / 50, age=30 + NEW["age"] / 50).drop(columns="y")
    result = audit(prices, alike)
    assert result.slices["agreement"].between(0, 1).all()
    assert "-" not in repr(result).replace("\n- ", "")


def test_a_printed_report_shows_the_scores_a_constants_and_the_verdict_at_any_width(prices):
    report = distill_report(prices, NEW)
    with pd.option_context("display.max_columns", 0, "display.width", 60):
        printed = str(report)
    student = report.set_index("role").loc["student"]
    for figure in (f"{student['score_test']:.4g}", f"{-NEW['y'].std(ddof=0):.4g}", student["verdict"]):
        assert figure in printed
    errors = -report.set_index("role")["score_test"]
    gains = NEW["y"].std(ddof=0) - errors
    assert student["gain_kept"] == pytest.approx(gains["student"] / gains["teacher"])


def test_the_log_has_positive_errors_a_line_for_each_stage_and_ends_with_the_next_step(predictor_for, log):
    distill(predictor_for("regression", bagged=True), ["GBM", "CAT"], verbosity=2)
    assert " -" not in "\n".join(log.messages)
    assert len(log.messages) <= 12
    assert log.messages[-1].startswith("Next, ")


def features(n_rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "shop": pd.Categorical(rng.integers(300, size=n_rows), range(300)),
            "amount": rng.normal(size=n_rows),
            "refund": (rng.random(n_rows) < 0.04) * rng.uniform(10, 100, n_rows),
            "kind": pd.Categorical(rng.choice(13, n_rows, p=[0.96 / 11] * 11 + [0.04, 0]), range(13)),
        }
    )


PROFILE = profile_of(features(3000, 0), {name: name for name in features(1, 0)})


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("shop", lambda values: values.where(values < -1, 150)),
        ("amount", lambda values: values.mask(values.index % 20 == 0, 40)),
        ("refund", lambda values: values * 100),
        ("refund", lambda values: values / 100),
        ("kind", lambda values: values.replace(11, 12)),
    ],
)
def test_a_collapse_a_far_tail_and_a_change_of_rare_values_have_moved(column, change):
    rows = features(1000, 1)
    changed = change(rows[column].astype(float)).astype(rows[column].dtype)
    shift = shift_of(rows.assign(**{column: changed}), PROFILE)
    assert shift.loc[shift["has_moved"], "column"].tolist() == [column]


@settings(max_examples=30)
@given(st.integers(1, 20_000), st.integers(1, 1000))
def test_rows_like_those_of_training_have_not_moved(n_rows, seed):
    assert not shift_of(features(n_rows, seed), PROFILE)["has_moved"].any()


def test_a_column_of_thousands_of_rare_levels_has_not_moved_in_rows_like_its_own():
    def table(n_rows, seed):
        rng = np.random.default_rng(seed)
        return noisy_classes(n_rows, seed).assign(code=pd.Categorical(rng.integers(4000, size=n_rows)))

    predictor = fit(table(12_000, 0))
    distill(predictor, augmentation="none")
    assert not audit(predictor, table(3000, 1)).shift["has_moved"].any()


def test_a_student_far_ahead_of_its_teacher_need_not_follow_it_even_if_a_plain_model_is_better_still():
    stump = {"GBM": {"num_boost_round": 3, "num_leaves": 2}}
    predictor = fit(house_sales(1500), "regression", hyperparameters=stump)
    distill(predictor, hyperparameters={"GBM": {"num_boost_round": 20}})
    result = audit(predictor, house_sales(500, seed=1).drop(columns="y"))
    assert (result.stated["verdict"], result.fidelity < 0.7) == (comparison.NO_BETTER, True)
    assert result.failures == []


def test_an_integer_that_would_wrap_round_is_refused_and_never_scored():
    table = house_sales(300).astype({"age": np.int8})
    predictor, later = fit(table, "regression"), house_sales(200, seed=1).assign(age=128)
    distill(predictor)
    for rows in (later, later.drop(columns="y")):
        with pytest.raises(ValueError, match="'age' was int8 in training"):
            audit(predictor, rows)
    with pytest.raises(ValueError, match="'age' was int8 in training"):
        distill_report(predictor, later)
