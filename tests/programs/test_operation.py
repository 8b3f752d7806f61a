"""What an administrator sees and sets: top, doctor, metrics, rights and limits."""

import gzip
import json
import os
import pty
import re
import select
import shutil
import signal
import socket
import subprocess
import threading
import urllib.request
from pathlib import Path

import pytest
from harness import BIN, BUILD, HANG, SOURCE, free_hosts, run, running, wait_until, with_tmpfs

SAMPLE = "sample", "g", "--seeds", 0, "--fanouts", "2,2"


def checks_of(daemon):
    result = daemon.run("doctor", "--json")
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 1)
    assert all(each["verdict"] == "ok" or each["remedy"] for each in report["checks"])
    return report["checks"]


def failures(daemon):
    return [
        f"{each['name']}: {each['found']}"
        for each in checks_of(daemon)
        if each["verdict"] == "failed"
    ]


def test_top_counts_what_happens_meanwhile(new_daemon):
    daemon = new_daemon().start()
    daemon.load_tree()
    idle = daemon.json("top", "--interval", 0.05)
    assert (idle["batches_per_second"], idle["latency_seconds"]["p50"]) == (0, None)
    assert [graph["name"] for graph in idle["graph_list"]] == ["g"]
    environment = os.environ | {"HOPD_RUNTIME_DIR": str(daemon.runtime_dir)}
    command = BIN / "hopd-example-trainer", "g", "1000000000"
    with running(*command, env=environment, stdout=subprocess.PIPE) as trainer:
        trainer.stdout.readline()
        threading.Thread(target=trainer.stdout.read, daemon=True).start()
        busy = daemon.json("top", "--interval", 0.3)
    assert busy["edges_per_second"] == pytest.approx(3 * busy["batches_per_second"], rel=0.2)
    assert 0 < busy["latency_seconds"]["p50"] <= busy["latency_seconds"]["p99"]
    [client] = busy["client_list"]
    assert (client["pid"], client["uid"]) == (trainer.pid, os.geteuid())
    assert client["batches_per_second"] > 0


def test_top_redraws_a_terminal_until_it_is_ended(daemon):
    daemon.load_tree()
    ours, theirs = pty.openpty()
    command = [BIN / "hopctl", "--runtime-dir", daemon.runtime_dir, "top", "--interval", "0.05"]
    with running(*command, stdout=theirs) as top:
        os.close(theirs)
        seen = b""
        while seen.count(b"\x1b[J") < 2:
            assert select.select([ours], [], [], HANG)[0]
            seen += os.read(ours, 4096)
        top.send_signal(signal.SIGINT)
        assert top.wait(HANG) == -signal.SIGINT
    os.close(ours)
    assert b"batches/s" in seen


def test_info_draws_the_degrees(daemon):
    daemon.load("".join(f"{source} 0\n" for source in range(1, 6)) + "0 1\n")
    rows = [
        line.split() for line in daemon.run("info", "g").stdout.split("IN-DEGREE")[1].splitlines()
    ]
    assert rows[1:] == [
        ["0", "4", "#" * 40],
        ["1", "1", "#" * 10],
        ["2-3", "0"],
        ["4-7", "1", "#" * 10],
    ]


def test_doctor_finds_a_missing_daemon_and_a_damaged_graph(new_daemon):
    daemon = new_daemon()
    assert [each.split(":")[0] for each in failures(daemon)] == ["daemon"]
    daemon.start().load_tree()
    assert failures(daemon) == []
    names = {each["name"] for each in checks_of(daemon)}
    assert names >= {"driver", "nccl", "limits", "permissions", "disk"}
    daemon.stop()
    (daemon.graphs_dir / "g.hopd").write_bytes(b"junk")
    daemon.start()
    assert "g is not served: its file is damaged" in failures(daemon)[0]
    assert list(daemon.json("status")["unserved"]) == ["g"]


