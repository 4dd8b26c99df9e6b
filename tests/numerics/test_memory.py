from types import SimpleNamespace

import pytest

from lmcompare.numerics import memory

FREE = 10_000
JOB = {
    "memory.max": "1000",
    "memory.current": "700",
    "memory.stat": "anon 400\nactive_file 100\ninactive_file 200",
}
OLD_JOB = {
    "memory.limit_in_bytes": "1000",
    "memory.usage_in_bytes": "700",
    "memory.stat": "total_inactive_file 50",
}


@pytest.mark.parametrize(
    ("membership", "groups", "expected"),
    [
        (None, {}, FREE),
        ("0::/slurm/job/step", {"slurm/job": JOB, "slurm/job/step": {"memory.max": "max"}}, 600),
        ("0::/slurm/job/step", {"slurm/job": JOB, "slurm/job/step": {"memory.max": "200"}}, 200),
        ("0::/other", {"slurm/job": JOB}, FREE),
        ("0::/", {"": JOB}, 600),
        ("0::/", {"": {"memory.max": "100", "memory.current": "101"}}, 0),
        ("5:cpu:/elsewhere\n4:memory:/slurm/job\n0::/", {"memory/slurm/job": OLD_JOB}, 350),
        ("4:memory:/docker/not-mounted", {"memory": OLD_JOB}, 350),
        ("4:memory:/", {"memory": {"memory.limit_in_bytes": "9223372036854771712"}}, FREE),
    ],
)
def test_the_tightest_limit_less_what_is_in_use(
    tmp_path, monkeypatch, membership, groups, expected
):
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=FREE))
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_MOUNT", tmp_path)
    if membership:
        (tmp_path / "cgroup").write_text(membership + "\n", encoding="utf-8")
    for group, files in groups.items():
        (tmp_path / group).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (tmp_path / group / name).write_text(content + "\n", encoding="utf-8")
    assert memory.available_memory() == expected
