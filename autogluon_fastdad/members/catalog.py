"""Which model stands behind each key that a member of a blend may have."""

from __future__ import annotations

from autogluon_fastdad.members.catboost import CatBoostMember
from autogluon_fastdad.members.kernel_ridge import KernelRidgeMember
from autogluon_fastdad.members.neighbours import NeighboursMember
from autogluon_fastdad.students.catalog import STUDENTS

MEMBERS = {**STUDENTS, "CAT": CatBoostMember, "KERNEL": KernelRidgeMember, "NEIGHBOURS": NeighboursMember}
