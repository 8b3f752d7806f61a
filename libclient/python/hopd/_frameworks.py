"""What is inside a PyG or a DGL graph. Neither library is imported."""

import re
from typing import Any, NamedTuple

import numpy as np

from hopd._arguments import is_instance
from hopd._errors import ArgumentError, UnsupportedError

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


def is_pyg(data: object) -> bool:
    return is_instance(data, "torch_geometric.data.data", "BaseData")


def is_dgl(data: object) -> bool:
    return is_instance(data, "dgl", "DGLGraph")


def count_nodes(data: Any) -> int:
    """Raises unless the daemon can hold the graph."""
    if is_dgl(data) and len(data.ntypes) == len(data.etypes) == 1:
        return int(data.num_nodes())
    if not is_instance(data, "torch_geometric.data", "Data"):
        raise UnsupportedError(
            f"this {type(data).__name__} has several kinds of node or edge, and hopd holds plain "
            "graphs. Convert it with to_homogeneous()."
        )
    if data.edge_index is None or "adj_t" in data:
        raise UnsupportedError(
            "hopd reads a Data's edges from edge_index alone. Set that, and leave out adj_t and "
            "the ToSparseTensor transform."
        )
    # PyG would take these for the whole graph's, and hand them to every batch uncut.
    counts = {"x": data.num_nodes, "edge_attr": data.num_edges, "edge_weight": data.num_edges}
    for name, count in counts.items():
        shape: Any = getattr(getattr(data, name, None), "shape", ())
        if len(shape) > 0 and shape[0] != count:
            raise ArgumentError(
                f"attribute {name!r} has {shape[0]} rows, but there are {count} "
                f"{'nodes' if name == 'x' else 'edges'}. Give one row for each."
            )
    return int(data.num_nodes)


def ends_of(data: Any) -> tuple[Any, Any, int]:
    """Sources and targets by edge id, and the node count."""
    num_nodes = count_nodes(data)
    if is_pyg(data):
        return data.edge_index[0], data.edge_index[1], num_nodes
    if any("coo" in formats for formats in data.formats().values()):
        sources, targets = data.edges(order="eid")
        return sources, targets, num_nodes
    sources, targets, ids = data.edges(form="all", order=None)
    by_id = ids.argsort()
    return sources[by_id], targets[by_id], num_nodes


def attributes_of(data: Any) -> tuple[dict[str, Values], dict[str, Values]]:
    """Of the nodes, and of the edges."""
    if is_dgl(data):
        return (
            {name: Values(value, 0) for name, value in data.ndata.items()},
            {name: Values(value, 0) for name, value in data.edata.items()},
        )
    of_nodes, of_edges = {}, {}
    for name, value in data:
        if name == "edge_index":
            continue
        if data.is_node_attr(name):
            of_nodes[name] = Values(value, data.__cat_dim__(name, value))
        elif data.is_edge_attr(name):
            of_edges[name] = Values(value, data.__cat_dim__(name, value))
    return of_nodes, of_edges
