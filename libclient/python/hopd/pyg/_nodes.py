"""PyG's loader of nodes."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch_geometric import loader
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader.utils import get_input_nodes

from hopd._loaders import _inputs
from hopd._options import Fanouts, Strategy
from hopd.pyg._batches import store_of
from hopd.pyg._loader import PygLoader
from hopd.pyg._sampler import NeighborSampler


class NeighborLoader(PygLoader, loader.NeighborLoader):
    """`torch_geometric.loader.NeighborLoader`, with the daemon for a sampler.

    It reads ahead without worker processes. These arguments differ or are new:

    Args:
        data: May also be a `hopd.Graph`. Any other graph's edges go to the machine's daemon while
            the loader lives, or to a private daemon if none runs.
        input_nodes: Also the name of one of a `hopd.Graph`'s splits, after its type if it has one.
        device: Where batches are. By default each tensor is where PyG has it. For a `hopd.Graph`
            it is the current GPU if the daemon serves it, and else the CPU.
        attrs: The node and edge attributes that batches have. By default, all.
        seed: The random seed of all epochs. By default from torch, or 0 with several ranks.
        rank, world_size: The loader takes this rank's equal share of `input_nodes`.
        even: If false, no node is repeated or left out to make the shares equal.
        copy: If false, tensors stay in the daemon's memory, and count against this client's quota.
        strategy: As in `hopd.Graph.sample`, such as "labor".
        window: With `time_attr`, as in `hopd.Graph.sample`.
    """

    def __init__(
        self,
        data: Any,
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
        batch_sampler: Iterable[Any] | None = None,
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
        window: Any = None,
        **kwargs: Any,
    ) -> None:
        arguments = dict(locals())
        _inputs.check_seed_times(input_time, time_attr is not None)
        drawing = self._sampler_for(arguments)
        if isinstance(drawing, NeighborSampler):
            node_type, nodes, is_mask = _inputs.seeds(drawing._source, input_nodes)
            input_time = _inputs.times(drawing._source, input_time, "input_time")
            input_id = nodes if is_mask and input_id is None else input_id
        else:
            node_type, nodes, input_id = get_input_nodes(data, input_nodes, input_id)
        super().__init__(
            # PyG reads only the kind of graph from it, and does not know a hopd.Graph.
            Data() if node_type is None else HeteroData(),
            num_neighbors,
            nodes if node_type is None else (node_type, nodes),
            input_time,
            time_attr=time_attr,
            neighbor_sampler=drawing,
            input_id=_inputs.input_ids(input_id, len(nodes)),
            **self._torch_arguments(arguments, len(nodes)),
        )
        self._remember(arguments)

    @property
    def _graph_sampler(self) -> Any:
        return self.node_sampler

    def _describe_inputs(self, data: Any, metadata: list[Any]) -> None:
        store = store_of(data, self.input_data.input_type)
        store.input_id, store.seed_time = metadata[:2]
        store.batch_size = len(metadata[0])
