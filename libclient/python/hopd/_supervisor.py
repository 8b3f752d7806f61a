"""A script that runs a private daemon while its owners live, and then deletes its folder.

Usage: _supervisor.py OWNERS FOLDER COMMAND...
OWNERS is the parent's process id, or "sockets" and the descriptors of a connection to each owner,
joined by commas. The parent creates FOLDER/served once the daemon has answered it.
"""

import contextlib
import ctypes
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

_PR_SET_PDEATHSIG = 1

# Keeps a daemon that dies at every start from taking a core.
_SECONDS_BETWEEN_STARTS = 0.5

_SECONDS_BETWEEN_TOUCHES = 60


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _watch(owners: str) -> Callable[[], bool]:
    """Returns a test of whether any owner lives."""
    first, *sockets = owners.split(",")
    if first != "sockets":
        return lambda: os.getppid() == int(first)
    closed = select.poll()
    for each in sockets:
        closed.register(int(each), select.POLLRDHUP)
    return lambda: len(closed.poll(0)) < len(sockets)


def _touch_lock(folder: Path) -> None:
    """Shows machines that share the folder, but cannot see its lock, that it is still in use."""
    with contextlib.suppress(OSError):
        for lock in folder.glob("lock-*"):
            os.utime(lock)


def _keep(is_owned: Callable[[], bool], folder: Path, command: list[str]) -> None:
    touched = time.time()
    while is_owned():
        started = time.monotonic()
        daemon = subprocess.Popen(command, preexec_fn=_end_with_parent)
        try:
            # Polls, since PR_SET_PDEATHSIG would fire when the owner's starting thread ended.
            while daemon.poll() is None and is_owned():
                time.sleep(0.1)
                if abs(time.time() - touched) > _SECONDS_BETWEEN_TOUCHES:
                    touched = time.time()
                    _touch_lock(folder)
        finally:
            daemon.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):
                daemon.wait(10)
        # A daemon that fails by itself before it has ever served would only fail again.
        was_ended = daemon.returncode in (0, -signal.SIGKILL, -signal.SIGTERM)
        if not (was_ended or (folder / "served").exists()):
            return
        time.sleep(max(0, started + _SECONDS_BETWEEN_STARTS - time.monotonic()))


def _become_a_grandchild() -> None:
    """Ray kills a worker's children when the worker ends, and spares their children."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    if child := os.fork():
        signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGTERM))
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        os.waitpid(child, 0)
        os._exit(0)


def _exit_once(*_: object) -> None:
    """A second signal must not interrupt the tidying up."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit()


if __name__ == "__main__":
    if sys.argv[1].startswith("sockets"):
        _become_a_grandchild()
    signal.signal(signal.SIGTERM, _exit_once)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    try:
        _keep(_watch(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
    finally:
        shutil.rmtree(sys.argv[2], ignore_errors=True)
