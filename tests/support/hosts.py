"""Hosts made of network namespaces. They reach each other, and nothing else."""

import contextlib
import os
import secrets
import shutil
import signal
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import run, wait_until

# `ip netns exec` has already made a mount namespace, so the machine's own files stay as they are.
BECOME_HOST = """set -e
hostname "$0"
mount --bind "$1" /etc/hosts
if [ -e /etc/resolv.conf ]; then mount --bind /dev/null /etc/resolv.conf; fi
shift
exec "$@"
"""


class Host(NamedTuple):
    name: str
    address: str
    namespace: str
    enter: list  # The prefix that runs a command on this host.

    def pids(self):
        return [int(each) for each in run("ip", "netns", "pids", self.namespace).stdout.split()]

    def kill_processes(self):
        def none_is_left():
            for pid in (pids := self.pids()):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not pids

        wait_until(none_is_left)


def must(command):
    result = run(*command.split())
    assert result.returncode == 0, f"{command}: {result.stderr}"


def plug_in(host, switch, rate):
    must(f"ip -n {switch} link add {host.name} type veth peer name cable netns {host.namespace}")
    must(f"ip -n {switch} link set {host.name} master bridge0 up")
    must(f"ip -n {host.namespace} address add {host.address}/24 dev cable")
    for interface in "lo", "cable":
        must(f"ip -n {host.namespace} link set {interface} up")
    if rate is not None:
        # A queue shapes only what leaves, so each end of the cable needs one.
        for namespace, interface in (host.namespace, "cable"), (switch, host.name):
            shape = f"tbf rate {rate} burst 256kb latency 50ms"
            must(f"tc -n {namespace} qdisc add dev {interface} root {shape}")


@contextlib.contextmanager
def bridged_hosts(count, rate=None):
    """Hosts node0, node1... at 10.0.0.1, 10.0.0.2... on their interface "cable".

    `rate`, such as "1gbit", limits each link in each direction. Whatever still runs on the hosts
    at the end is killed.
    """
    switch = f"hopd-{secrets.token_hex(4)}"
    if not shutil.which("ip") or run("ip", "netns", "add", switch).returncode != 0:
        pytest.skip("network namespaces need root and iproute2")
    with contextlib.ExitStack() as undo:
        undo.callback(run, "ip", "netns", "delete", switch)
        must(f"ip -n {switch} link add bridge0 up type bridge")
        names = Path(undo.enter_context(tempfile.TemporaryDirectory())) / "hosts"
        hosts = []
        for number in range(count):
            name, namespace = f"node{number}", f"{switch}-{number}"
            become = ["unshare", "--uts", "sh", "-c", BECOME_HOST, name, str(names)]
            enter = ["ip", "netns", "exec", namespace, *become]
            hosts.append(host := Host(name, f"10.0.0.{number + 1}", namespace, enter))
            must(f"ip netns add {namespace}")
            undo.callback(run, "ip", "netns", "delete", namespace)
            undo.callback(host.kill_processes)
            plug_in(host, switch, rate)
        lines = ["127.0.0.1 localhost", *(f"{each.address} {each.name}" for each in hosts)]
        names.write_text("\n".join(lines) + "\n")
        yield hosts
