"""A handle on one version of a graph."""

import json
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core
from hopd._arguments import whole_number
from hopd._arrays import typed
from hopd._batches import Batch, Stream
from hopd._errors import ArgumentError

if TYPE_CHECKING:
    from hopd._client import Client

Strategy = Literal["uniform", "reservoir", "first"]
Frontier = Literal["new", "all"]


class Attribute(NamedTuple):
    """What kind of array a graph keeps under a name. The rows come first."""

    dtype: str
    shape: tuple[int, ...]


class Csc(NamedTuple):
    """The daemon's own copy of the edges, read-only.

    The sources of the edges into node v are `sources[offsets[v]:offsets[v + 1]]`. Without
    `edge_ids`, an edge's id is its place in `sources`.

    Of a partitioned graph it is this rank's part. Column i is then that of `nodes[i]`, and without
    `edge_ids` its edges are numbered on from `first_edge_ids[i]`.
    """

    offsets: NDArray[np.int64]
    sources: NDArray[np.uint32]
    edge_ids: NDArray[np.int64] | None
    nodes: NDArray[np.uint32] | None
    first_edge_ids: NDArray[np.int64] | None


def _attributes(listed: dict[str, Any]) -> Mapping[str, Attribute]:
    return MappingProxyType(
        {name: Attribute(each["dtype"], tuple(each["shape"])) for name, each in listed.items()}
    )


