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


@pytest.fixture
def load(client, tmp_path):
    """Text and bytes stand for a file that holds them."""

    def load(content, **options):
        if isinstance(content, str | bytes):
            (tmp_path / "file").write_bytes(
                content.encode() if isinstance(content, str) else content
            )
            content = tmp_path / "file"
        return client.load("g", content, temporary=True, **options)

    return load


@pytest.fixture
def saved(tmp_path):
    """Writes a file, and gives its path."""

    def saved(text, name="table"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return saved
