"""hopd.start_cluster under a real Slurm, which tracks processes by cgroup as most sites do."""

import contextlib
import os
import shlex
import sys
from pathlib import Path

import pytest
from graphs import EXAMPLES
from harness import HANG, run, running, wait_until
from jobs import TORCHRUN

UNPACKED = os.environ.get("HOPD_TEST_SLURM")
pytestmark = pytest.mark.skipif(not UNPACKED, reason="'tools/dev slurm' runs these")

SETTINGS = """
ClusterName=test
SlurmctldHost=node0
SlurmUser=root
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
ProctrackType=proctrack/cgroup
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MailProg=/bin/true
NodeName=node[0-1] CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""
CGROUP_SETTINGS = "CgroupPlugin=cgroup/v1\nCgroupMountpoint=/run/cgroup\n"
# Each host has its own /run, and sees only its own branch of the cgroups.
BOOT = """set -e
mount -t overlay overlay -o "lowerdir=$0/usr:/usr" /usr
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/{all,munge,slurmctld,slurmd,cgroup/freezer}
mount -t cgroup -o freezer cgroup /run/all
mkdir -p "/run/all/$1"
mount --bind "/run/all/$1" /run/cgroup/freezer
munged --key-file "$TMPDIR/munge.key" --log-file /run/munge/log --seed-file /run/munge/seed --force
touch "$TMPDIR/$HOSTNAME-is-up"
if [[ $HOSTNAME == node0 ]]; then slurmctld -D & fi
exec slurmd -D
"""
REMOVE_CGROUP = 'mount -t cgroup -o freezer cgroup /run && find "/run/$0" -type d -delete'


@pytest.fixture
def slurm(job, hosts):
    """Starts Slurm on two hosts, and gives the prefix that runs a command on the first."""
    (job.folder / "slurm.conf").write_text(SETTINGS)
    (job.folder / "cgroup.conf").write_text(CGROUP_SETTINGS)
    (job.folder / "munge.key").touch(0o600)
    (job.folder / "munge.key").write_bytes(os.urandom(128))
    variables = {
        "SLURM_CONF": str(job.folder / "slurm.conf"),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "GLOO_SOCKET_IFNAME": "cable",
    }
    with contextlib.ExitStack() as undo:
        booted = []
        for host in hosts:
            undo.callback(run, "unshare", "--mount", "sh", "-c", REMOVE_CGROUP, host.namespace)
            undo.callback(host.kill_processes)
            command = [*host.enter, "bash", "-c", BOOT, UNPACKED, host.namespace]
            booted.append(undo.enter_context(running(*command, env=job.environment | variables)))
            wait_until((job.folder / f"{host.name}-is-up").exists)
        enter = ["nsenter", f"--target={booted[0].pid}", "--mount", "--net", "--uts"]
        enter += ["env", f"--chdir={EXAMPLES}", *map("=".join, variables.items())]
        wait_until(lambda: run(*enter, "sinfo", "-ho", "%D %t").stdout == "2 idle\n")
        yield enter


def sbatch(job, slurm, *arguments):
    output, errors = job.folder / "output", job.folder / "errors"
    files = [f"--output={output}", f"--error={errors}"]
    job.start(*slurm, "sbatch", "--wait", "--nodes=2", *files, *arguments)
    assert job.processes[0].wait(3 * HANG) == 0, errors.read_text()
    job.outputs()
    return output.read_text().splitlines()


def test_the_example_has_the_same_losses_as_with_one_daemon(job, hosts, slurm):
    expected = ["daemons: 2", *job.losses_with_one_daemon(hosts[0], 4)]
    assert sbatch(job, slurm, "--ntasks-per-node=2", "graphsage_slurm.sh") == expected


def test_the_example_has_the_same_losses_with_a_torchrun_on_each_host(job, hosts, slurm):
    expected = ["daemons: 2", *job.losses_with_one_daemon(hosts[0], 2)]
    flags = "--nnodes 2 --rdzv-backend c10d --rdzv-endpoint node0"
    command = f"srun {shlex.join(TORCHRUN)} {flags} graphsage_cluster.py"
    assert sbatch(job, slurm, "--wrap", command) == expected


def srun(job, slurm, text):
    """Starts a trainer on each host."""
    task = ["sh", "-c", 'RANK=$SLURM_PROCID exec python "$0"', job.script(text)]
    job.start(
        *slurm, "srun", "--nodes=2", *task, WORLD_SIZE=2, MASTER_ADDR="node0", MASTER_PORT=29500
    )


def test_a_host_whose_trainers_have_ended_still_serves_the_others(job, slurm):
    srun(
        job,
        slurm,
        """
        client = hopd.start_cluster(timeout=5)
        if rank == 0:
            graph = client.load("ring", RING, partition="hash")
        dist.barrier()
        if rank == 0:
            for _ in range(16):  # For longer than the timeout.
                time.sleep(0.5)
                nodes = graph.sample([50], [1] * 8).node.tolist()
            say(nodes)
        """,
    )
    assert job.said() == [[list(range(50, 41, -1))]]


@pytest.mark.parametrize("failure", ["raise ValueError", "sys.exit(1)"])
def test_a_trainer_that_fails_does_not_hold_up_the_job(job, slurm, failure):
    # Only an exception shows that the trainer has failed. An exit waits out the timeout.
    timeout = 5 if "exit" in failure else 1000
    srun(
        job,
        slurm,
        f"""
        hopd.start_cluster(timeout={timeout})
        if rank == 1:
            say(rank)
            {failure}
        dist.barrier()
        """,
    )
    step = job.processes.pop()
    assert (step.communicate(timeout=HANG)[0], step.returncode) == ("[1]\n", 1)
