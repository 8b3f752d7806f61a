"""PyG's loader of links."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

import torch
from torch_geometric import loader
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader.utils import get_edge_label_index
from torch_geometric.sampler import NegativeSampling

from hopd._loaders import _inputs
from hopd._options import Fanouts, Strategy
from hopd.pyg._batches import store_of
from hopd.pyg._loader import PygLoader
from hopd.pyg._sampler import NeighborSampler


class LinkNeighborLoader(PygLoader, loader.LinkNeighborLoader):
    """`torch_geometric.loader.LinkNeighborLoader`, with the daemon for a sampler.

    It also takes the new arguments of `NeighborLoader`, and these:

    Args:
        exclude: "self" keeps a batch's own links out of every hop; "reverse" also their reverses.
        reverse_relation: The relation that holds the reverses, if its name or types do not tell.
        check_negatives: Draws again for a negative that is an edge of the graph.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Fanouts,
        edge_label_index: Any = None,
        edge_label: Any = None,
        edge_label_time: Any = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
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
        exclude: Literal["self", "reverse"] | None = None,
        reverse_relation: Any = None,
        check_negatives: bool = False,
        **kwargs: Any,
    ) -> None:
        arguments = dict(locals())
        _inputs.check_link_times(edge_label_time, time_attr is not None)
        negatives = NegativeSampling.cast(
            ("binary", neg_sampling_ratio) if neg_sampling_ratio else neg_sampling
        )
        drawing = self._sampler_for(arguments)
        if isinstance(drawing, NeighborSampler):
            relation, ends = _inputs.links(drawing._source, data, edge_label_index)
            edge_label_time = _inputs.times(drawing._source, edge_label_time, "edge_label_time")
        else:
            relation, ends = get_edge_label_index(data, edge_label_index)
        count = ends.size(1)
        super().__init__(
            # PyG reads only the kind of graph from it, and does not know a hopd.Graph.
            Data() if relation is None else HeteroData(),
            num_neighbors,
            ends if relation is None else (relation, ends),
            _inputs.labels(edge_label, negatives, count),
            edge_label_time,
            neg_sampling=negatives,
            time_attr=time_attr,
            neighbor_sampler=drawing,
            input_id=_inputs.input_ids(input_id, count),
            **self._torch_arguments(arguments, count),
        )
        self._remember(arguments)

    @property
    def _graph_sampler(self) -> Any:
        return self.link_sampler

    def _describe_inputs(self, data: Any, metadata: list[Any]) -> None:
        relation = self.input_data.input_type
        store = store_of(data, relation)
        store.input_id, *fields = metadata
        if self.neg_sampling is None or self.neg_sampling.is_binary():
            store.edge_label_index, store.edge_label, store.edge_label_time = fields[:3]
            return
        of_sources, of_targets = (store_of(data, relation and relation[end]) for end in (0, 2))
        of_sources.src_index, of_targets.dst_pos_index, of_targets.dst_neg_index = fields[:3]
        of_sources.seed_time = of_targets.seed_time = fields[3]
        store.edge_label_index = store.edge_label_time = None
