"""The daemon's life: starting, storing, being killed, and who may connect."""

import os
import re
import resource
import shutil
import signal
import socket

import numpy as np
import pytest
from harness import BIN, BUILD, HANG, SOURCE, run, running, wait_until, with_tmpfs

SAMPLE = ["sample", "g", "--seeds", "0", "--fanouts", "2,2", "--seed", "7"]


def random_edges(daemon, count):
    path = daemon.folder / "random.npy"
    np.save(path, np.random.default_rng(1).integers(0, 100_000, (2, count), dtype=np.int32))
    return path


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_finished_loads_and_drops_outlive_the_daemon(new_daemon, how):
    daemon = new_daemon().start()
    daemon.load_tree()
    daemon.load("ann bob\n", name="people")
    daemon.load_tree("dropped")
    daemon.json("drop", "dropped")
    before = [daemon.json("list"), daemon.json(*SAMPLE)]
    daemon.stop(how)
    if how != signal.SIGKILL:
        assert [path.name for path in daemon.runtime_dir.iterdir()] == ["runtime.lock"]
    assert "no daemon" in daemon.refusal("status")
    daemon.start()
    assert [daemon.json("list"), daemon.json(*SAMPLE)] == before
    assert daemon.edges(["ann", "bob"], name="people") == [("ann", "bob")]


@pytest.mark.parametrize("moment", ["building", "writing"])
def test_a_kill_during_a_load_leaves_the_old_graph_or_the_new(new_daemon, moment):
    daemon = new_daemon().start()
    small = daemon.load_tree()
    command = ["load", "g", random_edges(daemon, 5_000_000), "--overwrite"]
    with running(BIN / "hopctl", "--runtime-dir", daemon.runtime_dir, *command) as load:
        reached = {
            "building": lambda: daemon.json("status")["host_graph_bytes"]["used"]
            > small["host_bytes"],
            "writing": lambda: any(daemon.graphs_dir.glob("g.arrays/*.partial")),
        }[moment]
        wait_until(lambda: reached() or load.poll() is not None)
        daemon.stop(signal.SIGKILL)
        status = load.wait(HANG)
    daemon.start()
    assert (status, daemon.json("info", "g")["num_edges"]) in [
        (1, 3),
        (1, 5_000_000),
        (0, 5_000_000),
    ]
    assert sorted(path.name for path in daemon.graphs_dir.iterdir()) == ["g.arrays", "g.hopd"]
    on_disk = sum(path.stat().st_size for path in daemon.graphs_dir.glob("g.arrays/*"))
    assert on_disk <= daemon.json("info", "g")["host_bytes"]


@pytest.mark.parametrize("flag", ["--runtime-dir", "--state-dir"])
def test_a_second_daemon_on_either_directory_is_refused(daemon, new_daemon, flag):
    command = new_daemon().command()
    command[command.index(flag) + 1] = daemon.command()[command.index(flag) + 1]
    second = run(*command)
    assert second.returncode == 1
    assert "another hopd" in second.stderr
    assert flag in second.stderr
    assert daemon.json("status")["pid"] == daemon.process.pid


def test_a_damaged_graph_is_set_aside_and_a_newer_one_left_alone(new_daemon):
    daemon = new_daemon().start()
    daemon.load_tree()
    daemon.stop()
    manifest = (daemon.graphs_dir / "g.hopd").read_bytes()
    newer = manifest[:8] + b"\x03" + manifest[9:]
    for name, content in {
        "flipped": manifest[:-1] + b"\x01",
        "short": manifest[:100],
        "empty": b"",
        "newer": newer,
    }.items():
        (daemon.graphs_dir / f"{name}.hopd").write_bytes(content)
    daemon.start()
    assert daemon.names() == ["g"]
    assert "'flipped': its file is damaged: its checksum" in daemon.log()
    assert "set aside" in daemon.refusal("info", "flipped")
    assert daemon.json("load", "flipped", daemon.file("0 1\n"))["num_edges"] == 1
    assert sorted(path.stem for path in daemon.graphs_dir.glob("*.damaged")) == [
        "empty",
        "flipped",
        "short",
    ]
    assert "Upgrade hopd" in daemon.refusal("info", "newer")
    assert "--overwrite" in daemon.refusal("load", "newer", daemon.file("0 1\n"))
    assert (daemon.graphs_dir / "newer.hopd").read_bytes() == newer


def test_a_daemon_that_is_stopped_while_it_opens_graphs_never_serves(new_daemon):
    def leave_a_signal_pending():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        signal.raise_signal(signal.SIGTERM)

    daemon = new_daemon().start()
    daemon.load_tree()
    daemon.stop()
    result = run(*daemon.command(), preexec_fn=leave_a_signal_pending)
    assert (result.returncode, "is serving" in result.stderr) == (0, False)


def test_a_graph_over_the_budget_is_not_lost(new_daemon):
    daemon = new_daemon().start()
    daemon.load_tree()
    daemon.json("load", "large", random_edges(daemon, 200_000))
    daemon.stop()
    daemon.start("memory.host_graphs = '1MiB'")
    assert "memory.host_graphs" in daemon.refusal("info", "large")
    assert "memory.host_graphs" in daemon.refusal("load", "more", daemon.folder / "random.npy")
    assert daemon.names() == ["g"]
    daemon.stop()
    assert daemon.start().names() == ["g", "large"]


