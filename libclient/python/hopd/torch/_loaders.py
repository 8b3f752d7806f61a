"""Loaders whose batches are blocks."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hopd import _arguments, _core
from hopd._batches import Batch
from hopd._errors import ArgumentError, WrongTypeError, refuse
from hopd._graph import Graph
from hopd._loaders import _epochs, _inputs
from hopd._loaders._delivery import CPU, Delivery
from hopd._loaders._jobs import Blocks, Job, Seeds, strategy_for
from hopd._loaders._pass import Draw, Pass, Positions, check_torch_arguments
from hopd._loaders._placement import Placement, result_device
from hopd._loaders._samplers import Batching
from hopd._loaders._source import Source
from hopd._options import Fanouts, Strategy, check_names
from hopd.torch._batch import BlockBatch, Roles, layout_of
from hopd.torch._padding import padded

_WRITTEN_TYPES = "float32", "bfloat16", "float16"


def attribute_named(graph: Graph, given: str | None, default: str) -> str | None:
    """Checks a node attribute's name. Returns None if it is the default and the graph lacks it."""
    of_nodes = graph._attribute_names[0]
    if given is None or (given == default and given not in of_nodes):
        return None
    check_names([given], of_nodes)
    return given


def features_as(
    graph: Graph, name: str | None, dtype: torch.dtype | None, aggregate: str | None
) -> Blocks:
    """Features that are neither converted nor aggregated are left to be gathered as they are."""
    if dtype is None and aggregate is None:
        return Blocks()
    if name is None:
        raise ArgumentError(
            f"dtype and aggregate are about features, and graph {graph.name!r} has no 'x'. Load it "
            "with some, or name them with features."
        )
    stored = {each.attrs[name].dtype for each in graph._types.values() if name in each.attrs}
    is_written = len(stored) == 1 and stored <= {*_WRITTEN_TYPES}
    written = str(dtype or (stored.pop() if is_written else "float32")).removeprefix("torch.")
    if written not in _WRITTEN_TYPES:
        raise ArgumentError(
            f"dtype is {dtype}. Give torch.float32, torch.bfloat16 or torch.float16."
        )
    if aggregate:
        reduce = "sum" if aggregate == "add" else aggregate
        aggregate = _arguments.choice(_core.Reduce, reduce, "aggregate").name
    return Blocks(name, written, aggregate)


def _batch_size_of(batch_sampler: Any) -> int:
    """Finds the batch size without iterating the sampler, which could change what it gives."""
    if isinstance(batch_sampler, Sequence):
        return max(map(len, batch_sampler), default=1)
    if not isinstance(size := getattr(batch_sampler, "batch_size", None), int):
        raise ArgumentError(
            "pad needs the size of the batch_sampler's batches. Give that a batch_size attribute."
        )
    return size


