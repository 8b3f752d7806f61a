"""Real control groups, below this process's own, where the machine allows them."""

import contextlib
import os
from pathlib import Path

import pytest
from harness import wait_until

ROOT = Path("/sys/fs/cgroup")


class Cgroup:
    def __init__(self, controller):
        lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
        own = {name: path[1:] for _, names, path in lines for name in names.split(",")}
        self.is_version_1 = controller in own
        parent = ROOT / controller / own[controller] if self.is_version_1 else ROOT / own[""]
        self.path = parent / f"hopd-test-{os.getpid()}"
        # A command that follows this runs in the group.
        self.prefix = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', self.path / "cgroup.procs"]

    def file(self, in_version_1, in_version_2):
        return self.path / (in_version_1 if self.is_version_1 else in_version_2)

    def memory_used(self):
        return int(self.file("memory.usage_in_bytes", "memory.current").read_text())

    def kills(self):
        words = self.file("memory.oom_control", "memory.events").read_text().split()
        return int(words[words.index("oom_kill") + 1])


@contextlib.contextmanager
def _limited(controller, files, limit):
    group = Cgroup(controller)
    try:
        try:
            group.path.mkdir()
            with group.file(*files).open("r+") as file:
                file.write(str(limit))
        except OSError as error:
            pytest.skip(f"this machine allows no {controller} cgroup: {error.strerror}")
        yield group
    finally:
        if group.path.exists():
            wait_until(lambda: not (group.path / "cgroup.procs").read_text())
            group.path.rmdir()


def memory_limit(mebibytes):
    return _limited("memory", ("memory.limit_in_bytes", "memory.max"), mebibytes << 20)


def cpu_quota(cores):
    return _limited("cpu", ("cpu.cfs_quota_us", "cpu.max"), int(cores * 100_000))
