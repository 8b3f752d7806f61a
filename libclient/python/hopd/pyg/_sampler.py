"""PyG's neighbour sampler, served by the daemon."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch_geometric.sampler import BaseSampler, EdgeSamplerInput, NegativeSampling
from torch_geometric.sampler.base import NumNeighbors, SubgraphType
from torch_geometric.sampler.neighbor_sampler import edge_sample

from hopd import _arguments, _frameworks
from hopd._arguments import is_instance
from hopd._batches import Batch
from hopd._errors import ArgumentError, WrongTypeError, refuse
from hopd._frameworks import EdgeKey, NodeKey
from hopd._graph import Graph
from hopd._loaders import _inputs, _source
from hopd._loaders._delivery import CPU, Delivery
from hopd._loaders._jobs import Job, Seeds, strategy_for
from hopd._loaders._pass import Draw
from hopd._loaders._placement import result_device
from hopd._loaders._sample import Sample, borrow_sample
from hopd._loaders._seeding import draw_seed
from hopd._loaders._source import Source
from hopd._options import Fanouts, Strategy
from hopd.pyg import _outputs, _stores
from hopd.pyg._outputs import Output


def _draw_afresh(job: Job, seeds: Seeds) -> Batch:
    return job.sample(seeds, draw_seed())


@dataclass
class Request:
    """What one of hopd's loaders wants of a sample, beyond what PyG's interface can say."""

    sampler: Any = None
    draw: Draw = _draw_afresh
    device: torch.device = CPU
    attrs: list[str] = field(default_factory=list)  # For the daemon to gather.
    copies: bool = True


_request: ContextVar[Request | None] = ContextVar("request", default=None)


@contextlib.contextmanager
def requesting(request: Request) -> Iterator[None]:
    """Passes `request` to its sampler's next call, even through a script's own overrides."""
    token = _request.set(request)
    try:
        yield
    finally:
        _request.reset(token)


def has_request(sampler: Any) -> bool:
    request = _request.get()
    return request is not None and request.sampler is sampler


def draws_own_negatives(negatives: NegativeSampling | None) -> bool:
    return negatives is not None and type(negatives).sample is not NegativeSampling.sample


def _edge_type(key: Any) -> Any:
    """PyG also writes an edge type as SRC__REL__DST."""
    if is_instance(key, "torch_geometric.typing", "EdgeTypeStr"):
        return key.to_tuple()
    return tuple(key.split("__")) if isinstance(key, str) and key.count("__") == 2 else key


def _source_of(data: Any, weight: str | None, time: str | None, gpu: int | None) -> Source:
    if isinstance(data, Graph):
        return Source(data, weight, time)
    if _stores.is_pair(data):
        read = functools.partial(_stores.topology_of, data, weight, time)
    elif _frameworks.is_pyg(data):
        read = functools.partial(_source.topology_of, data, {*filter(None, [weight, time])})
    else:
        raise WrongTypeError(
            f"data is a {type(data).__name__}. Give a Data, a HeteroData, a FeatureStore and a "
            "GraphStore, or a hopd.Graph."
        )
    return Source(read, weight, time, gpu)


def _numbers(values: Tensor | None, what: str) -> NDArray[Any] | None:
    return None if values is None else _arguments.host_array(values, what).reshape(-1)


def _nodes(values: Tensor, what: str) -> NDArray[Any]:
    return _arguments.integers(_arguments.host_array(values, what).reshape(-1), what)


class NeighborSampler(BaseSampler):
    """Takes the arguments of `torch_geometric.sampler.NeighborSampler`, and gives its outputs.

    `data` may also be a `hopd.Graph`. Each call draws from torch's generator. The keyword arguments
    are as in `NeighborLoader` and `LinkNeighborLoader`.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Fanouts | NumNeighbors,
        subgraph_type: SubgraphType | str = "directional",
        replace: bool = False,
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        is_sorted: bool = False,
        share_memory: bool = False,
        directed: bool = True,
        sample_direction: str = "forward",
        *,
        strategy: Strategy | None = None,
        window: Any = None,
        exclude: Literal["self", "reverse"] | None = None,
        reverse_relation: Any = None,
        check_negatives: bool = False,
        _gpu: int | None = None,
    ) -> None:
        refuse(
            "NeighborSampler", sample_direction=sample_direction != "forward" and sample_direction
        )
        refuse("NeighborSampler", _sample=getattr(self, "_sample", None))  # hopd never calls it.
        data = _stores.unwrapped(data)
        self._time_attr, self._weight_attr = time_attr, weight_attr
        self.subgraph_type = subgraph_type if directed else "induced"
        self.replace, self.disjoint = replace, disjoint
        self.temporal_strategy, self.strategy = temporal_strategy, strategy
        self.exclude, self.reverse_relation = exclude, reverse_relation
        self.check_negatives, self.window = check_negatives, window
        self._options()  # A mistake shows before a large graph is sent.
        self._source = _source_of(data, weight_attr, time_attr, _gpu)
        self.num_neighbors = num_neighbors
        stores = data.edge_stores[:1] if _frameworks.is_pyg(data) else []
        is_narrow = any(
            getattr(each.get("edge_index"), "dtype", None) == torch.int32 for each in stores
        )
        self._index_dtype = torch.int32 if is_narrow else torch.int64

    @property
    def num_neighbors(self) -> NumNeighbors:
        return self._num_neighbors

    @num_neighbors.setter
    def num_neighbors(self, given: Fanouts | NumNeighbors) -> None:
        source, default = self._source, None
        if isinstance(given, NumNeighbors):
            given, default = given.values, given.default
        if isinstance(given, Mapping):
            given = {_edge_type(key): each for key, each in given.items()}
            if default is not None:
                named = {source.edge_key(key) for key in given}
                given |= {key: default for key in source.relations if key not in named}
        self._fanouts = fanouts = source.fanouts(given, "num_neighbors")
        self._num_neighbors = NumNeighbors(
            {key: fanouts[name] for key, name in source.relations.items()}
            if isinstance(fanouts, dict)
            else fanouts
        )

    @property
    def subgraph_type(self) -> SubgraphType:
        return self._subgraph_type

    @subgraph_type.setter
    def subgraph_type(self, given: SubgraphType | str) -> None:
        name = getattr(given, "value", given)
        self._subgraph_type = _arguments.choice(SubgraphType, name, "subgraph_type")

    @property
    def disjoint(self) -> bool:
        return self._disjoint or self.is_temporal

    @disjoint.setter
    def disjoint(self, given: bool) -> None:
        self._disjoint = bool(given)

    @property
    def is_temporal(self) -> bool:
        return self._time_attr is not None

    @property
    def is_hetero(self) -> bool:
        return self._source.is_typed

    @property
    def node_types(self) -> list[NodeKey]:
        return list(self._source.types)

    @property
    def edge_types(self) -> list[EdgeKey]:
        return list(self._source.relations)

    @property
    def num_nodes(self) -> int | dict[NodeKey, int]:
        counts = {key: self._source.count(key) for key in self._source.types}
        return counts.get(None, counts)

    def sample_from_nodes(self, inputs: Any, **kwargs: Any) -> Output:
        """`inputs` is a NodeSamplerInput."""
        return self._output(inputs, None)

    def sample_from_edges(self, inputs: Any, neg_sampling: Any = None) -> Output:
        """`inputs` is an EdgeSamplerInput."""
        if draws_own_negatives(neg_sampling):
            return self._with_own_negatives(inputs, neg_sampling)
        return self._output(inputs, neg_sampling)

    def _take_request(self) -> Request:
        request = _request.get()
        if request is None or not has_request(self):
            return Request()
        _request.set(None)
        return request

    def _output(self, inputs: Any, negatives: NegativeSampling | None) -> Output:
        request = self._take_request()
        with Delivery(copies=request.copies) as delivery:
            sample = self._borrow(inputs, negatives, request, delivery)
            return _outputs.output_of(sample, delivery, request.device)

    def _borrow(
        self, inputs: Any, negatives: NegativeSampling | None, request: Request, delivery: Delivery
    ) -> Sample:
        """Draws a sample, some of whose tensors are valid only until `delivery` ends."""
        seeds, links = self._seeds(inputs), self._links(inputs, negatives)
        sample, batch = self._draw(seeds, links, request, delivery)
        if not isinstance(inputs, EdgeSamplerInput):
            sample.metadata = inputs.input_id, inputs.time
            return sample
        sample.metadata = inputs.input_id, *_link_fields(inputs, negatives, batch)
        for nodes in sample.nodes.values():
            if nodes.trees is not None:  # A link's ends and its negatives' make one tree.
                nodes.trees = nodes.trees % max(len(inputs.row), 1)
        return sample

    def _draw(
        self, seeds: Seeds, links: dict[str, Any], request: Request, delivery: Delivery
    ) -> tuple[Sample, Batch]:
        def draw(graph: Graph) -> tuple[Batch, Batch]:
            job = self._job(graph, links, request)
            batch = request.draw(job, seeds)
            if self.subgraph_type != SubgraphType.induced:
                return batch, batch
            result: Any = {"edge_ids": True, "attrs": request.attrs, "device": batch.device}
            return batch, graph._subgraph(batch.node, result, allow_repeats=True)

        batch, shown = self._source.despite_restart(draw)
        sample = borrow_sample(self._source, shown, delivery)
        for nodes in sample.nodes.values():
            nodes.ids = nodes.ids.to(self._index_dtype)
            nodes.trees = None if nodes.trees is None else nodes.trees.to(self._index_dtype)
            nodes.counts = nodes.counts if shown is batch else None
        for edges in sample.edges.values():
            edges.edge_index = edges.edge_index.to(self._index_dtype)
            edges.counts = edges.counts if shown is batch else None
        if self.subgraph_type == SubgraphType.bidirectional:
            _outputs.add_reverses(sample)
        return sample, batch

    def _check(self, inputs: Any, negatives: NegativeSampling | None) -> None:
        links = self._links(inputs, negatives)
        self._job(self._source.graph(), links, Request()).check(self._seeds(inputs))

    def _job(self, graph: Graph, links: dict[str, Any], request: Request) -> Job:
        options = self._options() | {
            "attrs": [] if self.subgraph_type == SubgraphType.induced else request.attrs,
            "device": result_device(graph, request.device),
        }
        return Job(graph, self._fanouts, options, links)

    def _options(self) -> dict[str, Any]:
        strategy = strategy_for(
            self.strategy, self._weight_attr, self._time_attr, self.temporal_strategy
        )
        if self.subgraph_type == SubgraphType.induced and self.disjoint:
            raise ArgumentError(
                "an induced subgraph cannot be disjoint, nor have times. Leave one out."
            )
        if self.subgraph_type == SubgraphType.induced and self.exclude is not None:
            raise ArgumentError(
                "an induced subgraph has every edge among its nodes. Leave out exclude."
            )
        if self.subgraph_type == SubgraphType.bidirectional and self.exclude == "self":
            raise ArgumentError(
                "a bidirectional subgraph would turn a link's reverse into the link. Give "
                "exclude='reverse'."
            )
        return {
            "strategy": strategy,
            "window": self.window,
            "replace": bool(self.replace),
            "disjoint": self.disjoint,
            "edge_ids": True,
        }

    def _seeds(self, inputs: Any) -> Seeds:
        times = _numbers(inputs.time, "the seeds' times")
        if isinstance(inputs, EdgeSamplerInput):
            _inputs.check_link_times(times, self.is_temporal)
            relation = self._source.relation_for_links(inputs.input_type)
            sources = _nodes(inputs.row, "edge_label_index")
            targets = _nodes(inputs.col, "edge_label_index")
            return Seeds({relation: sources}, times, targets)
        _inputs.check_seed_times(times, self.is_temporal)
        key, nodes = self._source.node_key(inputs.input_type), _nodes(inputs.node, "input_nodes")
        if times is None and self.is_temporal:
            times = self._source.own_times(key, nodes)
        return Seeds({self._source.types[key]: nodes}, times)

    def _links(self, inputs: Any, negatives: NegativeSampling | None) -> dict[str, Any]:
        if not isinstance(inputs, EdgeSamplerInput):
            return {}
        source, key = self._source, inputs.input_type
        links: dict[str, Any] = {
            "relation": source.relation_for_links(key),
            "exclude": self.exclude,
            "check_negatives": self.check_negatives,
        }
        if self.reverse_relation is not None:
            links["reverse_relation"] = source.relation_name(self.reverse_relation)
        elif self.exclude == "reverse" and key is not None and key[0] != key[2]:
            reverse = _outputs.reverse_of(key, source.relations)
            links["reverse_relation"] = reverse and source.relations[reverse]
        if negatives is not None:
            links |= {
                "negatives": negatives.mode.value,
                "amount": negatives.amount,
                "source_weights": _numbers(negatives.src_weight, "src_weight"),
                "target_weights": _numbers(negatives.dst_weight, "dst_weight"),
            }
        return links

    def _with_own_negatives(self, inputs: Any, negatives: NegativeSampling) -> Output:
        """Lets a subclass of NegativeSampling draw the negatives, through PyG's `edge_sample`."""
        refuse(
            "sampler with a NegativeSampling of your own",
            exclude=self.exclude,
            check_negatives=self.check_negatives,
        )
        request, source = self._take_request(), self._source

        def sample(seeds: Any, seed_times: Any) -> Output:
            nodes, times = (
                each if isinstance(each, dict) else {None: each} for each in (seeds, seed_times)
            )
            lists = {source.types[key]: each.numpy() for key, each in nodes.items()}
            all_times = None if seed_times is None else torch.cat([*times.values()]).numpy()
            with Delivery() as delivery:
                drawn, _ = self._draw(Seeds(lists, all_times), {}, request, delivery)
                return _outputs.output_of(drawn, delivery, CPU)

        timed = source.types if self.is_temporal else ()
        tables = {key: source.node_times(key) for key in timed}
        node_times = {key: torch.tensor(each) for key, each in tables.items() if each is not None}
        return edge_sample(
            inputs,
            sample,
            self.num_nodes,
            self.disjoint,
            node_times if self.is_hetero else node_times.get(None),
            negatives,
        )


def _link_fields(inputs: Any, negatives: NegativeSampling | None, batch: Batch) -> list[Any]:
    """Returns the fields of PyG's `metadata` for links that follow `input_id`."""
    sources, targets = map(torch.from_numpy, batch._batch.links()[:2])
    count = len(inputs.row)
    times = inputs.time
    if times is not None and count > 0:
        times = times[torch.arange(len(sources)) % count]
    if negatives is not None and negatives.is_triplet():
        drawn = targets[count:].view(negatives.amount, count).T.contiguous().squeeze(-1)
        return [sources, targets[:count], drawn, times]
    labels = inputs.label
    if negatives is not None:
        labels = torch.ones(count) if labels is None else labels
        labels = torch.cat([labels, labels.new_zeros(len(sources) - count, *labels.shape[1:])])
    return [torch.stack([sources, targets]), labels, times]
