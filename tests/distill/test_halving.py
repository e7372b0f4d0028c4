"""The loop, with made-up candidates and a made-up clock."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autogluon_fastdad.distill.budget import Budget
from autogluon_fastdad.distill.fit import best_first
from autogluon_fastdad.distill.halving import halve
from autogluon_fastdad.distill.plan import Share
from autogluon_fastdad.evaluation.comparison import RelativeGain
from autogluon_fastdad.recipe import Recipe
from autogluon_fastdad.runtime import deadline as deadline_module
from autogluon_fastdad.runtime.deadline import Deadline

FIRST = Recipe.first_rung
clock = SimpleNamespace(now=0.0)


@pytest.fixture(autouse=True)
def made_up_clock(monkeypatch):
    monkeypatch.setattr(deadline_module, "time", SimpleNamespace(perf_counter=lambda: clock.now))


@dataclass
class Result:
    name: str
    error: float
    work_done: float
    seconds: float
    is_complete: bool = False
    is_allowed: bool = True

    @property
    def estimate(self):
        return SimpleNamespace(score=-self.error)

    @property
    def gain_over_teacher(self):
        return 1 - self.error

    def gain_over(self, other):
        return RelativeGain(1 - self.error / other.error, 0.01)


@dataclass
class Learner:
    """Its error falls as a power of the work, towards a floor. The teacher's is 1."""

    name: str
    floor: float = 1.0
    excess: float = 0.3
    power: float = 0.3
    pace: float = 1e5
    follows_work: bool = True
    fails_from: int = 10**6
    breaks_limits_from: int = 10**6
    most_work: float = float("inf")
    works: list = field(default_factory=list)

    def fit(self, work, deadline):
        self.works.append(work)
        done = min(work, self.most_work, deadline.remaining * self.pace)
        clock.now += done / self.pace
        if len(self.works) >= self.fails_from or done == 0:
            return None
        error = self.floor + self.excess * (FIRST / done) ** self.power
        is_allowed = len(self.works) < self.breaks_limits_from
        return Result(self.name, error, done, done / self.pace, work > self.most_work, is_allowed)


def run(learners, work=0.0, seconds=None, n_finalists=1):
    return best_first(
        halve(learners, Budget(work, Deadline(seconds), 1e5), Recipe(), n_finalists=n_finalists, min_rungs=3)[0]
    )


def test_rungs_triple_and_the_last_goes_to_one_candidate():
    learners = [Learner("a", 1.002), Learner("b", 1.0), Learner("c", 1.004)]
    assert [fit.name for fit in run(learners, 40 * FIRST)] == ["b", "a", "c"]
    assert learners[1].works == pytest.approx([FIRST / 3, FIRST, 3 * FIRST, 27 * FIRST])
    assert learners[0].works == learners[2].works == learners[1].works[:3]


def test_a_slow_starter_that_gains_fast_gets_the_last_rung():
    tree, network = Learner("tree", 1.1, 0.01), Learner("network", 1.0, 0.2, power=0.6)
    assert run([tree, network], 13 * FIRST)[0].name == "network"
    assert Learner("", 1.0, 0.2, power=0.6).fit(network.works[-2], Deadline()).error > 1.11  # it was still behind


def test_a_gain_counts_in_the_leaders_error_however_far_behind_it_began():
    tree, network = Learner("tree", 0.07, 0.045, power=0.27), Learner("network", 0.03, 0.115, power=0.39)
    assert run([tree, network], 13 * FIRST)[0].name == "network"


def test_a_candidate_that_is_clearly_behind_leaves_after_two_rungs_unless_all_are_finalists():
    for n_finalists, n_fits in [(1, 2), (2, 6)]:
        good, bad = Learner("good"), Learner("bad", floor=2)
        run([good, bad], 364 * FIRST, n_finalists=n_finalists)
        assert (len(good.works), len(bad.works)) == (6, n_fits)


@pytest.mark.parametrize(("settings", "n_fits"), [({"excess": 0.001}, 3), ({"most_work": 2 * FIRST}, 2)])
def test_a_long_limit_ends_when_more_work_gains_nothing(settings, n_fits):
    learner = Learner("a", **settings)
    run([learner], seconds=1e6)
    assert len(learner.works) == n_fits


def test_a_candidate_of_fixed_length_is_fitted_once():
    fixed, free = Learner("fixed", follows_work=False, most_work=FIRST), Learner("free")
    assert len(run([free, fixed], 41 * FIRST, n_finalists=2)) == 2
    assert (len(fixed.works), sum(free.works)) == (1, pytest.approx(40 * FIRST))


@pytest.mark.parametrize("fault", ["fails_from", "breaks_limits_from"])
def test_a_fit_that_fails_or_breaks_a_limit_leaves_the_one_before(fault):
    [fit] = run([learner := Learner("a", **{fault: 3})], 121 * FIRST)
    assert (fit.work_done, fit.is_allowed, len(learner.works)) == (3 * FIRST, True, 3)


def test_only_a_model_that_outgrows_its_teacher_goes_past_the_budget_and_never_past_a_time_limit():
    far_ahead, behind, timed = (
        Learner("a", floor, excess, power=0.7) for floor, excess in [(0.01, 0.5), (1, 9), (0.01, 0.5)]
    )
    run([far_ahead], 4 * FIRST), run([behind], 4 * FIRST), run([timed], seconds=4 * FIRST / 1e5)
    assert max(sum(behind.works), sum(timed.works)) <= 4.001 * FIRST
    assert Recipe.most_unplanned_work / 3 < far_ahead.works[-1] <= Recipe.most_unplanned_work


@given(st.floats(1, 3000), st.floats(1e3, 1e7), st.integers(1, 5))
def test_a_time_limit_is_kept_and_mostly_used_at_any_pace(seconds, pace, n_learners):
    started, learners = clock.now, [Learner(str(i), 1 + i / 100, 3, 0.1, pace) for i in range(n_learners)]
    assert len(run(learners, seconds=seconds)) == n_learners
    assert 0.3 * seconds < clock.now - started <= seconds * (1 + 1e-6)


@given(st.floats(1e3, 1e9), st.floats(1e3, 1e7))
def test_with_no_limit_the_clock_changes_nothing_and_the_work_is_kept(work, pace):
    slow, quick = ([Learner("a", pace=one), Learner("b", 1.01, pace=one)] for one in (pace, 1e9))
    run(slow, work), run(quick, work)
    assert [learner.works for learner in slow] == [learner.works for learner in quick]
    assert sum(sum(learner.works) for learner in slow) <= work * (1 + 1e-9)


def test_a_part_returns_what_it_does_not_spend_and_takes_no_more_than_its_share():
    whole = Budget(100, Deadline(), 1)
    whole.part(Share(0.5)).spend(20)
    assert whole.work_left == 80
    needy = whole.part(Share(0.25, floor=500))
    assert needy.work_left == 500
    needy.spend(500)
    assert whole.work_left == 60
