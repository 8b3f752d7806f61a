import os
from unittest import mock

import pytest

import hopd

os.environ.update(DGLBACKEND="pytorch", GLOO_SOCKET_IFNAME="lo")


@pytest.fixture(scope="module")
def client(daemon):
    """Loaders and child processes find its daemon too."""
    with mock.patch.dict(os.environ, HOPD_RUNTIME_DIR=str(daemon.runtime_dir)):
        yield hopd.connect()


@pytest.fixture
def no_daemon(monkeypatch):
    monkeypatch.setenv("HOPD_RUNTIME_DIR", "/nonexistent/hopd")
