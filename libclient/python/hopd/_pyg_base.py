"""What PyG's two loaders share: their arguments about the draws, and the batch around the seeds."""

import copy as copying
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from hopd import _arguments, _frameworks, _loader, _source
from hopd._batches import Batch
from hopd._errors import ArgumentError, WrongTypeError
from hopd._graph import Graph
from hopd._schema import Schema, parts_of
from hopd._source import Tensors

_SUBGRAPH_TYPES = "directional", "bidirectional", "induced"


def schema_of(data: Any) -> Schema:
    if not isinstance(data, Graph) and not _frameworks.is_pyg(data):
        raise WrongTypeError(
            f"data is a {type(data).__name__}. Give a Data, a HeteroData or a hopd.Graph."
        )
    return _source.schema_of(data)


def _edge_type(key: Any) -> Any:
    """PyG also writes one as SRC__REL__DST."""
    if _arguments.is_instance(key, "torch_geometric.typing", "EdgeTypeStr"):
        return key.to_tuple()
    return tuple(key.split("__")) if isinstance(key, str) and key.count("__") == 2 else key


def fanouts_of(schema: Schema, num_neighbors: Any) -> list[int] | dict[str, list[int]]:
    default = None
    if _arguments.is_instance(num_neighbors, "torch_geometric.sampler.base", "NumNeighbors"):
        num_neighbors, default = num_neighbors.values, num_neighbors.default
    if isinstance(num_neighbors, Mapping):
        num_neighbors = {_edge_type(key): each for key, each in num_neighbors.items()}
    fanouts = schema.fanouts(num_neighbors, "num_neighbors")
    if isinstance(fanouts, dict):
        fanouts = dict.fromkeys(schema.relations if default else (), default or []) | fanouts
        schema.require_every_relation(fanouts, "num_neighbors")
    return fanouts


def store_of(data: Any, owner: str, of_edges: bool) -> Any:
    """A plain graph has one for both."""
    if not owner:
        return data
    return data[parts_of(owner) if of_edges else owner]


def strategy_of(
    strategy: str | None, temporal_strategy: str, time_attr: str | None, weight_attr: str | None
) -> str:
    if temporal_strategy not in ("uniform", "last"):
        raise ArgumentError(
            f"temporal_strategy is {temporal_strategy!r}. Give 'uniform' or 'last'."
        )
    asked = {strategy} - {None}
    if weight_attr is not None:
        asked.add("weighted")
    if time_attr is not None and temporal_strategy == "last":
        asked.add("latest")
    if len(asked) > 1:
        raise ArgumentError(
            "strategy, weight_attr and temporal_strategy='last' each choose the draws. Give one."
        )
    return next(iter(asked), None) or "uniform"


def input_ids(given: Any, otherwise: NDArray[Any]) -> NDArray[np.int64]:
    if given is None:
        return otherwise.astype(np.int64)
    ids = _arguments.integers(_arguments.host_array(given, "input_id"), "input_id")
    if len(ids) != len(otherwise):
        raise ArgumentError(
            f"input_id has {len(ids)} entries for {len(otherwise)} inputs. Give one for each."
        )
    return ids.astype(np.int64)