@pytest.mark.parametrize("remedy", ["load", "drop", "delete"])
def test_doctor_reports_a_damaged_file_until_it_is_dealt_with(new_daemon, remedy):
    daemon = new_daemon().start()
    daemon.load_tree()
    os.truncate(daemon.graphs_dir / "g.hopd", 100)
    assert failures(daemon) == ["graphs: g would be lost at a restart: its file has been changed"]
    for _ in range(2):
        daemon.stop()
        assert "g is not served: its file is damaged" in failures(daemon.start())[0]
    {
        "load": daemon.load_tree,
        "drop": lambda: daemon.json("drop", "g"),
        "delete": (daemon.graphs_dir / "g.damaged").unlink,
    }[remedy]()
    assert failures(daemon) == []
    daemon.stop()
    assert failures(daemon.start()) == []


def test_doctor_reports_a_missing_file_until_the_graph_is_dropped(new_daemon):
    daemon = new_daemon().start()
    daemon.load_tree()
    daemon.stop()
    (daemon.graphs_dir / "g.hopd").unlink()
    assert "g is not served: its file is missing" in failures(daemon.start())[0]
    daemon.json("drop", "g")
    daemon.stop()
    assert failures(daemon.start()) == []


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("file", ["g.hopd", "g.arrays/*"])
def test_a_load_stores_a_graph_again_whose_file_was_deleted(new_daemon, new_cluster, ranks, file):
    daemons = new_cluster(ranks).start() if ranks > 1 else [new_daemon().start()]
    daemons[0].load_tree()
    stored = next(daemons[-1].graphs_dir.glob(file))
    manifest = stored.read_bytes()
    stored.unlink()
    assert failures(daemons[-1]) == ["graphs: g would be lost at a restart: its file is missing"]
    daemons[0].load_tree()
    assert (stored.read_bytes(), failures(daemons[-1])) == (manifest, [])


def test_a_daemon_at_its_limit_of_clients_can_still_be_watched(new_daemon):
    daemon = new_daemon().start("limits.clients = 1")
    wait_until(lambda: daemon.json("status")["clients"] == 1)
    daemon.load_tree()
    wait_until(lambda: daemon.json("status")["clients"] == 1)
    environment = os.environ | {"HOPD_RUNTIME_DIR": str(daemon.runtime_dir)}
    command = BIN / "hopd-example-trainer", "g", "1000000000"
    with running(*command, env=environment, stdout=subprocess.PIPE) as trainer:
        assert trainer.stdout.readline()
        assert "limits.clients" in daemon.refusal(*SAMPLE)
        assert (daemon.names(), failures(daemon)) == (["g"], [])
        assert daemon.json("top", "--interval", 0.05)["client_list"][0]["pid"] == trainer.pid


@pytest.mark.parametrize("words", [["smaple"], ["sample", "g"], ["list", "--wide"], ["cluster"]])
def test_a_usage_error_is_json_too(daemon, words):
    result = daemon.run(*words, "--json")
    assert result.returncode == 2
    assert result.stderr == f"hopctl: {json.loads(result.stdout)['error']}\n"


def test_doctor_finds_a_full_disk(new_daemon):
    daemon = new_daemon()
    daemon.graphs_dir.mkdir(parents=True)
    daemon.start(prefix=with_tmpfs(daemon.graphs_dir, "1m"))
    assert failures(daemon)[0].startswith("disk: 1.0 MiB free")


def test_doctor_finds_a_peer_that_is_down(new_cluster):
    cluster = new_cluster(2)
    cluster.start_rank(0)
    assert failures(cluster[0])[0].startswith(f"peers: rank 1 at {cluster.hosts[1]} is down")


def ports_listened_on(daemon):
    own = {
        path.readlink().name
        for path in Path(f"/proc/{daemon.process.pid}/fd").iterdir()
        if path.exists()
    }
    rows = [
        line.split()
        for name in ("tcp", "tcp6")
        for line in Path("/proc/net", name).read_text().splitlines()[1:]
    ]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]


