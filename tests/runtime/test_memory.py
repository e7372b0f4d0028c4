import pytest

from autogluon_fastdad.runtime import memory


@pytest.mark.parametrize(
    ("limit_file", "binds"),
    [
        ("slurm/job/step/memory.max", True),
        ("slurm/job/memory.max", True),
        ("memory.max", True),
        ("slurm/other/memory.max", False),
        ("memory/batch/memory.limit_in_bytes", True),
        ("memory/slurm/job/memory.limit_in_bytes", False),
    ],
)
def test_the_limit_of_its_own_group_or_an_ancestor_counts(monkeypatch, tmp_path, limit_file, binds):
    (tmp_path / "cgroup").write_text("4:memory:/batch/task\n2:cpu,cpuacct:/slurm/job\n0::/slurm/job/step\n")
    (tmp_path / limit_file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / limit_file).write_text("1000\n")
    roots = [tmp_path / path.relative_to("/sys/fs/cgroup") for path in memory.CONTAINER_LIMITS]
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", roots)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "cgroup")
    assert (memory.available_bytes() == 0) == binds
