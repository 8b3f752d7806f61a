"""hopd.start_cluster, from real trainers."""

import os
import shutil
import signal
import sys
import time
import uuid
from pathlib import Path

import pytest
from graphs import EXAMPLES
from harness import HANG, free_hosts, run, wait_until
from jobs import TORCHRUN

import hopd
from hopd import _supervisor


def test_a_hosts_trainers_share_a_daemon_which_serves_until_the_last_trainer_ends(job):
    (job.folder / "own.toml").write_text("threads = 1\n[cluster]\ndeadline = 20\n")
    job.start_trainers(
        3,
        """
        client = hopd.start_cluster(host="aba"[rank], config=os.environ["TMPDIR"] + "/own.toml")
        if rank == 0:
            client.load("ring", RING, partition="hash")
        pids = [None] * 3
        dist.all_gather_object(pids, os.getpid())
        if rank == 2:
            while any(open(f"/proc/{pid}/stat").read().split()[2] != "Z"
                      for pid in pids[:2] if os.path.exists(f"/proc/{pid}")):
                time.sleep(0.05)
            time.sleep(0.5)  # Longer than a daemon that wrongly went with its leader would last.
        nodes = hopd.connect().graph("ring").sample([50], [1] * 8).node.tolist()
        say(client.rank, client.num_ranks, client.runtime_dir, nodes)
        """,
    )
    for each in job.processes[:2]:
        each.wait(3 * HANG)
    ranks, counts, folders, nodes = zip(*job.said(), strict=True)
    assert (ranks, counts) == ((0, 1, 0), (2, 2, 2))
    assert folders[0] == folders[2] != folders[1]
    assert nodes == (list(range(50, 41, -1)),) * 3


def test_the_clusters_settings_may_be_spelt_in_any_way_that_toml_allows(job):
    spellings = [
        "cluster.transport = 'zeromq'",
        "cluster = { transport = 'zeromq' }",
        '["cluster"]  # Not [memory].\n"transport" = "zeromq"',
    ]
    for rank, text in enumerate(spellings):
        (job.folder / f"{rank}.toml").write_text(text)
    (job.folder / "broken.toml").write_text("\nthreads 2")
    job.start_trainers(
        3,
        """
        os.chdir(os.environ["TMPDIR"])
        try:
            hopd.start_cluster(config="broken.toml")
        except hopd.ArgumentError as error:
            client = hopd.start_cluster(host=rank, config=f"{rank}.toml")
            say(str(error), client.status()["why_no_nccl"])
        dist.barrier()
        """,
    )
    said = job.said()
    assert len(said) == 3
    for error, why_no_nccl in said:
        assert error.startswith("trainer 0: 'broken.toml': ")
        assert "line 2" in error
        assert why_no_nccl == "cluster.transport is 'zeromq'"


def test_every_trainer_gets_the_same_error_and_nothing_is_left(job):
    (job.folder / "bad.toml").write_text("colour = 1\n")
    job.start_trainers(
        3,
        """
        def fails(timeout=60, **of_rank_1):
            options = {"host": f"h{rank}"} | (of_rank_1 if rank == 1 else {})
            try:
                hopd.start_cluster(timeout=timeout, **options)
            except hopd.Error as error:
                return str(error)

        errors = [fails(threads=0), fails(config=os.environ["TMPDIR"] + "/bad.toml")]
        real = hopd._core.VERSION
        hopd._core.VERSION = "9.9" if rank == 2 else real
        errors.append(fails())
        hopd._core.VERSION = real
        late = None if rank == 1 else fails(0.1)
        dist.barrier()
        with hopd.start_cluster(host=f"h{rank}") as client:
            say(errors, late, client.num_ranks)
            dist.barrier()
        while os.path.exists(client.runtime_dir):
            time.sleep(0.05)
        """,
    )
    errors, late, num_ranks = zip(*job.said(), strict=True)
    assert errors == (errors[0],) * 3
    threads, config, version = errors[0]
    assert threads.startswith("trainer 1: threads is 0")
    assert config.startswith("trainer 1: hopd did not start")
    assert "colour" in config
    assert version.startswith("trainer 2 has hopd 9.9, and trainer 0 has")
    assert late[0] == late[2]
    assert late[0].startswith("trainer 1: it did not take part within 0.1 s")
    assert num_ranks == (3, 3, 3)


def test_the_cluster_comes_back_when_torchrun_restarts_the_job(job):
    script = job.script(
        """
        client = hopd.start_cluster(host=rank)
        say(client.list(), client.status()["peers_up"])
        dist.barrier()
        if rank == 0:
            client.load("ring", RING, partition="hash")
        dist.barrier()
        if os.environ["TORCHELASTIC_RESTART_COUNT"] == "0":
            os.kill(os.getpid(), 9) if rank == 1 else time.sleep(100)
        """
    )
    alone = ["--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", 2]
    # Otherwise gloo itself may read the last attempt's addresses.
    job.start(*TORCHRUN, *alone, "--max-restarts", 1, script, TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1)
    assert job.said() == [[[], 2]] * 4


