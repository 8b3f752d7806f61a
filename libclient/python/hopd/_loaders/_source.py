"""The graph in the daemon that a loader samples from."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from hopd import _arguments, _frameworks
from hopd._arrays import Array
from hopd._client import shared_client
from hopd._errors import ArgumentError, GraphNotFoundError, UnavailableError, UnsupportedError
from hopd._frameworks import EdgeKey, NodeKey, Values
from hopd._graph import Graph
from hopd._private import connect_or_start
from hopd._schema import Schema, parts_of

Result = TypeVar("Result")

# Loaders of equal content share one temporary graph under this name.
_NAME = "loader"
_LONGEST_NAME = 128  # In bytes, of a node type or a relation.


@dataclass
class Topology:
    """All that the daemon gets of a graph object. The values are weights and times, by name."""

    counts: dict[NodeKey, int]
    ends: dict[EdgeKey, tuple[Any, Any]]
    node_values: dict[NodeKey, dict[str, Any]] = field(default_factory=dict)
    edge_values: dict[EdgeKey, dict[str, Any]] = field(default_factory=dict)
    gpu: int | None = None  # The GPU that holds the graph object, if any.


def topology_of(data: Any, names: set[str]) -> Topology:
    """Reads a PyG or DGL graph's topology, with the attributes in `names`."""

    def named(owners: dict[Any, dict[str, Values]]) -> dict[Any, dict[str, Any]]:
        return {
            key: {name: attrs[name].value for name in names & attrs.keys()}
            for key, attrs in owners.items()
        }

    of_nodes, of_edges = _frameworks.attributes_of(data)
    counts, ends = _frameworks.structure_of(data)
    return Topology(counts, ends, named(of_nodes), named(of_edges), _frameworks.gpu_of(data))


def _likely_gpu() -> int:
    """Guesses the GPU of a trainer that names none. Under torchrun it is usually the local rank."""
    local_rank = os.environ.get("LOCAL_RANK", "")
    if local_rank.isdecimal() and int(local_rank) < torch.cuda.device_count():
        return _arguments.current_gpu() or int(local_rank)
    return _arguments.current_gpu()


def _allowed_name(name: str, number: int) -> str:
    """PyG and DGL allow names that the daemon does not. Such a name becomes "#number"."""
    is_plain = name.isprintable() and ":" not in name and not name.startswith("#")
    return name if is_plain and 0 < len(name.encode()) <= _LONGEST_NAME else f"#{number}"


