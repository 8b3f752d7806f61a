"""Checks what callers give, and turns it into what `_core` takes."""

import enum
import operator
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hopd import _core
from hopd._errors import ArgumentError, NodeError, WrongTypeError

Choice = TypeVar("Choice", bound=enum.Enum)

# An array's type, its shape, its bytes, and whether it holds dates.
Packed = tuple[str, list[int], NDArray[np.uint8], bool]

_MOST_INT64 = 2**63 - 1


def is_instance(value: object, module: str, name: str) -> bool:
    """Like isinstance, but never imports `module`: if it is not loaded, no value has its types."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def whole_number(value: Any, what: str, least: int = 0, most: int = _MOST_INT64) -> int:
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None:
        raise WrongTypeError(f"{what} is {value!r}, a {type(value).__name__}. Give an integer.")
    if not least <= number <= most:
        raise ArgumentError(f"{what} is {number}. Give an integer from {least} to {most}.")
    return number


def random_seed(value: Any) -> int:
    return whole_number(value, "seed", most=2**64 - 1)


def text(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise WrongTypeError(f"{what} is a {type(value).__name__}. Give a string.")
    if re.search("[\ud800-\udfff]", value):
        raise ArgumentError(f"{what} is {value!r}, which is not Unicode text. Rename it.")
    return value


def names(value: str | Iterable[str], what: str) -> list[str]:
    return [text(each, what) for each in ([value] if isinstance(value, str) else value)]


def place_among(choices: list[str], value: Any, what: str) -> int:
    """A choice without a name cannot be asked for."""
    if isinstance(value, str) and value and value in choices:
        return choices.index(value)
    named = ", ".join(repr(each) for each in choices if each)
    raise ArgumentError(f"{what} is {value!r}. Give one of {named}.")


def choice(kinds: type[Choice], value: Any, what: str) -> Choice:
    return list(kinds)[place_among(list(kinds.__members__), value, what)]


def fanouts(value: Any, what: str = "fanouts") -> list[int]:
    if not isinstance(value, Iterable) or isinstance(value, str | dict):
        raise WrongTypeError(f"{what} is {value!r}. Give a list, with a count for each hop.")
    return [whole_number(each, f"{what}[{hop}]", least=-1) for hop, each in enumerate(value)]


def fanouts_by_relation(
    value: Any, what: str, name_of: Callable[[Any], str]
) -> list[int] | dict[str, list[int]]:
    """Takes one list for all relations, or a dict whose keys `name_of` resolves."""
    if not isinstance(value, Mapping):
        return fanouts(value, what)
    by_name = {name_of(key): fanouts(each, what) for key, each in value.items()}
    if len(by_name) < len(value):
        raise ArgumentError(f"{what} names a relation twice. Name each once.")
    return by_name


def current_gpu() -> int:
    """Returns torch's current GPU without starting CUDA, which would not survive a later fork."""
    torch = sys.modules.get("torch")
    return int(torch.cuda.current_device()) if torch and torch.cuda.is_initialized() else 0


def gpu_number(device: Any) -> int | None:
    """Returns the GPU's index, or None for the CPU."""
    name = f"cuda:{device}" if isinstance(device, int) else str(device)
    if device is None or re.fullmatch(r"cpu(:0)?", name):
        return None
    if match := re.fullmatch(r"cuda(?::([0-9]{1,6}))?", name):
        return int(match[1]) if match[1] else current_gpu()
    raise ArgumentError(f"device is {device!r}. Give 'cpu', 'cuda' or 'cuda:N'.")


def host_array(value: Any, what: str) -> NDArray[Any]:
    """Borrows `value` where it can."""
    try:
        if is_instance(value, "torch", "Tensor"):
            value = value.detach().cpu().resolve_neg().numpy()
        elif hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):
            value = value.get()
        return np.asarray(value)
    except (TypeError, ValueError) as error:
        raise WrongTypeError(f"{what} is no plain, dense array: {error}") from None


