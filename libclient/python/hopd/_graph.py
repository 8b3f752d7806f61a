"""A handle on one version of a graph."""

import json
import warnings
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core, _options
from hopd._arguments import whole_number
from hopd._arrays import typed
from hopd._batches import Batch, Stream, Walks
from hopd._options import (
    Fanouts,
    RelationName,
    ResultArguments,
    SampleArguments,
    SampleLinksArguments,
    StreamArguments,
    StreamLinksArguments,
)
from hopd._schema import Schema, parts_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from hopd._client import Client


class Attribute(NamedTuple):
    """What kind of array a graph keeps under a name. The rows come first."""

    dtype: str
    shape: tuple[int, ...]


class NodeType(NamedTuple):
    """Of a typed graph. Each type numbers its own nodes from 0."""

    num_nodes: int
    mapped_ids: bool
    attrs: Mapping[str, Attribute]
    splits: tuple[str, ...]


class Relation(NamedTuple):
    """Of a typed graph. Each relation numbers its own edges from 0."""

    source_type: str
    target_type: str
    num_edges: int
    attrs: Mapping[str, Attribute]


class Csc(NamedTuple):
    """The daemon's own copy of the edges, read-only. A write through torch stays private.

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

    A typed graph has its attributes and splits under `node_types` and `relations`. Its nodes are
    given as a dict by type, and a relation as "SRC:REL:DST", as a tuple, or by its middle name.
    """

    def __init__(self, client: "Client", graph: _core.Graph) -> None:
        self._graph = graph
        info = self.info()
        self._version = int(info["version"], 16)
        self.client = client
        self.name: str = info["name"]
        self.num_nodes: int = info["num_nodes"]
        self.unused_ids: int = info["unused_ids"]
        self.num_edges: int = info["num_edges"]
        self.mapped_ids: bool = info["ids"] == "mapped"
        self.node_attrs = _attributes(info["node_attrs"])
        self.edge_attrs = _attributes(info["edge_attrs"])
        self.splits: tuple[str, ...] = tuple(info["splits"])
        self.weight_attr: str | None = info["weight_attr"]
        self.time_attr: str | None = info["time_attr"]
        self.times_are_dates: bool = info["times_are_dates"]
        self.node_types: Mapping[str, NodeType] = MappingProxyType(
            {
                name: NodeType(
                    each["num_nodes"],
                    each["ids"] == "mapped",
                    _attributes(each["attrs"]),
                    tuple(each["splits"]),
                )
                for name, each in info["node_types"].items()
            }
        )
        self.relations: Mapping[str, Relation] = MappingProxyType(
            {
                name: Relation(
                    each["source_type"],
                    each["target_type"],
                    each["num_edges"],
                    _attributes(each["attrs"]),
                )
                for name, each in info["relations"].items()
            }
        )
        self._types = self.node_types or {
            "": NodeType(self.num_nodes, self.mapped_ids, self.node_attrs, self.splits)
        }
        self._relations = self.relations or {"": Relation("", "", self.num_edges, self.edge_attrs)}
        self._schema = Schema(
            {name: each.num_nodes for name, each in self._types.items()}, list(self._relations)
        )
        self._attribute_names = (
            sorted({name for each in self._types.values() for name in each.attrs}),
            sorted({name for each in self._relations.values() for name in each.attrs}),
        )

    def info(self) -> dict[str, Any]:
        """What `hopctl info --json` would have printed when this handle was opened."""
        return dict(json.loads(self._graph.info_json()))

    def sample(self, seeds: Any, fanouts: Fanouts, **options: "Unpack[SampleArguments]") -> Batch:
        """Draws the edges into `seeds`, then into their sources, and so on.

        Args:
            fanouts: The most edges a node, for each hop, the seeds' first. -1 takes all. Or a
                dict of such lists by relation, which follows only those that it names.
            strategy: "uniform" by default; or "reservoir", "first", "weighted", "latest", "labor".
            replace: Whether "uniform" or "weighted" may draw an edge again.
            frontier: A hop expands the "new" nodes, as in PyG, or "all" so far, as in DGL.
            disjoint: Gives each seed a tree of nodes of its own.
            seed_times: One a seed. Its tree has no later edge; with `strict`, only earlier ones.
            exclude_edges: Ids of edges to drop wherever they are drawn, or a dict by relation.
            edge_ids: Whether to fill `Batch.edge`.
            attrs: The node and edge attributes to gather.
            seed: The same seed gives the same bytes on any device. By default one is chosen.
            device: Where the batch goes, in this process's numbering. By default "cpu".
        """
        _options.check_keywords(options, SampleArguments)
        sample = _options.for_sample(self, fanouts, options)
        return Batch(self._graph.sample(self._lists(seeds, "seeds"), sample), sample)

    def stream(self, seeds: Any, fanouts: Fanouts, **options: "Unpack[StreamArguments]") -> Stream:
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
            self._graph.stream(self._lists(seeds, "seeds"), sample, _options.for_stream(options)),
            sample,
        )

    def sample_links(
        self,
        sources: Any,
        targets: Any,
        fanouts: Fanouts,
        **options: "Unpack[SampleLinksArguments]",
    ) -> Batch:
        """A sample from the ends of links and of their negatives, which `Batch.links` points to.

        It takes the arguments of `sample`, with a time for each link, and these.

        Args:
            negatives: "binary": pairs of random nodes. "triplet": random targets for each source.
            amount: Negatives a link. By default 1.
            source_weights, target_weights: One a node. Negatives' ends are drawn in proportion.
            check_negatives: Draws again for any that is an edge of the graph.
            avoid_loops, avoid_repeats: And for a loop, or for one that the batch already has.
            exclude: "self" keeps the links' edges out of every hop; "reverse" their reverses too.
            relation: Of a typed graph: the links' own.
            reverse_relation: Where their reverses are, if not in its twin rev_REL, or in itself.
        """
        _options.check_keywords(options, SampleLinksArguments)
        sample, links = (
            _options.for_sample(self, fanouts, options),
            _options.for_links(self, options),
        )
        return Batch(
            self._graph.sample_links(*self._ends(sources, targets, links), sample, links), sample
        )

    def stream_links(
        self,
        sources: Any,
        targets: Any,
        fanouts: Fanouts,
        **options: "Unpack[StreamLinksArguments]",
    ) -> Stream:
        """One epoch over links. It takes the arguments of `sample_links` and of `stream`."""
        _options.check_keywords(options, StreamLinksArguments)
        sample, links = (
            _options.for_sample(self, fanouts, options),
            _options.for_links(self, options),
        )
        ends = self._ends(sources, targets, links)
        return Stream(
            self._graph.stream_links(*ends, sample, links, _options.for_stream(options)), sample
        )

    def walk(
        self,
        seeds: Any,
        length: int,
        *,
        weighted: bool = False,
        p: float = 1,
        q: float = 1,
        relation: RelationName = None,
        seed: int | None = None,
        device: Any = None,
    ) -> Walks:
        """A random walk from each of `seeds`, as a [seeds, length + 1] array.

        A step goes from a node to one of its sources, and at a dead end stays. To walk along the
        edges instead, load the graph with `reverse=True`.

        Args:
            weighted: Steps in proportion to the edges' weights.
            p, q: As in node2vec. A step back is 1/p times as likely as one to a source of the node
                before, and any other 1/q times.
            relation: Of a typed graph: one within a type.
            seed, device: As in `sample`.
        """
        options = _core.WalkOptions()
        options.length, options.weighted = whole_number(length, "length"), bool(weighted)
        options.p, options.q = _options.real_number(p, "p"), _options.real_number(q, "q")
        options.relation = self._schema.relation(relation)
        if seed is not None:
            options.seed = _arguments.random_seed(seed)
        if (gpu := _arguments.gpu_number(device)) is not None:
            options.use_gpu(gpu)
        starts = self._schema.nodes(seeds, "seeds", parts_of(options.relation)[2])
        return Walks(*self._graph.walk(starts, options))

    def subgraph(self, nodes: Any, **options: "Unpack[ResultArguments]") -> Batch:
        """Every edge between `nodes`, which must differ. Takes edge_ids, attrs and device."""
        _options.check_keywords(options, ResultArguments)
        return self._subgraph(nodes, options, allow_repeats=False)

    def _subgraph(self, nodes: Any, options: ResultArguments, allow_repeats: bool) -> Batch:
        result = _options.for_result(self, options)
        lists = self._lists(nodes, "nodes")
        return Batch(self._graph.subgraph(lists, result, allow_repeats), result)

    def csc(self, relation: RelationName = None) -> Csc:
        """The shared topology, without a copy."""
        offsets, sources, edge_ids, nodes, first_ids = self._graph.csc(
            self._schema.relation(relation)
        )
        is_part = self.info()["partition"] is not None
        return Csc(
            offsets,
            sources,
            edge_ids if edge_ids.size else None,
            nodes if is_part else None,
            first_ids if is_part and not edge_ids.size else None,
        )

    def node_attr(self, name: str, node_type: str | None = None) -> NDArray[Any]:
        """The daemon's own copy, read-only. bfloat16 comes as its bits, in uint16."""
        owner = self._schema.node_type(node_type)
        raw = self._graph.attribute_bytes(_arguments.text(name, "name"), False, owner)
        return typed(raw, *self._types[owner].attrs[name])

    @property
    def x(self) -> Any:
        """The attribute "x" as a torch tensor, where PyG's models look for it. It is no copy."""
        if "x" not in self.node_attrs:
            raise AttributeError(f"graph {self.name!r} has no node attribute 'x'")
        import torch

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            rows = torch.from_numpy(self.node_attr("x"))
        return rows.view(getattr(torch, self.node_attrs["x"].dtype))

    def edge_attr(self, name: str, relation: RelationName = None) -> NDArray[Any]:
        """Like `node_attr`, by edge id."""
        owner = self._schema.relation(relation)
        raw = self._graph.attribute_bytes(_arguments.text(name, "name"), True, owner)
        return typed(raw, *self._relations[owner].attrs[name])

    def split(self, name: str, node_type: str | None = None) -> NDArray[np.int64]:
        """The nodes of one of `splits`."""
        return self._graph.split(_arguments.text(name, "name"), self._schema.node_type(node_type))

    def nodes(self, node_type: str | None = None) -> NDArray[np.int64]:
        """All but the `unused_ids`: numbers that the graph's files skip."""
        return self._graph.nodes(self._schema.node_type(node_type))

    def to_index(self, ids: Any, node_type: str | None = None, *, strict: bool = True) -> Any:
        """From the ids that the graph was loaded with to node numbers. Give all at once.

        One id gives one number, and a list an array. Unless `strict`, an unknown id gives -1.
        """
        listed = getattr(ids, "tolist", lambda: ids)()
        is_one = isinstance(listed, str) or not isinstance(listed, Iterable)
        texts = [_arguments.text(str(each), "an id") for each in ([listed] if is_one else listed)]
        find = self._graph.to_index if strict else self._graph.find_index
        nodes = find(texts, self._schema.node_type(node_type))
        return nodes[0] if is_one else nodes

    def to_ids(self, nodes: Any, node_type: str | None = None) -> list[str] | list[int]:
        """From node numbers to the ids that the graph was loaded with: strings, if mapped."""
        owner = self._schema.node_type(node_type)
        ids = self._graph.to_ids(self._schema.nodes(nodes, "nodes", owner), owner)
        return ids if self._types[owner].mapped_ids else [int(each) for each in ids]

    def owner(self, node: int, node_type: str | None = None) -> int:
        """The rank of a cluster that owns `node`."""
        return self._graph.owner(whole_number(node, "node"), self._schema.node_type(node_type))

    def nodes_on(self, rank: int, node_type: str | None = None) -> NDArray[np.int64]:
        """The nodes that a rank owns. As its trainers' seeds, they keep the first hop at home."""
        rank = whole_number(rank, "rank", most=2**31 - 1)
        return self._graph.nodes_on(rank, self._schema.node_type(node_type))

    def __reduce__(self) -> Any:
        return _reopen, (self.client, self.name, self._version)

    def __repr__(self) -> str:
        parts = (
            f"node_types={list(self.node_types)}, relations={list(self.relations)}"
            if self.node_types
            else f"node_attrs={list(self.node_attrs)}, edge_attrs={list(self.edge_attrs)}"
        )
        counts = f"num_nodes={self.num_nodes}, num_edges={self.num_edges}"
        return f"hopd.Graph({self.name!r}, {counts}, {parts})"

    def _lists(self, given: Any, what: str) -> list[tuple[str, NDArray[Any]]]:
        return list(self._schema.lists(given, what).items())

    def _ends(
        self, sources: Any, targets: Any, links: _core.LinkOptions
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        source_type, _, target_type = parts_of(links.relation)
        return self._schema.nodes(sources, "sources", source_type), self._schema.nodes(
            targets, "targets", target_type
        )


def _reopen(client: "Client", name: str, version: int) -> Graph:
    return Graph(client, client._client.graph(name, version))
