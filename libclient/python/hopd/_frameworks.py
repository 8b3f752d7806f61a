"""What is inside a PyG or a DGL graph. Neither library is imported."""

import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hopd._arguments import is_instance
from hopd._errors import ArgumentError, UnsupportedError

_TORCH_TYPE = re.compile(r"torch\.(bool|u?int(8|16|32|64)|b?float16|float(32|64))")

# The libraries' names for a node type and for a relation. A plain graph's are None.
NodeKey = str | None
EdgeKey = tuple[str, str, str] | None


class Values(NamedTuple):
    """A node or edge attribute, as the graph object holds it."""

    value: Any
    axis: int  # The axis that indexes the nodes or edges.

    def can_be_stored(self) -> bool:
        value = self.value
        if is_instance(value, "torch", "Tensor"):
            plain = str(value.layout) == "torch.strided" and _TORCH_TYPE.fullmatch(str(value.dtype))
        else:
            plain = isinstance(value, np.ndarray) and _TORCH_TYPE.fullmatch(f"torch.{value.dtype}")
        return bool(plain) and self.axis % value.ndim == 0


def is_pyg(data: object) -> bool:
    return is_instance(data, "torch_geometric.data.data", "BaseData")


def is_dgl(data: object) -> bool:
    return is_instance(data, "dgl", "DGLGraph")


def _is_hetero(data: Any) -> bool:
    if is_dgl(data):
        return len(data.ntypes) > 1 or len(data.etypes) > 1
    if not any(is_instance(data, "torch_geometric.data", each) for each in ("Data", "HeteroData")):
        raise UnsupportedError(
            f"hopd cannot load a {type(data).__name__}. Give a Data or a HeteroData."
        )
    return is_instance(data, "torch_geometric.data", "HeteroData")


def node_stores(data: Any) -> dict[NodeKey, Any]:
    """Maps each node type to its PyG storage, or to its DGL name."""
    if is_dgl(data):
        return {name if _is_hetero(data) else None: name for name in data.ntypes}
    return dict(data.node_items()) if _is_hetero(data) else {None: data._store}


def edge_stores(data: Any) -> dict[EdgeKey, Any]:
    if is_dgl(data):
        return {key if _is_hetero(data) else None: key for key in data.canonical_etypes}
    return dict(data.edge_items()) if _is_hetero(data) else {None: data._store}


def _check_rows(store: Any, name: str, count: int, what: str) -> None:
    """PyG would take an attribute of another length as graph-level, and never slice it."""
    shape: Any = getattr(store.get(name), "shape", ())
    if len(shape) > 0 and shape[0] != count:
        raise ArgumentError(
            f"attribute {name!r} has {shape[0]} rows, but there are {count} {what}. "
            "Give one row for each."
        )


def structure_of(data: Any) -> tuple[dict[NodeKey, int], dict[EdgeKey, tuple[Any, Any]]]:
    """Returns each type's node count and each relation's ends. Raises if hopd cannot hold them."""
    ends = {key: ends_of(data, key) for key in edge_stores(data)}
    if is_dgl(data):
        return {key: int(data.num_nodes(name)) for key, name in node_stores(data).items()}, ends
    stated = {key: store.num_nodes for key, store in node_stores(data).items()}
    counts = {key: int(count or 0) for key, count in stated.items()}
    for key, store in node_stores(data).items():
        _check_rows(store, "x", counts[key], "nodes")
    for relation, store in edge_stores(data).items():
        _check_rows(store, "edge_attr", len(ends[relation][0]), "edges")
        _check_rows(store, "edge_weight", len(ends[relation][0]), "edges")
        types = (None, None) if relation is None else relation[::2]
        for key, nodes in zip(types, ends[relation], strict=True):
            if stated.get(key) is None:
                counts[key] = max(counts.get(key, 0), int(nodes.max()) + 1 if len(nodes) else 0)
    return counts, ends


def _ends_in_matrix(adj_t: Any) -> tuple[Any, Any]:
    """A transposed adjacency matrix has a row for each target. Its entries are the edges."""
    if is_instance(adj_t, "torch_sparse", "SparseTensor"):
        return adj_t.storage.col(), adj_t.storage.row()
    layout = str(getattr(adj_t, "layout", ""))
    if layout == "torch.sparse_coo":
        return adj_t._indices()[1], adj_t._indices()[0]
    if layout == "torch.sparse_csr":
        degrees = adj_t.crow_indices().diff()
        return adj_t.col_indices(), sys.modules["torch"].repeat_interleave(degrees)
    raise UnsupportedError(
        "adj_t is neither a SparseTensor nor in torch's COO or CSR layout. Make it with "
        "ToSparseTensor."
    )


def values_of(adj_t: Any) -> Any:
    """Returns the matrix's values by edge id, or None if it has none."""
    if is_instance(adj_t, "torch_sparse", "SparseTensor"):
        return adj_t.storage.value()
    return adj_t._values() if adj_t.is_sparse and not adj_t.is_coalesced() else adj_t.values()


def ends_of(data: Any, relation: EdgeKey) -> tuple[Any, Any]:
    """Sources and targets, by edge id."""
    store = edge_stores(data)[relation]
    if is_dgl(data):
        if any("coo" in formats for formats in data.formats().values()):
            sources, targets = data.edges(order="eid", etype=store)
            return sources, targets
        sources, targets, ids = data.edges(form="all", order=None, etype=store)
        by_id = ids.argsort()
        return sources[by_id], targets[by_id]
    if "adj_t" in store:  # As in PyG, it comes before edge_index.
        return _ends_in_matrix(store.adj_t)
    if "adj" in store and "edge_index" not in store:
        raise UnsupportedError(
            "hopd reads edges from edge_index or adj_t. Set one in place of adj."
        )
    ends = store.edge_index if "edge_index" in store else np.empty((2, 0), np.int64)
    return ends[0], ends[1]


def gpu_of(data: Any) -> int | None:
    """Returns the first GPU that holds some of the graph, or None."""
    if is_dgl(data):
        devices = [data.device]
    else:
        values = (value for store in data.stores for value in store.values())
        devices = [getattr(value, "device", None) for value in values]
    # A SparseTensor's device is a method.
    places = (each() if callable(each) else each for each in devices)
    return next((each.index for each in places if getattr(each, "type", None) == "cuda"), None)


def attributes_of(
    data: Any,
) -> tuple[dict[NodeKey, dict[str, Values]], dict[EdgeKey, dict[str, Values]]]:
    """Returns the attributes of each node type, and those of each relation."""
    nodes, edges = node_stores(data).items(), edge_stores(data).items()
    if is_dgl(data):
        return (
            {key: _dgl_values(data.nodes[name]) for key, name in nodes},
            {key: _dgl_values(data.edges[name]) for key, name in edges},
        )
    return (
        {key: _pyg_values(data, each, each.is_node_attr) for key, each in nodes},
        {key: _pyg_values(data, each, each.is_edge_attr) for key, each in edges},
    )


def _dgl_values(space: Any) -> dict[str, Values]:
    return {name: Values(value, 0) for name, value in space.data.items()}


def _pyg_values(data: Any, store: Any, belongs: Callable[[str], bool]) -> dict[str, Values]:
    return {
        name: Values(value, data.__cat_dim__(name, value, store))
        for name, value in store.items()
        if name not in ("edge_index", "adj_t") and belongs(name)
    }
