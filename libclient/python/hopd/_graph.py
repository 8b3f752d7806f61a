"""A handle on one version of a graph."""

import asyncio
import json
import warnings
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core, _options, _update
from hopd._arguments import whole_number
from hopd._arrays import typed
from hopd._batches import Batch, Stream, Walks
from hopd._options import LINKS, RESULT, SAMPLE, STREAM, WALK, Fanouts, RelationName
from hopd._reading import Column
from hopd._schema import Schema, parts_of

if TYPE_CHECKING:
    from hopd._client import Client


class Attribute(NamedTuple):
    """The element type and the shape of a stored attribute. `shape[0]` counts the rows."""

    dtype: str
    shape: tuple[int, ...]


class NodeType(NamedTuple):
    """One node type of a typed graph. Each type numbers its own nodes from 0."""

    num_nodes: int
    mapped_ids: bool
    attrs: Mapping[str, Attribute]
    splits: tuple[str, ...]


class Relation(NamedTuple):
    """One relation of a typed graph. Each relation numbers its own edges from 0."""

    source_type: str
    target_type: str
    num_edges: int
    attrs: Mapping[str, Attribute]


class Csc(NamedTuple):
    """The daemon's own copy of the edges, read-only. A write through torch stays private.

    The sources of the edges into node v are `sources[offsets[v]:offsets[v + 1]]`. Without
    `edge_ids`, an edge's id is its place in `sources`.

    For a partitioned graph, this is the local rank's part. Column i then belongs to `nodes[i]`, and
    without `edge_ids` its edges are numbered from `first_edge_ids[i]`.
    """

    offsets: NDArray[np.int64]
    sources: NDArray[np.uint32]
    edge_ids: NDArray[np.int64] | None
    nodes: NDArray[np.uint32] | None
    first_edge_ids: NDArray[np.int64] | None


def _attributes(listed: list[_core.AttributeInfo]) -> Mapping[str, Attribute]:
    return MappingProxyType(
        {each.name: Attribute(each.dtype, tuple(each.shape)) for each in listed}
    )


