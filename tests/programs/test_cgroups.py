"""Under a real limit, what does not fit fails alone, and no process is killed."""

import contextlib
import os
import subprocess
import sys

import numpy as np
import pytest
from cgroups import cpu_quota, memory_limit
from harness import BIN, run, running

# The tests' patience is raised for sanitizers alone, whose own memory no one can count.
pytestmark = pytest.mark.skipif("HOPD_TEST_PATIENCE" in os.environ, reason="under a sanitizer")


@pytest.fixture
def group():
    with memory_limit(1024) as made:
        yield made
        assert made.kills() == 0


@pytest.fixture
def limited(group, new_daemon):
    daemon = new_daemon().start(prefix=group.prefix)
    daemon.load_tree("small")
    yield daemon
    assert daemon.json("sample", "small", "--seeds", 0, "--fanouts", 2)["node"] == [0, 1, 2]


@contextlib.contextmanager
def filled(group, mebibytes):
    """By a neighbour, such as a private daemon's trainer."""
    script = f"""if True:
        import sys
        held = b"x" * ({(mebibytes << 20) - group.memory_used()} - (8 << 20))
        print(flush=True)
        sys.stdin.read()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(*group.prefix, sys.executable, "-S", "-c", script, **pipes) as neighbour:
        assert neighbour.stdout.readline()
        yield
        assert neighbour.poll() is None


def test_a_graph_is_refused_while_a_neighbour_holds_the_memory(group, limited):
    load = "load", "g", limited.file("0 1\n"), "--ids", "keep", "--num-nodes", 30_000_000
    with filled(group, 1000):
        message = limited.refusal(*load)
        assert "cgroup" in message
        assert "raise the limit" in message
    assert limited.json(*load)["host_bytes"] >> 20 == 228


@pytest.mark.parametrize("left", [60, 130, 220, 400])
def test_a_sample_whose_scratch_or_result_does_not_fit_fails_alone(group, limited, left):
    limited.load("1 0\n" * 100_000, "--ids", "keep")
    # 6 million edges: 144 MB of result, and 96 of scratch.
    sample = "sample", "g", "--seeds", ",".join(["0"] * 60), "--fanouts", -1
    limited.stop()
    limited.start("memory.host_results = '90%'", prefix=group.prefix)
    with filled(group, 1024 - left):
        result = limited.run(*sample)
    outcome = result.returncode, "cgroup" in result.stderr
    assert outcome == ((0, False) if left == 400 else (1, True)), result.stderr


def test_hopctl_refuses_a_file_whose_edges_would_not_fit(new_daemon):
    daemon = new_daemon().start()
    np.save(path := daemon.folder / "edges.npy", np.ones((2, 30_000_000), dtype=np.int8))
    with memory_limit(128) as small:
        result = run(
            *small.prefix, BIN / "hopctl", "--runtime-dir", daemon.runtime_dir, "load", "g", path
        )
        assert (result.returncode, "cgroup" in result.stderr, small.kills()) == (1, True, 0)


def test_the_threads_follow_the_cpu_quota(new_daemon):
    with cpu_quota(0.5) as group:
        daemon = new_daemon().start(prefix=group.prefix)
        model = daemon.json("status")["engines"][0]["model"]
        daemon.stop()
    assert model == "1 thread"
