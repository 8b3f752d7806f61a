"""DGL's neighbour sampler and loader, served by the daemon."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import dgl
import numpy as np
import torch
from dgl.dataloading import negative_sampler
from numpy.typing import NDArray
from torch import Tensor

from hopd import _arguments, _frameworks
from hopd._batches import Batch
from hopd._errors import ArgumentError, UnsupportedError, WrongTypeError, refuse
from hopd._frameworks import EdgeKey, NodeKey, Values
from hopd._graph import Graph
from hopd._loaders import _epochs
from hopd._loaders._delivery import CPU, Delivery
from hopd._loaders._jobs import Job, Seeds
from hopd._loaders._pass import Draw, Pass, Positions, check_torch_arguments
from hopd._loaders._placement import Placement, result_device
from hopd._loaders._sample import Sample, borrow_sample
from hopd._loaders._samplers import Batching
from hopd._loaders._source import Source, stored_edges
from hopd.dgl._batches import EdgeType, Rows, blocks_of, pair_graphs_of, pairs_in
from hopd.dgl._samplers import (
    MultiLayerFullNeighborSampler,
    NeighborSampler,
    as_edge_prediction_sampler,
    by_relation,
    described,
)
from hopd.dgl._source import DglSeeding, GraphReader

__all__ = [
    "DataLoader",
    "MultiLayerFullNeighborSampler",
    "MultiLayerNeighborSampler",
    "NeighborSampler",
    "as_edge_prediction_sampler",
    "negative_sampler",
]

MultiLayerNeighborSampler = NeighborSampler


def _seeds_in(source: Source, indices: Any) -> dict[NodeKey, NDArray[np.int64]]:
    seeds = {}
    for name, each in indices.items() if isinstance(indices, Mapping) else [(None, indices)]:
        key = source.node_key(name if source.is_typed else None)
        given = source.stored.split(each, key) if isinstance(each, str) and source.stored else each
        nodes = _arguments.nodes(given, "indices", source.count(key))
        seeds[key] = nodes.astype(np.int64, copy=False)
    return seeds


def _edge_ids_in(source: Source, indices: Any) -> dict[EdgeKey, NDArray[np.int64]]:
    if isinstance(indices, Mapping) and len(indices) != 1:
        raise UnsupportedError(
            "hopd's DataLoader takes the links of one relation. Make a loader for each."
        )
    [(key, ids)] = by_relation(source, indices).items()
    return {key: _arguments.integers(ids, "indices").astype(np.int64)}


class DataLoader(_epochs.Resumable):
    """Takes the arguments of `dgl.dataloading.DataLoader`, and yields its batches.

    Arguments about workers, pinning and caches are ignored, and an unsupported one raises. These
    differ or are new:

    Args:
        graph: A `hopd.Graph`; or a `DGLGraph`, whose edges go to the machine's daemon while the
            loader lives, or to a private one if none runs.
        indices: Also a mask, or the name of one of a `hopd.Graph`'s splits.
            Links must be of one relation.
        use_ddp: Takes a share by the rank in torch.distributed, in the order of `ddp_seed`.
        seed: The random seed of all epochs. By default from `dgl.seed`, or else torch's generator.
        device, attrs, rank, world_size, even, copy: As in `hopd.pyg.NeighborLoader`.
    """

    def __init__(
        self,
        graph: Any,
        indices: Any,
        graph_sampler: Any,
        device: Any = None,
        use_ddp: bool = False,
        ddp_seed: int = 0,
        batch_size: int = 1,
        drop_last: bool = False,
        shuffle: bool = False,
        use_prefetch_thread: bool | None = None,
        use_alternate_streams: bool | None = None,
        pin_prefetcher: bool | None = None,
        use_uva: bool = False,
        gpu_cache: Any = None,
        *,
        generator: torch.Generator | None = None,
        attrs: Iterable[str] | None = None,
        seed: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        even: bool = True,
        copy: bool = True,
        **kwargs: Any,
    ) -> None:
        unsupported = "sampler", "batch_sampler", "collate_fn"
        refuse("DataLoader", **{name: kwargs.get(name) for name in unsupported})
        check_torch_arguments("DataLoader", kwargs)
        sampler, links = described(graph_sampler)
        if not isinstance(graph, Graph) and not _frameworks.is_dgl(graph):
            raise WrongTypeError(
                f"graph is a {type(graph).__name__}. Give a DGLGraph or a hopd.Graph."
            )
        if use_ddp:
            if not torch.distributed.is_initialized() or rank is not None or world_size is not None:
                raise ArgumentError(
                    "use_ddp takes the rank from torch.distributed. Call init_process_group first, "
                    "and leave out rank and world_size."
                )
            rank, world_size = torch.distributed.get_rank(), torch.distributed.get_world_size()
        batching = Batching(batch_size, shuffle, drop_last, rank, world_size, even)
        if device is None:
            device = "cuda" if use_uva else sampler.output_device or getattr(graph, "device", None)
        self._placement = Placement(graph, device, attrs, copy)
        self._workers = kwargs.get("num_workers", 0)
        self._idtype = getattr(graph, "idtype", torch.int64)
        self._plain_relation = getattr(graph, "canonical_etypes", [("_N", "_E", "_N")])[0]
        self.graph, self.indices, self.graph_sampler = graph, indices, graph_sampler
        self._read_graph(sampler.prob)
        read_inputs: Any = _seeds_in if links is None else _edge_ids_in
        self._inputs: dict[Any, NDArray[np.int64]] = read_inputs(self._source, indices)
        self._link_ends = None if links is None else self._ends_of_links()

        count = sum(map(len, self._inputs.values()))
        own_seed = ddp_seed if use_ddp and seed is None else seed
        seeding = _epochs.seeding_for(own_seed, generator, batching.world_size)
        if seed is None and generator is None and (use_ddp or batching.world_size == 1):
            seeding = DglSeeding(seeding)
        order_seed = own_seed if use_ddp else None
        self._epochs = _epochs.Epochs(count, batching, seeding, ddp_seed=order_seed)
        self._job(self._source.graph()).check(self._seeds_at(np.arange(count)))
        self.sampler, self.batch_sampler = self._epochs.sampler, None
        self.batch_size, self.drop_last, self.shuffle = batching.batch_size, drop_last, shuffle
        self.use_ddp, self.use_uva = use_ddp, use_uva
        self.dataset = range(len(self))  # As in DGL, its items are batches.

    @property
    def device(self) -> torch.device:
        return self._placement.device_for(self.graph) or CPU

    def __len__(self) -> int:
        return len(self._epochs)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return Pass(self._epochs, self._deliver, self._forecast, source=self._source)

    def __repr__(self) -> str:
        return f"hopd.dgl.DataLoader({len(self)} batches, {self.device})"

    def enable_cpu_affinity(self, *_: Any, **__: Any) -> contextlib.nullcontext[None]:
        """Does nothing: there are no workers."""
        return contextlib.nullcontext()

    def _read_graph(self, prob: str | None) -> None:
        reader = None if isinstance(self.graph, Graph) else GraphReader(self.graph, prob)
        self._source = Source(reader or self.graph, prob, gpu=self._placement.gpu)
        self._reader, self._prob = reader, prob

    def _ends_of_links(self) -> tuple[NDArray[Any], NDArray[Any]]:
        graph = self.graph
        [(relation, edge_ids)] = self._inputs.items()
        if isinstance(graph, Graph):
            sources, targets, ids = stored_edges(graph, graph._schema.relation(relation))
            if (ids[1:] == ids[:-1]).any():
                raise ArgumentError(
                    f"graph {graph.name!r} was loaded undirected, so an id names two edges. Load "
                    "each direction as an edge of its own."
                )
        else:
            sources, targets = (each.cpu().numpy() for each in _frameworks.ends_of(graph, relation))
            ids = np.arange(len(sources))
        if (bad := edge_ids[~np.isin(edge_ids, ids)]).size > 0:
            raise ArgumentError(f"indices holds {bad[0]}, which is no edge's id. Give edge ids.")
        places = np.searchsorted(ids, edge_ids)
        return sources[places], targets[places]

    def _catch_up(self) -> None:
        """Reloads the graph if the script has changed its structure, or the sampler's `prob`."""
        prob = described(self.graph_sampler)[0].prob
        if prob != self._prob or (self._reader and self._reader.has_new_structure()):
            if self._link_ends is not None:
                self._link_ends = self._ends_of_links()
            self._read_graph(prob)

    def _job(self, graph: Graph) -> Job:
        sampler, links = described(self.graph_sampler)
        options = {
            "strategy": sampler.strategy or ("uniform" if sampler.prob is None else "weighted"),
            "replace": sampler.replace,
            "frontier": "all",
            "edge_ids": True,
            "attrs": self._placement.gathered(graph if self._source.stored else self.graph),
            "device": result_device(graph, self.device),
        }
        of_links = {} if links is None else links.links_of(self._source, *self._inputs)
        return Job(graph, sampler.fanouts_for(self._source), options, of_links)

    def _seeds_at(self, positions: Positions) -> Seeds:
        """`positions` index the concatenation of each type's inputs, in the order given."""
        if self._link_ends is not None:
            sources, targets = (each[positions] for each in self._link_ends)
            [relation] = self._inputs
            return Seeds({self._source.relations[relation]: sources}, None, targets)
        seeds, first = Seeds({}), 0
        for key, nodes in self._inputs.items():
            own = positions[(first <= positions) & (positions < first + len(nodes))]
            seeds.nodes[self._source.types[key]] = nodes[own - first]
            first += len(nodes)
        return seeds

    def _forecast(self, positions: Positions) -> Seeds:
        seeds, links = self._seeds_at(positions), described(self.graph_sampler)[1]
        if links is not None:
            [(relation, ids)] = self._inputs.items()
            device = getattr(self.graph, "device", CPU)
            given: Any = torch.from_numpy(ids[positions]).to(device, self._idtype)
            given = {self._etype(relation): given} if isinstance(self.indices, Mapping) else given
            seeds.excluded = links.excluded_ids(self._source, relation, given)
        return seeds

    def _deliver(self, positions: Positions, draw: Draw) -> tuple[Any, ...]:
        self._catch_up()
        seeds = self._forecast(positions)
        with Delivery(copies=self._placement.copies, workers=self._workers) as delivery:

            def sample() -> tuple[Sample, Batch]:
                batch = self._source.despite_restart(lambda graph: draw(self._job(graph), seeds))
                return borrow_sample(self._source, batch, delivery), batch

            drawn, batch = sample()
            expanded = {
                key: each.ids[: sum((each.counts or ())[:-1])] for key, each in drawn.nodes.items()
            }
            if self._reader and self._reader.has_new_probabilities(expanded):
                self._source.forget_graph()
                drawn, batch = sample()
            return self._assemble(drawn, batch, positions, delivery)

    def _ntype(self, key: NodeKey) -> str:
        return key or self._plain_relation[0]

    def _etype(self, key: EdgeKey) -> EdgeType:
        return key or self._plain_relation

    def _assemble(
        self, sample: Sample, batch: Batch, positions: Positions, delivery: Delivery
    ) -> tuple[Any, ...]:
        device = self.device
        held = _frameworks.attributes_of(self.graph) if self._reader else None

        def place(ids: Tensor) -> Tensor:
            placed: Tensor = delivery.move(ids, device)
            delivery.finish()  # DGL reads these at once, and the rows that were cut before.
            return placed.to(self._idtype)

        def rows(own: dict[str, Values] | None, ids: Any, gathered: Any) -> dict[str, Tensor]:
            if own is None:
                return {name: delivery.move(each, device) for name, each in gathered.items()}
            wanted = filter(self._placement.wants, own)
            return {name: delivery.cut(*own[name], ids, device) for name in wanted}

        nodes, edges, ends = {}, {}, {}
        for key, part in sample.nodes.items():
            attrs = rows(held and held[0][key], part.ids, part.attrs)
            nodes[self._ntype(key)] = Rows.in_runs(attrs | {dgl.NID: place(part.ids)}, part.counts)
        for relation, each in sample.edges.items():
            assert each.ids is not None
            attrs = rows(held and held[1][relation], each.ids, each.attrs)
            etype = self._etype(relation)
            edges[etype] = Rows.in_runs(attrs | {dgl.EID: place(each.ids)}, each.counts)
            ends[etype] = place(each.edge_index)
        blocks = blocks_of(nodes, edges, ends, len(described(self.graph_sampler)[0].fanouts))
        inputs: Any = {name: each.attrs[dgl.NID] for name, each in nodes.items()}
        if len(inputs) == 1:
            [inputs] = inputs.values()
        if batch.links is None:
            outputs = {
                name: each.attrs[dgl.NID][: each.ends[1]].clone()
                for name, each in nodes.items()
                if each.ends[1] > 0
            }
            is_by_type = isinstance(self.indices, Mapping)
            return inputs, outputs if is_by_type else next(iter(outputs.values())), blocks

        [(relation, all_ids)] = self._inputs.items()
        ids = torch.from_numpy(all_ids[positions])
        pairs = [tuple(map(place, pair)) for pair in pairs_in(batch.links)]
        attrs = (
            rows(held[1][relation], ids, None)
            if held
            else self._placement.stored_edge_rows(self._source, relation, ids, delivery)
        )
        graphs = pair_graphs_of(nodes, list(edges), self._etype(relation), pairs, place(ids))
        of_links = graphs[0].edges[self._etype(relation)].data
        of_links.update({name: each for name, each in attrs.items() if name != dgl.EID})
        return inputs, *graphs, blocks
