"""From the keyword arguments of a graph's methods to `_core`'s options."""

import numbers
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core
from hopd._arguments import whole_number
from hopd._errors import ArgumentError, WrongTypeError

if TYPE_CHECKING:
    from hopd._graph import Graph

Strategy = Literal["uniform", "reservoir", "first", "weighted", "latest", "labor"]
Frontier = Literal["new", "all"]
Fanouts = Iterable[int] | Mapping[Any, Iterable[int]]
RelationName = str | tuple[str, ...] | None


class ResultArguments(TypedDict, total=False):
    edge_ids: bool
    attrs: Iterable[str]
    device: Any


class SampleArguments(ResultArguments, total=False):
    strategy: Strategy
    replace: bool
    frontier: Frontier
    disjoint: bool
    seed_times: Any
    strict: bool
    exclude_edges: Any
    seed: int | None


class StreamArguments(SampleArguments, total=False):
    batch_size: int
    shuffle: bool
    drop_last: bool
    epoch: int
    first_batch: int
    rank: int
    world_size: int
    even: bool
    read_ahead: int | None
    read_ahead_bytes: int | None


class LinkArguments(TypedDict, total=False):
    negatives: Literal["binary", "triplet"] | None
    amount: float
    source_weights: Any
    target_weights: Any
    check_negatives: bool
    avoid_loops: bool
    avoid_repeats: bool
    exclude: Literal["self", "reverse"] | None
    relation: RelationName
    reverse_relation: RelationName


class SampleLinksArguments(SampleArguments, LinkArguments, total=False):
    pass


class StreamLinksArguments(StreamArguments, LinkArguments, total=False):
    pass


def check_names(wanted: Iterable[str], known: list[str]) -> None:
    for name in wanted:
        if name not in known:
            raise ArgumentError(
                f"the graph has no node or edge attribute {name!r}. "
                + (f"It has {', '.join(map(repr, known))}." if known else "Load it with some.")
            )


def check_keywords(given: Iterable[str], kind: Any) -> None:
    for name in sorted(set(given) - kind.__optional_keys__):
        raise WrongTypeError(
            f"there is no argument {name!r} here. Give some of {sorted(kind.__optional_keys__)}."
        )


def for_result(graph: "Graph", given: ResultArguments) -> _core.SampleOptions:
    options = _core.SampleOptions()
    options.edge_ids = bool(given.get("edge_ids"))
    if (gpu := _arguments.gpu_number(given.get("device"))) is not None:
        options.use_gpu(gpu)
    wanted = _arguments.names(given.get("attrs", ()), "a name in attrs")
    of_nodes, of_edges = graph._attribute_names
    check_names(wanted, [*of_nodes, *of_edges])
    options.node_attrs = [name for name in wanted if name in of_nodes]
    options.edge_attrs = [name for name in wanted if name in of_edges]
    return options


def for_sample(graph: "Graph", fanouts: Fanouts, given: SampleArguments) -> _core.SampleOptions:
    options = for_result(graph, given)
    checked = graph._schema.fanouts(fanouts, "fanouts")
    if isinstance(checked, dict):
        options.relation_fanouts = checked
    else:
        options.fanouts = checked
    options.strategy = _arguments.choice(
        _core.Strategy, given.get("strategy", "uniform"), "strategy"
    )
    options.frontier = _arguments.choice(_core.Frontier, given.get("frontier", "new"), "frontier")
    options.replace, options.strict = bool(given.get("replace")), bool(given.get("strict"))
    options.disjoint = bool(given.get("disjoint"))
    if given.get("seed") is not None:
        options.seed = _arguments.random_seed(given["seed"])
    if given.get("seed_times") is not None:
        times = seed_times(graph, given["seed_times"], "seed_times")
        options.disjoint = True
        if times.dtype.kind == "f":
            options.use_float_times(times.astype("float64"))
        else:
            options.use_integer_times(times.astype("int64"))
    if (excluded := given.get("exclude_edges")) is not None:
        for name, each in excluded.items() if isinstance(excluded, Mapping) else [(None, excluded)]:
            ids = _arguments.integers(_arguments.host_array(each, "exclude_edges"), "exclude_edges")
            options.exclude_edges(graph._schema.relation(name), ids.astype("int64"))
    return options


def seed_times(graph: "Graph", given: Any, what: str) -> NDArray[Any]:
    """As numbers."""
    times = _arguments.times(given, what)
    if times.dtype.kind == "M" and graph.time_attr and not graph.times_are_dates:
        raise ArgumentError(
            f"the seed times are dates, but those of graph {graph.name!r} are numbers of no "
            "known unit. Give numbers like them."
        )
    return _arguments.dates_as_numbers(times, what)


def for_stream(given: StreamArguments) -> _core.StreamOptions:
    options = _core.StreamOptions()
    for name, value in given.items():
        if name in ("shuffle", "drop_last", "even"):
            setattr(options, name, bool(value))
        elif name in SampleLinksArguments.__optional_keys__ or (value is None and "ahead" in name):
            continue
        else:
            setattr(options, name, whole_number(value, name, least=int(name.endswith("_size"))))
    return options


def real_number(value: Any, what: str) -> float:
    if not isinstance(value, numbers.Real):
        raise WrongTypeError(f"{what} is {value!r}. Give a number.")
    return float(value)


def for_links(graph: "Graph", given: LinkArguments) -> _core.LinkOptions:
    options = _core.LinkOptions()
    options.relation = graph._schema.relation(given.get("relation"))
    if given.get("reverse_relation") is not None:
        options.reverse_relation = graph._schema.relation(given["reverse_relation"])
    if given.get("exclude") is not None:
        options.exclude(_arguments.choice(_core.Exclude, given["exclude"], "exclude"))
    amount = real_number(given.get("amount", 1), "amount")
    checked = bool(given.get("check_negatives"))
    options.avoid_loops = bool(given.get("avoid_loops"))
    options.avoid_repeats = bool(given.get("avoid_repeats"))
    weights = [_weights(given.get(name), name) for name in ("source_weights", "target_weights")]
    options.use_weights(*weights)
    if given.get("negatives") is not None:
        kind = _arguments.choice(_core.Negatives, given["negatives"], "negatives")
        options.use_negatives(kind, amount, checked)
    elif (
        amount != 1
        or checked
        or options.avoid_loops
        or options.avoid_repeats
        or any(map(len, weights))
    ):
        raise ArgumentError("amount, weights and checks are about negatives. Ask for those too.")
    return options


def _weights(given: Any, what: str) -> NDArray[np.float64]:
    array = _arguments.host_array(() if given is None else given, what)
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise WrongTypeError(
            f"{what} is {array.dtype} {list(array.shape)}. Give a number for each node."
        )
    return np.ascontiguousarray(array, np.float64)