class Source:
    """A hopd.Graph; or a graph object's topology, which the daemon holds while this lives.

    `types` and `relations` lead from the library's keys to the daemon's names.
    """

    def __init__(
        self,
        origin: Graph | Callable[[], Topology],
        weight_attr: str | None = None,
        time_attr: str | None = None,
        gpu: int | None = None,
    ) -> None:
        self._origin = origin
        self._roles = {"weight": weight_attr, "time": time_attr}
        self._gpu = gpu
        self._graph: Graph | None = None
        self._address: tuple[str, int] | None = None  # Finds the graph again after unpickling.
        self._edgeless: dict[EdgeKey, str] = {}  # Relations that the object lacks.
        self._tables: dict[tuple[bool, str, str], NDArray[Any]] = {}
        self._tables_version = 0
        self._pinned: Graph | None = (
            None  # The version that a pass is reading, if the graph follows.
        )
        self.types: dict[NodeKey, str] = {}
        self.relations: dict[EdgeKey, str] = {}
        if not isinstance(origin, Graph):
            self._graph = self._load(origin())
            return
        for role, name in self._roles.items():
            if name not in (None, getattr(origin, f"{role}_attr")):
                raise ArgumentError(
                    f"graph {origin.name!r} does not take its {role}s from {name!r}. "
                    f"Load it with {role}={name!r}."
                )
        self.types = {name or None: name for name in origin._types}
        self.relations = {parts_of(name) if name else None: name for name in origin._relations}

    @property
    def stored(self) -> Graph | None:
        return self._origin if isinstance(self._origin, Graph) else None

    @property
    def is_typed(self) -> bool:
        return None not in self.types

    def is_of(self, graph: Any) -> bool:
        """Whether `graph` is the stored graph that this samples from, in the same version."""
        own = self.stored
        if own is None or not isinstance(graph, Graph):
            return False
        if own.follows or graph.follows:
            return own.follows and graph.follows and own.name == graph.name
        return own.version == graph.version

    @contextlib.contextmanager
    def reading(self, version: Graph | None) -> Iterator[None]:
        """Meanwhile, a graph that follows stays at `version`."""
        before, self._pinned = self._pinned, version
        try:
            yield
        finally:
            self._pinned = before

    def graph(self) -> Graph:
        if isinstance(self._origin, Graph):
            return self._pinned or (self._origin.newest() if self._origin.follows else self._origin)
        if self._graph is None and self._address is not None:
            runtime_dir, version = self._address
            with contextlib.suppress(UnavailableError, GraphNotFoundError):
                client = shared_client(runtime_dir)
                self._graph = Graph(client, client._client.graph(_NAME, version))
        if self._graph is None:
            self._graph = self._load(self._origin())
        return self._graph

    def forget_graph(self) -> None:
        """Makes the next use read the graph object and send it to the daemon again."""
        self._graph, self._address, self._tables = None, None, {}

    def despite_restart(self, use: Callable[[Graph], Result]) -> Result:
        """Returns use(graph), reloading a temporary graph if a daemon's restart has lost it."""
        try:
            return use(self.graph())
        except GraphNotFoundError:
            if self.stored is not None:
                raise
            self.forget_graph()
            return use(self.graph())

    def count(self, key: NodeKey) -> int:
        return self.graph()._types[self.types[key]].num_nodes

    def node_key(self, given: Any) -> NodeKey:
        """Resolves a node type's name. None means the graph's only type."""
        if isinstance(given, str) and given in self.types:
            return given
        name = self._schema().node_type(given)
        return next(key for key, each in self.types.items() if each == name)

    def edge_key(self, given: Any) -> EdgeKey:
        """Resolves any name that `Schema.relation` takes."""
        if isinstance(given, tuple) and given in self.relations:
            return given
        name = self._schema().relation(given)
        return next(key for key, each in self.relations.items() if each == name)

    def relation_name(self, given: Any) -> str:
        """The daemon's name for the relation that `edge_key` finds."""
        return self.relations[self.edge_key(given)]

    def fanouts(self, given: Any, what: str) -> list[int] | dict[str, list[int]]:
        """A dict must name every relation, as in the libraries."""
        by_name = _arguments.fanouts_by_relation(given, what, self.relation_name)
        if isinstance(by_name, list):
            return by_name
        for name in sorted(set(self.relations.values()) - by_name.keys()):
            raise ArgumentError(f"{what} lacks the relation {name!r}. To leave it out, give it 0.")
        if len(hops := {len(each) for each in by_name.values()}) > 1:
            raise ArgumentError(
                f"{what} has lists of {sorted(hops)} counts. The number of hops must be the same "
                "across all relations."
            )
        return by_name

    def relation_for_links(self, key: EdgeKey) -> str:
        """Returns the daemon's name for the links' relation, which is added empty if missing."""
        is_new = key is not None and key not in self.relations and self.stored is None
        if key is None or not is_new or not {*key[::2]} <= self.types.keys():
            return self.relation_name(key)
        if key not in self._edgeless:
            self._add_edgeless(key)
            self.forget_graph()
        return self._edgeless[key]

    def node_times(self, key: NodeKey) -> NDArray[Any] | None:
        graph, owner = self.graph(), self.types[key]
        name = graph.time_attr
        if name is None or name not in graph._types[owner].attrs:
            return None
        tables = self._tables_of(graph)
        if (False, owner, name) not in tables:
            tables[False, owner, name] = _whole_attribute(graph, owner, name).reshape(-1)
        return tables[False, owner, name]

    def own_times(self, key: NodeKey, seeds: NDArray[Any]) -> NDArray[Any]:
        of_nodes = self.despite_restart(lambda _: self.node_times(key))
        if of_nodes is None:
            raise ArgumentError("the seeds have no times of their own. Give input_time.")
        return of_nodes.take(seeds, mode="clip")  # The request refuses a seed out of range.

    def edge_table(self, key: EdgeKey, name: str) -> NDArray[Any]:
        """A stored attribute, by edge id."""
        graph, owner = self.graph(), self.relations[key]
        tables = self._tables_of(graph)
        if (True, owner, name) not in tables:
            tables[True, owner, name] = graph.edge_attr(name, owner)
        return tables[True, owner, name]

    def _tables_of(self, graph: Graph) -> dict[tuple[bool, str, str], NDArray[Any]]:
        if self._tables_version != graph.version:
            self._tables, self._tables_version = {}, graph.version
        return self._tables

    def __getstate__(self) -> dict[str, Any]:
        graph = self._graph
        address = self._address if graph is None else (graph.client.runtime_dir, graph.version)
        return self.__dict__ | {"_graph": None, "_address": address, "_tables": {}}

    def _schema(self) -> Schema:
        return Schema(dict.fromkeys(self.types.values(), 0), list(self.relations.values()))

    def _full_name(self, key: EdgeKey, middle: str) -> str:
        return "" if key is None else f"{self.types[key[0]]}:{middle}:{self.types[key[2]]}"

    def _add_edgeless(self, key: tuple[str, str, str]) -> None:
        self._edgeless.setdefault(key, self._full_name(key, f"#none{len(self._edgeless)}"))

    def _load(self, topology: Topology) -> Graph:
        self.types = {
            key: "" if key is None else _allowed_name(key, i)
            for i, key in enumerate(topology.counts)
        }
        self.relations = {
            key: self._full_name(key, "" if key is None else _allowed_name(key[1], i))
            for i, key in enumerate(topology.ends)
        }
        time = self._roles["time"]
        timed = [key for key, values in topology.node_values.items() if time in values]
        if timed and any(time in values for values in topology.edge_values.values()):
            raise ArgumentError(
                f"both nodes and edges have {time!r}, and only one kind's times can limit a "
                "sample. Rename the other's."
            )
        # The daemon needs at least one relation, and with node times, one whose sources have them.
        for node_type in (timed or list(self.types))[:1]:
            if node_type is not None and not any(
                key and (key[0] in timed or not timed) for key in self.relations
            ):
                self._add_edgeless((node_type, "", node_type))

        def by_name(names: Mapping[Any, str], values: Mapping[Any, Any]) -> Any:
            named = {names[key]: each for key, each in values.items()}
            return named if self.is_typed else named.get("")

        no_edges = dict.fromkeys(self._edgeless, np.empty((2, 0), np.int64))
        gpus = [each for each in (self._gpu, topology.gpu) if each is not None]
        return connect_or_start(gpus[0] if gpus else _likely_gpu()).load(
            _NAME,
            by_name(self.relations | self._edgeless, no_edges | topology.ends),
            num_nodes=by_name(self.types, topology.counts),
            node_attrs=by_name(self.types, topology.node_values),
            edge_attrs=by_name(self.relations, topology.edge_values),
            weight=self._roles["weight"],
            time=time,
            temporary=True,
        )


def _whole_attribute(graph: Graph, node_type: str, name: str) -> NDArray[Any]:
    with contextlib.suppress(ArgumentError):  # It is partitioned, or on disk.
        return graph.node_attr(name, node_type)
    nodes = {node_type: np.arange(graph._types[node_type].num_nodes)}
    batches = graph.stream(nodes, [], batch_size=1 << 20, attrs=[name])
    return np.concatenate([np.array(Array(each._nodes[node_type].attrs[name])) for each in batches])


def stored_edges(graph: Graph, relation: str) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Sources, targets and ids, by id."""
    offsets, sources, ids, nodes, _ = graph.csc(relation)
    if nodes is not None:
        raise UnsupportedError(
            f"graph {graph.name!r} is partitioned, so no machine has all its edges. "
            "Give the links by their ends."
        )
    targets = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    if ids is None:
        return sources, targets, np.arange(len(sources))
    order = np.argsort(ids, kind="stable")
    return sources[order], targets[order], ids[order]
