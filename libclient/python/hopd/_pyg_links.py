"""PyG's loader of links."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import NegativeSampling

from hopd import _arguments, _frameworks, _loader, _pyg_base
from hopd._batches import Batch
from hopd._errors import ArgumentError
from hopd._graph import Graph
from hopd._options import Fanouts, Strategy
from hopd._schema import Schema, parts_of, relation_name
from hopd._source import Source


class LinkNeighborLoader(_pyg_base.PygLoader):
    """Takes the arguments of `torch_geometric.loader.LinkNeighborLoader`, and yields its batches.

    It also takes the new arguments of `NeighborLoader`, and these:

    Args:
        exclude: "self" keeps a batch's own links out of every hop; "reverse" also their reverses.
        reverse_relation: The one that holds those reverses, if its name or types do not tell.
        check_negatives: Draws again for a negative that is an edge of the graph.
    """

    def __init__(
        self,
        data: Graph | Data | HeteroData,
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
        reverse_relation: Any = None,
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
        if self._subgraph_type == "bidirectional" and exclude == "self":
            raise ArgumentError(
                "a bidirectional subgraph would turn a link's reverse into the link. Give "
                "exclude='reverse'."
            )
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
        self._relation, sources, targets = _links(data, schema, edge_label_index)
        self._mode = negatives and negatives.mode.value
        self._labels = _labels(edge_label, self._mode, len(sources))
        self._times = (
            None
            if edge_label_time is None
            else _arguments.times(edge_label_time, "edge_label_time")
        )
        self._input_ids = _pyg_base.input_ids(input_id, np.arange(len(sources)))
        links: dict[str, Any] = {"exclude": exclude, "check_negatives": check_negatives}
        if reverse_relation is not None:
            links["reverse_relation"] = schema.relation(reverse_relation)
        elif exclude == "reverse" and len(set(parts_of(self._relation)[::2])) == 2:
            links["reverse_relation"] = _pyg_base.reverse_of(self._relation, schema.relations)
        if negatives:
            links |= {"negatives": self._mode, "amount": negatives.amount}
        super().__init__(
            Source(data, attrs, device, copy, weight_attr, time_attr, self._relation),
            _loader.Inputs({self._relation: sources}, self._times, targets, links),
            draws,
            batching,
            _loader.default_seed(batching.world_size, generator) if seed is None else seed,
            sampler,
        )
        self.edge_label_index = edge_label_index
        self.neg_sampling = negatives
        self.transform = transform

    def _add_inputs(self, data: Any, batch: Batch, positions: NDArray[np.int64]) -> Any:
        assert batch.links is not None
        sources, targets, positives = batch.links
        for nodes in data.node_stores:
            if self._is_disjoint and nodes.get("batch") is not None:
                nodes.batch %= positives
        store = _pyg_base.store_of(data, self._relation, of_edges=True)
        times = self._rows(self._times, np.resize(positions, len(sources)))
        if self._mode == "triplet":
            of_sources, of_targets = (
                _pyg_base.store_of(data, each, of_edges=False)
                for each in parts_of(self._relation)[::2]
            )
            of_sources.src_index = self._on_device(sources)
            of_targets.dst_pos_index = self._on_device(targets[:positives])
            of_targets.dst_neg_index = self._on_device(
                targets[positives:].reshape(-1, positives).T.copy()
            ).squeeze(-1)
            of_sources.seed_time = of_targets.seed_time = times
            store.edge_label_index = store.edge_label_time = None
            return store
        labels = self._rows(self._labels, positions)
        if self._mode == "binary":
            labels = torch.ones(positives, device=self.device) if labels is None else labels
            labels = torch.cat(
                [labels, labels.new_zeros(len(sources) - positives, *labels.shape[1:])]
            )
        store.edge_label_index = self._on_device(np.stack([sources, targets]))
        store.edge_label = labels
        store.edge_label_time = times
        return store


def _links(data: Any, schema: Schema, given: Any) -> tuple[str, NDArray[Any], NDArray[Any]]:
    """Their relation, their sources and their targets."""
    named = None
    if schema.is_typed and isinstance(given, str | tuple | list):
        is_name = isinstance(given, str) or all(isinstance(each, str) for each in given)
        named, given = (given, None) if is_name else tuple(given)
    named = tuple(named) if isinstance(named, list) else named
    # A script may keep the links' relation out of its graph.
    if (
        isinstance(named, tuple)
        and len(named) == 3
        and given is not None
        and not isinstance(data, Graph)
        and {*named[::2]} <= schema.counts.keys()
    ):
        relation = relation_name(named)
    else:
        relation = schema.relation(named)
    if given is None and isinstance(data, Graph):
        return relation, *_loader.stored_edges(data, relation)[:2]
    if given is None:
        given = [
            _arguments.host_array(each, "edge_index")
            for each in _frameworks.ends_of(data, relation)
        ]
    ends = _arguments.host_array(given, "edge_label_index")
    if ends.ndim != 2 or len(ends) != 2:
        raise ArgumentError(f"edge_label_index has the shape {list(ends.shape)}. Give [2, links].")
    sources, targets = (_arguments.integers(each, "edge_label_index") for each in ends)
    return relation, sources, targets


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
