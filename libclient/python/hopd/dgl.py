"""DGL's neighbour sampler and loader, served by the daemon."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import dgl
import numpy as np
import torch
from dgl.dataloading import negative_sampler
from numpy.typing import NDArray
from torch import Tensor

from hopd import _arguments, _frameworks, _loader
from hopd._batches import Batch
from hopd._dgl_samplers import (
    MultiLayerFullNeighborSampler,
    NeighborSampler,
    as_edge_prediction_sampler,
    described,
    relation_in,
)
from hopd._errors import ArgumentError, UnsupportedError, WrongTypeError
from hopd._graph import Graph
from hopd._schema import Schema, parts_of
from hopd._source import Source, Tensors, schema_of

__all__ = [
    "DataLoader",
    "MultiLayerFullNeighborSampler",
    "MultiLayerNeighborSampler",
    "NeighborSampler",
    "as_edge_prediction_sampler",
    "negative_sampler",
]

MultiLayerNeighborSampler = NeighborSampler


def _own_run(
    lists: dict[str, NDArray[Any]], even: bool, drop_last: bool
) -> dict[str, NDArray[Any]]:
    """Fixed, because DGL's scripts never call set_epoch, and a rank may make an extra pass."""
    rank, ranks = torch.distributed.get_rank(), torch.distributed.get_world_size()
    shares = {}
    for name, seeds in lists.items():
        each = len(seeds) // ranks if drop_last else -(-len(seeds) // ranks)
        shares[name] = np.array_split(np.resize(seeds, each * ranks) if even else seeds, ranks)[
            rank
        ]
    return shares


def _seeds_in(graph: Any, schema: Schema, indices: Any) -> dict[str, NDArray[Any]]:
    seeds = {}
    for name, each in indices.items() if isinstance(indices, Mapping) else [(None, indices)]:
        node_type = schema.node_type(name if schema.is_typed else None)
        is_split = isinstance(each, str) and isinstance(graph, Graph)
        seeds[node_type] = schema.nodes(
            graph.split(each, node_type) if is_split else each, "indices", node_type
        )
    return seeds


def _edge_ids_in(schema: Schema, indices: Any) -> dict[str, NDArray[Any]]:
    given = indices if isinstance(indices, Mapping) else {None: indices}
    if len(given) != 1:
        raise UnsupportedError(
            "hopd's DataLoader takes the links of one relation. Make a loader for each."
        )
    [(name, ids)] = given.items()
    return {
        relation_in(schema, name): _arguments.integers(
            _arguments.host_array(ids, "indices"), "indices"
        )
    }


