import pytest

from gate.runtime.environment import usable_cores


@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "50000 100000\n"},
        {"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"},
    ],
)
def test_a_containers_quota_limits_the_threads(repo, files):
    unlimited = usable_cores(repo.root)
    repo.write("cpu.max", "max 100000\n")
    assert usable_cores(repo.root) == unlimited
    for name, text in files.items():
        repo.write(name, text)
    assert usable_cores(repo.root) == 1