def test_the_next_start_deletes_the_folder_of_a_job_that_was_killed_whole(job, hosts):
    def start_one(host):
        before = set(job.folder.glob("hopd-*/served"))
        job.start(
            *host.enter, sys.executable, "-c", "import hopd, time; hopd.start(); time.sleep(999)"
        )
        wait_until(lambda: set(job.folder.glob("hopd-*/served")) - before)
        return (set(job.folder.glob("hopd-*/served")) - before).pop().parent

    (anothers := job.folder / "hopd-notes").mkdir()
    living, killed = map(start_one, hosts)
    for pid in hosts[1].pids():
        os.kill(pid, signal.SIGSTOP)  # So that none tidies up after another.
    hosts[1].kill_processes()
    job.processes[1].wait(HANG)
    assert killed.exists()
    latest = start_one(hosts[1])
    assert set(job.folder.glob("hopd-*")) == {anothers, living, latest}


@pytest.mark.parametrize("is_block_device", [True, False])
def test_a_start_deletes_what_an_earlier_boot_left_unless_it_may_be_anothers(
    job, monkeypatch, is_block_device
):
    monkeypatch.setattr("tempfile.tempdir", str(job.folder))
    monkeypatch.setattr(os, "major", lambda _: 8 if is_block_device else 0)
    read_bytes = Path.read_bytes

    def mark_of(machine_id):
        def read(path):
            return machine_id if path.name == "machine-id" else read_bytes(path)

        monkeypatch.setattr(Path, "read_bytes", read)
        with hopd.start("cpu"):
            return next(job.folder.glob("hopd-*/lock-*")).read_bytes()

    theirs, ours = mark_of(b"1"), mark_of(b"2")
    day = 24 * 3600
    monkeypatch.setattr(time, "clock_gettime", lambda _: day)  # The time since this boot.
    locks = {
        "old": (ours, 2),
        "recent": (ours, 0),
        "theirs": (theirs, 6),
        "forgotten": (theirs, 8),
        "unmarked": (b"", 8),
        "notes": (ours, 8),
    }
    for name, (mark, days) in locks.items():
        (folder := job.folder / f"hopd-{name}").mkdir()
        lock = folder / ("lock-free.txt" if name == "notes" else f"lock-{uuid.uuid4()}")
        lock.write_bytes(mark)
        os.utime(lock, (0, time.time() - days * day))
    hopd.start("cpu").stop()
    kept = {"hopd-recent", "hopd-notes", *([] if is_block_device else ["hopd-theirs"])}
    assert {folder.name for folder in job.folder.glob("hopd-*")} == kept
    for name in kept:
        shutil.rmtree(job.folder / name)


def test_a_living_daemons_lock_is_kept_young(tmp_path, monkeypatch):
    monkeypatch.setattr(_supervisor, "_SECONDS_BETWEEN_TOUCHES", 0)
    (lock := tmp_path / f"lock-{uuid.uuid4()}").touch()
    os.utime(lock, (0, 0))
    deadline = time.monotonic() + HANG

    def is_owned():
        return lock.stat().st_mtime == 0 and time.monotonic() < deadline

    _supervisor._keep(is_owned, tmp_path, ["sleep", "999"])
    assert lock.stat().st_mtime > 0


def test_the_example_has_the_same_losses_on_two_hosts_as_on_one(job, hosts):
    example = EXAMPLES / "graphsage_cluster.py"
    losses = job.losses_with_one_daemon(hosts[0], 2)
    for rank, host in enumerate(hosts):
        flags = ["--nnodes=2", f"--node-rank={rank}", "--master-addr=10.0.0.1"]
        job.start(*host.enter, *TORCHRUN, *flags, example, GLOO_SOCKET_IFNAME="cable")
    assert job.outputs()[0].splitlines() == ["daemons: 2", *losses]


def test_the_example_has_those_of_one_daemon_over_nccl(job, gpu_daemon):
    """Two hosts take turns on one GPU. They differ only in their names."""
    if run("unshare", "--uts", "true").returncode != 0:
        pytest.skip("this user cannot make a namespace")
    (script := job.folder / "train.py").write_text(
        f"import hopd, runpy, sys; sys.path.insert(0, {str(EXAMPLES)!r})\n"
        "runpy.run_module('graphsage_cluster', run_name='__main__')\n"
        "print(hopd.connect().status().get('traffic', {}).get('nccl_bytes', 0) > 0)"
    )
    gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    nccl = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": 1, "CUDA_VISIBLE_DEVICES": gpu}

    def printed_on(*names):
        address, port = free_hosts(1)[0].split(":")
        for rank, name in enumerate(names):
            enter = ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', name]
            flags = [f"--node-rank={rank}", f"--master-addr={address}", f"--master-port={port}"]
            job.start(*enter, *TORCHRUN, "--nnodes=2", *flags, script, NCCL_HOSTID=rank, **nccl)
        return job.outputs()[0].splitlines()

    count, *losses, used_nccl = printed_on("node0", "node0")
    assert (count, len(losses), used_nccl) == ("daemons: 1", 3, "False")
    assert printed_on("node0", "node1") == ["daemons: 2", *losses, "True"]
