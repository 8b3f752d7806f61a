"""From the keyword arguments of a graph's methods to `_core`'s options."""

import datetime
import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core
from hopd._arguments import whole_number
from hopd._errors import ArgumentError, WrongTypeError

if TYPE_CHECKING:
    from hopd._graph import Graph

Method = TypeVar("Method", bound=Callable[..., Any])
Strategy = str  # hopd/strategy.h lists the names.
Fanouts = Iterable[int] | Mapping[Any, Iterable[int]]
RelationName = str | tuple[str, ...] | None


class _Option(NamedTuple):
    """One option, as libclient/protocol/options.h declares it."""

    name: str
    kind: type | list[str]
    help: str
    needs: str
    least: int
    most: int

    def checked(self, value: Any) -> Any:
        if self.kind is bool:
            return bool(value)
        if self.kind is int:
            return whole_number(value, self.name, self.least, self.most)
        if isinstance(self.kind, list):
            return _arguments.place_among(self.kind, value, self.name)
        if not isinstance(value, numbers.Real):
            raise WrongTypeError(f"{self.name} is {value!r}. Give a number.")
        return float(value)


_DECLARED = {
    kind: [_Option(*each) for each in kind.declared]
    for kind in (_core.SampleOptions, _core.LinkOptions, _core.StreamOptions, _core.WalkOptions)
}


def _names(kind: Any) -> set[str]:
    return {each.name for each in _DECLARED[kind]}


_WEIGHTS = "source_weights", "target_weights"

# The keywords that each kind of request takes.
RESULT = {"edge_ids", "attrs", "device"}
SAMPLE = RESULT | _names(_core.SampleOptions) | {"seed_times", "exclude_edges"}
STREAM = _names(_core.StreamOptions)
LINKS = _names(_core.LinkOptions) | {*_WEIGHTS, "relation", "reverse_relation"}
WALK = _names(_core.WalkOptions) | {"relation", "device"}


def documents(kind: Any) -> Callable[[Method], Method]:
    """Adds the declared options to the arguments that a method's docstring ends with."""

    def add_to(method: Method) -> Method:
        head, args, rest = (inspect.getdoc(method) or "").partition("Args:\n")
        for option in _DECLARED[kind]:
            names = option.kind if isinstance(option.kind, list) else []
            choices = f" ({', '.join(repr(each) for each in names if each)})" if names else ""
            rest += f"\n    {option.name}{choices}: {option.help}."
        method.__doc__ = head + (args or "\n\nArgs:") + rest
        return method

    return add_to


def _set_declared(options: Any, given: Mapping[str, Any]) -> None:
    """An option that is None keeps its default."""
    for option in _DECLARED[type(options)]:
        if (value := given.get(option.name)) is None:
            continue
        value = option.checked(value)
        if option.needs and value != getattr(options, option.name):
            _check_has(given, option.needs, option.name)
        setattr(options, option.name, value)


def _check_has(given: Mapping[str, Any], needed: str, name: str) -> None:
    if given.get(needed) is None:
        raise ArgumentError(f"{name} is about {needed}. Ask for those too, or leave it out.")


def check_names(wanted: Iterable[str], known: list[str]) -> None:
    for name in wanted:
        if name not in known:
            raise ArgumentError(
                f"the graph has no node or edge attribute {name!r}. "
                + (f"It has {', '.join(map(repr, known))}." if known else "Load it with some.")
            )


def check_keywords(given: Iterable[str], known: set[str]) -> None:
    for name in sorted(set(given) - known):
        raise WrongTypeError(f"there is no argument {name!r} here. Give some of {sorted(known)}.")


