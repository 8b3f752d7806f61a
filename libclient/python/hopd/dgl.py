"""DGL's neighbour sampler and loader, served by the daemon."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import dgl
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hopd import _arguments, _frameworks, _loader
from hopd._errors import ArgumentError, WrongTypeError
from hopd._graph import Graph
from hopd._source import Source, Tensors

__all__ = ["DataLoader", "MultiLayerFullNeighborSampler", "NeighborSampler"]

_Minibatch = tuple[Tensor, Tensor, list[Any]]


class NeighborSampler:
    """Takes the arguments of `dgl.dataloading.NeighborSampler`: the seeds' fanout is the last.

    Prefetching needs no asking, since every attribute comes with the batch.
    """

    def __init__(
        self,
        fanouts: Iterable[int],
        edge_dir: str = "in",
        prob: str | None = None,
        mask: str | None = None,
        replace: bool = False,
        prefetch_node_feats: Any = None,
        prefetch_labels: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
        fused: bool = True,
    ) -> None:
        _loader.refuse(
            "NeighborSampler", edge_dir=edge_dir != "in" and edge_dir, prob=prob, mask=mask
        )
        self.fanouts = _arguments.fanouts(fanouts)
        self.replace = replace
        self.output_device = output_device


class MultiLayerFullNeighborSampler(NeighborSampler):
    """Takes every edge, for so many hops."""

    def __init__(self, num_layers: int, **kwargs: Any) -> None:
        super().__init__([-1] * _arguments.whole_number(num_layers, "num_layers"), **kwargs)


def _own_sampler(given: Any) -> NeighborSampler:
    """A subclass could change the draws, in code that the daemon cannot run."""
    if type(given) in (
        dgl.dataloading.NeighborSampler,
        dgl.dataloading.MultiLayerFullNeighborSampler,
    ):
        return NeighborSampler(
            given.fanouts,
            given.edge_dir,
            given.prob,
            None,
            given.replace,
            output_device=given.output_device,
        )
    if (
        not isinstance(given, NeighborSampler)
        or hasattr(given, "sample_blocks")
        or hasattr(given, "sample")
    ):
        _loader.refuse("DataLoader", graph_sampler=type(given).__name__)
    assert isinstance(given, NeighborSampler)
    return given


def _own_run(seeds: NDArray[Any], even: bool, drop_last: bool) -> NDArray[Any]:
    """Fixed, because DGL's scripts never call set_epoch, and a rank may make an extra pass."""
    rank, ranks = torch.distributed.get_rank(), torch.distributed.get_world_size()
    if even:
        each = len(seeds) // ranks if drop_last else -(-len(seeds) // ranks)
        seeds = np.resize(seeds, each * ranks)
    return np.array_split(seeds, ranks)[rank]


class DataLoader(_loader.Loader[_Minibatch]):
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
        sampler = _own_sampler(graph_sampler)
        if isinstance(graph, Graph):
            num_nodes, self._idtype, self._relation = (
                graph.num_nodes,
                torch.int64,
                ("_N", "_E", "_N"),
            )
            indices = graph.split(indices) if isinstance(indices, str) else indices
        elif _frameworks.is_dgl(graph):
            num_nodes, self._idtype = _frameworks.count_nodes(graph), graph.idtype
            self._relation = graph.canonical_etypes[0]
        else:
            raise WrongTypeError(
                f"graph is a {type(graph).__name__}. Give a DGLGraph or a hopd.Graph."
            )
        seeds = _arguments.nodes(indices, "indices", num_nodes)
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
        super().__init__(
            Source(graph, attrs, device, copy),
            seeds,
            _loader.Draws(sampler.fanouts[::-1], sampler.replace, "all"),
            batching,
            _loader.default_seed(batching.world_size, generator) if seed is None else seed,
        )
        self.graph = graph
        self.indices = indices
        self.graph_sampler = graph_sampler
        self.shuffle, self.use_ddp, self.use_uva = shuffle, use_ddp, use_uva
        self.dataset = range(len(self))  # As in DGL, its items are batches.

    def _assemble(self, tensors: Tensors, positions: NDArray[np.int64]) -> _Minibatch:
        node_ends = list(accumulate(tensors.num_sampled_nodes))
        edge_ends = [0, *accumulate(tensors.num_sampled_edges)]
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
        return of_nodes[dgl.NID], of_nodes[dgl.NID][: node_ends[0]], blocks

    def __repr__(self) -> str:
        return f"hopd.dgl.DataLoader({len(self)} batches, {self.device})"
