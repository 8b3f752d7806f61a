"""Logs what hopctl would print as notes and warnings."""

import logging

from hopd import _core
from hopd._errors import spell

_log = logging.getLogger("hopd")


def warn(message: str) -> None:
    """Logs a warning, such as that data were left out or may have been misread."""
    _log.warning("hopd: %s", message)


def log(graph: _core.GraphFile | _core.UpdateBuilder) -> None:
    notes, warnings = graph.take_remarks()
    for each in notes:
        _log.info("hopd: %s", spell(each))
    for each in warnings:
        warn(spell(each))
