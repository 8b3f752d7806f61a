"""Each failure is a hopd.Error, and also the built-in exception that a caller would expect."""

from typing import Any


class Error(RuntimeError):
    """The base of hopd's exceptions. The message names the cause and the remedy.

    For programs, `code` names the kind, and `options` lists the arguments that the remedy names.
    """

    code = "internal"
    options: tuple[str, ...] = ()

    def __str__(self) -> str:
        return Exception.__str__(self)  # KeyError.__str__ would quote the message.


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


# The keys are the values of ErrorCode in hopd/error.h.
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

# How Python writes the options whose flags take no value, or another one.
_ARGUMENTS = {
    "header": "header=True",
    "no-header": "header=False",
    "undirected": "undirected=True",
    "overwrite": "overwrite=True",
    "relation": "data={'SRC:REL:DST': ...}",
}


def _argument(option: str) -> str:
    name, _, value = option.partition(" ")
    return _ARGUMENTS.get(name) or f"{name.replace('-', '_')}={repr(value) if value else ''}"


def spell(parts: list[bytes]) -> str:
    """Joins a C++ message's parts, writing the options (at odd indices) as Python arguments."""
    texts = [each.decode(errors="replace") for each in parts]
    return "".join(_argument(each) if i % 2 else each for i, each in enumerate(texts))


def error_for(code: int, parts: list[bytes]) -> Error:
    """What `_core` raises for a C++ hopd::Error."""
    name, kind = _KINDS.get(code, ("internal", Error))
    error = kind(spell(parts))
    error.code = name
    error.options = tuple(_argument(each.decode()).partition("=")[0] for each in parts[1::2])
    return error