def _ends_of(
    graph: Any, relation: str, edge_ids: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    if isinstance(graph, Graph):
        sources, targets, ids = _loader.stored_edges(graph, relation)
        if (ids[1:] == ids[:-1]).any():
            raise ArgumentError(
                f"graph {graph.name!r} was loaded undirected, so an id names two edges. Load each "
                "direction as an edge of its own."
            )
    else:
        sources, targets = (each.cpu().numpy() for each in _frameworks.ends_of(graph, relation))
        ids = np.arange(len(sources))
    if (unknown := edge_ids[~np.isin(edge_ids, ids)]).size > 0:
        raise ArgumentError(f"indices holds {unknown[0]}, which is no edge's id. Give edge ids.")
    places = np.searchsorted(ids, edge_ids)
    return sources[places], targets[places]


class _Rows(NamedTuple):
    """Of one node type or relation. Run i lies between `ends[i]` and `ends[i + 1]`."""

    attrs: dict[str, Tensor]
    ends: list[int]

    def of(self, first_run: int, end_run: int) -> dict[str, Tensor]:
        return {
            name: rows[self.ends[first_run] : self.ends[end_run]]
            for name, rows in self.attrs.items()
        }


def _block(
    hop: int, nodes: dict[str, _Rows], edges: dict[Any, _Rows], ends: dict[Any, Tensor]
) -> Any:
    block = dgl.create_block(
        {
            name: tuple(ends[name][:, each.ends[hop] : each.ends[hop + 1]])
            for name, each in edges.items()
        },
        {name: each.ends[hop + 2] for name, each in nodes.items()},
        {name: each.ends[hop + 1] for name, each in nodes.items()},
        node_count_check=False,
    )
    for name, each in nodes.items():
        block.srcnodes[name].data.update(each.of(0, hop + 2))
        block.dstnodes[name].data.update(each.of(0, hop + 1))
    for name, each in edges.items():
        block.edges[name].data.update(each.of(hop, hop + 1))
    return block


class DataLoader(_loader.Loader[tuple[Any, ...]]):
    """Takes the arguments of `dgl.dataloading.DataLoader`, and yields its batches.

    Those about workers, pinning and caches are ignored, and one that is not supported raises. These
    differ or are new:

    Args:
        graph: A `hopd.Graph`; or a `DGLGraph`, which goes to the machine's daemon while the loader
            lives, or to a private one if none runs.
        indices: Also a mask, or the name of one of a `hopd.Graph`'s splits.
            Links must be of one relation.
        use_ddp: Takes a fixed share, by the rank in torch.distributed, and `ddp_seed` as `seed`.
        device, attrs, seed, rank, world_size, even, copy: As in `hopd.pyg.NeighborLoader`.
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
        _loader.refuse("DataLoader", sampler=kwargs.pop("sampler", None))
        _loader.check_torch_arguments("DataLoader", kwargs)
        sampler, links = described(graph_sampler)
        if not isinstance(graph, Graph) and not _frameworks.is_dgl(graph):
            raise WrongTypeError(
                f"graph is a {type(graph).__name__}. Give a DGLGraph or a hopd.Graph."
            )
        schema = schema_of(graph)
        self._idtype = getattr(graph, "idtype", torch.int64)
        self._plain_relation = getattr(graph, "canonical_etypes", [("_N", "_E", "_N")])[0]
        seeds = (
            _seeds_in(graph, schema, indices) if links is None else _edge_ids_in(schema, indices)
        )
        self._gives_dict = isinstance(indices, Mapping)
        if use_ddp:
            if not torch.distributed.is_initialized() or rank is not None or world_size is not None:
                raise ArgumentError(
                    "use_ddp takes the rank from torch.distributed. Call init_process_group first, "
                    "and leave out rank and world_size."
                )
            self._own_share = torch.distributed.get_rank(), sum(map(len, seeds.values()))
            seeds = _own_run(seeds, even, drop_last)
            seed = ddp_seed if seed is None else seed
        batching = _loader.Batching(
            batch_size, shuffle, drop_last, *_loader.share(rank, world_size), even
        )
        if device is None:
            device = "cuda" if use_uva else sampler.output_device
        inputs = _loader.Inputs(seeds)
        self._edge_ids = None
        if links is not None:
            [(relation, self._edge_ids)] = inputs.nodes.items()
            sources, targets = _ends_of(graph, relation, self._edge_ids)
            inputs = _loader.Inputs(
                {relation: sources}, None, targets, links.links_of(schema, relation)
            )
        super().__init__(
            Source(graph, attrs, device, copy, sampler.prob),
            inputs,
            _loader.Draws(sampler.fanouts_for(schema), sampler.strategy, sampler.replace, "all"),
            batching,
            _loader.default_seed(batching.world_size, generator) if seed is None else seed,
        )
        self._hops = len(sampler.fanouts)
        self.graph = graph
        self.indices = indices
        self.graph_sampler = graph_sampler
        self.shuffle, self.use_ddp, self.use_uva = shuffle, use_ddp, use_uva
        self.dataset = range(len(self))  # As in DGL, its items are batches.

    def _ntype(self, node_type: str) -> str:
        return node_type or self._plain_relation[0]

    def _etype(self, relation: str) -> tuple[str, str, str]:
        return parts_of(relation) if relation else self._plain_relation

    def _assemble(
        self, tensors: Tensors, batch: Batch, positions: NDArray[np.int64]
    ) -> tuple[Any, ...]:
        nodes = {
            self._ntype(name): _Rows(
                each.attrs | {dgl.NID: each.ids.to(self._idtype)},
                [0, *accumulate(batch._nodes[name].counts)],
            )
            for name, each in tensors.nodes.items()
        }
        edges, ends = {}, {}
        for name, each in tensors.edges.items():
            assert each.ids is not None
            edges[self._etype(name)] = _Rows(
                each.attrs | {dgl.EID: each.ids.to(self._idtype)},
                [0, *accumulate(batch._edges[name].counts)],
            )
            ends[self._etype(name)] = each.edge_index.to(self._idtype)
        blocks = [_block(hop, nodes, edges, ends) for hop in reversed(range(self._hops))]
        inputs: Any = {name: each.attrs[dgl.NID] for name, each in nodes.items()}
        if len(inputs) == 1:
            [inputs] = inputs.values()
        if self._edge_ids is not None:
            return (
                inputs,
                *self._pair_graphs(batch, nodes, list(edges), self._edge_ids[positions]),
                blocks,
            )
        outputs: Any = {
            name: each.of(0, 1)[dgl.NID] for name, each in nodes.items() if each.ends[1] > 0
        }
        return inputs, outputs if self._gives_dict else next(iter(outputs.values())), blocks

    def _pair_graphs(
        self, batch: Batch, nodes: dict[str, _Rows], etypes: list[Any], edge_ids: NDArray[np.int64]
    ) -> list[Any]:
        """That of the links, then that of their negatives if there are any."""
        assert batch.links is not None
        sources, targets, positives = batch.links
        pairs = [(sources[:positives], targets[:positives])]
        if len(sources) > positives:
            pairs.append((sources[positives:], targets[positives:]))
        elif len(targets) > positives:  # DGL lists each source's negatives together.
            drawn = targets[positives:].reshape(-1, positives)
            pairs.append((sources.repeat(len(drawn)), drawn.T.flatten()))
        [relation] = self._inputs.nodes
        none = torch.empty(0, dtype=self._idtype, device=self.device)
        graphs = [
            dgl.heterograph(
                dict.fromkeys(etypes, (none, none))
                | {
                    self._etype(relation): tuple(
                        self._on_device(each).to(self._idtype) for each in ends
                    )
                },
                {name: each.ends[1] for name, each in nodes.items()},
            )
            for ends in pairs
        ]
        for name, each in nodes.items():
            graphs[0].nodes[name].data.update(each.of(0, 1))
            graphs[-1].nodes[name].data[dgl.NID] = each.of(0, 1)[dgl.NID]
        of_links = graphs[0].edges[self._etype(relation)].data
        of_links.update(self._source.edge_rows(relation, torch.from_numpy(edge_ids)))
        of_links[dgl.EID] = self._on_device(edge_ids).to(self._idtype)
        return graphs

    def __repr__(self) -> str:
        return f"hopd.dgl.DataLoader({len(self)} batches, {self.device})"