class Graph:
    """One version of a graph, which it keeps through `overwrite` and `drop`.

    Nodes are numbered from 0, and may be given as a list, an array, a tensor or a mask. Any thread
    may use the handle, as may a forked child, or a process that unpickles it.
    """

    def __init__(self, client: "Client", graph: _core.Graph) -> None:
        self._graph = graph
        info = self.info()
        self._version = int(info["version"], 16)
        self.client = client
        self.name: str = info["name"]
        self.num_nodes: int = info["num_nodes"]
        self.num_edges: int = info["num_edges"]
        self.mapped_ids: bool = info["ids"] == "mapped"
        self.node_attrs = _attributes(info["node_attrs"])
        self.edge_attrs = _attributes(info["edge_attrs"])
        self.splits: tuple[str, ...] = tuple(info["splits"])

    def info(self) -> dict[str, Any]:
        """What `hopctl info --json` would have printed when this handle was opened."""
        return dict(json.loads(self._graph.info_json()))

    def sample(
        self,
        seeds: Any,
        fanouts: Iterable[int],
        *,
        strategy: Strategy = "uniform",
        replace: bool = False,
        frontier: Frontier = "new",
        edge_ids: bool = False,
        attrs: Iterable[str] = (),
        seed: int | None = None,
        device: Any = "cpu",
    ) -> Batch:
        """Draws the edges into `seeds`, then into their sources, and so on.

        Args:
            fanouts: The most edges a node, for each hop, the seeds' first. -1 takes all.
            strategy: "uniform" and "reservoir" make every subset equally likely; "first" is not
                random.
            replace: Whether "uniform" may draw an edge again.
            frontier: A hop expands the "new" nodes, as in PyG, or "all" so far, as in DGL.
            edge_ids: Whether to fill `Batch.edge`.
            attrs: The node and edge attributes to gather.
            seed: The same seed gives the same bytes on any device. By default one is chosen.
            device: Where the batch goes, in this process's numbering.
        """
        options = self._options(edge_ids, attrs, device)
        _set_draws(options, fanouts, strategy, replace, frontier, seed)
        return Batch(self._graph.sample(self._nodes(seeds, "seeds"), options), options.edge_ids)

    def stream(
        self,
        seeds: Any,
        fanouts: Iterable[int],
        *,
        batch_size: int = 1024,
        shuffle: bool = False,
        drop_last: bool = False,
        epoch: int = 0,
        first_batch: int = 0,
        rank: int = 0,
        world_size: int = 1,
        even: bool = True,
        read_ahead: int | None = None,
        read_ahead_bytes: int | None = None,
        strategy: Strategy = "uniform",
        replace: bool = False,
        frontier: Frontier = "new",
        edge_ids: bool = False,
        attrs: Iterable[str] = (),
        seed: int | None = None,
        device: Any = "cpu",
    ) -> Stream:
        """One epoch over `seeds`. The arguments from `strategy` on are those of `sample`.

        Args:
            epoch: With `seed`, it decides the shuffle and every batch's draws.
            first_batch: Passes over the batches before it, to resume.
            rank, world_size: Takes one of equal shares. To shuffle, all ranks need one `seed`.
            even: If false, no seed is repeated or left out to make the shares equal.
            read_ahead, read_ahead_bytes: The most to ask for early. They change no result.
        """
        options = self._options(edge_ids, attrs, device)
        _set_draws(options, fanouts, strategy, replace, frontier, seed)
        stream = _core.StreamOptions()
        stream.batch_size = whole_number(batch_size, "batch_size", least=1)
        stream.shuffle, stream.drop_last, stream.even = bool(shuffle), bool(drop_last), bool(even)
        stream.epoch = whole_number(epoch, "epoch")
        stream.first_batch = whole_number(first_batch, "first_batch")
        stream.rank = whole_number(rank, "rank")
        stream.world_size = whole_number(world_size, "world_size", least=1)
        if read_ahead is not None:
            stream.read_ahead = whole_number(read_ahead, "read_ahead")
        if read_ahead_bytes is not None:
            stream.read_ahead_bytes = whole_number(read_ahead_bytes, "read_ahead_bytes")
        opened = self._graph.stream(self._nodes(seeds, "seeds"), options, stream)
        return Stream(opened, options.edge_ids)

    def subgraph(
        self, nodes: Any, *, edge_ids: bool = False, attrs: Iterable[str] = (), device: Any = "cpu"
    ) -> Batch:
        """Every edge between `nodes`, which must be distinct."""
        options = self._options(edge_ids, attrs, device)
        return Batch(self._graph.subgraph(self._nodes(nodes, "nodes"), options), options.edge_ids)

    def csc(self) -> Csc:
        """The shared topology, without a copy."""
        offsets, sources, edge_ids, nodes, first_ids = self._graph.csc()
        is_part = self.info()["partition"] is not None
        return Csc(
            offsets,
            sources,
            edge_ids if edge_ids.size else None,
            nodes if is_part else None,
            first_ids if is_part and not edge_ids.size else None,
        )

    def node_attr(self, name: str) -> NDArray[Any]:
        """The daemon's own copy, read-only. bfloat16 comes as its bits, in uint16."""
        raw = self._graph.attribute_bytes(_arguments.text(name, "name"), False)
        return typed(raw, *self.node_attrs[name])

    def edge_attr(self, name: str) -> NDArray[Any]:
        """Like `node_attr`, by edge id."""
        raw = self._graph.attribute_bytes(_arguments.text(name, "name"), True)
        return typed(raw, *self.edge_attrs[name])

    def split(self, name: str) -> NDArray[np.int64]:
        """The nodes of one of `splits`."""
        return self._graph.split(_arguments.text(name, "name"))

    def to_index(self, ids: Iterable[Any]) -> NDArray[np.int64]:
        """From the ids that the graph was loaded with to node numbers. Give all at once."""
        listed = [ids] if isinstance(ids, str) else getattr(ids, "tolist", lambda: ids)()
        return self._graph.to_index([_arguments.text(str(each), "an id") for each in listed])

    def to_ids(self, nodes: Any) -> list[str] | list[int]:
        """From node numbers to the ids that the graph was loaded with: strings, if mapped."""
        ids = self._graph.to_ids(self._nodes(nodes, "nodes"))
        return ids if self.mapped_ids else [int(each) for each in ids]

    def owner(self, node: int) -> int:
        """The rank of a cluster that owns `node`."""
        return self._graph.owner(whole_number(node, "node"))

    def nodes_on(self, rank: int) -> NDArray[np.int64]:
        """The nodes that a rank owns. As its trainers' seeds, they keep the first hop at home."""
        return self._graph.nodes_on(whole_number(rank, "rank", most=2**31 - 1))

    def __reduce__(self) -> Any:
        return _reopen, (self.client, self.name, self._version)

    def __repr__(self) -> str:
        return (
            f"hopd.Graph({self.name!r}, num_nodes={self.num_nodes}, num_edges={self.num_edges}, "
            f"node_attrs={list(self.node_attrs)}, edge_attrs={list(self.edge_attrs)})"
        )

    def _nodes(self, value: Any, what: str) -> NDArray[Any]:
        return _arguments.nodes(value, what, self.num_nodes)

    def _options(self, edge_ids: bool, attrs: Iterable[str], device: Any) -> _core.SampleOptions:
        options = _core.SampleOptions()
        options.edge_ids = bool(edge_ids)
        if (gpu := _arguments.gpu_number(device)) is not None:
            options.use_gpu(gpu)
        wanted = _arguments.names(attrs, "a name in attrs")
        check_names(wanted, [*self.node_attrs, *self.edge_attrs])
        options.node_attrs = [name for name in wanted if name in self.node_attrs]
        options.edge_attrs = [name for name in wanted if name in self.edge_attrs]
        return options


def check_names(wanted: Iterable[str], known: list[str]) -> None:
    for name in wanted:
        if name not in known:
            raise ArgumentError(
                f"the graph has no node or edge attribute {name!r}. "
                + (f"It has {', '.join(map(repr, known))}." if known else "Load it with some.")
            )


def _set_draws(
    options: _core.SampleOptions,
    fanouts: Iterable[int],
    strategy: str,
    replace: bool,
    frontier: str,
    seed: int | None,
) -> None:
    options.fanouts = _arguments.fanouts(fanouts)
    options.strategy = _arguments.choice(_core.Strategy, strategy, "strategy")
    options.frontier = _arguments.choice(_core.Frontier, frontier, "frontier")
    options.replace = bool(replace)
    if seed is not None:
        options.seed = _arguments.random_seed(seed)


def _reopen(client: "Client", name: str, version: int) -> Graph:
    return Graph(client, client._client.graph(name, version))
