"""What PyG's two loaders share: their arguments about the draws, and the batch around the seeds."""

import copy as copying
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch_geometric.data import Data

from hopd import _arguments, _frameworks, _loader
from hopd._batches import Batch
from hopd._errors import ArgumentError, WrongTypeError
from hopd._graph import Graph
from hopd._source import Tensors

_SUBGRAPH_TYPES = "directional", "bidirectional", "induced"


def count_nodes(data: Any) -> int:
    if isinstance(data, Graph):
        return data.num_nodes
    if not _frameworks.is_pyg(data):
        raise WrongTypeError(f"data is a {type(data).__name__}. Give a Data or a hopd.Graph.")
    return _frameworks.count_nodes(data)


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


def _add_reverses(tensors: Tensors) -> None:
    """Merges repeats, by target and then by source. A sampled edge wins over a reversed one."""
    edges, nodes = tensors.edge_index.size(1), len(tensors.node)
    both = torch.cat([tensors.edge_index, tensors.edge_index.flip(0)], 1)
    keys, order = (both[1] * nodes + both[0]).sort(stable=True)
    is_first = torch.ones_like(keys, dtype=torch.bool)
    is_first[1:] = keys[1:] != keys[:-1]
    tensors.edge_index = both[:, order[is_first]]
    tensors.keep_edges(order[is_first] % max(edges, 1))


class PygLoader(_loader.Loader[Data]):
    transform: Callable[[Data], Any] | None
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
        if self._induces and disjoint:
            raise ArgumentError(
                "an induced subgraph cannot be disjoint, nor have times. Leave one out."
            )

    def _add_inputs(self, data: Data, batch: Batch, positions: NDArray[np.int64]) -> None:
        raise NotImplementedError

    def _assemble(self, tensors: Tensors, batch: Batch, positions: NDArray[np.int64]) -> Data:
        if self._subgraph_type == "bidirectional":
            _add_reverses(tensors)
        data = Data() if isinstance(self.data, Graph) else self._shell(len(tensors.node))
        data.edge_index = tensors.edge_index
        for name, rows in (tensors.node_attrs | tensors.edge_attrs).items():
            data[name] = rows
        for name, ids in ("n_id", tensors.node), ("e_id", tensors.edge):
            if name not in data:
                data[name] = ids
        data.batch = tensors.batch
        has_hops = self._subgraph_type == "directional"
        data.num_sampled_nodes = batch.num_sampled_nodes if has_hops else None
        data.num_sampled_edges = batch.num_sampled_edges if has_hops else None
        data.input_id = self._on_device(self._input_ids[positions])
        self._add_inputs(data, batch, positions)
        return data

    def _rows(self, values: Any, positions: NDArray[np.int64]) -> Tensor | None:
        if values is None:
            return None
        rows = values[positions]
        return self._on_device(
            rows if torch.is_tensor(rows) else _arguments.dates_as_numbers(rows, "a time")
        )

    def _shell(self, num_nodes: int) -> Data:
        """The Data's class, and what belongs to the whole graph."""
        shell = copying.copy(self.data)
        for held in _frameworks.attributes_of(self.data):
            for name in held:
                if not self._source.wants(name):
                    del shell[name]
        if "num_nodes" in shell:
            shell.num_nodes = num_nodes
        return shell

    def _finish(self, item: Data) -> Any:
        return item if self.transform is None else self.transform(item)

    def __repr__(self) -> str:
        return f"hopd.pyg.{type(self).__name__}({len(self)} batches, {self.device})"