def test_a_segment_that_cannot_be_reserved_fails_only_its_load(new_daemon):
    # Shared memory counts as a file.
    limit = (4 << 20, 4 << 20)
    daemon = new_daemon().start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    daemon.load_tree()
    message = daemon.refusal("load", "large", random_edges(daemon, 2_000_000))
    assert "shared memory" in message
    assert "drop a graph" in message
    assert daemon.names() == ["g"]
    assert daemon.json(*SAMPLE)["num_sampled_edges"] == [2, 1]


def test_a_full_disk_fails_only_its_load(new_daemon):
    daemon = new_daemon()
    daemon.graphs_dir.mkdir(parents=True)
    daemon.start(prefix=with_tmpfs(daemon.graphs_dir, "1m"))
    daemon.load_tree()
    assert "No space" in daemon.refusal("load", "g", random_edges(daemon, 200_000), "--overwrite")
    assert daemon.json(*SAMPLE)["num_sampled_edges"] == [2, 1]
    assert daemon.load_tree("another")["num_edges"] == 3


def test_a_small_dev_shm_does_not_matter(new_daemon):
    daemon = new_daemon().start(prefix=with_tmpfs("/dev/shm", "64m"))
    assert daemon.json("load", "g", random_edges(daemon, 20_000_000))["num_edges"] == 20_000_000
    assert daemon.json(*SAMPLE)["num_sampled_edges"] == [2, 4]


def test_systemd_hears_ready_and_stopping(new_daemon):
    daemon = new_daemon()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(daemon.folder / "notify"))
        manager.settimeout(HANG)
        daemon.start(env=os.environ | {"NOTIFY_SOCKET": manager.getsockname()})
        assert manager.recv(100) == b"READY=1"
        daemon.stop()
        assert manager.recv(100) == b"STOPPING=1"


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("\nthread = 2", ["line 2", "'thread'", "threads"]),
        ("[memory]\n\ngpu_graphs = 'lots'", ["line 3", "memory.gpu_graphs", "GiB"]),
        ("memory.host_graphs = '101%'", ["memory.host_graphs"]),
        ("threads = -1", ["threads", "0 to"]),
        ("limits.hops = 2.5", ["limits.hops"]),
        ("device = 'gpu'", ["device", "auto"]),
        ("admit = 'all'", ["everyone"]),
        ("threads = 2\n[limits", ["line 2", "TOML"]),
    ],
)
def test_a_bad_configuration_is_refused_with_its_line(new_daemon, config, words):
    daemon = new_daemon()
    result = run(*daemon.command(), "--config", daemon.file(config))
    assert result.returncode == 1
    assert all(word in result.stderr for word in words), result.stderr


def test_a_flag_beats_the_file(new_daemon):
    daemon = new_daemon().start(
        "device = [77]\nruntime_dir = 'other'\nthreads = 5\n[memory]\nhost_graphs = '1.5 MB'"
    )
    status = daemon.json("status")
    assert status["engines"][0]["model"] == "5 threads"
    assert status["host_graph_bytes"]["limit"] == 1_500_000


def test_the_sample_configuration_shows_the_defaults(new_daemon):
    sample = SOURCE / "systemd" / "hopd.toml"
    if not sample.exists():
        pytest.skip("no source tree")
    statuses = [
        new_daemon().start(config).json("status")
        for config in ["", re.sub(r"^#(?=\w)", "", sample.read_text(), flags=re.MULTILINE)]
    ]
    for key in ["engines", "host_graph_bytes", "host_result_bytes"]:
        assert statuses[0][key] == statuses[1][key]


def test_what_cannot_start_says_why(new_daemon):
    daemon = new_daemon()
    absent_gpu = run(*daemon.command("77"))
    assert absent_gpu.returncode == 1
    assert "GPU 77" in absent_gpu.stderr
    assert run(*daemon.command("gpu")).returncode == 2
    daemon.runtime_dir = daemon.folder / ("d" * 100)
    assert "107" in run(*daemon.command()).stderr
    assert "107" in daemon.refusal("status")


def test_without_a_gpu_auto_runs_on_the_cpu_and_says_so(new_daemon):
    daemon = new_daemon().start(device="auto", env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert daemon.json("status")["device"] == "cpu"
    assert "running on the CPU" in daemon.log()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
@pytest.mark.parametrize(
    ("config", "admitted"),
    [("", ["member"]), ("admit = 'user'", []), ("admit = 'everyone'", ["member", "stranger"])],
)
def test_who_may_connect(new_daemon, config, admitted):
    daemon = new_daemon()
    daemon.folder.chmod(0o755)
    daemon.start(config)
    # Other users may be unable to reach the build.
    shutil.copytree(BUILD / "lib", daemon.folder / "lib")
    (daemon.folder / "bin").mkdir()
    hopctl = shutil.copy(BIN / "hopctl", daemon.folder / "bin")
    environment = os.environ | {"LD_LIBRARY_PATH": str(daemon.folder / "lib")}

    def connects(groups):
        user = {"user": 54321, "group": 54321, "extra_groups": groups}
        result = run(hopctl, "--runtime-dir", daemon.runtime_dir, "status", env=environment, **user)
        assert result.returncode == 0 or "group" in result.stderr, result.stderr
        return result.returncode == 0

    users = {"member": [os.getegid()], "stranger": []}
    assert [name for name, groups in users.items() if connects(groups)] == admitted
    # The daemon checks for itself, whatever the files allow.
    for path in [daemon.runtime_dir, *daemon.runtime_dir.iterdir()]:
        path.chmod(0o777)
    assert [name for name, groups in users.items() if connects(groups)] == admitted
