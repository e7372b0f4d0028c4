"""The account of a call's work: what each stage was given by the plan, and what it has spent."""

from __future__ import annotations

from autogluon_fastdad.distill.plan import Plan, Share
from autogluon_fastdad.runtime.deadline import Deadline


class Budget:
    """An amount of work. Under a time limit it is what the seconds that are left will buy, at the latest pace."""

    def __init__(self, work: float, deadline: Deadline, pace: float, whole: Budget | None = None) -> None:
        self._work, self.deadline, self.pace, self._whole = work, deadline, pace, whole

    @classmethod
    def of(cls, plan: Plan, deadline: Deadline) -> Budget:
        return cls(plan.work, deadline, plan.pace)

    @property
    def is_timed(self) -> bool:
        return self.deadline.time_limit is not None

    @property
    def work_left(self) -> float:
        return self.deadline.remaining * self.pace if self.is_timed else self._work

    def part(self, share: Share) -> Budget:
        """What the part does not spend stays in the whole, which pays for no more than the fraction."""
        paid_for = Budget(share.fraction * self._work, self.deadline, self.pace, self)
        return Budget(max(paid_for._work, share.floor), self.deadline.share(share.fraction), self.pace, paid_for)

    def can_pay(self, work: float, seconds: float) -> bool:
        return seconds <= self.deadline.remaining if self.is_timed else work <= self._work

    def spend(self, work: float) -> None:
        paid = min(work, self._work)
        self._work -= paid
        if self._whole is not None:
            self._whole.spend(paid)
