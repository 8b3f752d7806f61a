"""What is inside a PyG or a DGL graph. Neither library is imported."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hopd._arguments import is_instance
from hopd._errors import ArgumentError, UnsupportedError
from hopd._schema import Schema, parts_of, relation_name

_TORCH_TYPE = re.compile(r"torch\.(bool|u?int(8|16|32|64)|b?float16|float(32|64))")


class Values(NamedTuple):
    """A node or edge attribute, as the graph object holds it."""

    value: Any
    axis: int  # That of the rows.

    def can_be_stored(self) -> bool:
        value = self.value
        if is_instance(value, "torch", "Tensor"):
            plain = str(value.layout) == "torch.strided" and _TORCH_TYPE.fullmatch(str(value.dtype))
        else:
            plain = isinstance(value, np.ndarray) and _TORCH_TYPE.fullmatch(f"torch.{value.dtype}")
        return bool(plain) and self.axis % value.ndim == 0


Attributes = dict[str, dict[str, Values]]


def is_pyg(data: object) -> bool:
    return is_instance(data, "torch_geometric.data.data", "BaseData")


def is_dgl(data: object) -> bool:
    return is_instance(data, "dgl", "DGLGraph")


def _is_hetero(data: Any) -> bool:
    if is_dgl(data):
        return len(data.ntypes) > 1 or len(data.etypes) > 1
    return is_instance(data, "torch_geometric.data", "HeteroData")


def _node_stores(data: Any) -> dict[str, Any]:
    """PyG's storages, or DGL's names."""
    if is_dgl(data):
        return {name if _is_hetero(data) else "": name for name in data.ntypes}
    return dict(data.node_items()) if _is_hetero(data) else {"": data._store}


def _edge_stores(data: Any) -> dict[str, Any]:
    if is_dgl(data):
        return {
            relation_name(key) if _is_hetero(data) else "": key for key in data.canonical_etypes
        }
    if _is_hetero(data):
        return {relation_name(key): store for key, store in data.edge_items()}
    return {"": data._store}


def _check_rows(store: Any, name: str, count: int, what: str) -> None:
    """PyG would take it for the whole graph's, and hand it to every batch uncut."""
    shape: Any = getattr(store.get(name), "shape", ())
    if len(shape) > 0 and shape[0] != count:
        raise ArgumentError(
            f"attribute {name!r} has {shape[0]} rows, but there are {count} {what}. "
            "Give one row for each."
        )


def schema_of(data: Any) -> Schema:
    """Raises unless the daemon can hold the graph."""
    if is_dgl(data):
        counts = {name: int(data.num_nodes(key)) for name, key in _node_stores(data).items()}
        return Schema(counts, list(_edge_stores(data)))
    if not _is_hetero(data) and not is_instance(data, "torch_geometric.data", "Data"):
        raise UnsupportedError(
            f"hopd cannot load a {type(data).__name__}. Give a Data or a HeteroData."
        )
    counts = {}
    for name, store in _node_stores(data).items():
        counts[name] = int(store.num_nodes or 0)
        _check_rows(store, "x", counts[name], "nodes")
    uncounted = {name for name in counts if _node_stores(data)[name].num_nodes is None}
    for name, store in _edge_stores(data).items():
        if "adj_t" in store or ("adj" in store and "edge_index" not in store):
            raise UnsupportedError(
                "hopd reads a Data's edges from edge_index alone. Set that, and leave out adj_t "
                "and the ToSparseTensor transform."
            )
        _check_rows(store, "edge_attr", store.num_edges, "edges")
        _check_rows(store, "edge_weight", store.num_edges, "edges")
        for node_type, ends in zip(parts_of(name)[::2], _ends_in(store), strict=True):
            if node_type not in counts or node_type in uncounted:
                uncounted.add(node_type)
                counts[node_type] = max(
                    counts.get(node_type, 0), int(ends.max()) + 1 if len(ends) else 0
                )
    return Schema(counts, list(_edge_stores(data)))


def _ends_in(store: Any) -> tuple[Any, Any]:
    ends = store.edge_index if "edge_index" in store else np.empty((2, 0), np.int64)
    return ends[0], ends[1]


def ends_of(data: Any, relation: str) -> tuple[Any, Any]:
    """Sources and targets, by edge id."""
    key = _edge_stores(data)[relation]
    if is_pyg(data):
        return _ends_in(key)
    if any("coo" in formats for formats in data.formats().values()):
        sources, targets = data.edges(order="eid", etype=key)
        return sources, targets
    sources, targets, ids = data.edges(form="all", order=None, etype=key)
    by_id = ids.argsort()
    return sources[by_id], targets[by_id]


def device_of(data: Any) -> Any:
    if is_dgl(data):
        return data.device
    return next(
        (each.edge_index.device for each in data.edge_stores if "edge_index" in each), "cpu"
    )


def attributes_of(data: Any) -> tuple[Attributes, Attributes]:
    """Of each node type, and of each relation."""
    if is_dgl(data):
        return (
            {name: _dgl_values(data.nodes[key]) for name, key in _node_stores(data).items()},
            {name: _dgl_values(data.edges[key]) for name, key in _edge_stores(data).items()},
        )
    return (
        {
            name: _pyg_values(data, each, each.is_node_attr)
            for name, each in _node_stores(data).items()
        },
        {
            name: _pyg_values(data, each, each.is_edge_attr)
            for name, each in _edge_stores(data).items()
        },
    )


def _dgl_values(space: Any) -> dict[str, Values]:
    return {name: Values(value, 0) for name, value in space.data.items()}


def _pyg_values(data: Any, store: Any, belongs: Callable[[str], bool]) -> dict[str, Values]:
    return {
        name: Values(value, data.__cat_dim__(name, value, store))
        for name, value in store.items()
        if name != "edge_index" and belongs(name)
    }
