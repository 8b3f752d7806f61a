"""hopd.start_cluster under a real Ray."""

import os
import re
import secrets
from pathlib import Path

import pytest
from graphs import EXAMPLES
from harness import HANG, run

ENVIRONMENT = os.environ.get("HOPD_TEST_RAY")
pytestmark = pytest.mark.skipif(not ENVIRONMENT, reason="'tools/dev ray' runs these")

# Ray finds its own address by looking up the route to a public one, and has no setting for that.
LOOK_TOWARDS_THE_HEAD = """
import os
from ray._private import services

look = services.node_ip_address_from_perspective
services.node_ip_address_from_perspective = lambda _=None: look(os.environ["RAY_ADDRESS"])
"""


@pytest.fixture
def ray(job, hosts):
    """Starts Ray on two hosts of two CPUs, and gives the command for Python on the first."""
    head = hosts[0]
    programs = Path(ENVIRONMENT) / "bin"
    # Without this file Ray asks the clouds' metadata services, even with its statistics off.
    (job.folder / "ray_bootstrap_config.yaml").write_text("{}\n")
    (job.folder / "sitecustomize.py").write_text(LOOK_TOWARDS_THE_HEAD)
    variables = [
        f"PYTHONPATH={job.folder}",
        f"HOME={job.folder}",
        f"RAY_ADDRESS={head.address}:6379",
        "RAY_AUTH_MODE=token",
        f"RAY_AUTH_TOKEN={secrets.token_hex(32)}",
        "RAY_USAGE_STATS_ENABLED=0",
        "RAY_DEDUP_LOGS=0",
        "GLOO_SOCKET_IFNAME=cable",
    ]

    def on(host):
        # With one folder, each host would pass on the other's output too.
        (own := job.folder / host.name).mkdir(exist_ok=True)
        mount = ["sh", "-c", 'mount --bind "$0" "$TMPDIR/ray" && exec "$@"', own]
        return [*host.enter, *mount, "env", *variables]

    (job.folder / "ray").mkdir()
    for host in hosts:
        flags = [f"--node-ip-address={host.address}", "--num-cpus=2"]
        flags += ["--object-store-memory=100000000", "--disable-usage-stats"]
        if host is head:
            flags += ["--head", "--include-dashboard=false"]
        else:
            flags += [f"--address={head.address}:6379"]
        command = [*on(host), programs / "ray", "start", *flags]
        started = run(*command, env=job.environment, timeout=3 * HANG)
        assert started.returncode == 0, started.stdout + started.stderr
    yield [*on(head), programs / "python"]
    for host in hosts:
        host.kill_processes()


def test_the_example_has_the_same_losses_as_with_one_daemon(job, hosts, ray):
    expected = ["daemons: 2", *job.losses_with_one_daemon(hosts[0], 4)]
    job.start(*ray, EXAMPLES / "graphsage_ray.py", 4)
    assert re.findall(r"daemons: \d+|epoch \d: loss [\d.]+", job.outputs()[0]) == expected


ACTORS = """
import time
import ray
import torch.distributed as dist
import hopd

@ray.remote(num_cpus=2)
class Trainer:
    def start(self, rank):
        dist.init_process_group("gloo", "tcp://node0:29500", rank=rank, world_size=2)
        self.client = hopd.start_cluster()

    def load(self):
        self.client.load("ring", (list(range(100)), [*range(1, 100), 0]), partition="hash")

    def sample(self):
        return self.client.graph("ring").sample([50], [1] * 8).node.tolist()

    def end(self):
        ray.actor.exit_actor()

first, second = (Trainer.options(resources={f"node:10.0.0.{n}": 1}).remote() for n in (1, 2))
ray.get([first.start.remote(0), second.start.remote(1)])
ray.get(first.load.remote())
ray.wait([second.end.remote()])
time.sleep(3)  # Longer than a daemon that wrongly went with its worker would last.
print(ray.get(first.sample.remote()))
"""


def test_a_host_whose_worker_has_ended_still_serves_the_others(job, ray):
    job.start(*ray, "-c", ACTORS)
    assert str(list(range(50, 41, -1))) in job.outputs()[0].splitlines()