class _Loader(_epochs.Resumable):
    _input_ids: NDArray[Any] | None = None

    def _begin(self, graph: Graph, weight_attr: str | None, time_attr: str | None) -> Source:
        if not isinstance(graph, Graph):
            raise WrongTypeError(
                f"graph is a {type(graph).__name__}. Give a hopd.Graph, such as "
                "hopd.start().load('name', data) returns."
            )
        self.graph, self._source = graph, Source(graph, weight_attr, time_attr)
        self._weight_attr, self._time_attr = weight_attr, time_attr
        return self._source

    def _prepare(
        self,
        count: int,
        num_neighbors: Fanouts,
        seed_type: str | None,
        links: dict[str, Any],
        *,
        aggregate: Literal["mean", "sum", "max"] | None = None,
        dtype: torch.dtype | None = None,
        pad: bool = False,
        features: str | None = "x",
        labels: str | None = "y",
        attrs: Iterable[str] = (),
        edge_ids: bool = False,
        replace: bool = False,
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        strategy: Strategy | None = None,
        window: Any = None,
        transform: Callable[[BlockBatch], Any] | None = None,
        batch_size: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        sampler: Iterable[int] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        generator: torch.Generator | None = None,
        device: Any = None,
        seed: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        even: bool = True,
        copy: bool = True,
        **others: Any,
    ) -> None:
        kind = others.pop("subgraph_type", "directional")
        refuse(type(self).__name__, subgraph_type=kind != "directional" and kind)
        for name in "collate_fn", "neg_sampling", "neighbor_sampler":
            refuse(type(self).__name__, **{name: others.pop(name, None)})
        check_torch_arguments(type(self).__name__, others, "is_sorted", "filter_per_worker")
        graph = self.graph
        batching = Batching(batch_size, shuffle, drop_last, rank, world_size, even)
        seeding = _epochs.seeding_for(seed, generator, batching.world_size)
        self._epochs = _epochs.Epochs(count, batching, seeding, sampler, batch_sampler)
        self.sampler, self.batch_sampler = self._epochs.sampler, self._epochs.batch_sampler
        self.transform, self._has_workers = transform, bool(others.get("num_workers"))
        placement = Placement(graph, device, attrs, copy)
        self.device, self._copies = placement.device_for(graph) or CPU, placement.copies

        features = attribute_named(graph, features, "x")
        labels = None if seed_type is None else attribute_named(graph, labels, "y")
        blocks = features_as(graph, features, dtype, aggregate)
        self._roles = Roles(features, labels, seed_type, blocks.aggregate, bool(pad))
        gathered = [*(placement.attrs or ()), labels, None if blocks.features else features]
        strategy = strategy_for(strategy, self._weight_attr, self._time_attr, temporal_strategy)
        options = {
            "strategy": strategy,
            "window": window,
            "replace": bool(replace),
            "disjoint": bool(disjoint) or self._time_attr is not None,
            "edge_ids": bool(edge_ids),
            "attrs": [name for name in gathered if name is not None],
            "device": result_device(graph, self.device),
        }
        job = Job(graph, self._source.fanouts(num_neighbors, "num_neighbors"), options, links)
        job.check(self._seeds_at(np.arange(count)))
        if pad and count > 0:
            usual = _batch_size_of(self.batch_sampler)
            is_shuffled = shuffle or sampler is not None
            blocks = padded(blocks, job, self._seeds_at, count, usual, is_shuffled)
        self._job = dataclasses.replace(job, blocks=blocks)

    def __len__(self) -> int:
        return len(self._epochs)

    def __iter__(self) -> Iterator[Any]:
        return Pass(self._epochs, self._deliver, self._seeds_at, self._has_workers, self._source)

    def __repr__(self) -> str:
        return f"hopd.torch.{type(self).__name__}({len(self)} batches, {self.device})"

    def _seeds_at(self, positions: Positions) -> Seeds:
        raise NotImplementedError

    def _describe_inputs(self, sample: Batch, positions: Positions) -> dict[str, Tensor]:
        return {}

    def _deliver(self, positions: Positions, draw: Draw) -> Any:
        sample = draw(self._job, self._seeds_at(positions))
        layout, edges = layout_of(self.graph, sample, self._roles, len(positions))
        ids = positions if self._input_ids is None else self._input_ids[positions]
        added = {"input_id": torch.from_numpy(ids)}
        # Tensors that are made in inference mode do not count their edits.
        with torch.inference_mode(False):
            with Delivery(copies=self._copies) as delivery:
                memory = delivery.move(delivery.borrow(sample, sample._batch.memory), self.device)
                for name, each in self._describe_inputs(sample, positions).items():
                    added[name] = delivery.move(each, self.device)
            batch = BlockBatch(memory, layout, edges, added)
        return batch if self.transform is None else self.transform(batch)


def _times(source: Source, given: Any, what: str, count: int) -> NDArray[Any] | None:
    times = _inputs.times(source, given, what)
    if times is not None and len(times) != count:
        raise ArgumentError(f"there are {len(times)} times for {count} inputs. Give one for each.")
    return None if times is None else times.numpy()


