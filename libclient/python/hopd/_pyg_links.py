"""PyG's loader of links."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch_geometric.data import Data
from torch_geometric.sampler import NegativeSampling

from hopd import _arguments, _loader, _pyg_base
from hopd._batches import Batch
from hopd._errors import ArgumentError
from hopd._graph import Graph
from hopd._options import Strategy
from hopd._source import Source


class LinkNeighborLoader(_pyg_base.PygLoader):
    """Takes the arguments of `torch_geometric.loader.LinkNeighborLoader`, and yields its batches.

    It also takes the new arguments of `NeighborLoader`, and these:

    Args:
        exclude: "self" keeps a batch's own links out of every hop; "reverse" also their reverses.
        check_negatives: Draws again for a negative that is an edge of the graph.
    """

    def __init__(
        self,
        data: Graph | Data,
        num_neighbors: Iterable[int],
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
        strategy: Strategy | None = None,
        exclude: Literal["self", "reverse"] | None = None,
        check_negatives: bool = False,
        **kwargs: Any,
    ) -> None:
        negatives = NegativeSampling.cast(
            ("binary", neg_sampling_ratio) if neg_sampling_ratio else neg_sampling
        )
        _loader.refuse(
            "LinkNeighborLoader",
            transform_sampler_output=transform_sampler_output,
            neighbor_sampler=neighbor_sampler,
            src_weight=negatives and negatives.src_weight,
            dst_weight=negatives and negatives.dst_weight,
        )
        _loader.check_torch_arguments("LinkNeighborLoader", kwargs)
        if (edge_label_time is None) != (time_attr is None):
            raise ArgumentError(
                "only one of edge_label_time and time_attr is given. Give both, or neither."
            )
        self._choose_subgraph(subgraph_type, directed, disjoint or time_attr is not None)
        if self._induces and exclude is not None:
            raise ArgumentError(
                "an induced subgraph has every edge among its nodes. Leave out exclude."
            )
        draws = _loader.Draws(
            _arguments.fanouts(num_neighbors, "num_neighbors"),
            _pyg_base.strategy_of(strategy, temporal_strategy, time_attr, weight_attr),
            replace,
            "new",
            disjoint,
        )
        batching = _loader.Batching(
            batch_size, bool(shuffle), drop_last, *_loader.share(rank, world_size), even
        )
        _pyg_base.count_nodes(data)
        sources, targets = _ends(data, edge_label_index)
        self._mode = negatives and negatives.mode.value
        self._labels = _labels(edge_label, self._mode, len(sources))
        self._times = (
            None
            if edge_label_time is None
            else _arguments.times(edge_label_time, "edge_label_time")
        )
        self._input_ids = _pyg_base.input_ids(input_id, np.arange(len(sources)))
        links = {"exclude": exclude, "check_negatives": check_negatives}
        if negatives:
            links |= {"negatives": self._mode, "amount": negatives.amount}
        super().__init__(
            Source(data, attrs, device, copy, weight_attr, time_attr),
            _loader.Inputs(sources, self._times, targets, links),
            draws,
            batching,
            _loader.default_seed(batching.world_size, generator) if seed is None else seed,
            sampler,
        )
        self.edge_label_index = edge_label_index
        self.neg_sampling = negatives
        self.transform = transform

    def _add_inputs(self, data: Data, batch: Batch, positions: NDArray[np.int64]) -> None:
        assert batch.links is not None
        sources, targets, positives = batch.links
        if data.batch is not None:
            data.batch %= positives
        times = self._rows(self._times, np.resize(positions, len(sources)))
        if self._mode == "triplet":
            data.src_index = self._on_device(sources)
            data.dst_pos_index = self._on_device(targets[:positives])
            data.dst_neg_index = self._on_device(
                targets[positives:].reshape(-1, positives).T.copy()
            ).squeeze(-1)
            data.seed_time = times
            data.edge_label_index = data.edge_label_time = None
            return
        labels = self._rows(self._labels, positions)
        if self._mode == "binary":
            labels = torch.ones(positives, device=self.device) if labels is None else labels
            labels = torch.cat(
                [labels, labels.new_zeros(len(sources) - positives, *labels.shape[1:])]
            )
        data.edge_label_index = self._on_device(np.stack([sources, targets]))
        data.edge_label = labels
        data.edge_label_time = times


def _ends(data: Graph | Data, edge_label_index: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    if edge_label_index is None and isinstance(data, Graph):
        return _loader.stored_edges(data)[:2]
    given = data.edge_index if edge_label_index is None else edge_label_index  # type: ignore[union-attr]
    ends = _arguments.host_array(given, "edge_label_index")
    if ends.ndim != 2 or len(ends) != 2:
        raise ArgumentError(f"edge_label_index has the shape {list(ends.shape)}. Give [2, links].")
    return _arguments.integers(ends[0], "edge_label_index"), _arguments.integers(
        ends[1], "edge_label_index"
    )


def _labels(edge_label: Any, mode: str | None, links: int) -> torch.Tensor | None:
    if edge_label is None:
        return None
    if mode == "triplet":
        raise ArgumentError(
            "triplets tell positives from negatives by index. Leave out edge_label."
        )
    labels = torch.as_tensor(edge_label).cpu()
    if len(labels) != links:
        raise ArgumentError(
            f"edge_label has {len(labels)} rows for {links} links. Give one for each."
        )
    # 0 is kept for the negatives.
    return labels + 1 if mode == "binary" and links > 0 and labels.min() == 0 else labels
