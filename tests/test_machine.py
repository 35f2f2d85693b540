from types import SimpleNamespace

import pytest

from hypnic import machine

GIB = 2**30


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A machine with 16 cores in the affinity, and 40 of its 64 GiB free. Call it to write its cgroup files."""
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "CGROUP_MOUNT", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(16)))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=40 * GIB, total=64 * GIB))

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


def quota_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100_000}


def limit_1(folder, limit):
    stat = f"active_file 0\ninactive_file 0\ntotal_active_file {GIB}\ntotal_inactive_file {GIB}"
    files = {"limit_in_bytes": limit, "usage_in_bytes": 5 * GIB, "stat": stat}
    return {f"{folder}/memory.{name}": content for name, content in files.items()}


def limit_2(folder, limit):
    files = {"max": limit, "current": 5 * GIB, "stat": f"anon {3 * GIB}\nactive_file {GIB}\ninactive_file {GIB}"}
    return {f"{folder}/memory.{name}": content for name, content in files.items()}


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 16),
        ({"own": "0::/", "cpu.max": "max 100000"}, 16),
        ({"own": "0::/", "cpu.max": "250000 100000"}, 3),
        ({"own": "0::/", "cpu.max": "10000 100000"}, 1),
        ({"own": "0::/", "cpu.max": "3200000 100000"}, 16),
        ({"own": "0::/lab/a:b", "lab/a:b/cpu.max": "800000 100000", "lab/cpu.max": "200000 50000"}, 4),
        ({"own": "2:cpuset:/\n1:cpu,cpuacct:/job", **quota_1("cpu", -1), **quota_1("cpu/job", 200_000)}, 2),
        ({"own": "1:cpu,cpuacct:/docker/abc\n0::/", **quota_1("cpu", 400_000)}, 4),
        ({"own": "2:cpuset:/other\n1:cpu:/", **quota_1("cpu", -1), **quota_1("cpu/other", 100_000)}, 16),
    ],
)
def test_cores_follow_the_affinity_and_the_tightest_quota(host, files, cores):
    host(files)
    assert machine.usable_cores() == cores


@pytest.mark.parametrize(
    ("files", "free", "total"),
    [
        ({}, 40, 64),
        ({"own": "0::/", **limit_2(".", "max")}, 40, 64),
        ({"own": "0::/", **limit_2(".", 8 * GIB)}, 5, 8),
        ({"own": "0::/", **limit_2(".", 2 * GIB)}, 0, 2),
        ({"own": "0::/", **limit_2(".", 60 * GIB)}, 40, 60),
        ({"own": "0::/slurm/step", **limit_2("slurm/step", "max"), **limit_2("slurm", 8 * GIB)}, 5, 8),
        ({"own": "4:memory:/", **limit_1("memory", 2**63 - 4096)}, 40, 64),
        ({"own": "4:memory:/docker/abc", **limit_1("memory", 8 * GIB)}, 5, 8),
    ],
)
def test_memory_follows_the_tightest_limit_and_counts_cached_files_as_free(host, files, free, total):
    host(files)
    assert machine.free_and_total_memory() == (free * GIB, total * GIB)
