"""PyTorch Geometric's loader, served by the daemon."""

import copy as copying
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch_geometric.data import Data

from hopd import _arguments, _frameworks, _loader
from hopd._errors import WrongTypeError
from hopd._graph import Graph
from hopd._source import Source, Tensors

__all__ = ["NeighborLoader"]


class NeighborLoader(_loader.Loader[Data]):
    """Takes the arguments of `torch_geometric.loader.NeighborLoader`, and yields its batches.

    Those about workers and pinning are ignored, and one that is not supported raises. These differ
    or are new:

    Args:
        data: A `hopd.Graph`; or a `Data`, which goes to the machine's daemon while the loader
            lives, or to a private one if none runs.
        input_nodes: Also the name of one of a `hopd.Graph`'s splits.
        device: By default where the `Data` is. For a `hopd.Graph`, the current GPU if the daemon
            serves it, and else the CPU.
        attrs: The node and edge attributes that batches have. By default, all.
        seed: It decides every epoch. By default it is drawn from torch's generator now; with
            `world_size`, it is 0.
        rank, world_size: Takes one of equal shares of `input_nodes`.
        even: If false, no node is repeated or left out to make the shares equal.
        copy: If false, tensors stay in the daemon's memory, and count against this client's quota.
    """

    def __init__(
        self,
        data: Graph | Data,
        num_neighbors: Iterable[int],
        input_nodes: Any = None,
        input_time: Any = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Callable[[Data], Any] | None = None,
        transform_sampler_output: Any = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: Any = None,
        directed: bool = True,
        *,
        batch_size: int = 1,
        shuffle: bool | None = None,
        drop_last: bool = False,
        sampler: Iterable[int] | None = None,
        generator: torch.Generator | None = None,
        input_id: Any = None,
        device: Any = None,
        attrs: Iterable[str] | None = None,
        seed: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        even: bool = True,
        copy: bool = True,
        **kwargs: Any,
    ) -> None:
        subgraph_type = getattr(subgraph_type, "value", subgraph_type) if directed else "induced"
        _loader.refuse(
            "NeighborLoader",
            input_time=input_time,
            subgraph_type=subgraph_type != "directional" and subgraph_type,
            disjoint=bool(disjoint),
            temporal_strategy=temporal_strategy != "uniform" and temporal_strategy,
            time_attr=time_attr,
            weight_attr=weight_attr,
            transform_sampler_output=transform_sampler_output,
            neighbor_sampler=neighbor_sampler,
        )
        _loader.check_torch_arguments("NeighborLoader", kwargs)
        if not isinstance(data, Graph) and not _frameworks.is_pyg(data):
            raise WrongTypeError(f"data is a {type(data).__name__}. Give a Data or a hopd.Graph.")
        num_nodes = data.num_nodes if isinstance(data, Graph) else _frameworks.count_nodes(data)
        draws = _loader.Draws(_arguments.fanouts(num_neighbors, "num_neighbors"), replace, "new")
        batching = _loader.Batching(
            batch_size, bool(shuffle), drop_last, *_loader.share(rank, world_size), even
        )
        seeds, self._input_ids = _inputs(data, num_nodes, input_nodes, input_id)
        if seed is None:
            seed = _loader.default_seed(batching.world_size, generator)
        super().__init__(Source(data, attrs, device, copy), seeds, draws, batching, seed, sampler)
        self.input_nodes = input_nodes
        self.transform = transform
        self.dataset = range(len(seeds))

    @property
    def data(self) -> Any:
        """What the loader was given. Changes to a `Data`'s attributes show in the batches."""
        return self._source.origin

    def _assemble(self, tensors: Tensors, positions: NDArray[np.int64]) -> Data:
        batch = Data() if isinstance(self.data, Graph) else self._shell(len(tensors.node))
        batch.edge_index = tensors.edge_index
        for name, rows in (tensors.node_attrs | tensors.edge_attrs).items():
            batch[name] = rows
        for name, ids in ("n_id", tensors.node), ("e_id", tensors.edge):
            if name not in batch:
                batch[name] = ids
        batch.batch = None
        batch.num_sampled_nodes = tensors.num_sampled_nodes
        batch.num_sampled_edges = tensors.num_sampled_edges
        # A blocking copy would wait for all the trainer's queued work.
        batch.input_id = torch.from_numpy(self._input_ids[positions]).to(
            self.device, non_blocking=True
        )
        batch.batch_size = len(positions)
        return batch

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
        return f"hopd.pyg.NeighborLoader({len(self)} batches, {self.device})"


def _inputs(
    data: Graph | Data, num_nodes: int, input_nodes: Any, input_id: Any
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The seeds, and what `input_id` calls each: its position, or under a mask its number."""
    if isinstance(input_nodes, str) and isinstance(data, Graph):
        input_nodes = data.split(input_nodes)
    given = _arguments.host_array(
        np.arange(num_nodes) if input_nodes is None else input_nodes, "input_nodes"
    )
    seeds = _arguments.nodes(given, "input_nodes", num_nodes)
    if input_id is None:
        return seeds, seeds if given.dtype == np.bool_ else np.arange(len(seeds))
    ids = _arguments.integers(_arguments.host_array(input_id, "input_id"), "input_id")
    if len(ids) != len(seeds):
        raise WrongTypeError(
            f"input_id has {len(ids)} entries for {len(seeds)} input nodes. Give one for each."
        )
    return seeds, ids.astype(np.int64)
