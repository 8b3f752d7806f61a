"""PyTorch Geometric's loaders, served by the daemon."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch_geometric.data import Data, HeteroData

from hopd import _arguments, _loader, _pyg_base
from hopd._batches import Batch
from hopd._errors import ArgumentError
from hopd._graph import Graph
from hopd._options import Fanouts, Strategy
from hopd._pyg_links import LinkNeighborLoader
from hopd._schema import Schema
from hopd._source import Source

__all__ = ["LinkNeighborLoader", "NeighborLoader"]


class NeighborLoader(_pyg_base.PygLoader):
    """Takes the arguments of `torch_geometric.loader.NeighborLoader`, and yields its batches.

    Those about workers and pinning are ignored, and one that is not supported raises. These differ
    or are new:

    Args:
        data: A `hopd.Graph`; or a `Data` or `HeteroData`, which goes to the machine's daemon while
            the loader lives, or to a private one if none runs.
        input_nodes: Also the name of one of a `hopd.Graph`'s splits, after its type if it has one.
        device: By default where the `Data` is. For a `hopd.Graph`, the current GPU if the daemon
            serves it, and else the CPU.
        attrs: The node and edge attributes that batches have. By default, all.
        seed: It decides every epoch. By default it is drawn from torch's generator now; with
            `world_size`, it is 0.
        rank, world_size: Takes one of equal shares of `input_nodes`.
        even: If false, no node is repeated or left out to make the shares equal.
        copy: If false, tensors stay in the daemon's memory, and count against this client's quota.
        strategy: As in `hopd.Graph.sample`, such as "labor".
    """

    def __init__(
        self,
        data: Graph | Data | HeteroData,
        num_neighbors: Fanouts,
        input_nodes: Any = None,
        input_time: Any = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Callable[[Any], Any] | None = None,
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
        strategy: Strategy | None = None,
        **kwargs: Any,
    ) -> None:
        _loader.refuse(
            "NeighborLoader",
            transform_sampler_output=transform_sampler_output,
            neighbor_sampler=neighbor_sampler,
        )
        _loader.check_torch_arguments("NeighborLoader", kwargs)
        if input_time is not None and time_attr is None:
            raise ArgumentError(
                "input_time is compared with the graph's times. Name them with time_attr."
            )
        self._choose_subgraph(subgraph_type, directed, disjoint or time_attr is not None)
        schema = _pyg_base.schema_of(data)
        draws = _loader.Draws(
            _pyg_base.fanouts_of(schema, num_neighbors),
            _pyg_base.strategy_of(strategy, temporal_strategy, time_attr, weight_attr),
            replace,
            "new",
            disjoint,
        )
        batching = _loader.Batching(
            batch_size, bool(shuffle), drop_last, *_loader.share(rank, world_size), even
        )
        self._seed_type, seeds, self._input_ids = _inputs(data, schema, input_nodes, input_id)
        source = Source(data, attrs, device, copy, weight_attr, time_attr)
        times = self._times = (
            None if input_time is None else _arguments.times(input_time, "input_time")
        )
        if times is None and time_attr is not None:
            times = source.node_times(self._seed_type, seeds)
        if seed is None:
            seed = _loader.default_seed(batching.world_size, generator)
        super().__init__(
            source, _loader.Inputs({self._seed_type: seeds}, times), draws, batching, seed, sampler
        )
        self.input_nodes = input_nodes
        self.transform = transform

    def _add_inputs(self, data: Any, batch: Batch, positions: NDArray[np.int64]) -> Any:
        store = _pyg_base.store_of(data, self._seed_type, of_edges=False)
        store.seed_time = self._rows(self._times, positions)
        store.batch_size = len(positions)
        return store


def _inputs(
    data: Any, schema: Schema, input_nodes: Any, input_id: Any
) -> tuple[str, NDArray[Any], NDArray[np.int64]]:
    """The type, the seeds, and each one's `input_id`: its position, or under a mask its number."""
    named = None
    if schema.is_typed and isinstance(input_nodes, str):
        named, input_nodes = input_nodes, None
    elif (
        schema.is_typed
        and isinstance(input_nodes, tuple | list)
        and len(input_nodes) == 2
        and isinstance(input_nodes[0], str)
    ):
        named, input_nodes = input_nodes
    seed_type = schema.node_type(named)
    if isinstance(input_nodes, str) and isinstance(data, Graph):
        input_nodes = data.split(input_nodes, seed_type)
    given = _arguments.host_array(
        np.arange(schema.counts[seed_type]) if input_nodes is None else input_nodes, "input_nodes"
    )
    seeds = schema.nodes(given, "input_nodes", seed_type)
    return (
        seed_type,
        seeds,
        _pyg_base.input_ids(input_id, seeds if given.dtype == np.bool_ else np.arange(len(seeds))),
    )