def integers(value: Any, what: str) -> NDArray[Any]:
    array = value if type(value) is np.ndarray else host_array(value, what)
    if array.ndim != 1:
        found = f"has the shape {list(array.shape)}" if array.ndim else f"is {array.item()!r}"
        raise ArgumentError(f"{what} {found}. Give a flat list or array of node numbers.")
    if array.size == 0:
        return np.empty(0, np.int64)
    if array.dtype.kind == "O" and all(type(each) is int for each in array):
        widest = max(array, key=abs)
    elif array.dtype.kind in "iu":
        widest = int(array.max()) if array.dtype == np.uint64 else 0
    else:
        remedy = "graph.to_index()" if array.dtype.kind in "USOT" else ".long() or .astype('int64')"
        raise WrongTypeError(
            f"{what} holds {array.dtype}, such as {array[:1].tolist()[0]!r}, but nodes are "
            f"numbered by integers. Convert it with {remedy}."
        )
    if abs(widest) > _MOST_INT64:
        raise NodeError(f"{what} holds {widest}, which numbers no node. Number them from 0.")
    usable = array.dtype in (np.int64, np.int32, np.uint32) and array.flags.aligned
    return array if usable and array.strides[0] >= 0 else np.array(array, np.int64)


def nodes(value: Any, what: str, num_nodes: int) -> NDArray[Any]:
    """Returns node numbers, given either those or a mask."""
    array = host_array(value, what)
    if array.dtype != np.bool_:
        return integers(array, what)
    if array.shape != (num_nodes,):
        raise ArgumentError(
            f"{what} is a mask of the shape {list(array.shape)}, but the graph has {num_nodes} "
            "nodes. Give one truth value for each, or a list of node numbers."
        )
    return np.flatnonzero(array)


def dates_as_numbers(array: NDArray[Any], what: str) -> NDArray[Any]:
    """Converts dates to microseconds since 1970, as the file readers do."""
    if array.dtype.kind != "M":
        return array
    microseconds = array.astype("datetime64[us]")
    if (microseconds != array).any():
        raise ArgumentError(f"{what} lacks a date, or has one finer than microseconds. Correct it.")
    return microseconds.view(np.int64)


def read_times(array: NDArray[Any], what: str, date_format: str = "") -> NDArray[Any]:
    """Text and date objects are read as in a file."""
    if array.ndim != 1 or array.dtype.kind not in ("OUTiu" if date_format else "OUT"):
        return array
    values = array.tolist()
    is_written = all(isinstance(each, str | int) for each in values)
    texts = [text(str(each), what) for each in values]
    dtype, raw, are_dates = _core.times_in(texts, date_format if is_written else "", what)
    return raw.view("datetime64[us]" if are_dates else dtype)


def times(value: Any, what: str) -> NDArray[Any]:
    array = read_times(host_array(value, what), what)
    fits = array.dtype.kind in "ifM" or np.can_cast(array.dtype, np.int64)
    if array.ndim != 1 or not fits:
        raise WrongTypeError(
            f"{what} is {array.dtype} {list(array.shape)}. Give a list of int64, floats or dates."
        )
    return array.copy()


def pack(value: Any, name: str) -> Packed:
    """Borrows `value` where it can."""
    what = f"attribute {name!r}"
    dtype = None
    if is_instance(value, "torch", "Tensor") and str(value.dtype) == "torch.bfloat16":
        import torch

        dtype, value = "bfloat16", value.detach().view(torch.int16)
    given = host_array(value, what)
    array = dates_as_numbers(given, what)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise WrongTypeError(
            f"{what} holds {array.dtype}. Give truth values, or real numbers of up to 64 bits."
        )
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1)
    holds_dates = given.dtype.kind == "M"
    return dtype or array.dtype.name, list(array.shape), flat.view(np.uint8), holds_dates
