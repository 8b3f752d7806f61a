"""A script that runs a private daemon while its owner lives, and then deletes its folder.

Usage: _supervisor.py OWNER_PID FOLDER COMMAND...
The owner creates FOLDER/served once the daemon has answered it.
"""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

_PR_SET_PDEATHSIG = 1

# Keeps a daemon that dies at every start from taking a core.
_SECONDS_BETWEEN_STARTS = 0.5


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _keep(owner: int, folder: Path, command: list[str]) -> None:
    while os.getppid() == owner:
        started = time.monotonic()
        daemon = subprocess.Popen(command, preexec_fn=_end_with_parent)
        try:
            # Polls, since PR_SET_PDEATHSIG would fire when the owner's starting thread ended.
            while daemon.poll() is None and os.getppid() == owner:
                time.sleep(0.1)
        finally:
            daemon.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):
                daemon.wait(10)
        # A daemon that fails by itself before it has ever served would only fail again.
        was_ended = daemon.returncode in (0, -signal.SIGKILL, -signal.SIGTERM)
        if not (was_ended or (folder / "served").exists()):
            return
        time.sleep(max(0, started + _SECONDS_BETWEEN_STARTS - time.monotonic()))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    try:
        _keep(int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
    finally:
        shutil.rmtree(sys.argv[2], ignore_errors=True)
