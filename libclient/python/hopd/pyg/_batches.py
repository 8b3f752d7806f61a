"""From a sample to the Data or HeteroData that PyG would make of it."""

import copy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader.utils import filter_custom_hetero_store, filter_custom_store

from hopd import _frameworks
from hopd._frameworks import Values
from hopd._loaders._delivery import CPU, Delivery
from hopd._loaders._placement import Placement
from hopd._loaders._sample import Edges, Nodes, Sample
from hopd._loaders._source import Source


def store_of(data: Any, key: Any) -> Any:
    """Returns the storage for `key`. A plain graph has one storage for both nodes and edges."""
    return data if key is None else data[key]


@dataclass
class Assembly:
    """Builds the Data or HeteroData of one batch."""

    sample: Sample
    delivery: Delivery
    placement: Placement
    device: torch.device | None  # If None, each tensor goes where PyG has it.

    def place(self, value: Any) -> Any:
        return self.delivery.move(value, self.device or CPU)

    def of_object(self, origin: Any) -> Any:
        """Reads the attributes afresh for each batch, so that the script's edits show."""
        data = copy.copy(origin)
        of_nodes, of_edges = _frameworks.attributes_of(origin)
        none = torch.empty(0, dtype=torch.long)
        for key, store in _frameworks.node_stores(data).items():
            nodes = self.sample.nodes.setdefault(key, Nodes(none))
            self._cut(store, of_nodes[key], nodes.ids)
            if "num_nodes" in store:
                store.num_nodes = len(nodes.ids)
        for relation, store in _frameworks.edge_stores(data).items():
            edges = self.sample.edges.setdefault(relation, Edges(none.view(2, 0), none))
            self._cut(store, of_edges[relation], edges.ids)
            if "edge_index" in store:
                is_tensor = isinstance(store.edge_index, Tensor)
                device = self.device or (store.edge_index.device if is_tensor else CPU)
                store.edge_index = self.delivery.move(edges.edge_index, device)
            if "adj_t" in store:
                types = (None, None) if relation is None else relation[::-2]
                size = [len(self.sample.nodes[each].ids) for each in types]
                store.adj_t = self._adjacency(store.adj_t, edges, size)
        return self._with_ids(data)

    def of_stored(self, source: Source, kind: type | None) -> Any:
        data = (kind or (HeteroData if source.is_typed else Data))()
        for key, nodes in self.sample.nodes.items():
            if not nodes.attrs:
                nodes.attrs = self.placement.stored_node_rows(source, key, nodes.ids, self.delivery)
            self._fill(store_of(data, key), nodes.attrs)
        for relation, edges in self.sample.edges.items():
            if not edges.attrs and edges.ids is not None:
                edges.attrs = self.placement.stored_edge_rows(
                    source, relation, edges.ids, self.delivery
                )
            fields = {"edge_index": edges.edge_index, **(edges.attrs or {})}
            self._fill(store_of(data, relation), fields)
        return self._with_ids(data)

    def of_stores(self, stores: Any, kind: type | None) -> Any:
        """A FeatureStore is asked as PyG asks it, with ids in host memory."""
        nodes = {key: self.delivery.move(each.ids, CPU) for key, each in self.sample.nodes.items()}
        ends = {key: self.place(each.edge_index) for key, each in self.sample.edges.items()}
        self.delivery.finish()
        if None in nodes:
            data = filter_custom_store(*stores, nodes[None], *ends[None], None, kind)
        else:
            rows, cols = ({key: each[i] for key, each in ends.items()} for i in range(2))
            data = filter_custom_hetero_store(*stores, nodes, rows, cols, {}, kind)
        for store in data.node_stores:
            for name in set(store.keys()) - {"num_nodes", "edge_index"}:
                if not self.placement.wants(name):
                    del store[name]
                elif self.device is not None:
                    store[name] = self.place(store[name])
        return self._with_ids(data)

    def _fill(self, store: Any, fields: dict[str, Tensor]) -> None:
        store.update({name: self.place(each) for name, each in fields.items()})

    def _cut(self, store: Any, attrs: dict[str, Values], ids: Tensor | None) -> None:
        for name, (value, axis) in attrs.items():
            if ids is None or not self.placement.wants(name):
                del store[name]
            else:
                store[name] = self.delivery.cut(value, axis, ids, self.device)

    def _adjacency(self, whole: Any, edges: Edges, size: list[int]) -> Any:
        is_torchs = isinstance(whole, Tensor)
        device = self.device or (whole.device if is_torchs else whole.device())
        values = _frameworks.values_of(whole)
        if values is not None:
            values = None if edges.ids is None else self.delivery.cut(values, 0, edges.ids, device)
        ends = self.delivery.move(edges.edge_index, device)
        self.delivery.finish()
        sources, targets = ends.long()
        if not is_torchs:
            return type(whole)(
                row=targets, col=sources, value=values, sparse_sizes=tuple(size), trust_data=True
            )
        if values is None:
            values = torch.ones(len(sources), dtype=whole.dtype, device=device)
        # Coalescing adds up an edge that was drawn twice, as a product with the matrix would.
        entries = torch.sparse_coo_tensor(
            torch.stack([targets, sources]),
            values,
            (*size, *values.shape[1:]),
            check_invariants=False,
        ).coalesce()
        return entries if whole.is_sparse else entries.to_sparse(layout=whole.layout)

    def _with_ids(self, data: Any) -> Any:
        for key, nodes in self.sample.nodes.items():
            store = store_of(data, key)
            if "n_id" not in store:
                store.n_id = self.place(nodes.ids)
            for name, value in ("batch", nodes.trees), ("num_sampled_nodes", nodes.counts):
                if key is None or value is not None:  # As in PyG, None clears only a Data's.
                    setattr(store, name, self.place(value))
        for relation, edges in self.sample.edges.items():
            store = store_of(data, relation)
            if "e_id" not in store:
                store.e_id = self.place(edges.ids)
            if relation is None or edges.counts is not None:
                store.num_sampled_edges = edges.counts
            if edges.original is not None:
                store._orig_edge_index = self.place(edges.original)
        return data
