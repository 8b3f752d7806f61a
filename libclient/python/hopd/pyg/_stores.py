"""PyG's pair of a FeatureStore and a GraphStore: reading any, and offering a hopd.Graph as one."""

import copy
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import (
    EdgeAttr,
    FeatureStore,
    GraphStore,
    TensorAttr,
    remote_backend_utils,
)
from torch_geometric.index import ptr2index

from hopd._errors import UnsupportedError
from hopd._frameworks import EdgeKey, NodeKey
from hopd._graph import Graph
from hopd._loaders._delivery import CPU, Delivery
from hopd._loaders._placement import Placement
from hopd._loaders._source import Source, Topology


def is_pair(data: Any) -> bool:
    return (
        isinstance(data, tuple | list)
        and len(data) == 2
        and isinstance(data[0], FeatureStore)
        and isinstance(data[1], GraphStore)
    )


def topology_of(stores: Any, weight_attr: str | None, time_attr: str | None) -> Topology:
    """Edge ids and counts of nodes are those that PyG's own sampler would take."""
    features, structure = stores
    converted = structure.csc()
    rows, pointers, orders = (
        converted if isinstance(converted[0], dict) else ({None: each} for each in converted)
    )
    topology = Topology({}, {})
    for key, row in rows.items():
        ends = torch.stack([row, ptr2index(pointers[key]).to(row.dtype)])
        if orders[key] is not None:
            ends[:, orders[key]] = ends.clone()
        topology.ends[key] = ends[0], ends[1]
    attrs = features.get_all_tensor_attrs()
    if None in rows:
        size = structure.get_all_edge_attrs()[0].size
        topology.counts[None] = max(size) if size else int(ends.max()) + 1
    else:
        names = [each.group_name for each in attrs if isinstance(each.group_name, str)]
        for name in dict.fromkeys([*names, *(each for key in rows if key for each in key[::2])]):
            topology.counts[name] = remote_backend_utils.num_nodes(features, structure, name)
    for attr in map(copy.copy, attrs):
        if attr.attr_name in (weight_attr, time_attr):
            attr.index = None
            # In a plain graph only its name tells whose an attribute is.
            of_nodes = (
                attr.attr_name == "time" if None in rows else isinstance(attr.group_name, str)
            )
            values: Any = topology.node_values if of_nodes else topology.edge_values
            owner = values.setdefault(None if None in rows else attr.group_name, {})
            owner[attr.attr_name] = features.get_tensor(attr)
    return topology


def _refuse_change(*_: Any) -> NoReturn:
    raise UnsupportedError("a hopd.Graph does not change. Load a new one with overwrite=True.")


class StoredFeatures(FeatureStore):
    """A node type without attributes has `n_id`, since PyG finds the types by their attributes."""

    _put_tensor = _remove_tensor = _refuse_change

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        self._source = Source(graph)

    def get_all_tensor_attrs(self) -> list[TensorAttr]:
        # PyG would take a plain graph's edge attributes for its nodes'.
        owners = [*self._source.types, *filter(None, self._source.relations)]
        return [TensorAttr(key, name) for key in owners for name in self._shapes_of(key)]

    def _get_tensor_size(self, attr: TensorAttr) -> tuple[int, ...] | None:
        shape = self._shapes_of(attr.group_name).get(attr.attr_name)
        return shape and (*_rows_at(attr, shape[0]).shape, *shape[1:])

    def _get_tensor(self, attr: TensorAttr) -> Tensor | None:
        key, name = attr.group_name, attr.attr_name
        if (shape := self._shapes_of(key).get(name)) is None:
            return None
        ids = _rows_at(attr, shape[0])
        of_nodes = not isinstance(key, tuple)
        if of_nodes and name not in self.graph._types[key or ""].attrs:
            return ids
        placement = Placement(self.graph, CPU, [name], copy=True)
        fetch: Any = placement.stored_node_rows if of_nodes else placement.stored_edge_rows
        with Delivery() as delivery:
            rows: Tensor = delivery.move(
                fetch(self._source, key, ids.view(-1), delivery)[name], CPU
            )
        return rows.view(*ids.shape, *shape[1:]) if ids.dim() > 0 else rows[0]

    def _shapes_of(self, key: NodeKey | EdgeKey) -> dict[str, tuple[int, ...]]:
        if isinstance(key, tuple):
            relation = self.graph.relations.get(":".join(key))
            return {name: each.shape for name, each in relation.attrs.items()} if relation else {}
        if (nodes := self.graph._types.get(key or "")) is None:
            return {}
        shapes = {name: each.shape for name, each in nodes.attrs.items()}
        return shapes or {"n_id": (nodes.num_nodes,)}


def _rows_at(attr: TensorAttr, count: int) -> Tensor:
    index = attr.index if attr.is_set("index") and attr.index is not None else slice(None)
    if isinstance(index, slice):
        return torch.arange(*index.indices(count))
    ids = torch.as_tensor(index).cpu()
    return ids.nonzero().view(-1) if ids.dtype == torch.bool else ids.long().contiguous()


class StoredEdges(GraphStore):
    _put_edge_index = _remove_edge_index = _refuse_change

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        self._source = Source(graph)

    def get_all_edge_attrs(self) -> list[EdgeAttr]:
        count = self._source.count
        return [
            EdgeAttr(key, "csc", size=(count(key and key[0]), count(key and key[2])))
            for key in self._source.relations
        ]

    def csc(self, edge_types: list[Any] | None = None, store: bool = False) -> tuple[Any, Any, Any]:
        """Returns sources, offsets, and the edge id at each position in the columns."""
        rows, pointers, _ = super().csc(edge_types)
        if not isinstance(rows, dict):
            return rows, pointers, self._edge_ids(None)
        return rows, pointers, {key: self._edge_ids(key) for key in rows}

    def _get_edge_index(self, edge_attr: EdgeAttr) -> tuple[Tensor, Tensor] | None:
        if edge_attr.edge_type not in self._source.relations or edge_attr.layout.value != "csc":
            return None
        csc = self.graph.csc(edge_attr.edge_type)
        if csc.nodes is not None:
            raise UnsupportedError(
                f"graph {self.graph.name!r} is partitioned, so no machine has all its edges. "
                "Sample it with hopd.pyg.NeighborSampler."
            )
        return torch.from_numpy(csc.sources.astype(np.int64)), torch.tensor(csc.offsets)

    def _edge_ids(self, key: EdgeKey) -> Tensor | None:
        ids = self.graph.csc(key).edge_ids
        return None if ids is None else torch.tensor(ids)


def as_stores(graph: Graph) -> tuple[FeatureStore, GraphStore]:
    """Wraps a graph as a read-only FeatureStore and GraphStore, for any part of PyG."""
    return StoredFeatures(graph), StoredEdges(graph)


def unwrapped(data: Any) -> Any:
    """The graph behind a pair from `as_stores`. Anything else stays as it is."""
    is_ours = is_pair(data) and (type(data[0]), type(data[1])) == (StoredFeatures, StoredEdges)
    return data[0].graph if is_ours and data[0].graph is data[1].graph else data