def test_metrics_are_off_unless_asked_for_and_then_on_loopback(daemon, new_daemon):
    assert ports_listened_on(daemon) == []
    [host] = free_hosts(1)
    port = int(host.split(":")[1])
    daemon = new_daemon().start(f"metrics.port = {port}")
    assert ports_listened_on(daemon) == [f"0100007F:{port:04X}"]
    daemon.load_tree()
    daemon.json(*SAMPLE)
    daemon.refusal("info", "absent")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{host}/metrics", timeout=HANG) as answer:
        lines = answer.read().decode().splitlines()
    values = {
        name: float(value) for name, value in (line.split() for line in lines if line[0] != "#")
    }
    assert (
        values.items()
        >= {
            'hopd_batches_total{device="cpu"}': 1,
            'hopd_graph_edges{graph="g"}': 3,
            'hopd_sample_seconds_bucket{le="+Inf"}': 1,
            "hopd_sampled_edges_total": 3,
            "hopd_failed_requests_total": 1,
        }.items()
    )
    second = new_daemon()
    refused = run(*second.command(), "--config", second.file(f"metrics.port = {port}"))
    assert (refused.returncode, "metrics.port" in refused.stderr) == (1, True)


@pytest.fixture
def watched(new_daemon):
    """A daemon with a watchdog of 20 ms, and all that it has told the service manager."""
    daemon = new_daemon()
    told = []

    # Always reading, since a daemon waits for a manager whose queue is full.
    def listen():
        while message := manager.recv(100):
            told.append(message)

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(daemon.folder / "notify"))
        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        daemon.start(
            env=os.environ | {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "20000"}
        )
        yield daemon, told
        daemon.stop()
        manager.shutdown(socket.SHUT_RD)
        listener.join(HANG)


def test_an_idle_daemon_feeds_the_watchdog(watched):
    _, told = watched
    wait_until(lambda: len(told) >= 6)
    assert told[:6] == [b"READY=1", *[b"WATCHDOG=1"] * 5]


def test_a_burst_that_outlasts_the_watchdog_asks_for_a_restart(watched):
    daemon, told = watched
    daemon.load("1 0\n" * 100_000)
    hub_again_and_again = ",".join(["0"] * 5000)
    daemon.json(
        "sample", "g", "--seeds", hub_again_and_again, "--fanouts", 1, "--strategy", "reservoir"
    )
    assert b"WATCHDOG=trigger" in told


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


def hopctl_as(daemon, uid, *groups):
    daemon.folder.chmod(0o755)
    # Other users may be unable to reach the build.
    shutil.copytree(BUILD / "lib", daemon.folder / "lib", dirs_exist_ok=True)
    hopctl = shutil.copy(BIN / "hopctl", daemon.folder)
    suppressions = shutil.copy(SOURCE / "tests/support/tsan.supp", daemon.folder)
    environment = {
        "TSAN_OPTIONS": f"suppressions={suppressions}",
        "LD_LIBRARY_PATH": str(daemon.folder / "lib"),
        "HOPD_RUNTIME_DIR": str(daemon.runtime_dir),
    }
    identity = {"user": uid, "group": uid, "extra_groups": [os.getegid(), *groups]}
    return lambda *words: run(hopctl, *words, env=environment, **identity)


@needs_root
def test_another_rank_is_no_way_round_a_graphs_loader(new_cluster):
    cluster = new_cluster(2)
    cluster[1].start()
    first, second = cluster[1].file("1 0\n2 1\n", "first"), cluster[1].file("2 0\n", "second")
    ann, bob = hopctl_as(cluster[1], 54321), hopctl_as(cluster[0], 54322)
    assert ann("load", "alone", first).returncode == 0
    cluster[1].stop()
    cluster.start()
    assert "user 54321" in bob("load", "alone", second, "--overwrite").stderr

    assert ann("load", "g", first, "--partition", "range").returncode == 0
    cluster[0].stop()
    (cluster[0].graphs_dir / "g.hopd").unlink()
    cluster.start_rank(0)
    cluster.wait_until_up()
    assert bob("load", "g", first).returncode == 1  # That would replicate it.
    assert bob("load", "g", first, "--partition", "range").returncode == 0
    assert [each.json("info", "g")["loaded_by"] for each in cluster] == [54321, 54321]
    assert bob("drop", "g").returncode == bob("update", "g", "--add", second).returncode == 1
    assert ann("drop", "g").returncode == 0


