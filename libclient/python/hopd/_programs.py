"""The programs that come with the package, and the commands that run them."""

import importlib.util
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def path_of(program: str) -> Path:
    return Path(__file__).parent / "bin" / program


def networkx_reader() -> list[bytes]:
    """The command that reads NetworkX's formats. It is empty without NetworkX."""
    command = sys.executable, str(Path(__file__).with_name("_networkx.py"))
    return list(map(os.fsencode, command)) if importlib.util.find_spec("networkx") else []


def _restore_signals() -> None:
    """Python handles or ignores these, and a program should not."""
    for each in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(each, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def hopd() -> NoReturn:
    _restore_signals()
    os.execv(path_of("hopd"), ["hopd", *sys.argv[1:]])


def hopctl() -> NoReturn:
    _restore_signals()
    run = importlib.import_module("hopd._hopctl").run
    sys.exit(run([b"hopctl", *map(os.fsencode, sys.argv[1:])]))
