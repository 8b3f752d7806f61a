"""DGL's neighbour sampler and loader, served by the daemon."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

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
)
from hopd._errors import ArgumentError, WrongTypeError
from hopd._graph import Graph
from hopd._source import Source, Tensors

__all__ = [
    "DataLoader",
    "MultiLayerFullNeighborSampler",
    "NeighborSampler",
    "as_edge_prediction_sampler",
    "negative_sampler",
]


def _own_run(seeds: NDArray[Any], even: bool, drop_last: bool) -> NDArray[Any]:
    """Fixed, because DGL's scripts never call set_epoch, and a rank may make an extra pass."""
    rank, ranks = torch.distributed.get_rank(), torch.distributed.get_world_size()
    if even:
        each = len(seeds) // ranks if drop_last else -(-len(seeds) // ranks)
        seeds = np.resize(seeds, each * ranks)
    return np.array_split(seeds, ranks)[rank]


def _ends_of(graph: Any, edge_ids: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    if isinstance(graph, Graph):
        sources, targets, ids = _loader.stored_edges(graph)
        if (ids[1:] == ids[:-1]).any():
            raise ArgumentError(
                f"graph {graph.name!r} was loaded undirected, so an id names two edges. Load each "
                "direction as an edge of its own."
            )
    else:
        sources, targets = (each.cpu().numpy() for each in _frameworks.ends_of(graph)[:2])
        ids = np.arange(len(sources))
    if (unknown := edge_ids[~np.isin(edge_ids, ids)]).size > 0:
        raise ArgumentError(f"indices holds {unknown[0]}, which is no edge's id. Give edge ids.")
    places = np.searchsorted(ids, edge_ids)
    return sources[places], targets[places]


class DataLoader(_loader.Loader[tuple[Any, ...]]):
    """Takes the arguments of `dgl.dataloading.DataLoader`, and yields its batches.

    Those about workers, pinning and caches are ignored, and one that is not supported raises. These
    differ or are new:

    Args:
        graph: A `hopd.Graph`; or a `DGLGraph`, which goes to the machine's daemon while the loader
            lives, or to a private one if none runs.
        indices: Also a mask, or the name of one of a `hopd.Graph`'s splits.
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
        if isinstance(graph, Graph):
            num_nodes, self._idtype, self._relation = (
                graph.num_nodes,
                torch.int64,
                ("_N", "_E", "_N"),
            )
            indices = (
                graph.split(indices) if isinstance(indices, str) and links is None else indices
            )
        elif _frameworks.is_dgl(graph):
            num_nodes, self._idtype = _frameworks.count_nodes(graph), graph.idtype
            self._relation = graph.canonical_etypes[0]
        else:
            raise WrongTypeError(
                f"graph is a {type(graph).__name__}. Give a DGLGraph or a hopd.Graph."
            )
        seeds = (
            _arguments.nodes(indices, "indices", num_nodes)
            if links is None
            else _arguments.integers(_arguments.host_array(indices, "indices"), "indices")
        )
        if use_ddp:
            if not torch.distributed.is_initialized() or rank is not None or world_size is not None:
                raise ArgumentError(
                    "use_ddp takes the rank from torch.distributed. Call init_process_group first, "
                    "and leave out rank and world_size."
                )
            seeds = _own_run(seeds, even, drop_last)
            seed = ddp_seed if seed is None else seed
        batching = _loader.Batching(
            batch_size, shuffle, drop_last, *_loader.share(rank, world_size), even
        )
        if device is None:
            device = "cuda" if use_uva else sampler.output_device
        self._edge_ids = None if links is None else seeds.astype(np.int64)
        if links is None:
            inputs = _loader.Inputs(seeds)
        else:
            sources, targets = _ends_of(graph, seeds)
            inputs = _loader.Inputs(sources, None, targets, links)
        super().__init__(
            Source(graph, attrs, device, copy, sampler.prob),
            inputs,
            _loader.Draws(sampler.fanouts[::-1], sampler.strategy, sampler.replace, "all"),
            batching,
            _loader.default_seed(batching.world_size, generator) if seed is None else seed,
        )
        self.graph = graph
        self.indices = indices
        self.graph_sampler = graph_sampler
        self.shuffle, self.use_ddp, self.use_uva = shuffle, use_ddp, use_uva
        self.dataset = range(len(self))  # As in DGL, its items are batches.

    def _assemble(
        self, tensors: Tensors, batch: Batch, positions: NDArray[np.int64]
    ) -> tuple[Any, ...]:
        node_ends = list(accumulate(batch.num_sampled_nodes))
        edge_ends = [0, *accumulate(batch.num_sampled_edges)]
        ends = tensors.edge_index.to(self._idtype)
        of_nodes = tensors.node_attrs | {dgl.NID: tensors.node.to(self._idtype)}
        of_edges = tensors.edge_attrs | {dgl.EID: tensors.edge.to(self._idtype)}
        node_type = self._relation[0]
        blocks = []
        for hop in reversed(range(len(node_ends) - 1)):
            edges = slice(edge_ends[hop], edge_ends[hop + 1])
            block = dgl.create_block(
                {self._relation: (ends[0, edges], ends[1, edges])},
                {node_type: node_ends[hop + 1]},
                {node_type: node_ends[hop]},
                node_count_check=False,
            )
            for name, rows in of_nodes.items():
                block.srcdata[name] = rows[: node_ends[hop + 1]]
                block.dstdata[name] = rows[: node_ends[hop]]
            for name, rows in of_edges.items():
                block.edata[name] = rows[edges]
            blocks.append(block)
        of_seeds = {name: rows[: node_ends[0]] for name, rows in of_nodes.items()}
        if self._edge_ids is None:
            return of_nodes[dgl.NID], of_seeds[dgl.NID], blocks
        return (
            of_nodes[dgl.NID],
            *self._pair_graphs(batch, of_seeds, self._edge_ids[positions]),
            blocks,
        )

    def _pair_graphs(
        self, batch: Batch, of_seeds: dict[str, Tensor], edge_ids: NDArray[np.int64]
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
        graphs = [
            dgl.heterograph(
                {self._relation: tuple(self._on_device(each).to(self._idtype) for each in ends)},
                {self._relation[0]: batch.num_sampled_nodes[0]},
            )
            for ends in pairs
        ]
        graphs[0].ndata.update(of_seeds)
        graphs[0].edata.update(self._source.edge_rows(torch.from_numpy(edge_ids)))
        graphs[0].edata[dgl.EID] = self._on_device(edge_ids).to(self._idtype)
        graphs[-1].ndata[dgl.NID] = of_seeds[dgl.NID]
        return graphs

    def __repr__(self) -> str:
        return f"hopd.dgl.DataLoader({len(self)} batches, {self.device})"
