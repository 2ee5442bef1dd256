"""A container's limits, from files laid out as Linux's cgroup manuals describe them."""

import pytest

import phasefast as pf
from phasefast._runtime import cgroups

MIB = 1 << 20


def version_2(cores=None, mebibytes=None):
    return {
        "cpu.max": f"{round(cores * 50_000) if cores else 'max'} 50000",
        "memory.max": mebibytes * MIB if mebibytes else "max",
    }


def version_1(cores=None, mebibytes=None):
    return {
        "cpu.cfs_quota_us": round(cores * 100_000) if cores else -1,
        "cpu.cfs_period_us": 100_000,
        "memory.limit_in_bytes": mebibytes * MIB if mebibytes else 9223372036854771712,
    }


@pytest.fixture(params=[version_1, version_2])
def confine(request, tmp_path, monkeypatch):
    """Puts this process, on a machine of 16 cores, in a group. Those from `top` down are seen."""

    def confine(group, limits, top="/"):
        if request.param is version_2:
            groups, mounts = f"0::{group}", {"all": "cgroup2 cgroup2 rw,nsdelegate"}
        else:
            groups = f"5:cpuset:/other\n4:memory:{group}\n3:cpu,cpuacct:{group}\n0::/"
            mounts = {
                name: f"cgroup cgroup rw,{name}" for name in ("cpuset", "cpu,cpuacct", "memory")
            }
        lines = ["25 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"]
        for name, kind in mounts.items():
            lines.append(f"36 25 0:32 {top} {tmp_path / name} rw,nosuid shared:9 - {kind}")
            for folder, settings in limits.items():
                (tmp_path / name / folder).mkdir(parents=True, exist_ok=True)
                for file, value in request.param(**settings).items():
                    if name == "all" or file.partition(".")[0] in name.split(","):
                        (tmp_path / name / folder / file).write_text(f"{value}\n")
        (tmp_path / "cgroup").write_text(groups + "\n")
        (tmp_path / "mountinfo").write_text("\n".join(lines) + "\n")
        pf.set_num_threads(None)

    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    monkeypatch.setattr("os.process_cpu_count", lambda: 16)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return confine


TIGHT, LOOSE = {"cores": 2.5, "mebibytes": 100}, {"cores": 8, "mebibytes": 4096}

PLACES = {
    "a container with its own namespace": ("/", {".": TIGHT}),
    "a job's group": ("/jobs/7", {".": {}, "jobs": LOOSE, "jobs/7": TIGHT, "jobs/8": {"cores": 1}}),
    "a pod around the container": ("/pod/a:b", {".": {}, "pod": TIGHT, "pod/a:b": LOOSE}),
    "a container that is told the host's path": ("/docker/1", {".": TIGHT}, "/docker/1"),
    "a group inside that": ("/docker/1/inner", {".": LOOSE, "inner": TIGHT}, "/docker/1"),
}


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_the_tightest_limits_hold(confine, place):
    confine(*place)
    assert pf.get_num_threads() == 3
    with pytest.raises(MemoryError, match=r"at most 0\.0977 GiB"):
        pf.hilbert([1.0], N=2**24)


@pytest.mark.parametrize(("cores", "threads"), [(None, 16), (0.1, 1), (4, 4), (64, 16)])
def test_a_quota_only_lowers_the_threads(confine, cores, threads):
    confine("/", {".": {"cores": cores}})
    assert pf.get_num_threads() == threads


def test_a_limit_that_is_changed_is_followed(confine):
    confine("/", {".": LOOSE})
    assert pf.get_num_threads() == 8
    assert list(cgroups.memory_limits()) == [4096 * MIB]
    confine("/", {".": TIGHT})
    assert pf.get_num_threads() == 3
    assert list(cgroups.memory_limits()) == [100 * MIB]


def test_a_system_without_cgroups_has_no_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path / "absent")
    assert [*cgroups.cpu_quotas(), *cgroups.memory_limits()] == []