def _merged(own: Tensor, reverses: Tensor, num_sources: int) -> tuple[Tensor, Tensor]:
    """Without repeats, by target and then by source; and where each stood. `own` wins."""
    both = torch.cat([own, reverses.flip(0)], 1)
    keys, order = (both[1] * num_sources + both[0]).sort(stable=True)
    is_first = torch.ones_like(keys, dtype=torch.bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return both[:, order[is_first]], order[is_first]


def reverse_of(relation: str, relations: Iterable[str]) -> str | None:
    """Its twin; or else itself; or else the only one that runs the other way."""
    source, middle, target = parts_of(relation)
    opposite = [each for each in relations if parts_of(each)[::2] == (target, source)]
    twins = [
        each
        for each in opposite
        if parts_of(each)[1] in (f"rev_{middle}", middle.removeprefix("rev_")) and each != relation
    ]
    if twins or source == target:
        return twins[0] if twins else relation
    return opposite[0] if len(opposite) == 1 else None


def _add_reverses(tensors: Tensors) -> None:
    sampled = {name: each.edge_index for name, each in tensors.edges.items()}
    for name, edges in tensors.edges.items():
        reverse = reverse_of(name, sampled)
        if reverse is None:
            warnings.warn(f"{name} has no reverse relation, so it stays directional", stacklevel=2)
            continue
        num_sources = len(tensors.nodes[parts_of(name)[0]].ids)
        edges.edge_index, places = _merged(sampled[name], sampled[reverse], num_sources)
        if name:  # As in PyG: another relation's edge has no id or attributes in this one.
            edges.ids, edges.attrs = None, dict.fromkeys(edges.attrs)
        else:
            edges.keep(places % max(sampled[name].size(1), 1))


def _fill(store: Any, attrs: dict[str, Any], id_name: str, ids: Tensor | None) -> None:
    for name, rows in attrs.items():
        store[name] = rows
    if id_name not in store:
        store[id_name] = ids


class PygLoader(_loader.Loader[Any]):
    transform: Callable[[Any], Any] | None
    _input_ids: NDArray[np.int64]

    @property
    def data(self) -> Any:
        """What the loader was given. Changes to a `Data`'s attributes show in the batches."""
        return self._source.origin

    @property
    def dataset(self) -> Iterable[int]:
        return range(len(self._input_ids))

    def _choose_subgraph(self, subgraph_type: Any, directed: bool, disjoint: bool) -> None:
        self._subgraph_type = (
            getattr(subgraph_type, "value", subgraph_type) if directed else "induced"
        )
        if self._subgraph_type not in _SUBGRAPH_TYPES:
            raise ArgumentError(
                f"subgraph_type is {subgraph_type!r}. Give one of {_SUBGRAPH_TYPES}."
            )
        self._induces = self._subgraph_type == "induced"
        self._is_disjoint = disjoint
        if self._induces and disjoint:
            raise ArgumentError(
                "an induced subgraph cannot be disjoint, nor have times. Leave one out."
            )

    def _add_inputs(self, data: Any, batch: Batch, positions: NDArray[np.int64]) -> Any:
        """Returns the store that describes them."""
        raise NotImplementedError

    def _assemble(self, tensors: Tensors, batch: Batch, positions: NDArray[np.int64]) -> Any:
        if self._subgraph_type == "bidirectional":
            _add_reverses(tensors)
        has_hops = self._subgraph_type == "directional"
        data = self._shell(tensors)
        for name, nodes in tensors.nodes.items():
            store = store_of(data, name, of_edges=False)
            _fill(store, nodes.attrs, "n_id", nodes.ids)
            if "num_nodes" in store:
                store.num_nodes = len(nodes.ids)
            if not name or nodes.batch is not None:  # As in PyG, only a type keeps its own.
                store.batch = nodes.batch
            store.num_sampled_nodes = batch._nodes[name].counts if has_hops else None
        for name, edges in tensors.edges.items():
            store = store_of(data, name, of_edges=True)
            store.edge_index = edges.edge_index
            _fill(store, edges.attrs, "e_id", edges.ids)
            store.num_sampled_edges = batch._edges[name].counts if has_hops else None
        self._add_inputs(data, batch, positions).input_id = self._on_device(
            self._input_ids[positions]
        )
        return data

    def _rows(self, values: Any, positions: NDArray[np.int64]) -> Tensor | None:
        if values is None:
            return None
        rows = values[positions]
        return self._on_device(
            rows if torch.is_tensor(rows) else _arguments.dates_as_numbers(rows, "a time")
        )

    def _shell(self, tensors: Tensors) -> Any:
        """The Data's class, and what belongs to the whole graph."""
        if isinstance(self.data, Graph):
            if "" in tensors.nodes:
                return Data()
            return HeteroData(
                {name: {} for name in [*self.data.node_types, *map(parts_of, self.data.relations)]}
            )
        shell = copying.copy(self.data)
        for of_edges, owners in enumerate(_frameworks.attributes_of(self.data)):
            for owner, attrs in owners.items():
                for name in attrs:
                    if not self._source.wants(name):
                        del store_of(shell, owner, bool(of_edges))[name]
        return shell

    def _finish(self, item: Any) -> Any:
        return item if self.transform is None else self.transform(item)

    def __repr__(self) -> str:
        return f"hopd.pyg.{type(self).__name__}({len(self)} batches, {self.device})"
