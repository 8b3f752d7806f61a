"""A cluster that a job's own trainers start, with a private daemon on each of their hosts."""

import atexit
import contextlib
import functools
import ipaddress
import json
import os
import re
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hopd import _core
from hopd._client import connect
from hopd._errors import ArgumentError, Error, UnavailableError
from hopd._private import PrivateClient, PrivateDaemon, daemon_flags
from hopd._trainers import Trainers

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# A cluster outlives `PrivateClient` objects, as the daemon of `start` does.
_held_connections: set[socket.socket] = set()


class _Trainer(NamedTuple):
    host: str
    version: str
    address: str
    visible_gpus: str | None


def _address_towards(host: str) -> str:
    """This machine's address on its route to `host`. Connecting a UDP socket sends nothing."""
    found = sorted(socket.getaddrinfo(host, 1, type=socket.SOCK_DGRAM), key=lambda each: each[0])
    with socket.socket(found[0][0], socket.SOCK_DGRAM) as probe:
        probe.connect(found[0][4])
        return str(probe.getsockname()[0])


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def _notice_a_lost_host(connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option in socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT:
        connection.setsockopt(socket.IPPROTO_TCP, option, 10)


def _dotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The keys are the settings' full names, such as "cluster.transport"."""
    try:
        return dict(_dotted(tomllib.loads(Path(path).read_text("utf-8-sig"))))
    except ValueError as error:
        raise ArgumentError(f"{str(path)!r}: {error}. Give a file of TOML, in UTF-8.") from None


def _as_toml(settings: dict[str, Any]) -> str:
    """JSON spells every value that a setting takes as TOML does."""
    spell = functools.partial(json.dumps, ensure_ascii=False, default=str)
    return "".join(f"{spell(name)} = {spell(value)}\n" for name, value in settings.items())


def _folders_of_torchs_nccl() -> list[str]:
    mapped = Path("/proc/self/maps").read_text(errors="surrogateescape")
    return re.findall(r" (/.*)/libnccl\.so[.\d]*$", mapped, re.MULTILINE)[:1]


def _rounds_so_far(runtime_dir: str) -> int | None:
    try:
        status = connect(runtime_dir, reconnect_wait=0, silence_limit=1).status()
    except Error:
        return None
    return int(status["traffic"]["rounds"]) if "traffic" in status else None


class _Start:
    """One trainer's share of the work. The first trainer of each host is its *leader*.

    Every trainer connects to every leader, and the leader's daemon lives while any of those
    connections does. So a host whose trainers finish early still serves the others.
    """

    def __init__(self, trainers: Trainers, given: dict[str, Any]) -> None:
        self._trainers, self._given = trainers, given
        self._undo = contextlib.ExitStack()
        self._connections: list[socket.socket] = []

    def run(self) -> PrivateClient:
        with self._undo:
            each_does = self._trainers.each_does
            self._meet([_Trainer(*each) for each in each_does(self._describe)])
            self._ranks = [each for each in each_does(self._listen) if each is not None]
            each_does(self._reach_leaders)
            runtime_dir = each_does(self._start_daemon)[self._leader]
            each_does(lambda: self._await_peers(runtime_dir))
            client = PrivateClient(runtime_dir, self._leave)
            self._undo.pop_all()
        _held_connections.update(self._connections)
        if self._is_leader and "SLURM_STEP_ID" in os.environ:
            atexit.register(self._outlast_daemon, runtime_dir, os.getpid())
        return client

    def _outlast_daemon(self, runtime_dir: str, leader_pid: int) -> None:
        """Slurm kills a host's daemon once the host's tasks have ended, so the leader ends last.

        The other trainers may be waiting for a leader that has failed. So the leader gives up soon
        after an uncaught exception, and otherwise once the cluster has been idle for the timeout.
        """
        if os.getpid() != leader_pid:
            return
        self._leave()
        has_failed = hasattr(sys, "last_value")
        patience = 1 if has_failed else self._given["timeout"]
        rounds, deadline = None, time.monotonic() + patience
        while Path(runtime_dir).parent.exists() and time.monotonic() < deadline:
            if not has_failed and (latest := _rounds_so_far(runtime_dir)) not in (None, rounds):
                rounds, deadline = latest, time.monotonic() + patience
            time.sleep(0.1)

    def _leave(self) -> None:
        while self._connections:
            _held_connections.discard(connection := self._connections.pop())
            with connection, contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)  # A forked child has it open too.

    def _describe(self) -> _Trainer:
        given = self._given
        self._flags = daemon_flags(given["device"], given["threads"])
        self._settings = {} if given["config"] is None else _read_settings(given["config"])
        host = socket.gethostname() if given["host"] is None else str(given["host"])
        towards = given["address"] or self._trainers.store_host or socket.gethostname()
        try:
            address = _address_towards(towards)
        except OSError as error:
            raise ArgumentError(
                f"there is no route to {towards!r}: {error}. Give this host's own with address=."
            ) from None
        return _Trainer(host, _core.VERSION, address, os.environ.get("CUDA_VISIBLE_DEVICES"))

    def _meet(self, everyone: list[_Trainer]) -> None:
        for rank, each in enumerate(everyone):
            if each.version != everyone[0].version:
                raise ArgumentError(
                    f"trainer {rank} has hopd {each.version}, and trainer 0 has "
                    f"{everyone[0].version}. Install one version on every host."
                )
        self._everyone, self._own = everyone, everyone[self._trainers.rank]
        self._leader = [each.host for each in everyone].index(self._own.host)
        self._is_leader = self._leader == self._trainers.rank

    def _listen(self) -> tuple[str, str, int, str] | None:
        if not self._is_leader:
            return None
        address = self._given["address"] or self._own.address
        # The store's own host often knows its name as a loopback address.
        outside = [each.address for each in self._everyone if not _is_loopback(each.address)]
        if self._given["address"] is None and _is_loopback(address) and outside:
            address = _address_towards(outside[0])
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._listener = self._undo.enter_context(
            socket.create_server((address, 0), family=family, backlog=self._trainers.count)
        )
        public_key, self._secret_key = _core.new_key_pair()
        address, port = self._listener.getsockname()[:2]
        return self._own.host, address, port, public_key

    def _reach_leaders(self) -> None:
        self._undo.callback(self._leave)
        deadline = time.monotonic() + self._given["timeout"]
        for host, address, port, _ in self._ranks:
            try:
                seconds = max(deadline - time.monotonic(), 0.001)
                self._connections.append(socket.create_connection((address, port), seconds))
            except OSError as error:
                raise UnavailableError(
                    f"it cannot reach host {host!r} at {address}, port {port}: {error}. Open TCP "
                    "between the hosts, or give each its address on their network with address=."
                ) from None

    def _start_daemon(self) -> str | None:
        if not self._is_leader:
            return None
        with contextlib.ExitStack() as accepted:
            self._listener.settimeout(self._given["timeout"])
            owners = [
                accepted.enter_context(self._listener.accept()[0])
                for _ in range(self._trainers.count)
            ]
            for each in owners:
                _notice_a_lost_host(each)
            # The daemon listens on the same port, which these connections keep from other uses.
            self._listener.close()
            daemon = PrivateDaemon(
                self._flags,
                self._daemon_environment(),
                settings=self._daemon_settings(),
                owners=[each.fileno() for each in owners],
                seconds_to_start=self._given["timeout"],
            )
        self._undo.callback(daemon.stop)
        return daemon.runtime_dir

    def _daemon_environment(self) -> dict[str, str]:
        environment = dict(os.environ)
        # A launcher may show each trainer only its own GPU, and the daemon serves them all.
        seen = [each.visible_gpus for each in self._everyone if each.host == self._own.host]
        if None not in seen:
            gpus = dict.fromkeys(gpu for each in seen for gpu in str(each).split(",") if gpu)
            environment["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
        folders = [*_folders_of_torchs_nccl(), os.environ.get("LD_LIBRARY_PATH", "")]
        return environment | {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}

    def _daemon_settings(self) -> str:
        if len(self._ranks) == 1:
            return _as_toml(self._settings)
        hosts, addresses, ports, public_keys = zip(*self._ranks, strict=True)
        identity = {
            "cluster.rank": hosts.index(self._own.host),
            "cluster.hosts": [
                f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
                for address, port in zip(addresses, ports, strict=True)
            ],
            "cluster.public_keys": public_keys,
            "cluster.secret_key": self._secret_key,
        }
        # Trainers that send gradients over NCCL have already chosen to trust the network.
        is_trusted = "nccl" in self._trainers.backend and "cpu" not in self._flags
        defaults = {"cluster.transport": "nccl"} if is_trusted else {}
        return _as_toml(defaults | self._settings | identity)

    def _await_peers(self, runtime_dir: str) -> None:
        try:
            client = connect(runtime_dir)
        except UnavailableError:
            raise ArgumentError(
                f"it shares the host name {self._own.host!r} with trainer {self._leader}, but "
                "cannot reach that one's daemon. Tell separate containers apart with host=."
            ) from None
        deadline = time.monotonic() + self._given["timeout"]
        while down := [each for each in client.status().get("peers", ()) if not each["up"]]:
            if time.monotonic() > deadline:
                raise UnavailableError(
                    f"its daemon cannot use the one at {down[0]['address']}: {down[0]['trouble']}"
                )
            time.sleep(0.01)


def start_cluster(
    group: Any = None,
    *,
    device: Any = "auto",
    threads: int | None = None,
    config: str | os.PathLike[str] | None = None,
    host: str | None = None,
    address: str | None = None,
    timeout: float = 60,
) -> PrivateClient:
    """Starts a daemon on each host of a torch.distributed job. Every trainer must call it.

    It returns a client of this host's daemon, and sets HOPD_RUNTIME_DIR as `start` does. The
    cluster ends, and its graphs go, once every trainer has ended or called `stop`. If it cannot
    start, every trainer that called it in time gets the same error.

    Args:
        group: The trainers' process group. By default, all of them.
        device, threads, config: As for `start`. Those of each host's first trainer count.
        host: Trainers that give the same name share a daemon. By default, the machine's name.
        address: This host's address on the network that the daemons should use. By default, the
            one from which it reaches the job's rendezvous.
        timeout: The seconds that each step may take, such as waiting for the other trainers.
            Under Slurm, a host's first trainer also waits at its exit for the cluster to end, or
            to be idle for this long.
    """
    given = dict(locals())
    return _Start(Trainers(group, timeout, "start_cluster"), given).run()
