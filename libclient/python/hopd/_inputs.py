"""From whatever `Client.load` is given as `data` to a graph's nodes and edges."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopd import _arguments, _core, _frames, _frameworks, _networkx, _remarks
from hopd._errors import ArgumentError, WrongTypeError
from hopd._schema import parts_of, relation_name

MOST_NODES = 2**32 - 1
_Ends = tuple[NDArray[Any], NDArray[Any]]


@dataclass
class Input:
    """A graph's structure, and any attributes that came with it, by node type or relation."""

    graph: _core.GraphFile
    node_attrs: dict[str, dict[str, Any]] = field(default_factory=dict)
    edge_attrs: dict[str, dict[str, Any]] = field(default_factory=dict)
    borrowed: list[Any] = field(default_factory=list)  # What `graph` points into.


def read(data: Any, counts: dict[str, int], options: _core.ReadOptions, weight: Any) -> Input:
    typed = isinstance(data, Mapping)
    given = {relation_name(name): each for name, each in data.items()} if typed else {"": data}
    are_tables = set(map(_frames.is_table, given.values()))
    if len(are_tables) != 1 or len(given) < (len(data) if typed else 1):
        raise ArgumentError(
            "data must name each relation once, and give all as tables or all as arrays."
        )
    is_object = _frameworks.is_pyg(data) or _frameworks.is_dgl(data)
    if counts and not is_object and typed == ("" in counts):
        raise WrongTypeError(
            "num_nodes is a dict by type for a dict of relations, and else a number. Give that."
        )
    if are_tables == {True}:
        sources = [(name, _frames.source_of(each)) for name, each in given.items()]
        return Input(_core.GraphFile.read(sources, counts, options))
    if options.names_table_layout:
        raise ArgumentError("src, dst, header and format are for files and frames. Leave them out.")
    if _arguments.is_instance(data, "networkx", "Graph"):
        return _from_networkx(data, counts, options)
    if is_object:
        return _from_graph_object(data, counts, options)
    return _from_arrays(given, counts, options, weight)


def _from_networkx(graph: Any, counts: dict[str, int], options: _core.ReadOptions) -> Input:
    with tempfile.NamedTemporaryFile(prefix="hopd-") as archive:
        try:
            _networkx.write_archive(graph, archive)
        except ValueError as error:
            raise ArgumentError(f"the NetworkX graph: {error}.") from None
        archive.flush()
        path = os.fsencode(archive.name)
        return Input(_core.GraphFile.read_networkx(path, options, counts.get("")))


def _ends(sources: Any, targets: Any) -> _Ends:
    return _arguments.integers(sources, "sources"), _arguments.integers(targets, "targets")


def _ends_in(data: Any) -> _Ends:
    if hasattr(data, "tocoo"):
        return _ends(data.row, data.col)
    if isinstance(data, tuple) and len(data) == 2:
        return _ends(*data)
    array = _arguments.host_array(data, "data")
    if array.ndim == 2 and array.dtype.kind in "UT":
        raise WrongTypeError("data holds text, and an array's ids are numbers. Give a data frame.")
    if array.ndim != 2 or 2 not in array.shape:
        found = f"an array of the shape {list(array.shape)}" if array.ndim else type(data).__name__
        raise WrongTypeError(
            f"data is {found}. Give a path, a [2, E] or [E, 2] array, a sparse matrix, a data "
            "frame, a dict of those by relation, or a PyG, DGL or NetworkX graph."
        )
    return _ends(*(array if len(array) == 2 else array.T))


def _check_own_counts(
    own: Mapping[str, int], given: dict[str, int], options: _core.ReadOptions
) -> None:
    for name, count in own.items():
        differs = given.get(name, count) != count or ("" in given and name)
        if differs or options.ids == _core.IdPolicy.map:
            raise ArgumentError(
                f"the graph numbers its own {count} nodes. Leave out num_nodes and ids."
            )


def _matrix_counts(given: dict[str, Any]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for name, data in given.items():
        if not hasattr(data, "tocoo"):
            continue
        for node_type, count in zip(parts_of(name)[::2], (*data.shape, -1), strict=False):
            if len(data.shape) != 2 or counts.setdefault(node_type, count) != count:
                raise ArgumentError(
                    f"the matrix's shape is {data.shape}. Give a square adjacency matrix; or "
                    "between two node types, a dict such as {'user:buys:item': matrix}."
                )
    return counts


def _borrowing(counts: dict[str, int], relations: dict[str, _Ends]) -> Input:
    """A type that `counts` lacks has the nodes that its edges name, and any that a table adds."""
    found: dict[str, int] = {}
    for name, both in relations.items():
        for node_type, ends in zip(parts_of(name)[::2], both, strict=True):
            if node_type not in counts:
                most = min(int(ends.max()) + 1, MOST_NODES) if ends.size else 0
                found[node_type] = max(found.get(node_type, 0), most)
    graph = _core.GraphFile()
    for name, count in (counts | found).items():
        graph.add_type(name, count, name in found)
    for name, both in relations.items():
        graph.add_relation(name, *both)
    return Input(graph, borrowed=[relations])


def _from_arrays(
    given: dict[str, Any], counts: dict[str, int], options: _core.ReadOptions, weight: Any
) -> Input:
    own = _matrix_counts(given)
    _check_own_counts(own, counts, options)
    matrices = {name: data.tocoo() for name, data in given.items() if hasattr(data, "tocoo")}
    relations = {name: _ends_in(data) for name, data in (given | matrices).items()}
    if options.ids == _core.IdPolicy.map and all(len(a) == len(b) for a, b in relations.values()):
        sources = [
            (name, _frames.source_of_arrays(src=a, dst=b)) for name, (a, b) in relations.items()
        ]
        return Input(_core.GraphFile.read(sources, counts, options))
    read = _borrowing(own | counts, relations)
    for name, entries in matrices.items():
        read.graph.warn_of_zeros(entries.data.size - int(np.count_nonzero(entries.data)))
        read.edge_attrs[name] = {weight: entries.data} if isinstance(weight, str) else {}
    return read


def _from_graph_object(data: Any, given: dict[str, int], options: _core.ReadOptions) -> Input:
    def name_of(key: Any) -> str:
        return relation_name(key) if key else ""

    def stored(attrs: dict[str, _frameworks.Values]) -> dict[str, Any]:
        for name in (name for name, each in attrs.items() if not each.can_be_stored()):
            _remarks.warn(f"{name!r} is left out: it is no dense array of rows of numbers")
        return {name: each.value for name, each in attrs.items() if each.can_be_stored()}

    own, ends = _frameworks.structure_of(data)
    counts = {key or "": count for key, count in own.items()}
    _check_own_counts(counts, given, options)
    read = _borrowing(counts, {name_of(key): _ends(*each) for key, each in ends.items()})
    of_nodes, of_edges = _frameworks.attributes_of(data)
    for key, store in _frameworks.edge_stores(data).items() if _frameworks.is_pyg(data) else ():
        if "adj_t" in store and (values := _frameworks.values_of(store.adj_t)) is not None:
            name = "edge_weight" if values.dim() == 1 else "edge_attr"
            of_edges[key].setdefault(name, _frameworks.Values(values, 0))
    read.node_attrs = {key or "": stored(each) for key, each in of_nodes.items()}
    read.edge_attrs = {name_of(key): stored(each) for key, each in of_edges.items()}
    return read
