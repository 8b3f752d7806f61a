"""Runs the real programs, as a user at a shell would."""

import contextlib
import json
import os
import random
import signal
import socket
import subprocess
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HOPD_BUILD_DIR", SOURCE / "build"))
BIN = BUILD / "bin"
DATA = Path(os.environ.get("HOPD_TEST_DATA", SOURCE.parent / "shared" / "data"))
# Seconds after which a wait is a hang. Sanitizers need more.
HANG = int(os.environ.get("HOPD_TEST_PATIENCE", "60"))

SLASHDOT = "snap-slashdot/soc-Slashdot0902.txt.gz"
SEEDS = ",".join(str(seed) for seed in np.random.default_rng(1).integers(0, 82_168, 1024))
WAYS = [
    "--strategy first",
    "--strategy uniform",
    "--replace",
    "--strategy reservoir",
    "--frontier all",
]


def three_hops(way, seeds=SEEDS):
    return ["sample", "g", "--seeds", seeds, "--fanouts", "15,10,5", "--seed", 7, *way.split()]


@contextlib.contextmanager
def running(*command, **options):
    """Kills it at the end, where Popen would wait for ever."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def run(*command, timeout=HANG, **options):
    return subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        check=False,
        **options,
    )


def wait_until(holds):
    deadline = time.monotonic() + HANG
    while not holds():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


def public_data(name):
    if not (DATA / name).exists():
        pytest.skip(f"the public data set {name} is absent; HOPD_TEST_DATA names its folder")
    return DATA / name


def with_tmpfs(mount_point, size):
    """A prefix that runs a command with a small file system of its own."""
    mount = f'mount -t tmpfs -o size={size} tmpfs "$0" && exec "$@"'
    prefix = ["unshare", "--mount", "sh", "-c", mount, mount_point]
    if run(*prefix, "true").returncode != 0:
        pytest.skip("this user may not make a mount namespace")
    return prefix


class Daemon:
    def __init__(self, folder):
        self.folder = folder
        self.runtime_dir = folder / "run"
        self.graphs_dir = folder / "state" / "graphs"
        self.process = None

    def command(self, device="cpu"):
        folders = ["--runtime-dir", self.runtime_dir, "--state-dir", self.graphs_dir.parent]
        return [BIN / "hopd", "--device", device, *folders]

    def start(self, config="", device="cpu", prefix=(), **options):
        (self.folder / "hopd.toml").write_text(config)
        command = [*prefix, *self.command(device), "--config", self.folder / "hopd.toml"]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, **options)
        wait_until(lambda: self.process.poll() is not None or self.run("status").returncode == 0)
        assert self.process.poll() is None, self.log()
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            status = self.process.wait(HANG)
        finally:
            self.process.kill()
        self.process = None
        assert status == (-how if how == signal.SIGKILL else 0), self.log()

    def log(self):
        return (self.folder / "log").read_text()

    def run(self, *arguments, **options):
        return run(BIN / "hopctl", "--runtime-dir", self.runtime_dir, *arguments, **options)

    def json(self, *arguments, **options):
        result = self.run(*arguments, "--json", **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def refusal(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert (result.returncode, result.stdout) == (1, ""), result.stderr
        assert result.stderr.splitlines()[-1].startswith("hopctl: "), result.stderr
        return result.stderr

    def file(self, content, name="edges"):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def load(self, content, *flags, name="g"):
        return self.json("load", name, self.file(content), "--overwrite", *flags)

    def load_tree(self, name="g"):
        return self.load("1 0\n2 0\n3 1\n", "--ids", "keep", "--num-nodes", 5, name=name)

    def names(self):
        return [graph["name"] for graph in self.json("list")]

    def edges(self, nodes, name="g"):
        """The (source, target) pairs among `nodes`, by edge id."""
        listed = ",".join('"' + str(node).replace('"', '""') + '"' for node in nodes)
        found = self.json("subgraph", name, "--nodes", listed)
        triples = sorted(zip(found["edge"], found["row"], found["col"], strict=True))
        return [(found["node"][row], found["node"][col]) for _, row, col in triples]


def free_hosts(count):
    """Below the ports that the kernel gives to connections."""
    hosts = set()
    while len(hosts) < count:
        port = random.SystemRandom().randrange(15_000, 30_000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            hosts.add(f"127.0.0.1:{port}")
    return sorted(hosts)


class Cluster(list):
    """Daemons by rank, with the files that `hopctl cluster init` writes for them."""

    def __init__(self, new_daemon, hosts, settings=""):
        self.hosts = free_hosts(hosts) if isinstance(hosts, int) else hosts
        super().__init__(new_daemon() for _ in self.hosts)
        command = ["cluster", "init", "--hosts", ",".join(self.hosts), "--out", self[0].folder]
        self.configs = [
            Path(file).read_text() + settings for file in self[0].json(*command)["files"]
        ]

    def start_rank(self, rank, device="cpu", **options):
        self[rank].start(self.configs[rank], device, **options)

    def start(self, device="cpu"):
        for rank in range(len(self)):
            self.start_rank(rank, device)
        self.wait_until_up()
        return self

    def peers_up(self, rank):
        return self[rank].json("status")["peers_up"]

    def wait_until_up(self):
        wait_until(lambda: all(self.peers_up(rank) == len(self) for rank in range(len(self))))

    def traffic(self):
        return sum((Counter(daemon.json("status")["traffic"]) for daemon in self), Counter())
