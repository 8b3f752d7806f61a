"""Runs the real programs, as a user at a shell would."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HOPD_BUILD_DIR", SOURCE / "build"))
BIN = BUILD / "bin"
DATA = Path(os.environ.get("HOPD_TEST_DATA", SOURCE.parent / "shared" / "data"))
# Seconds after which a wait is a hang. Sanitizers need more.
HANG = int(os.environ.get("HOPD_TEST_PATIENCE", "60"))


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
