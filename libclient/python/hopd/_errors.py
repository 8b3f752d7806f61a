"""Each failure is a hopd.Error, and also the built-in exception that a caller would expect."""

import re
from typing import Any


class Error(RuntimeError):
    """Its text names the cause and the remedy. `code` names the kind, for programs."""

    code = "internal"

    def __str__(self) -> str:
        return Exception.__str__(self)  # KeyError's would quote it.


class ArgumentError(Error, ValueError):
    """An argument, an array or a file is wrong, or past a limit."""

    code = "invalid_argument"


class WrongTypeError(ArgumentError, TypeError):
    pass


class NodeError(ArgumentError, IndexError):
    code = "node_out_of_range"


class UnsupportedError(ArgumentError, NotImplementedError):
    pass


class MissingFileError(Error, FileNotFoundError):
    code = "bad_file"


class GraphNotFoundError(Error, KeyError):
    """The daemon has no graph of this name, or no longer this handle's version."""


class OutOfMemoryError(Error, MemoryError):
    """The daemon lacks memory, or this client holds its whole quota of batches."""


class UnavailableError(Error, ConnectionError):
    """The daemon, or a peer that it needs, is away. Asking again later is safe."""


class AccessError(Error, PermissionError):
    """This user may not use the daemon."""


def refuse(what: str, **given: Any) -> None:
    """Raises for the first argument that is not None or False."""
    for name, value in given.items():
        if value is not None and value is not False:
            shown = f"{name}={value!r}" if isinstance(value, str | bool) else name
            raise UnsupportedError(
                f"hopd's {what} does not support {shown}. Leave it out, or use your library's "
                "own for this job."
            )


# By the numbers in hopd/error.h.
_KINDS: dict[int, tuple[str, type[Error]]] = {
    1: ("invalid_argument", ArgumentError),
    2: ("node_out_of_range", NodeError),
    3: ("graph_not_found", GraphNotFoundError),
    4: ("graph_exists", ArgumentError),
    5: ("graph_gone", GraphNotFoundError),
    6: ("limit_exceeded", ArgumentError),
    7: ("quota_exceeded", OutOfMemoryError),
    8: ("out_of_memory", OutOfMemoryError),
    9: ("device_unavailable", ArgumentError),
    10: ("daemon_unavailable", UnavailableError),
    11: ("permission_denied", AccessError),
    12: ("bad_message", Error),
    13: ("bad_file", ArgumentError),
    14: ("system", Error),
    15: ("peer_unavailable", UnavailableError),
}

# The library's remedies name hopctl's flags. A user's own text stands in quotes, and is left alone.
_FLAG = re.compile(
    r"(?<!\w)'[^']*'|(?<=[ (])--(?:(ids|format) (keep|map|edges|metis|adjacency|triples)"
    r"|(overwrite \(the option `overwrite`\)|relation SRC:REL:DST=PATH|no-header|header|num-nodes"
    r"|src|dst|weight|time|runtime-dir|format|encoding|undirected|node-id|feature-columns|label"
    r"|features|date-format))(?![\w-])"
)
_SPELLED_OUT = {
    "header": "header=True",
    "no-header": "header=False",
    "undirected": "undirected=True",
    "overwrite (the option `overwrite`)": "overwrite=True",
    "relation SRC:REL:DST=PATH": "data={'SRC:REL:DST': ...}",
}


def _as_argument(match: re.Match[str]) -> str:
    if match[1]:
        return f"{match[1]}={match[2]!r}"
    if not match[3]:
        return match[0]
    return _SPELLED_OUT.get(match[3], match[3].replace("-", "_") + "=")


def with_arguments(message: str) -> str:
    """In place of hopctl's flags."""
    return _FLAG.sub(_as_argument, message)


def error_for(code: int, message: bytes) -> Error:
    """What `_core` raises for a C++ hopd::Error."""
    name, kind = _KINDS.get(code, ("internal", Error))
    error = kind(with_arguments(message.decode(errors="replace")))
    error.code = name
    return error
