"""A daemon that belongs to this process."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hopd import _arguments, _programs, _remarks
from hopd._client import Client, connect, shared_client
from hopd._errors import Error, UnavailableError

_VARIABLE = "HOPD_RUNTIME_DIR"
_SECONDS_TO_START = 120
_SECONDS_TO_STOP = 15
_LONGEST_TEMPORARY_DIR = 80  # A socket's path has 107 bytes.


class _Daemon:
    def __init__(self, flags: list[str], environment: Mapping[str, str]) -> None:
        base = tempfile.gettempdir()
        fits = len(os.fsencode(base)) <= _LONGEST_TEMPORARY_DIR
        self._folder = Path(tempfile.mkdtemp(prefix="hopd-", dir=base if fits else "/tmp"))
        self._owner = os.getpid()
        self.runtime_dir = str(self._folder / "run")
        script = Path(__file__).with_name("_supervisor.py")
        supervisor = [sys.executable, "-I", "-S", str(script), str(self._owner), str(self._folder)]
        folders = ["--runtime-dir", self.runtime_dir, "--state-dir", str(self._folder / "state")]
        # The log stays open, so that it can be read after a failed start has deleted it.
        with (self._folder / "log").open("a+", errors="replace") as log:
            self._supervisor = subprocess.Popen(
                [*supervisor, str(_programs.path_of("hopd")), *folders, *flags],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={name: value for name, value in environment.items() if name != "NOTIFY_SOCKET"},
                start_new_session=True,  # Out of reach of Ctrl-C.
            )
            atexit.register(self.stop)
            try:
                if not self._comes_up():
                    log.seek(0)
                    said = log.read()[-2000:].strip() or f"nothing in {_SECONDS_TO_START} s"
                    raise Error(f"hopd did not start. It said: {said}")
                (self._folder / "served").touch()
            except BaseException:
                self.stop()
                raise

    def _comes_up(self) -> bool:
        deadline = time.monotonic() + _SECONDS_TO_START
        while self._supervisor.poll() is None and time.monotonic() < deadline:
            try:
                connect(self.runtime_dir, silence_limit=1)
            except UnavailableError:
                time.sleep(0.005)
            else:
                return True
        return False

    def stop(self) -> None:
        if os.getpid() != self._owner:
            return
        atexit.unregister(self.stop)
        self._supervisor.terminate()
        try:
            self._supervisor.wait(_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            self._supervisor.kill()
        shutil.rmtree(self._folder, ignore_errors=True)


class PrivateClient(Client):
    """The client of a daemon from `start`. As a context manager, it stops the daemon on exit."""

    def __init__(self, daemon: _Daemon) -> None:
        super().__init__(daemon.runtime_dir, reconnect_wait=None, silence_limit=30)
        self._daemon = daemon
        self._earlier_dir = os.environ.get(_VARIABLE)
        os.environ[_VARIABLE] = daemon.runtime_dir

    def stop(self) -> None:
        """Ends the daemon and deletes its graphs, except in a forked child. Batches stay valid."""
        self._daemon.stop()
        is_current = os.environ.get(_VARIABLE) == self._daemon.runtime_dir
        if is_current and not Path(self.runtime_dir).exists():
            del os.environ[_VARIABLE]
            if self._earlier_dir is not None:
                os.environ[_VARIABLE] = self._earlier_dir

    def __enter__(self) -> "PrivateClient":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def start(
    device: Any = "auto",
    *,
    threads: int | None = None,
    config: str | os.PathLike[str] | None = None,
) -> PrivateClient:
    """Runs a daemon in a fresh temporary folder, until this process ends or calls `stop`.

    It sets HOPD_RUNTIME_DIR, so that `connect`, the loaders and child processes find it.

    Args:
        device: "auto" takes every GPU, or else the CPU. Also "cpu", a GPU, or a list of GPUs.
        threads: For sampling on the CPU. By default, one for each core.
        config: A TOML file of the daemon's settings.
    """
    flags = []
    if device != "auto":
        listed = device if isinstance(device, list | tuple) else [device]
        gpus = [_arguments.gpu_number(each) for each in listed]
        flags += ["--device", ",".join("cpu" if gpu is None else str(gpu) for gpu in gpus)]
    if threads is not None:
        flags += ["--threads", str(_arguments.whole_number(threads, "threads", least=1))]
    if config is not None:
        flags += ["--config", os.fspath(config)]
    return PrivateClient(_Daemon(flags, os.environ))


_for_loaders: Client | None = None
_for_loaders_lock = threading.Lock()


def connect_or_start(gpu: int) -> Client:
    """Connects, or else starts a daemon for this process's loaders that uses only `gpu`."""
    global _for_loaders
    try:
        return shared_client()
    except UnavailableError:
        pass
    with _for_loaders_lock:
        if _for_loaders is None or not Path(_for_loaders.runtime_dir).exists():
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            card = str(gpu) if visible is None else "".join(visible.split(",")[gpu : gpu + 1])
            try:
                daemon = _Daemon([], {**os.environ, "CUDA_VISIBLE_DEVICES": card})
            except Error as error:
                daemon = _Daemon(["--device", "cpu"], os.environ)
                _remarks.warn(f"sampling on the CPU, since with the GPU {error}")
            _for_loaders = shared_client(daemon.runtime_dir)
        return _for_loaders