@needs_root
def test_only_a_graphs_loader_or_an_administrator_may_change_it(new_daemon):
    daemon = new_daemon().start("admin_group = 54000")
    first, second = daemon.file("1 0\n", "first"), daemon.file("2 0\n", "second")
    ann, bob = hopctl_as(daemon, 54321), hopctl_as(daemon, 54322)
    admin = hopctl_as(daemon, 54323, 54000)
    assert ann("load", "g", first).returncode == 0
    for restarted in False, True:
        assert daemon.json("info", "g")["loaded_by"] == 54321
        assert bob(*SAMPLE).returncode == bob("load", "g", first, "--overwrite").returncode == 0
        changes = ("drop", "g"), ("update", "g", "--add", second), ("load", "g", second)
        for words in *changes, ("load", "g", second, "--overwrite"):
            refused = bob(*words)
            assert (refused.returncode, "loaded by user 54321" in refused.stderr) == (1, True)
        if not restarted:
            daemon.stop()
            daemon.start("admin_group = 54000")
    assert ann("update", "g", "--add", second).returncode == 0
    assert admin("update", "g", "--remove", second).returncode == 0
    assert ann("load", "g", second, "--overwrite").returncode == 0
    assert admin("load", "g", first, "--overwrite").returncode == 0
    assert ann("drop", "g").returncode == 1
    assert daemon.run("drop", "g").returncode == 0
    assert bob("load", "g", first).returncode == bob("drop", "g").returncode == 0


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("graph_nodes = 100", b"".join(b"%d 0\n" % node for node in range(200))),
        ("graph_nodes = 100", b"%%MatrixMarket matrix coordinate pattern general\n999 999 0\n"),
        ("graph_edges = 100", b"0 1\n" * 101),
        ("line_bytes = '2MiB'", b"1" * 5_000_000),
        ("unpacked_bytes = '2MiB'", gzip.compress(b"\n" * 5_000_000)),
    ],
    ids=["nodes", "stated nodes", "edges", "line", "unpacked"],
)
def test_past_a_limit_a_load_names_the_setting(new_daemon, limit, content):
    daemon = new_daemon().start(f"limits.{limit}")
    assert f"limits.{limit.split()[0]}" in daemon.refusal("load", "g", daemon.file(content))
    assert daemon.load_tree()["num_edges"] == 3


def test_endless_input_ends_at_a_limit(new_daemon):
    daemon = new_daemon().start("memory.host_graphs = '8MiB'")
    with running("yes", "0 1", stdout=subprocess.PIPE) as endless:
        assert "memory.host_graphs" in daemon.refusal("load", "g", "-", stdin=endless.stdout)


def test_a_dry_run_needs_no_daemon_and_loads_nothing(daemon, new_daemon):
    path = daemon.file("w,To,From\n1,b,a\n")
    for each in daemon, new_daemon():
        read = each.json("load", "dry", path, "--dry-run")
        assert (read["num_nodes"], read["relations"][0]["first_edges"]) == (2, [["a", "b"]])
    assert "dry" not in daemon.names()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("s", {"sample", "subgraph", "status"}),
        ("cluster ''", {"init"}),
        ("info ''", {"g"}),
        ("sample g --st", {"--strategy", "--strict"}),
        ("sample g --strategy l", {"latest", "labor"}),
        ("load g ''", set()),
    ],
)
def test_bash_completes_commands_options_and_graphs(new_daemon, line, offered):
    daemon = new_daemon().start()
    daemon.load_tree()
    script = f'''source <("$0" completion bash); COMP_WORDS=(hopctl {line})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _hopctl "$0"; echo "${{COMPREPLY[@]}}"'''
    environment = os.environ | {"HOPD_RUNTIME_DIR": str(daemon.runtime_dir)}
    assert set(run("bash", "-c", script, BIN / "hopctl", env=environment).stdout.split()) == offered


def test_the_manual_has_every_command_and_option():
    page = run(BIN / "hopctl", "manual").stdout.replace("\\-", "-")
    commands = re.findall(r"^  ([a-z]+)  ", run(BIN / "hopctl", "--help").stdout, re.MULTILINE)
    assert {"load", "walk", "doctor"} <= set(commands)
    for command in commands:
        assert f".SS {command}" in page
        assert all(
            each in page
            for each in re.findall(r"--[a-z-]+", run(BIN / "hopctl", command, "--help").stdout)
        )