class Graph:
    """A handle to one version of a graph, which outlasts an update, an overwrite or a drop.

    Nodes are numbered from 0, and may be given as a list, an array, a tensor or a mask. Any thread
    may use the handle, as may a forked child, or a process that unpickles it.

    A typed graph has its attributes and splits under `node_types` and `relations`. Its nodes are
    given as a dict by type, and a relation as "SRC:REL:DST", as a tuple, or by its middle name.
    """

    follows = False

    def __init__(self, client: "Client", graph: _core.Graph) -> None:
        self._graph = graph
        info = graph.info
        self.version = info.version
        self._types = {
            each.name: NodeType(
                each.num_nodes, each.mapped_ids, _attributes(each.attrs), tuple(each.splits)
            )
            for each in info.node_types
        }
        self._relations = {
            each.name: Relation(
                each.source_type, each.target_type, each.num_edges, _attributes(each.attrs)
            )
            for each in info.relations
        }
        plain, nothing = "" in self._types, _attributes([])
        self.client = client
        self.name = info.name
        self.num_nodes = sum(each.num_nodes for each in self._types.values())
        self.unused_ids = info.unused_ids
        self.num_edges = sum(each.num_edges for each in self._relations.values())
        self.mapped_ids = any(each.mapped_ids for each in self._types.values())
        self.node_attrs = self._types[""].attrs if plain else nothing
        self.edge_attrs = self._relations[""].attrs if plain else nothing
        self.splits = self._types[""].splits if plain else ()
        self.weight_attr = info.weight_attr or None
        self.time_attr = info.time_attr or None
        self.times_are_dates = info.times_are_dates
        self.node_types: Mapping[str, NodeType] = MappingProxyType({} if plain else self._types)
        self.relations: Mapping[str, Relation] = MappingProxyType({} if plain else self._relations)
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

    def newest(self) -> "Graph":
        """Opens the version that this graph's name holds now."""
        return Graph(self.client, self._graph.newest())

    def update(
        self,
        *,
        add_edges: Any = None,
        remove_edges: Any = None,
        add_nodes: Any = None,
        erase_nodes: Any = None,
        weight: Any = None,
        time: Any = None,
        edge_attrs: Mapping[Any, Any] | Iterable[str] | None = None,
        node_attrs: Mapping[str, Any] | None = None,
        features: Any = None,
        labels: Any = None,
        splits: Mapping[str, Any] | None = None,
        store: Mapping[str, Any] | None = None,
        reverse: bool = False,
        src: Column = None,
        dst: Column = None,
        header: bool | None = None,
        ids: Literal["auto", "map"] = "auto",
        format: Any = "auto",
        date_format: str | Mapping[Any, str] | None = None,
        encoding: str | None = None,
        node_id: Any = None,
        feature_columns: Any = None,
        label: Any = None,
    ) -> "Graph":
        """Changes the newest version, whole or not at all, and returns the version that it made.

        The change is on disk by then. This handle keeps its own version, unless it follows. The
        steps go in this order: remove edges, erase nodes, add nodes, add edges, set attributes.
        Nodes are named by the ids that the graph was loaded with. For a typed graph, each argument
        about nodes or edges is a dict by type or by relation.

        Args:
            add_edges: As `Client.load` takes edges, or a list of (source, target) tuples. A mapped
                id that the graph lacks becomes a new node.
            remove_edges: Likewise. Every edge from such a source to its target is removed.
            add_nodes: A count, or a list of ids. Each needs a row of every attribute of floats.
            erase_nodes: Each loses its edges, its rows and its id, and leaves a hole.
            weight, time: The new edges': a value for each, one for all, or a table's column.
            edge_attrs, node_attrs: By name. Each is a row for every new edge or node; a tuple
                (ids, rows); a whole table, which adds or replaces the attribute; or None, which
                drops it. A node attribute may also be a path or a frame that has the nodes' ids.
            features, labels: The node attributes "x" and "y".
            splits: Lists, masks or tables of nodes, by name. None drops one.

        The other arguments are those of `Client.load`.
        """
        return Graph(self.client, _update.update(self.newest(), dict(locals())))

    @_options.documents(_core.SampleOptions)
    def sample(self, seeds: Any, fanouts: Fanouts, **options: Any) -> Batch:
        """Draws the edges into `seeds`, then into their sources, and so on.

        Args:
            fanouts: For each hop, from the seeds out, the most edges to draw into a node; -1 takes
                all. A dict of such lists by relation follows only the relations that it names.
            seed_times: A time for each seed. No edge in a seed's tree is later than its time. If
                the times are dates, `window` may be a timedelta.
            exclude_edges: Ids of edges to drop wherever they are drawn, or a dict by relation.
            edge_ids: Whether to fill `Batch.edge`.
            attrs: The node and edge attributes to gather.
            device: Where the batch goes, in this process's numbering. By default "cpu".
        """
        _options.check_keywords(options, SAMPLE)
        sample = _options.for_sample(self, fanouts, options)
        return Batch(self._graph.sample(self._lists(seeds, "seeds"), sample), sample)

    async def sample_async(self, seeds: Any, fanouts: Fanouts, **options: Any) -> Batch:
        """`sample`, for asyncio. The event loop goes on meanwhile."""
        return await asyncio.to_thread(self.sample, seeds, fanouts, **options)

    @_options.documents(_core.StreamOptions)
    def stream(self, seeds: Any, fanouts: Fanouts, **options: Any) -> Stream:
        """One epoch over `seeds`. It takes the arguments of `sample`, and these."""
        _options.check_keywords(options, SAMPLE | STREAM)
        sample = _options.for_sample(self, fanouts, options)
        return Stream(
            self._graph.stream(self._lists(seeds, "seeds"), sample, _options.for_stream(options)),
            sample,
        )

    @_options.documents(_core.LinkOptions)
    def sample_links(self, sources: Any, targets: Any, fanouts: Fanouts, **options: Any) -> Batch:
        """Samples around the ends of links and of their negatives. `Batch.links` locates them.

        It takes the arguments of `sample`, with a time for each link, and these.

        Args:
            source_weights, target_weights: A weight for each node, for drawing negatives' ends.
            relation: For a typed graph, the relation that the links belong to.
            reverse_relation: The relation with the links' reverses, if not rev_REL or their own.
        """
        _options.check_keywords(options, SAMPLE | LINKS)
        sample, links = (
            _options.for_sample(self, fanouts, options),
            _options.for_links(self, options),
        )
        return Batch(
            self._graph.sample_links(*self._ends(sources, targets, links), sample, links), sample
        )

    def stream_links(self, sources: Any, targets: Any, fanouts: Fanouts, **options: Any) -> Stream:
        """One epoch over links. It takes the arguments of `sample_links` and of `stream`."""
        _options.check_keywords(options, SAMPLE | LINKS | STREAM)
        sample, links = (
            _options.for_sample(self, fanouts, options),
            _options.for_links(self, options),
        )
        ends = self._ends(sources, targets, links)
        return Stream(
            self._graph.stream_links(*ends, sample, links, _options.for_stream(options)), sample
        )

    @_options.documents(_core.WalkOptions)
    def walk(self, seeds: Any, length: int, **options: Any) -> Walks:
        """A random walk from each of `seeds`, as a [seeds, length + 1] array.

        A step goes from a node to one of its sources; a walk at a dead end stays there. To walk
        along the edges instead, load the graph with `reverse=True`. As in node2vec, a step back has
        the weight 1/p, a step to a source of the previous node has 1, and any other has 1/q.

        Args:
            relation: For a typed graph, a relation whose ends are of one node type.
            device: As in `sample`.
        """
        _options.check_keywords(options, WALK)
        walk = _options.for_walk(self, options | {"length": whole_number(length, "length")})
        starts = self._schema.nodes(seeds, "seeds", parts_of(walk.relation)[2])
        return Walks(*self._graph.walk(starts, walk))

    def subgraph(self, nodes: Any, **options: Any) -> Batch:
        """Every edge between `nodes`, which must differ. Takes edge_ids, attrs and device."""
        _options.check_keywords(options, RESULT)
        return self._subgraph(nodes, options, allow_repeats=False)

    def _subgraph(self, nodes: Any, options: Mapping[str, Any], allow_repeats: bool) -> Batch:
        result = _options.for_result(self, options)
        lists = self._lists(nodes, "nodes")
        return Batch(self._graph.subgraph(lists, result, allow_repeats), result)

    def csc(self, relation: RelationName = None) -> Csc:
        """The shared topology, without a copy."""
        offsets, sources, edge_ids, nodes, first_ids = self._graph.csc(
            self._schema.relation(relation)
        )
        is_part = self._graph.info.is_partitioned
        return Csc(
            offsets,
            sources,
            edge_ids if edge_ids.size else None,
            nodes if is_part else None,
            first_ids if is_part and not edge_ids.size else None,
        )

    def node_attr(self, name: str, node_type: str | None = None) -> NDArray[Any]:
        """Maps the daemon's copy of a node attribute, read-only. bfloat16 comes as uint16 bits."""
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
        """Maps the daemon's copy of an edge attribute, read-only, with a row for each edge id."""
        owner = self._schema.relation(relation)
        raw = self._graph.attribute_bytes(_arguments.text(name, "name"), True, owner)
        return typed(raw, *self._relations[owner].attrs[name])

    def split(self, name: str, node_type: str | None = None) -> NDArray[np.int64]:
        """The nodes of one of `splits`."""
        return self._graph.split(_arguments.text(name, "name"), self._schema.node_type(node_type))

    def nodes(self, node_type: str | None = None) -> NDArray[np.int64]:
        """Every node number except those that the graph's files skip, which `unused_ids` counts."""
        return self._graph.nodes(self._schema.node_type(node_type))

    def to_index(self, ids: Any, node_type: str | None = None, *, strict: bool = True) -> Any:
        """Maps the ids that the graph was loaded with to node numbers.

        One id gives one number, and a list an array. Unless `strict`, an unknown id gives -1.
        """
        listed = getattr(ids, "tolist", lambda: ids)()
        is_one = isinstance(listed, str) or not isinstance(listed, Iterable)
        texts = [_arguments.text(str(each), "an id") for each in ([listed] if is_one else listed)]
        find = self._graph.to_index if strict else self._graph.find_index
        nodes = find(texts, self._schema.node_type(node_type))
        return nodes[0] if is_one else nodes

    def to_ids(self, nodes: Any, node_type: str | None = None) -> list[str] | list[int]:
        """Maps node numbers to the ids that the graph was loaded with: strings, if mapped."""
        owner = self._schema.node_type(node_type)
        ids = self._graph.to_ids(self._schema.nodes(nodes, "nodes", owner), owner)
        return ids if self._types[owner].mapped_ids else [int(each) for each in ids]

    def owner(self, node: int, node_type: str | None = None) -> int:
        """The rank of a cluster that owns `node`."""
        return self._graph.owner(whole_number(node, "node"), self._schema.node_type(node_type))

    def nodes_on(self, rank: int, node_type: str | None = None) -> NDArray[np.int64]:
        """The nodes that a rank owns. As seeds on that rank, they keep the first hop local."""
        rank = whole_number(rank, "rank", most=2**31 - 1)
        return self._graph.nodes_on(rank, self._schema.node_type(node_type))

    def __reduce__(self) -> Any:
        return _reopen, (self.client, self.name, self.version)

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
