"""The Debian package under a real systemd, booted on a throw-away overlay of this system."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import HANG, run, wait_until

PACKAGES = os.environ.get("HOPD_TEST_PACKAGES")
pytestmark = [
    pytest.mark.skipif(not PACKAGES, reason="'tools/dev packages' runs these"),
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can boot a container"),
]

BOOT = """set -e
mount -t tmpfs tmpfs "$0"
mount -t tmpfs tmpfs /run
cd "$0"
mkdir upper work root
mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work root
cp "$1" root/hopd.deb
rm -f root/usr/sbin/policy-rc.d  # Container images forbid packages to start services.
: >root/etc/fstab
exec systemd-nspawn --quiet --boot --directory root --private-network --register no --keep-unit \
  --link-journal no --rlimit RLIMIT_NOFILE=$(ulimit -Hn) --console passive systemd.unit=basic.target
"""
JOB = "hopctl sample demo --seeds 0,1,2 --fanouts 15,10,5 --seed 7 --json"


def children_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


class Machine:
    def __init__(self, process):
        self.process = process

    def run(self, script, user="root"):
        inside = [
            "nsenter",
            "--all",
            "--root",
            "--wd",
            "--target",
            children_of(self.process.pid)[-1],
        ]
        path = {"PATH": "/usr/sbin:/usr/bin"}
        return run(*inside, "runuser", "-u", user, "--", "sh", "-ec", script, env=path)

    def output(self, script, user="root"):
        result = self.run(script, user)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()

    def has_booted(self):
        assert self.process.poll() is None, "the container ended"
        state = "systemctl is-active basic.target"
        return children_of(self.process.pid) and self.run(state).returncode == 0

    def service(self, name):
        return self.output(f"systemctl show --value -p {name} hopd")


@pytest.fixture
def machine(tmp_path):
    package = max(Path(PACKAGES).glob("hopd_*.deb"), key=os.path.getmtime)
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", BOOT, tmp_path, package]) as process:
        try:
            booted = Machine(process)
            wait_until(booted.has_booted)
            booted.output("dpkg -i /hopd.deb; useradd -mG hopd ann; useradd -m bob")
            yield booted
        finally:
            for child in children_of(process.pid) if process.poll() is None else ():
                os.kill(int(child), signal.SIGKILL)
            process.wait(HANG)


def load_the_demos_graph(machine, user, prefix=""):
    edges = 'for (i = 0; i < 2e6; i++) printf "%d,%d\\n", 1e5 * rand() ^ 2, 1e5 * rand() ^ 2'
    machine.output(f"awk 'BEGIN {{ {edges} }}' | {prefix} hopctl load demo - --undirected", user)


def test_the_service_serves_its_group_through_faults_and_upgrades(machine):
    assert (machine.service("ActiveState"), machine.service("UnitFileState")) == (
        "active",
        "enabled",
    )
    load_the_demos_graph(machine, "ann")
    sample = machine.output(JOB, "ann")
    assert json.loads(sample)["num_sampled_edges"][0] == 45
    assert "group" in machine.run(JOB, "bob").stderr
    machine.output("hopctl doctor", "ann")
    machine.output("dpkg -L hopd | grep -q man8/hopd.8")

    def expect_a_restart_after(script):
        before = machine.service("MainPID")
        machine.output(script)
        wait_until(lambda: machine.service("MainPID") not in ("0", before))
        wait_until(lambda: machine.service("ActiveState") == "active")
        assert machine.output(JOB, "ann") == sample

    expect_a_restart_after("systemctl kill -s KILL hopd")
    expect_a_restart_after("""
        mkdir /etc/systemd/system/hopd.service.d
        printf '[Service]\\nWatchdogSec=2\\n' >/etc/systemd/system/hopd.service.d/soon.conf
        systemctl daemon-reload
        sed -i 's/^#threads = 0/threads = 1/' /etc/hopd/hopd.toml
        dpkg -i /hopd.deb""")
    assert "1 thread" in machine.output("hopctl status")
    expect_a_restart_after("systemctl kill -s STOP hopd")
    assert "Watchdog timeout" in machine.output("journalctl -u hopd")

    machine.output("dpkg --purge hopd")
    assert machine.service("ActiveState") == "inactive"
    assert machine.output("ls /var/lib/hopd/graphs").split() == ["demo.arrays", "demo.hopd"]


def test_a_user_runs_a_daemon_of_their_own(machine):
    uid = machine.output("id -u bob")
    own = f"XDG_RUNTIME_DIR=/run/user/{uid}"
    machine.output(f"""
        mkdir /etc/systemd/system/user@.service.d
        printf '[Service]\\nEnvironment={own}\\n' >/etc/systemd/system/user@.service.d/dir.conf
        systemctl daemon-reload
        systemctl start user@{uid}""")
    machine.output(f"{own} systemctl --user enable --now hopd", "bob")
    load_the_demos_graph(machine, "bob", own)
    assert json.loads(machine.output(f"{own} {JOB}", "bob"))["num_sampled_edges"][0] == 45
    assert machine.output("ls /home/bob/.local/state/hopd/graphs").split() == [
        "demo.arrays",
        "demo.hopd",
    ]
    assert machine.output("hopctl list --json") == "[]"
