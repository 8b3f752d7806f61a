"""The programs that come with the package, and the commands that run them."""

import importlib.util
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def path_of(program: str) -> Path:
    return Path(__file__).parent / "bin" / program


def networkx_reader() -> list[str]:
    """The command that reads NetworkX's formats. It is empty without NetworkX."""
    script = Path(__file__).with_name("_networkx.py")
    return [sys.executable, str(script)] if importlib.util.find_spec("networkx") else []


def _become(program: str) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(path_of(program), [program, *sys.argv[1:]])


def hopd() -> NoReturn:
    _become("hopd")


def hopctl() -> NoReturn:
    os.environ.update(zip(["HOPD_PYTHON", "HOPD_NETWORKX_READER"], networkx_reader(), strict=False))
    _become("hopctl")
