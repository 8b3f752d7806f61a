"""Logs what hopctl would print as notes."""

import logging

from hopd import _core
from hopd._errors import with_arguments

_log = logging.getLogger("hopd")


def warn(message: str) -> None:
    """No one must miss that data were left out, or may not be as they were meant."""
    _log.warning("hopd: %s", with_arguments(message))


def log(remarks: _core.Remarks) -> None:
    for note in remarks.notes:
        if "ids mapped" in note and not note.endswith("as asked"):
            warn(f"{note.split(' (')[0]}. graph.to_index() gives their node numbers.")
        else:
            _log.info("hopd: %s", with_arguments(note))
    for warning in remarks.warnings:
        warn(warning)
