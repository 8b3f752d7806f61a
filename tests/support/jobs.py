"""Jobs of real torch.distributed trainers."""

import contextlib
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from graphs import EXAMPLES
from harness import HANG, free_hosts, wait_until

TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
START = """
import json, os, sys, time
import torch.distributed as dist
import hopd

dist.init_process_group("gloo")
rank = dist.get_rank()
RING = list(range(100)), [*range(1, 100), 0]

def say(*values):
    print(json.dumps(values) + "\\n", end="", flush=True)
"""


def commands():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            yield path.read_bytes()


class Job:
    """Processes with a TMPDIR of their own, which shows the daemons that they leave."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.environment = os.environ | {
            "TMPDIR": str(folder),
            "CUDA_VISIBLE_DEVICES": "",
            "GLOO_SOCKET_IFNAME": "lo",
            "OMP_NUM_THREADS": "1",
            "RES_OPTIONS": "attempts:0",  # Or torch would ask a name server about its peers.
        }

    def script(self, text):
        (self.folder / "train.py").write_text(START + textwrap.dedent(text))
        return self.folder / "train.py"

    def start(self, *command, **variables):
        environment = self.environment | {name: str(each) for name, each in variables.items()}
        self.processes.append(
            subprocess.Popen(map(str, command), env=environment, stdout=subprocess.PIPE, text=True)
        )

    def start_trainers(self, count, text):
        script, (address, port) = self.script(text), free_hosts(1)[0].split(":")
        shared = {"WORLD_SIZE": count, "MASTER_ADDR": address, "MASTER_PORT": port}
        for rank in range(count):
            self.start(sys.executable, script, RANK=rank, **shared)

    def outputs(self):
        printed = [each.communicate(timeout=3 * HANG)[0] for each in self.processes]
        assert [each.returncode for each in self.processes] == [0] * len(printed)
        self.processes = []
        self.await_no_daemon()
        return printed

    def said(self):
        return [json.loads(line) for each in self.outputs() for line in each.splitlines()]

    def losses_with_one_daemon(self, host, trainers):
        """What graphsage_cluster.py prints when all of its trainers are on one host."""
        flags = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={trainers}"]
        self.start(*host.enter, *TORCHRUN, *flags, EXAMPLES / "graphsage_cluster.py")
        count, *losses = self.outputs()[0].splitlines()
        assert (count, len(losses)) == ("daemons: 1", 3)
        return losses

    def await_no_daemon(self):
        wait_until(lambda: not list(self.folder.glob("hopd-*")))
        wait_until(lambda: not any(f"{self.folder}/hopd-".encode() in each for each in commands()))
