"""The memory guard, on control groups laid out in a temporary folder."""

from types import SimpleNamespace

import psutil
import pytest

from blindfit.errors import InputError
from blindfit.runtime import memory

GB = 10**9


def version_2(folder, limit, use, cached=0):
    stat = f"anon {use - cached}\nactive_file {cached // 2}\ninactive_file {cached // 2}"
    files = {"memory.max": limit, "memory.current": use, "memory.stat": stat}
    return {f"{folder}/{name}": text for name, text in files.items()}


def version_1(folder, limit, use, cached=0):
    files = {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": use}
    files["memory.stat"] = f"inactive_file 7\ntotal_inactive_file {cached}"
    return {f"memory/{folder}/{name}": text for name, text in files.items()}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def lay_out(own, files):
        for name, text in (files | ({"own": own} if own else {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "ALL_GROUPS", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=64 * GB))
    return lay_out


CASES = {
    "no control groups": (None, {}, 64),
    "a container": ("0::/", version_2(".", 4 * GB, GB), 3),
    "no limit": ("0::/", version_2(".", "max", GB), 64),
    "a limit above the machine's": ("0::/", version_2(".", 99 * GB, GB), 64),
    "cached files": ("0::/", version_2(".", 4 * GB, 4 * GB, cached=2 * GB), 2),
    "past the limit": ("0::/", version_2(".", GB, 2 * GB), 0),
    "a job's step": ("0::/a/b", version_2("a", 8 * GB, 3 * GB) | version_2("a/b", "max", GB), 5),
    "version 1": ("4:memory:/docker/a\n1:cpu:/\n0::/", version_1(".", 4 * GB, 3 * GB, GB), 2),
    "version 1, no limit": ("4:memory:/a", version_1("a", 2**63 - 4096, GB), 64),
}


@pytest.mark.parametrize(("own", "files", "free"), CASES.values(), ids=CASES)
def test_the_tightest_limit_counts(machine, own, files, free):
    machine(own, files)
    assert memory.free_memory() == free * GB


def test_work_that_fits_the_host_but_not_the_container_is_refused(machine):
    machine("0::/", version_2(".", 2 * GB, GB))
    memory.require_memory(GB, "This", "Use fewer rows.")
    with pytest.raises(InputError, match=r"needs about 5\.0 GB of memory, and 1\.0 GB is free"):
        memory.require_memory(5 * GB, "This", "Use fewer rows.")
