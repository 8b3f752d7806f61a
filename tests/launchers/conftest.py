import contextlib
import tempfile
from pathlib import Path

import pytest
from harness import HANG
from hosts import bridged_hosts
from jobs import Job


@pytest.fixture
def job():
    pytest.importorskip("torch")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are too long for a socket.
        job = Job(Path(folder))
        yield job
        for each in job.processes:
            each.terminate()
            each.communicate(timeout=HANG)


@pytest.fixture
def new_hosts():
    """Takes the arguments of `bridged_hosts`."""
    with contextlib.ExitStack() as made:
        yield lambda count, rate=None: made.enter_context(bridged_hosts(count, rate))


@pytest.fixture
def hosts(new_hosts):
    return new_hosts(2)
