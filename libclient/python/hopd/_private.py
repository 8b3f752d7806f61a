"""A daemon that belongs to this process."""

import atexit
import contextlib
import fcntl
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from hopd import _arguments, _programs, _remarks
from hopd._client import Client, connect, shared_client
from hopd._errors import Error, UnavailableError

_VARIABLE = "HOPD_RUNTIME_DIR"
_SECONDS_TO_STOP = 15
_LONGEST_TEMPORARY_DIR = 80  # A socket's path has 107 bytes.
_SECONDS_UNTIL_ABANDONED = 7 * 24 * 3600  # A living supervisor touches its lock every minute.
_LOCK_OF_ANY_BOOT = "lock-????????-????-????-????-????????????"


def _lock_name() -> str:
    """It differs between machines, which may share a folder without seeing each other's locks."""
    with contextlib.suppress(OSError):
        return "lock-" + Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"lock-{os.uname().nodename}"


def _machine() -> bytes | None:
    """It outlasts a restart. Machines made from one image may share the id, but not the name."""
    with contextlib.suppress(OSError):
        if machine_id := Path("/etc/machine-id").read_bytes().strip():
            return hashlib.sha256(machine_id + os.fsencode(os.uname().nodename)).digest()
    return None


def _lock(folder: Path) -> BinaryIO:
    """Marks the folder as in use while any process has the result open."""
    lock = (folder / "lock").open("wb", buffering=0)
    with contextlib.suppress(OSError):  # A folder on a file system without locks stays unmarked.
        fcntl.flock(lock, fcntl.LOCK_EX)
        (folder / "lock").rename(folder / _lock_name())
        lock.write(_machine() or b"")  # Last, so that a full disk still leaves the folder marked.
    return lock


def _is_from_an_ended_boot(lock: Path) -> bool:
    """A file is this machine's if it says so, or lies on a block device, whose major is not 0.

    Any other may belong to a job that another machine has only suspended, so it is given long.
    """
    status = lock.lstat()
    age = time.time() - status.st_mtime
    if os.major(status.st_dev) != 0 or lock.read_bytes() == _machine():
        return age > time.clock_gettime(time.CLOCK_BOOTTIME)
    return age > _SECONDS_UNTIL_ABANDONED


def _delete_abandoned_folders(base: Path) -> None:
    """A launcher that kills all of a job's processes leaves none to delete the job's graphs."""
    name = _lock_name()
    for folder in base.glob("hopd-*"):
        with contextlib.suppress(OSError):
            if folder.lstat().st_uid == os.geteuid():
                ended = filter(_is_from_an_ended_boot, folder.glob(_LOCK_OF_ANY_BOOT))
                with next(ended, folder / name).open("r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)


class PrivateDaemon:
    """It ends with this process, or else once every connection in `owners` has closed."""

    def __init__(
        self,
        flags: list[str],
        environment: Mapping[str, str],
        *,
        settings: str | None = None,
        owners: Sequence[int] = (),
        seconds_to_start: float = 120,
    ) -> None:
        base = tempfile.gettempdir()
        fits = len(os.fsencode(base)) <= _LONGEST_TEMPORARY_DIR
        self._folder = Path(tempfile.mkdtemp(prefix="hopd-", dir=base if fits else "/tmp"))
        _delete_abandoned_folders(self._folder.parent)
        self._owner = os.getpid()
        self.runtime_dir = str(self._folder / "run")
        script = Path(__file__).with_name("_supervisor.py")
        watched = ",".join(map(str, ["sockets", *owners] if owners else [self._owner]))
        supervisor = [sys.executable, "-I", "-S", str(script), watched, str(self._folder)]
        if settings is not None:
            (self._folder / "hopd.toml").write_text(settings, "utf-8")  # No one else may enter.
            flags = [*flags, "--config", str(self._folder / "hopd.toml")]
        folders = ["--runtime-dir", self.runtime_dir, "--state-dir", str(self._folder / "state")]
        # The log stays open, so that it can be read after a failed start has deleted it.
        with (
            (self._folder / "log").open("a+", errors="replace") as log,
            _lock(self._folder) as lock,
        ):
            self._supervisor = subprocess.Popen(
                [*supervisor, str(_programs.path_of("hopd")), *folders, *flags],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={name: value for name, value in environment.items() if name != "NOTIFY_SOCKET"},
                start_new_session=True,  # Out of reach of Ctrl-C.
                pass_fds=[*owners, lock.fileno()],
            )
            if not owners:
                atexit.register(self.stop)
            try:
                if not self._comes_up(seconds_to_start):
                    log.seek(0)
                    said = log.read()[-2000:].strip() or f"nothing in {seconds_to_start:.0f} s"
                    raise Error(f"hopd did not start. It said: {said}")
                (self._folder / "served").touch()
            except BaseException:
                self.stop()
                raise

    def _comes_up(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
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
            os.killpg(self._supervisor.pid, signal.SIGKILL)
        shutil.rmtree(self._folder, ignore_errors=True)


class PrivateClient(Client):
    """A client from `start` or `start_cluster`. As a context manager, it calls `stop` on exit."""

    def __init__(self, runtime_dir: str, leave: Callable[[], None]) -> None:
        super().__init__(runtime_dir, reconnect_wait=None, silence_limit=30)
        self._leave, self._owner = leave, os.getpid()
        self._given_dir, self._earlier_dir = runtime_dir, os.environ.get(_VARIABLE)
        os.environ[_VARIABLE] = runtime_dir

    def stop(self) -> None:
        """Ends the daemon and deletes its graphs, except in a forked child. Batches stay valid.

        A cluster ends only once all of its trainers have stopped or ended.
        """
        if os.getpid() != self._owner:
            return
        self._leave()
        if os.environ.get(_VARIABLE) == self._given_dir:
            del os.environ[_VARIABLE]
            if self._earlier_dir is not None:
                os.environ[_VARIABLE] = self._earlier_dir

    def __enter__(self) -> "PrivateClient":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def daemon_flags(device: Any, threads: int | None) -> list[str]:
    flags = []
    if device != "auto":
        listed = device if isinstance(device, list | tuple) else [device]
        gpus = [_arguments.gpu_number(each) for each in listed]
        flags += ["--device", ",".join("cpu" if gpu is None else str(gpu) for gpu in gpus)]
    if threads is not None:
        flags += ["--threads", str(_arguments.whole_number(threads, "threads", least=1))]
    return flags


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
    flags = daemon_flags(device, threads)
    if config is not None:
        flags += ["--config", os.fspath(config)]
    daemon = PrivateDaemon(flags, os.environ)
    return PrivateClient(daemon.runtime_dir, daemon.stop)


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
                daemon = PrivateDaemon([], {**os.environ, "CUDA_VISIBLE_DEVICES": card})
            except Error as error:
                daemon = PrivateDaemon(["--device", "cpu"], os.environ)
                _remarks.warn(f"sampling on the CPU, since with the GPU {error}")
            _for_loaders = shared_client(daemon.runtime_dir)
        return _for_loaders