def for_result(graph: "Graph", given: Mapping[str, Any]) -> _core.SampleOptions:
    options = _core.SampleOptions()
    options.edge_ids = bool(given.get("edge_ids"))
    if (gpu := _arguments.gpu_number(given.get("device"))) is not None:
        options.use_gpu(gpu)
    attrs = given.get("attrs")
    wanted = _arguments.names(() if attrs is None else attrs, "a name in attrs")
    of_nodes, of_edges = graph._attribute_names
    check_names(wanted, [*of_nodes, *of_edges])
    options.node_attrs = [name for name in wanted if name in of_nodes]
    options.edge_attrs = [name for name in wanted if name in of_edges]
    return options


def for_sample(graph: "Graph", fanouts: Fanouts, given: Mapping[str, Any]) -> _core.SampleOptions:
    options = for_result(graph, given)
    checked = _arguments.fanouts_by_relation(fanouts, "fanouts", graph._schema.relation)
    if isinstance(checked, dict):
        options.relation_fanouts = checked
    else:
        options.fanouts = checked
    if isinstance(window := given.get("window"), datetime.timedelta | np.timedelta64):
        given = {**given, "window": _microseconds(graph, window)}
    _set_declared(options, given)
    if given.get("seed_times") is not None:
        times = seed_times(graph, given["seed_times"], "seed_times")
        options.disjoint = True
        if times.dtype.kind == "f":
            options.use_float_times(times.astype("float64"))
        else:
            options.use_integer_times(times.astype("int64"))
    if (excluded := given.get("exclude_edges")) is not None:
        for name, each in excluded.items() if isinstance(excluded, Mapping) else [(None, excluded)]:
            ids = _arguments.integers(each, "exclude_edges")
            options.exclude_edges(graph._schema.relation(name), ids.astype("int64"))
    return options


def _microseconds(graph: "Graph", window: datetime.timedelta | np.timedelta64) -> float:
    if graph.time_attr and not graph.times_are_dates:
        raise ArgumentError(
            f"window is a timedelta, but the times of graph {graph.name!r} are numbers of no "
            "known unit. Give a number like them."
        )
    try:
        return float(np.timedelta64(window) / np.timedelta64(1, "us"))
    except TypeError:
        raise ArgumentError(f"window is {window!r}, whose length varies. Give days.") from None


def seed_times(graph: "Graph", given: Any, what: str) -> NDArray[Any]:
    """Checks seed times, and converts any dates to microseconds since 1970."""
    times = _arguments.times(given, what)
    if times.dtype.kind == "M" and graph.time_attr and not graph.times_are_dates:
        raise ArgumentError(
            f"the seed times are dates, but those of graph {graph.name!r} are numbers of no "
            "known unit. Give numbers like them."
        )
    return _arguments.dates_as_numbers(times, what)


def for_stream(given: Mapping[str, Any]) -> _core.StreamOptions:
    options = _core.StreamOptions()
    _set_declared(options, given)
    return options


def for_walk(graph: "Graph", given: Mapping[str, Any]) -> _core.WalkOptions:
    options = _core.WalkOptions()
    _set_declared(options, given)
    options.relation = graph._schema.relation(given.get("relation"))
    if (gpu := _arguments.gpu_number(given.get("device"))) is not None:
        options.use_gpu(gpu)
    return options


def for_links(graph: "Graph", given: Mapping[str, Any]) -> _core.LinkOptions:
    options = _core.LinkOptions()
    _set_declared(options, given)
    options.relation = graph._schema.relation(given.get("relation"))
    if given.get("reverse_relation") is not None:
        options.reverse_relation = graph._schema.relation(given["reverse_relation"])
    weights = [_weights(given.get(name), name) for name in _WEIGHTS]
    if any(map(len, weights)):
        _check_has(given, "negatives", "a list of weights")
    options.use_weights(*weights)
    return options


def _weights(given: Any, what: str) -> NDArray[np.float64]:
    array = _arguments.host_array(() if given is None else given, what)
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise WrongTypeError(
            f"{what} is {array.dtype} {list(array.shape)}. Give a number for each node."
        )
    return np.ascontiguousarray(array, np.float64)
