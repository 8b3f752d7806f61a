import shutil
import signal
import tempfile
from functools import partial
from pathlib import Path

import pytest
from harness import Cluster, Daemon

# A script's background job ignores SIGINT, and so would each program that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def daemons():
    """Makes daemons that have not been started, and stops them afterwards."""
    made = []

    def make():
        # Not pytest's own folders, whose paths are too long for sockets.
        made.append(Daemon(Path(tempfile.mkdtemp(prefix="hopd-"))))
        return made[-1]

    yield make
    for daemon in made:
        try:
            if daemon.process:
                daemon.stop()
        finally:
            shutil.rmtree(daemon.folder)


new_daemon = pytest.fixture(daemons, name="new_daemon")
new_lasting_daemon = pytest.fixture(daemons, name="new_lasting_daemon", scope="module")


@pytest.fixture
def new_cluster(new_daemon):
    return partial(Cluster, new_daemon)


@pytest.fixture(scope="module")
def new_lasting_cluster(new_lasting_daemon):
    return partial(Cluster, new_lasting_daemon)


@pytest.fixture(scope="module")
def daemon(new_lasting_daemon):
    """A CPU daemon that a module's tests share."""
    return new_lasting_daemon().start()


@pytest.fixture(scope="module")
def gpu_daemon(new_lasting_daemon):
    daemon = new_lasting_daemon().start("small_jobs_on_cpu = false", device="auto")
    if daemon.json("status")["device"] == "cpu":
        pytest.skip("no GPU")
    return daemon