class BlockLoader(_Loader):
    """Yields a `BlockBatch` for each batch of seeds.

    It takes the arguments of `hopd.pyg.NeighborLoader`, where they apply, and for the same `seed`
    draws the same samples. These differ or are new:

    Args:
        graph: A `hopd.Graph`.
        aggregate: "mean", "sum" or "max". The daemon then reduces the features over each of the
            first layer's targets, and the last hop's nodes and edges stay with it.
        dtype: Of `x` and `aggregated`: torch.float32, torch.bfloat16 or torch.float16.
        pad: Pads the blocks, so that nearly all batches have the same shapes.
        features, labels: The node attributes for `x` and `y`, or None.
        attrs: Other attributes, for `batch.attrs` and each `block.attrs`.
        edge_ids: Whether each block has `e_id`.
        window: With `time_attr`, as in `hopd.Graph.sample`.
    """

    def __init__(
        self,
        graph: Graph,
        num_neighbors: Fanouts,
        input_nodes: Any = None,
        input_time: Any = None,
        *,
        time_attr: str | None = None,
        weight_attr: str | None = None,
        **options: Any,
    ) -> None:
        source = self._begin(graph, weight_attr, time_attr)
        _inputs.check_seed_times(input_time, time_attr is not None)
        key, nodes, is_mask = _inputs.seeds(source, input_nodes)
        self._type, self._nodes = source.types[key], nodes.numpy()
        self._input_ids = self._nodes if is_mask else None
        self._times = _times(source, input_time, "input_time", len(nodes))
        if self._times is None and time_attr is not None:
            self._times = source.own_times(key, self._nodes)
        self._prepare(len(nodes), num_neighbors, self._type, {}, **options)

    def _seeds_at(self, positions: Positions) -> Seeds:
        times = None if self._times is None else self._times[positions]
        return Seeds({self._type: self._nodes[positions]}, times)


class LinkBlockLoader(_Loader):
    """Yields a `BlockBatch` around each batch of links, and of their negatives.

    It takes the arguments of `hopd.pyg.LinkNeighborLoader`, where they apply, and those of
    `BlockLoader`. A batch's `edge_label_index` points into the model's output, which may be padded.
    """

    def __init__(
        self,
        graph: Graph,
        num_neighbors: Fanouts,
        edge_label_index: Any = None,
        edge_label: Any = None,
        edge_label_time: Any = None,
        *,
        neg_sampling_ratio: float | None = None,
        exclude: Literal["self", "reverse"] | None = None,
        reverse_relation: Any = None,
        check_negatives: bool = False,
        time_attr: str | None = None,
        weight_attr: str | None = None,
        **options: Any,
    ) -> None:
        source = self._begin(graph, weight_attr, time_attr)
        _inputs.check_link_times(edge_label_time, time_attr is not None)
        key, ends = _inputs.links(source, graph, edge_label_index)
        count = ends.size(1)
        self._relation, self._ends = source.relation_for_links(key), ends.numpy()
        self._times = _times(source, edge_label_time, "edge_label_time", count)
        self._labels = _inputs.labels(edge_label, None, count)
        links = {
            "relation": self._relation,
            "exclude": exclude,
            "reverse_relation": reverse_relation,
            "check_negatives": check_negatives,
        }
        if neg_sampling_ratio:
            links |= {"negatives": "binary", "amount": neg_sampling_ratio}
            if self._labels is None:
                self._labels = torch.ones(count, device=CPU)
            elif self._labels.min() == 0:
                self._labels = self._labels + 1  # As in PyG, 0 is left for the negatives.
        self._prepare(count, num_neighbors, None, links, **options)

    def _seeds_at(self, positions: Positions) -> Seeds:
        times = None if self._times is None else self._times[positions]
        return Seeds({self._relation: self._ends[0][positions]}, times, self._ends[1][positions])

    def _describe_inputs(self, sample: Batch, positions: Positions) -> dict[str, Tensor]:
        ends = np.stack(sample._batch.links()[:2])
        described = {"edge_label_index": torch.from_numpy(ends)}
        if self._labels is not None:
            labels = self._labels[torch.from_numpy(positions)]
            of_negatives = labels.new_zeros(ends.shape[1] - len(labels), *labels.shape[1:])
            described["edge_label"] = torch.cat([labels, of_negatives])
        return described
