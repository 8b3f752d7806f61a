"""A handle on one version of a graph."""

import json
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core, _options
from hopd._arguments import whole_number
from hopd._arrays import typed
from hopd._batches import Batch, Stream
from hopd._options import ResultArguments, SampleArguments, StreamArguments

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from hopd._client import Client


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
        self.weight_attr: str | None = info["weight_attr"]
        self.time_attr: str | None = info["time_attr"]
        self.times_are_dates: bool = info["times_are_dates"]

    def info(self) -> dict[str, Any]:
        """What `hopctl info --json` would have printed when this handle was opened."""
        return dict(json.loads(self._graph.info_json()))

    def sample(
        self, seeds: Any, fanouts: Iterable[int], **options: "Unpack[SampleArguments]"
    ) -> Batch:
        """Draws the edges into `seeds`, then into their sources, and so on.

        Args:
            fanouts: The most edges a node, for each hop, the seeds' first. -1 takes all.
            strategy: "uniform" by default; or "reservoir", "first", "weighted", "latest", "labor".
            replace: Whether "uniform" or "weighted" may draw an edge again.
            frontier: A hop expands the "new" nodes, as in PyG, or "all" so far, as in DGL.
            disjoint: Gives each seed a tree of nodes of its own.
            seed_times: One a seed. Its tree has no later edge; with `strict`, only earlier ones.
            edge_ids: Whether to fill `Batch.edge`.
            attrs: The node and edge attributes to gather.
            seed: The same seed gives the same bytes on any device. By default one is chosen.
            device: Where the batch goes, in this process's numbering. By default "cpu".
        """
        _options.check_keywords(options, SampleArguments)
        sample = _options.for_sample(self, fanouts, options)
        return Batch(self._graph.sample(self._nodes(seeds, "seeds"), sample), sample)

    def stream(
        self, seeds: Any, fanouts: Iterable[int], **options: "Unpack[StreamArguments]"
    ) -> Stream:
        """One epoch over `seeds`. It takes the arguments of `sample`, and these.

        Args:
            batch_size, shuffle, drop_last: By default 1024, False and False.
            epoch: With `seed`, it decides the shuffle and every batch's draws.
            first_batch: Passes over the batches before it, to resume.
            rank, world_size: Takes one of equal shares. To shuffle, all ranks need one `seed`.
            even: If false, no seed is repeated or left out to make the shares equal.
            read_ahead, read_ahead_bytes: The most to ask for early. They change no result.
        """
        _options.check_keywords(options, StreamArguments)
        sample = _options.for_sample(self, fanouts, options)
        return Stream(
            self._graph.stream(self._nodes(seeds, "seeds"), sample, _options.for_stream(options)),
            sample,
        )

    def sample_links(
        self,
        sources: Any,
        targets: Any,
        fanouts: Iterable[int],
        *,
        negatives: Literal["binary", "triplet"] | None = None,
        amount: float = 1,
        check_negatives: bool = False,
        exclude: Literal["self", "reverse"] | None = None,
        **options: "Unpack[SampleArguments]",
    ) -> Batch:
        """A sample from the ends of links and of their negatives, which `Batch.links` points to.

        It takes the arguments of `sample`, with a time for each link, and these.

        Args:
            negatives: Pairs of random nodes, or "triplet": random targets for each link's source.
            amount: Negatives a link.
            check_negatives: Draws again for any that is an edge of the graph.
            exclude: Keeps the links' own edges out of every hop; "reverse" their reverses too.
        """
        _options.check_keywords(options, SampleArguments)
        sample = _options.for_sample(self, fanouts, options)
        links = _options.for_links(negatives, amount, check_negatives, exclude)
        ends = self._nodes(sources, "sources"), self._nodes(targets, "targets")
        return Batch(self._graph.sample_links(*ends, sample, links), sample)

    def stream_links(
        self,
        sources: Any,
        targets: Any,
        fanouts: Iterable[int],
        *,
        negatives: Literal["binary", "triplet"] | None = None,
        amount: float = 1,
        check_negatives: bool = False,
        exclude: Literal["self", "reverse"] | None = None,
        **options: "Unpack[StreamArguments]",
    ) -> Stream:
        """One epoch over links. It takes the arguments of `sample_links` and of `stream`."""
        _options.check_keywords(options, StreamArguments)
        sample = _options.for_sample(self, fanouts, options)
        links = _options.for_links(negatives, amount, check_negatives, exclude)
        ends = self._nodes(sources, "sources"), self._nodes(targets, "targets")
        return Stream(
            self._graph.stream_links(*ends, sample, links, _options.for_stream(options)), sample
        )

    def subgraph(self, nodes: Any, **options: "Unpack[ResultArguments]") -> Batch:
        """Every edge between `nodes`, which must differ. Takes edge_ids, attrs and device."""
        _options.check_keywords(options, ResultArguments)
        result = _options.for_result(self, options)
        return Batch(self._graph.subgraph(self._nodes(nodes, "nodes"), result), result)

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


def _reopen(client: "Client", name: str, version: int) -> Graph:
    return Graph(client, client._client.graph(name, version))
