"""The programs that come with the package, and the commands that run them."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def path_of(program: str) -> Path:
    return Path(__file__).parent / "bin" / program


def _become(program: str) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(path_of(program), [program, *sys.argv[1:]])


def hopd() -> NoReturn:
    _become("hopd")


def hopctl() -> NoReturn:
    _become("hopctl")
