"""A script that runs a private daemon while its owner lives, and then deletes its folder.

Usage: _keeper.py OWNER_PID FOLDER COMMAND...
"""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time

_PR_SET_PDEATHSIG = 1

# A daemon that ends sooner would only end again.
_SECONDS_TO_EARN_A_RESTART = 2


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _keep(owner: int, command: list[str]) -> None:
    while os.getppid() == owner:
        started = time.monotonic()
        daemon = subprocess.Popen(command, preexec_fn=_end_with_parent)
        try:
            # The kernel's signal would come as soon as the owner's starting thread ended.
            while daemon.poll() is None and os.getppid() == owner:
                time.sleep(0.1)
        finally:
            daemon.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):
                daemon.wait(10)
        if time.monotonic() - started < _SECONDS_TO_EARN_A_RESTART:
            return


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    try:
        _keep(int(sys.argv[1]), sys.argv[3:])
    finally:
        shutil.rmtree(sys.argv[2], ignore_errors=True)
